"""HTTP/1 as bytes on a socket, for what an ordinary client hides or will not send."""

import contextlib
import errno
import re
import select
import socket
import struct
from collections.abc import Iterator

from tests.harness.client import HOST, Headers, Response, header_pairs
from tests.harness.tls import TlsLayer
from tests.harness.waiting import PATIENCE_SECONDS


def request_bytes(
    target: str = "/",
    method: str = "GET",
    headers: Headers = (),
    body: bytes | None = None,
    version: str = "1.1",
) -> bytes:
    """A well-formed request, with a Host and the body's length."""
    pairs = [("Host", "localhost"), *header_pairs(headers)]
    if body is not None:
        pairs.append(("Content-Length", str(len(body))))
    lines = [f"{method} {target} HTTP/{version}", *(f"{k}: {v}" for k, v in pairs)]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + (body or b"")


def connect(
    port: int, receive_buffer_bytes: int | None = None, segment_bytes: int | None = None
) -> socket.socket:
    made = socket.socket()
    made.settimeout(PATIENCE_SECONDS)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if receive_buffer_bytes:
        made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer_bytes)
    if segment_bytes:
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, segment_bytes)
    made.connect((HOST, port))
    return made


class Wire:
    """A connection whose reader is strict: a response cut short raises EOFError.

    With `alpn`, it speaks TLS and offers that protocol. `socket` lies below the TLS.
    """

    def __init__(
        self,
        port: int,
        receive_buffer_bytes: int | None = None,
        alpn: str | None = None,
        segment_bytes: int | None = None,
    ) -> None:
        self.socket = connect(port, receive_buffer_bytes, segment_bytes)
        self.tls: TlsLayer | None = None
        self._stream: TlsLayer | socket.socket = self.socket
        self._unread = bytearray()
        if alpn:
            self.start_tls(alpn)

    def start_tls(self, alpn: str) -> None:
        self._stream = self.tls = TlsLayer(self.socket, alpn)

    def __enter__(self) -> "Wire":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes) -> None:
        self._stream.sendall(data)

    def exchange(self, data: bytes) -> Response:
        self.send(data)
        return self.read_response()

    def half_close(self) -> None:
        if not self.tls:
            self.socket.shutdown(socket.SHUT_WR)
            return
        # A server that has closed already answers the alert with a reset.
        with contextlib.suppress(OSError):
            self.tls.send_close_notify()
            self.socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.socket.close()

    def reset(self) -> None:
        self.socket.setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
        self.close()

    def readable(self, within_seconds: float = 0) -> bool:
        """Whether bytes, or the end, have arrived."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        while not self._unread and not (self.tls and self.tls.has_news):
            if not poller.poll(within_seconds * 1000):
                return False
            if not self.tls:
                break
            self.tls.receive_records()
        return True

    def was_reset(self) -> bool:
        """Tells without reading, and only once."""
        error = self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        return error == errno.ECONNRESET

    def read(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._receive()
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def read_some(self) -> bytes:
        if not self._unread:
            self._receive()
        return self.read(len(self._unread))

    def read_until(self, end: bytes) -> bytes:
        while end not in self._unread:
            self._receive()
        return self.read(self._unread.index(end) + len(end))

    def read_to_end(self) -> bytes:
        """All that comes before the server closes. A reset raises."""
        while piece := self._stream.recv(1 << 18):
            self._unread += piece
        return self.read(len(self._unread))

    def read_head(self) -> Response:
        first, *lines = (
            self.read_until(b"\r\n\r\n")[:-4].decode("latin-1").split("\r\n")
        )
        status = re.fullmatch(r"HTTP/1\.[01] (\d{3})(?: (.*))?", first)
        assert status, f"not a status line: {first!r}"
        fields = (line.split(":", 1) for line in lines)
        headers = [(name, value.strip(" \t")) for name, value in fields]
        return Response(int(status[1]), status[2] or "", headers)

    def read_chunks(self) -> Iterator[bytes]:
        while size := int(self.read_until(b"\r\n"), 16):
            chunk = self.read(size)
            assert self.read(2) == b"\r\n", "a chunk is longer than its size"
            yield chunk
        assert self.read(2) == b"\r\n", "bytes follow the last chunk"

    def read_body(self, head: Response) -> bytes:
        if head.status < 200 or head.status in (204, 304):
            return b""
        length = head.header("Content-Length")
        if head.header("Transfer-Encoding") == "chunked":
            assert length is None, "a chunked response has a Content-Length"
            return b"".join(self.read_chunks())
        return self.read_to_end() if length is None else self.read(int(length))

    def read_response(self) -> Response:
        """The next response, which may be an interim one. For HEAD, use read_head."""
        response = self.read_head()
        response.body = self.read_body(response)
        return response

    def _receive(self) -> None:
        piece = self._stream.recv(1 << 18)
        if not piece:
            raise EOFError(f"the server closed after {bytes(self._unread[-200:])!r}")
        self._unread += piece
