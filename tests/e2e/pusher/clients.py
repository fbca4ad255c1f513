"""Both clients of the Pusher face: a subscriber's WebSocket, and the signed API."""

import hashlib
import hmac
import json
import struct
import time
from collections import deque
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import websockets.client
from websockets.frames import Close, Frame, Opcode
from websockets.uri import parse_uri

from tests.harness import Response, Server

ID, KEY, SECRET = "7", "the-key", "the-secret-of-the-pusher-tests"
SETTINGS = {"push.pusher.id": ID, "push.pusher.key": KEY, "push.pusher.secret": SECRET}

SUCCEEDED = "pusher_internal:subscription_succeeded"
ADDED = "pusher_internal:member_added"
REMOVED = "pusher_internal:member_removed"
PING = json.dumps({"event": "pusher:ping", "data": {}}).encode()

Event = dict[str, Any]

# It got the first name in version 11.
_Protocol: Any = vars(websockets.client).get("ClientProtocol")
_Protocol = _Protocol or vars(websockets.client)["ClientConnection"]


def sign(text: str, secret: str = SECRET) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def frame(first_byte: int, payload: bytes = b"") -> bytes:
    """With a mask of zeros."""
    assert len(payload) < 65536
    if len(payload) < 126:
        return struct.pack("!BB4x", first_byte, 0x80 | len(payload)) + payload
    return struct.pack("!BBH4x", first_byte, 0x80 | 126, len(payload)) + payload


class Closed(Exception):
    def __init__(self, close: Close) -> None:
        super().__init__(str(close))
        self.code = close.code


class WebSocket:
    """The protocol of Python's websockets, on a wire. It answers pings as it reads."""

    def __init__(
        self,
        server: Server,
        query: str = "protocol=7&client=test",
        origin: str | None = None,
        receive_buffer_bytes: int | None = None,
    ) -> None:
        self.wire = server.wire(receive_buffer_bytes)
        url = server.url(f"/app/{KEY}?{query}").replace("http", "ws", 1)
        self.protocol = _Protocol(parse_uri(url), origin=origin, max_size=None)
        self._frames: deque[Frame] = deque()
        self.protocol.send_request(self.protocol.connect())
        self.flush()
        # Alone, since some versions leave unread what comes with it.
        self.protocol.receive_data(self.wire.read_until(b"\r\n\r\n"))
        [response] = self.protocol.events_received()
        assert self.protocol.handshake_exc is None, response

    def flush(self) -> None:
        self.wire.send(b"".join(self.protocol.data_to_send()))

    def send_text(self, text: str) -> None:
        self.protocol.send_text(text.encode())
        self.flush()

    def next_frame(self) -> Frame:
        while not self._frames:
            self.protocol.receive_data(self.wire.read_some())
            self._frames += self.protocol.events_received()
            assert self.protocol.parser_exc is None
            if self.protocol.close_rcvd is None:
                self.flush()
        return self._frames.popleft()

    def next_text(self) -> str:
        while (received := self.next_frame()).opcode != Opcode.TEXT:
            if received.opcode == Opcode.CLOSE:
                self.wire.close()
                raise Closed(Close.parse(received.data))
        return bytes(received.data).decode()

    def close_code(self) -> int:
        """Passes over all that comes before the close."""
        try:
            while True:
                self.next_text()
        except Closed as closed:
            return closed.code


