"""A visitor: keeps cookies, follows redirects and fills in the forms of one site."""

import io
import secrets
import urllib.error
import urllib.parse
import urllib.request
import urllib.response
from dataclasses import dataclass
from email.message import Message
from html.parser import HTMLParser
from typing import Any

from tests.harness import Server


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Page:
    url: str
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def elements(self, tag: str) -> list[dict[str, str]]:
        """The attributes of each `tag` element."""
        collector = _ElementCollector(tag)
        collector.feed(self.text)
        return collector.found

    def field(self, name: str) -> str:
        """The value of the first input called `name`."""
        inputs = [each for each in self.elements("input") if each.get("name") == name]
        assert inputs, f"no input {name} in {self.url} ({self.status}):\n{self.text}"
        return inputs[0]["value"]


class Browser:
    def __init__(self, server: Server) -> None:
        self.origin = server.url()
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPCookieProcessor(),
            _OneServer(server),
        )

    def request(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> Page:
        url = urllib.parse.urljoin(self.origin, target)
        request = urllib.request.Request(url, body, headers or {}, method=method)
        try:
            answer = self._opener.open(request)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Page(answer.url, answer.status, answer.headers, answer.read())

    def get(self, target: str) -> Page:
        return self.request("GET", target)

    def submit(self, target: str, fields: dict[str, str], **uploads: Upload) -> Page:
        """Post a form, as multipart when it has files."""
        if not uploads:
            return self.request("POST", target, urllib.parse.urlencode(fields).encode())
        parts = [(f'name="{name}"', value.encode()) for name, value in fields.items()]
        for name, file in uploads.items():
            names = f'name="{name}"; filename="{file.name}"'
            parts.append((f"{names}\r\nContent-Type: {file.media_type}", file.content))
        boundary = secrets.token_hex(16)
        body = b""
        for head, content in parts:
            opening = f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n"
            body += opening.encode() + content + b"\r\n"
        body += f"--{boundary}--\r\n".encode()
        media_type = f"multipart/form-data; boundary={boundary}"
        return self.request("POST", target, body, {"Content-Type": media_type})


class _OneServer(urllib.request.BaseHandler):
    """Sends every request in the server's protocol, as urllib has no HTTP/2."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def default_open(self, request: Any) -> urllib.response.addinfourl:
        # A link or redirect with a wrong scheme or port fails here.
        inside = f"{request.full_url}/".startswith(self._server.url("/"))
        assert inside, f"{request.full_url} is not on {self._server.url()}"
        answer = self._server.request(
            request.get_method(),
            request.selector or "/",
            request.data,
            request.header_items(),
        )
        headers = Message()
        for name, value in answer.headers:
            headers[name] = value
        opened: Any = urllib.response.addinfourl(
            io.BytesIO(answer.body), headers, request.full_url, answer.status
        )
        opened.msg = answer.reason
        return opened


class _ElementCollector(HTMLParser):
    def __init__(self, tag: str) -> None:
        super().__init__()
        self._tag = tag
        self.found: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == self._tag:
            self.found.append({name: value or "" for name, value in attrs})
