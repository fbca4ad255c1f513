"""HTTP/2 as frames on a socket. It sends whatever it is told, right or wrong."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum

import hpack

from tests.harness import Server, Site, wait_until

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
END_STREAM = ACK = 1
END_HEADERS = 4
PADDED = 8
FRAME_BYTES_MAX = 16384
WIDE_WINDOW = 1 << 30

Fields = Iterable[tuple[str, str]]


class Type(IntEnum):
    DATA = 0
    HEADERS = 1
    PRIORITY = 2
    RST_STREAM = 3
    SETTINGS = 4
    PING = 6
    GOAWAY = 7
    WINDOW_UPDATE = 8
    CONTINUATION = 9


class Code(IntEnum):
    NO_ERROR = 0
    PROTOCOL_ERROR = 1
    INTERNAL_ERROR = 2
    REFUSED_STREAM = 7
    CANCEL = 8
    COMPRESSION_ERROR = 9
    ENHANCE_YOUR_CALM = 11


def frame(kind: int, flags: int = 0, stream: int = 0, payload: bytes = b"") -> bytes:
    header = len(payload).to_bytes(3, "big") + struct.pack("!BBI", kind, flags, stream)
    return header + payload


def word(number: int) -> bytes:
    return number.to_bytes(4, "big")


def _pieces(data: bytes) -> list[bytes]:
    starts = range(0, max(len(data), 1), FRAME_BYTES_MAX)
    return [data[start : start + FRAME_BYTES_MAX] for start in starts]


@dataclass
class Stream:
    heads: list[dict[str, str]] = field(default_factory=list)
    body: bytearray = field(default_factory=bytearray)
    ended: bool = False
    reset: int | None = None

    @property
    def status(self) -> int:
        return int(self.heads[-1][":status"])


@dataclass
class GoAway:
    last_stream: int
    code: int
    cause: bytes


class Peer:
    """`window` is that of each stream. Nothing is read but by the waiting methods."""

    def __init__(
        self,
        server: Server,
        window: int = WIDE_WINDOW,
        receive_buffer_bytes: int | None = None,
        greet: bool = True,
    ) -> None:
        self.wire = server.wire(receive_buffer_bytes)
        self.send = self.wire.send
        self.streams: defaultdict[int, Stream] = defaultdict(Stream)
        self.goaways: list[GoAway] = []
        self.pings: list[bytes] = []
        self.closed = False
        self._has_acknowledged = False
        self._pongs = 0
        self._next_stream = 1
        self._encoder = hpack.Encoder()
        self._decoder = hpack.Decoder(max_header_list_size=1 << 20)
        self._block = b""
        if greet:
            self.send(PREFACE + frame(Type.SETTINGS, payload=b"\0\4" + word(window)))
            self.widen(0, WIDE_WINDOW)

    def new_stream(self) -> int:
        self._next_stream += 2
        return self._next_stream - 2

    def encode(self, fields: Fields) -> bytes:
        return bytes(self._encoder.encode(list(fields), huffman=False))

    def send_fields(self, stream: int, fields: Fields, end: bool = True) -> None:
        pieces = _pieces(self.encode(fields))
        for index, piece in enumerate(pieces):
            kind = Type.CONTINUATION if index else Type.HEADERS
            flags = END_HEADERS * (index == len(pieces) - 1)
            self.send(frame(kind, flags | (end and not index), stream, piece))

    def begin(
        self,
        path: str,
        method: str = "GET",
        fields: Fields = (),
        end: bool = True,
        authority: str | None = "localhost",
    ) -> int:
        head = [(":method", method), (":scheme", "http"), (":path", path)]
        head += [(":authority", authority)] if authority else []
        stream = self.new_stream()
        self.send_fields(stream, [*head, *fields], end)
        return stream

    def send_body(self, stream: int, body: bytes, end: bool = True) -> None:
        """Waits for no window, so `body` must fit the one in the server's settings."""
        if not self._has_acknowledged:
            self._has_acknowledged = True
            self.send(frame(Type.SETTINGS, ACK))
        pieces = _pieces(body)
        for index, piece in enumerate(pieces):
            self.send(frame(Type.DATA, end and index == len(pieces) - 1, stream, piece))

    def widen(self, stream: int, by: int) -> None:
        self.send(frame(Type.WINDOW_UPDATE, 0, stream, word(by)))

    def cancel(self, stream: int) -> None:
        self.send(frame(Type.RST_STREAM, 0, stream, word(Code.CANCEL)))

    def get(self, path: str, fields: Fields = ()) -> Stream:
        return self.outcome(self.begin(path, fields=fields))

    def post(self, path: str, body: bytes, fields: Fields = ()) -> Stream:
        stream = self.begin(path, "POST", fields, end=False)
        self.send_body(stream, body)
        return self.outcome(stream)

    def hold(self, site: Site, gate: str = "gate") -> int:
        """Returns once hold.php has a worker, which it keeps until `release`."""
        stream = self.begin(f"/hold.php?gate={gate}")
        wait_until((site.scratch / f"{gate}.pid").exists, "hold.php to start")
        return stream

    def outcome(self, number: int) -> Stream:
        stream = self.streams[number]
        self.read_until(lambda: stream.ended or stream.reset is not None)
        return stream

    def catch_up(self, before_reading: Callable[[], None] = lambda: None) -> None:
        """The server has read all that was sent before."""
        seen = self._pongs
        self.send(frame(Type.PING, payload=bytes(8)))
        before_reading()
        self.read_until(lambda: self._pongs > seen)

    def answer_ping(self) -> None:
        self.read_until(lambda: self.pings)
        self.send(frame(Type.PING, ACK, payload=self.pings.pop()))

    def farewell(self) -> GoAway:
        """The last GOAWAY before the server closes."""
        self.read_until(lambda: self.closed)
        self.wire.close()
        return self.goaways[-1]

    def read_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            assert not self.closed, f"the server closed, after {self.goaways}"
            self._read_frame()

    def _read(self, count: int) -> bytes:
        data = b""
        while len(data) < count and not self.closed:
            piece = self.wire.socket.recv(count - len(data))
            self.closed = not piece
            data += piece
        return data

    def _read_frame(self) -> None:
        header = self._read(9)
        if self.closed:
            return
        kind, flags, number = struct.unpack("!BBI", header[3:])
        payload = self._read(int.from_bytes(header[:3], "big"))
        stream = self.streams[number]
        if kind in (Type.DATA, Type.HEADERS) and flags & END_STREAM:
            stream.ended = True
        if kind == Type.DATA:
            stream.body += payload
        elif kind in (Type.HEADERS, Type.CONTINUATION):
            self._block += payload
            if flags & END_HEADERS:
                stream.heads.append(dict(self._decoder.decode(self._block)))
                self._block = b""
        elif kind == Type.RST_STREAM:
            stream.reset = int.from_bytes(payload, "big")
        elif kind == Type.GOAWAY:
            last_stream, code = struct.unpack("!II", payload[:8])
            self.goaways.append(GoAway(last_stream, code, payload[8:]))
        elif kind == Type.PING and flags & ACK:
            self._pongs += 1
        elif kind == Type.PING:
            self.pings.append(payload)


def release(site: Site, gate: str = "gate") -> None:
    (site.scratch / f"{gate}.open").touch()
