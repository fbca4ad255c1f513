"""How a client subscribes and publishes, in each protocol."""

import base64
import hashlib
import hmac
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from tests.harness import request_bytes

_SECRET = "a-secret-of-the-benchmark-long-enough-for-HS256"
_TOPIC = "news"
# About the size of a browser's.
_HEADERS = {"User-Agent": "a" * 120, "Accept-Language": "b" * 140, "Cookie": "c" * 400}
_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": base64.b64encode(b"sixteen bytes ok").decode(),
}
_HEAD_END = b"\r\n\r\n"


@dataclass(frozen=True, eq=False)
class Face:
    name: str
    settings: Mapping[str, object]
    # What a subscriber sends and awaits, in turn.
    steps: tuple[bytes, ...]
    # The request that publishes a text.
    publication: Callable[[str], bytes]


def _sign(text: str) -> bytes:
    return hmac.digest(_SECRET.encode(), text.encode(), "sha256")


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _mercure_publication(text: str) -> bytes:
    parts = ({"alg": "HS256", "typ": "JWT"}, {"mercure": {"publish": ["*"]}})
    signed = ".".join(_base64url(json.dumps(part).encode()) for part in parts)
    headers = {
        "Authorization": f"Bearer {signed}.{_base64url(_sign(signed))}",
        "Content-Type": "application/x-www-form-urlencoded",
    }
    body = urlencode({"topic": _TOPIC, "data": text}).encode()
    return request_bytes("/.well-known/mercure", "POST", headers, body)


def _pusher_publication(text: str) -> bytes:
    path = "/apps/1/events"
    body = json.dumps({"name": "item", "channel": _TOPIC, "data": text}).encode()
    query = (
        f"auth_key=key&auth_timestamp={int(time.time())}&auth_version=1.0"
        f"&body_md5={hashlib.md5(body).hexdigest()}"
    )
    signature = _sign(f"POST\n{path}\n{query}").hex()
    target = f"{path}?{query}&auth_signature={signature}"
    return request_bytes(target, "POST", {"Content-Type": "application/json"}, body)


def _text_frame(message: object) -> bytes:
    """Its mask leaves no NUL in it, which a command line could not carry."""
    payload = json.dumps(message).encode()
    masked = bytes(byte ^ 0x80 for byte in payload)
    return bytes([0x81, 0x80 | len(payload)]) + b"\x80" * 4 + masked


def _ws_publication(text: str) -> bytes:
    event = {"event": "item", "channel": _TOPIC, "data": text}
    return request_bytes("/", "POST", body=json.dumps(event).encode())


MERCURE = Face(
    "mercure",
    {"push.mercure.publisherKey": _SECRET, "push.mercure.anonymous": True},
    (
        request_bytes(f"/.well-known/mercure?topic={_TOPIC}", headers=_HEADERS),
        b"text/event-stream",
    ),
    _mercure_publication,
)
PUSHER = Face(
    "pusher",
    {"push.pusher.id": "1", "push.pusher.key": "key", "push.pusher.secret": _SECRET},
    (
        request_bytes("/app/key?protocol=7", headers=_HEADERS | _UPGRADE),
        b"pusher:connection_established",
        _text_frame({"event": "pusher:subscribe", "data": {"channel": _TOPIC}}),
        b"pusher_internal:subscription_succeeded",
    ),
    _pusher_publication,
)
WS = Face(
    "ws",
    {},
    (request_bytes("/", headers=_HEADERS | _UPGRADE), _HEAD_END),
    _ws_publication,
)
