"""HTTP/2 on python3-h2, which shares no code with either server's."""

# h2 has no annotations.
# mypy: disable-error-code="import"

from collections import deque
from collections.abc import Iterator

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from hyperframe.frame import GoAwayFrame

from tests.harness.client import (
    HOST,
    Body,
    Headers,
    Requester,
    Response,
    header_pairs,
)
from tests.harness.wire import Wire

_FIRST_WINDOW_BYTES = 65_535
_WIDE_WINDOW_BYTES = 6 << 20  # What browsers give a stream.


class _Connection(h2.connection.H2Connection):  # type: ignore[misc]
    """h2 ends at any GOAWAY, but streams outlast a graceful one (RFC 9113, 6.8)."""

    is_ending = False

    def _receive_goaway_frame(self, frame: GoAwayFrame) -> object:
        self.is_ending = True
        if frame.error_code == ErrorCodes.NO_ERROR:
            return [], []
        return super()._receive_goaway_frame(frame)


class Http2Client(Requester):
    """One connection. A stream's window opens again only as the stream is read."""

    def __init__(self, wire: Wire, window_bytes: int = _WIDE_WINDOW_BYTES) -> None:
        self.wire = wire
        if wire.tls:
            chosen = wire.tls.session.selected_alpn_protocol()
            assert chosen == "h2", f"the server chose {chosen}, not h2"
        # A test may send what no browser would. What comes back is checked.
        config = h2.config.H2Configuration(validate_outbound_headers=False)
        self.h2 = _Connection(config)
        self._streams: dict[int, Http2Stream] = {}
        self.h2.initiate_connection()
        self.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: window_bytes})
        self.h2.increment_flow_control_window(_WIDE_WINDOW_BYTES - _FIRST_WINDOW_BYTES)
        self.flush()

    def close(self) -> None:
        self.wire.close()

    def request(
        self, method: str, target: str, body: Body = None, headers: Headers = ()
    ) -> Response:
        """A body that is an iterable of pieces is sent with no length."""
        stream = self.begin(target, method, body, headers)
        while (response := stream.read_response()).status < 200:
            pass
        return response

    def begin(
        self, target: str, method: str = "GET", body: Body = None, headers: Headers = ()
    ) -> "Http2Stream":
        """Sends a whole request, and leaves its answer to be read."""
        pairs = header_pairs(headers)
        content = body.encode() if isinstance(body, str) else body
        if isinstance(content, bytes):
            if "content-length" not in {name.lower() for name, _ in pairs}:
                pairs.append(("Content-Length", str(len(content))))
            content = [content]
        stream = self.send_head(target, method, pairs, ends=content is None)
        if content is not None:
            for piece in content:
                stream.send(piece)
            stream.end()
        return stream

    def send_head(
        self, target: str, method: str, headers: Headers = (), ends: bool = False
    ) -> "Http2Stream":
        pairs = [(name.lower(), value) for name, value in header_pairs(headers)]
        own_host = f"{HOST}:{self.wire.socket.getpeername()[1]}"
        fields = [
            (":method", method),
            (":scheme", "https" if self.wire.tls else "http"),
            (":authority", dict(pairs).get("host", own_host)),
            (":path", target),
            *(pair for pair in pairs if pair[0] != "host"),
        ]
        stream = Http2Stream(self, self.h2.get_next_available_stream_id())
        self._streams[stream.id] = stream
        encoded = [(name.encode(), value.encode("latin-1")) for name, value in fields]
        self.h2.send_headers(stream.id, encoded, end_stream=ends)
        self.flush()
        return stream

    def flush(self) -> None:
        if data := self.h2.data_to_send():
            self.wire.send(data)

    def receive(self) -> None:
        """Waits for frames, and hands each to its stream."""
        try:
            events = self.h2.receive_data(self.wire.read_some())
        except h2.exceptions.InvalidBodyLengthError as error:
            raise EOFError("a body differs from its Content-Length") from error
        for event in events:
            if stream := self._streams.get(getattr(event, "stream_id", 0)):
                stream.note(event)
        self.flush()


class Http2Stream:
    """Reads as a Wire does: an answer that is cut short raises EOFError."""

    def __init__(self, client: Http2Client, number: int) -> None:
        self.client = client
        self.id = number
        self._heads: deque[Response] = deque()
        self._frames: deque[h2.events.DataReceived] = deque()
        self._unread = bytearray()
        self._ended = False
        self._reset_code: int | None = None

    def send(self, data: bytes) -> None:
        """Drops what the server has said that it does not want."""
        connection, rest = self.client.h2, memoryview(data)
        while rest and self._reset_code is None:
            window = connection.local_flow_control_window(self.id)
            room = min(window, connection.max_outbound_frame_size)
            if room <= 0:
                self.client.receive()
                continue
            connection.send_data(self.id, bytes(rest[:room]))
            rest = rest[room:]
            self.client.flush()

    def end(self) -> None:
        if self._reset_code is None:
            self.client.h2.end_stream(self.id)
            self.client.flush()

    def reset(self) -> None:
        """Gives up this stream, and keeps the connection."""
        self.client.h2.reset_stream(self.id, ErrorCodes.CANCEL)
        self.client.flush()

    def close(self) -> None:
        self.client.close()

    def readable(self) -> bool:
        while not self._heads and self.client.wire.readable():
            self.client.receive()
        return bool(self._heads or self._frames or self._unread or self._ended)

    def read_head(self) -> Response:
        while not self._heads:
            self._receive()
        return self._heads.popleft()

    def read_chunks(self) -> Iterator[bytes]:
        """The content of each DATA frame that has any."""
        if self._unread:
            yield self._take(len(self._unread))
        while self._frames or not self._ended:
            if not self._frames:
                self._receive()
                continue
            frame = self._frames.popleft()
            connection = self.client.h2
            connection.acknowledge_received_data(frame.flow_controlled_length, self.id)
            self.client.flush()
            if frame.data:
                yield frame.data

    def read_until(self, end: bytes) -> bytes:
        seen = bytearray()
        for chunk in self.read_chunks():
            seen += chunk
            if end in seen:
                self._unread = seen
                return self._take(seen.index(end) + len(end))
        raise EOFError(f"the stream ended after {bytes(seen[-200:])!r}")

    def read_body(self, head: Response) -> bytes:
        return b"" if head.status < 200 else b"".join(self.read_chunks())

    def read_response(self) -> Response:
        """The next response, which may be an interim one."""
        response = self.read_head()
        response.body = self.read_body(response)
        return response

    def note(self, event: h2.events.Event) -> None:
        match event:
            case h2.events.ResponseReceived() | (
                h2.events.InformationalResponseReceived()
            ):
                (_, status), *fields = event.headers
                headers = [(k.decode(), v.decode("latin-1")) for k, v in fields]
                self._heads.append(Response(int(status), "", headers))
            case h2.events.DataReceived():
                self._frames.append(event)
            case h2.events.StreamEnded():
                self._ended = True
            case h2.events.StreamReset():
                self._reset_code = event.error_code

    def _take(self, count: int) -> bytes:
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def _receive(self) -> None:
        if self._reset_code is not None:
            raise EOFError(f"the server reset the stream: {self._reset_code!r}")
        self.client.receive()
