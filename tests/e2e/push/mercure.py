"""A client of the Mercure hub: tokens, publishing and event streams."""

import base64
import hmac
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from tests.harness import Response, Velocity, request_bytes
from tests.harness.client import Requester

HUB = "/.well-known/mercure"
PUBLISHER_KEY = "the publishers' key"
SUBSCRIBER_KEY = "the subscribers' key"
MERCURE = {
    "push.mercure.publisherKey": PUBLISHER_KEY,
    "push.mercure.subscriberKey": SUBSCRIBER_KEY,
    "push.mercure.anonymous": True,
}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def unsigned(algorithm: str, claims: object) -> str:
    parts = ({"alg": algorithm, "typ": "JWT"}, claims)
    return ".".join(base64url(json.dumps(part).encode()) for part in parts)


def sign(claims: object, key: str, bits: int = 256) -> str:
    text = unsigned(f"HS{bits}", claims)
    return f"{text}.{base64url(hmac.digest(key.encode(), text.encode(), f'sha{bits}'))}"


def publisher_token(*selectors: str, key: str = PUBLISHER_KEY) -> str:
    return sign({"mercure": {"publish": selectors or ["*"]}}, key)


def subscriber_token(*selectors: str, **claims: object) -> str:
    return sign(claims | {"mercure": {"subscribe": selectors}}, SUBSCRIBER_KEY)


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def new_topic() -> str:
    return f"https://example.test/{secrets.token_hex(6)}"


def post(
    via: Velocity | Requester, headers: Mapping[str, str], **fields: object
) -> Response:
    return via.post(HUB, urlencode(fields, doseq=True).encode(), {**FORM, **headers})


def publish(
    via: Velocity | Requester, topic: str | Sequence[str], data: str, **fields: object
) -> str:
    """Returns the update's id."""
    answer = post(via, bearer(publisher_token()), topic=topic, data=data, **fields)
    assert answer.status == 200, answer.text
    return answer.text


@dataclass
class Event:
    data: str
    id: str
    type: str = "message"


class Stream:
    """Reads as the HTML standard tells a browser to."""

    def __init__(
        self,
        server: Velocity,
        topic: str | Sequence[str],
        headers: Mapping[str, str] = {},
        receive_buffer_bytes: int | None = None,
        host: str = "localhost",
        **query: str,
    ) -> None:
        target = f"{HUB}?{urlencode({'topic': topic, **query}, doseq=True)}"
        self._source: Any
        if server.protocol.is_http2:
            pairs = [("Host", host), *headers.items()]
            self._source = server.http2(receive_buffer_bytes).begin(
                target, headers=pairs
            )
            self._pieces = self._source.read_chunks()
        else:
            self._source = server.wire(receive_buffer_bytes)
            request = request_bytes(target, headers=headers)
            self._source.send(request.replace(b"localhost\r", f"{host}\r".encode(), 1))
            self._pieces = iter(self._source.read_some, b"")
        self.head: Response = self._source.read_head()
        self.last_id = ""
        self.retry_ms: int | None = None
        self._lines = self._read_lines()

    def close(self) -> None:
        self._source.close()

    def next(self) -> Event | None:
        """None at the end of the stream."""
        data: list[str] = []
        kind, last_id = "", self.last_id
        for line in self._lines:
            name, _, value = line.partition(":")
            value = value.removeprefix(" ")
            if not line:
                self.last_id = last_id
                if data:
                    return Event("\n".join(data), last_id, kind or "message")
                kind = ""
            elif name == "data":
                data.append(value)
            elif name == "event":
                kind = value
            elif name == "id":
                last_id = value
            elif name == "retry":
                self.retry_ms = int(value)
        return None

    def take(self, count: int) -> list[str]:
        """The data of the next events."""
        return [event.data for _ in range(count) if (event := self.next())]

    def until(self, last: str) -> list[str]:
        """The data of the events before the one with that data."""
        seen = []
        while (event := self.next()) and event.data != last:
            seen.append(event.data)
        assert event, f"the stream ended after {seen[-3:]}"
        return seen

    def rest(self) -> list[str]:
        return [event.data for event in iter(self.next, None)]

    def read_line(self) -> str:
        return next(self._lines)

    def _read_lines(self) -> Iterator[str]:
        unread = b""
        try:
            for piece in self._pieces:
                *lines, unread = re.split(rb"\r\n|\n|\r", unread + piece)
                yield from (line.decode(errors="replace") for line in lines)
        except EOFError:
            return


def figure(server: Velocity, name: str) -> int:
    """Of the metrics, for all applications together."""
    text = server.get("/Q/metrics", server.authorization).text
    values = re.findall(rf"^velocity_push_{name}(?:{{.*}})? (\d+)$", text, re.M)
    assert values, name
    return sum(map(int, values))
