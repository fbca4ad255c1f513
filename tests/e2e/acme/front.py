"""Stands before pebble, for what Debian 12's lacks: renewal information and limits."""

import base64
import contextlib
import json
import ssl
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tests.e2e.acme.pebble import API_CERTIFICATE, Pebble, connect_to_api
from tests.harness.client import HOST

Answer = tuple[int, dict[str, str], bytes]


def problem(status: int, kind: str, detail: str, **fields: str) -> Answer:
    document = {"type": f"urn:ietf:params:acme:error:{kind}", "detail": detail}
    return status, fields, json.dumps(document).encode()


class Front(ThreadingHTTPServer):
    def __init__(self, pebble: Pebble) -> None:
        super().__init__((HOST, 0), _Handler)
        self.pebble = pebble
        self.directory = f"https://{HOST}:{self.server_port}/dir"
        self.window = {"start": "2200-01-01T00:00:00Z", "end": "2200-01-02T00:00:00Z"}
        self.refusals: list[Answer] = []  # For the next orders.
        self.orders: list[Any] = []
        self.questions: list[str] = []  # The certificates' identifiers.
        self.is_open = threading.Event()  # Requests wait for it.
        self.is_open.set()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A server that stops leaves in the middle of a request."""

    def answer(
        self, method: str, path: str, fields: dict[str, str], body: bytes
    ) -> Answer:
        self.is_open.wait()
        if path.startswith("/renewal/"):
            self.questions.append(path.removeprefix("/renewal/"))
            return 200, {}, json.dumps({"suggestedWindow": self.window}).encode()
        if path == "/order-plz":
            payload = base64.urlsafe_b64decode(json.loads(body)["payload"] + "==")
            self.orders.append(json.loads(payload))
            if self.refusals:
                return self.refusals.pop(0)

        with contextlib.closing(connect_to_api(self.pebble.api_port)) as connection:
            connection.request(method, path, body, fields)
            response = connection.getresponse()
            content = response.read()
        if path == "/dir":
            renewal = {"renewalInfo": self.directory.replace("/dir", "/renewal")}
            content = json.dumps(json.loads(content) | renewal).encode()
        names = ("Location", "Replay-Nonce", "Retry-After")
        kept = {name: value for name in names if (value := response.getheader(name))}
        return response.status, kept, content


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Front

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, fields, content = self.server.answer(
            self.command, self.path, dict(self.headers), body
        )
        self.send_response(status)
        for name, value in {**fields, "Content-Length": str(len(content))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_HEAD = do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextlib.contextmanager
def front_of(pebble: Pebble, home: Path) -> Iterator[Front]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*API_CERTIFICATE.save(home, "front"))
    with Front(pebble) as front:
        front.socket = context.wrap_socket(front.socket, server_side=True)
        threading.Thread(target=front.serve_forever, args=(0.05,)).start()
        try:
            yield front
        finally:
            front.is_open.set()
            front.shutdown()