class Subscriber(WebSocket):
    def __init__(self, server: Server, **options: Any) -> None:
        super().__init__(server, **options)
        self.socket_id = self.expect("pusher:connection_established")["socket_id"]

    def send(self, event: str, data: object, **more: object) -> None:
        self.send_text(json.dumps({"event": event, "data": data, **more}))

    def receive(self) -> Event:
        return json.loads(self.next_text())

    def expect(self, name: str) -> Any:
        """The data of the next event, which must have that name, decoded."""
        event = self.receive()
        assert event["event"] == name, event
        data = event["data"]
        return json.loads(data) if isinstance(data, str) else data

    def pending(self) -> list[Event]:
        """All that its instance has sent so far."""
        self.send("pusher:ping", {})
        events = []
        while (event := self.receive())["event"] != "pusher:pong":
            events.append(event)
        return events

    def until(self, name: str) -> list[Event]:
        """The events before the next one of that name."""
        events = []
        while (event := self.receive())["event"] != name:
            events.append(event)
        return events

    def authorization(self, channel: str, channel_data: str = "") -> dict[str, str]:
        signed = ":".join(filter(None, [self.socket_id, channel, channel_data]))
        data = {"channel": channel, "auth": f"{KEY}:{sign(signed)}"}
        return data | ({"channel_data": channel_data} if channel_data else {})

    def subscribe(self, channel: str, channel_data: str = "") -> Any:
        self.send("pusher:subscribe", self.authorization(channel, channel_data))
        return self.expect(SUCCEEDED)

    def join(self, channel: str, user: object) -> dict[str, Any]:
        """Returns the members' ids with their infos."""
        member = json.dumps({"user_id": user, "user_info": {"name": f"user {user}"}})
        presence = self.subscribe(channel, member)["presence"]
        assert sorted(presence["ids"]) == sorted(presence["hash"])
        assert presence["count"] == len(presence["ids"])
        return presence["hash"]

    def refusal(self, subscription: Mapping[str, str]) -> Any:
        """Subscribes in vain, and returns the error's data."""
        self.send("pusher:subscribe", subscription)
        error = self.expect("pusher:error")
        assert self.expect("pusher:subscription_error")["error"] == error["message"]
        return error

    def sign_in(self, user: str, secret: str = SECRET) -> Event:
        data = json.dumps({"id": user, "user_info": {"signed": "in"}})
        signature = sign(f"{self.socket_id}::user::{data}", secret)
        self.send("pusher:signin", {"auth": f"{KEY}:{signature}", "user_data": data})
        return self.receive()


def signed_target(
    method: str,
    resource: str,
    body: bytes = b"",
    secret: str = SECRET,
    **parameters: object,
) -> str:
    """A parameter that is None is left out."""
    usual = {
        "auth_key": KEY,
        "auth_timestamp": int(time.time()),
        "auth_version": "1.0",
        "body_md5": hashlib.md5(body).hexdigest() if body else None,
    }
    query = {k: v for k, v in (usual | parameters).items() if v is not None}
    path = f"/apps/{ID}/{resource}"
    pairs = "&".join(f"{name}={value}" for name, value in sorted(query.items()))
    query["auth_signature"] = sign(f"{method}\n{path}\n{pairs}", secret)
    return f"{quote(path)}?{urlencode(query)}"


class Api:
    """Each call has a connection of its own, and so may reach any instance."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def call(self, resource: str, body: object = None, **parameters: Any) -> Response:
        """A GET, or with a body a POST."""
        if body is None:
            return self._server.get(signed_target("GET", resource, **parameters))
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        target = signed_target("POST", resource, content, **parameters)
        return self._server.post(target, content, {"Content-Type": "application/json"})

    def get(self, resource: str, **parameters: Any) -> Any:
        return self.post(resource, None, **parameters)

    def post(self, resource: str, body: object, **parameters: Any) -> Any:
        response = self.call(resource, body, **parameters)
        assert response.status == 200, response.text
        return response.json()

    def trigger(self, channel: str, name: str, data: str = "{}", **more: object) -> Any:
        event = {"channel": channel, "name": name, "data": data}
        return self.post("events", event | more)

    def users(self, channel: str) -> set[str]:
        return {user["id"] for user in self.get(f"channels/{channel}/users")["users"]}

    def subscriptions(self, channel: str) -> int:
        answer = self.get(f"channels/{channel}", info="subscription_count")
        return answer["subscription_count"]
