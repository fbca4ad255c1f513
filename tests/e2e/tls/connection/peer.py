"""A TLS client whose records a test can join, split and spoil."""

import contextlib
import ssl
from dataclasses import dataclass

from tests.harness.wire import connect

TLS12, TLS13 = ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3


def client_context(version: ssl.TLSVersion) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.minimum_version = context.maximum_version = version
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    return context


@dataclass
class Ending:
    data: bytes
    notified: bool  # By close_notify.

    @property
    def body(self) -> bytes:
        return self.data.partition(b"\r\n\r\n")[2]


class Peer:
    """Its last flight of the handshake stays unsent until the next send or flush."""

    def __init__(
        self,
        port: int,
        context: ssl.SSLContext,
        session: ssl.SSLSession | None = None,
        receive_buffer_bytes: int | None = None,
    ) -> None:
        self.socket = connect(port, receive_buffer_bytes)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self._incoming, self._outgoing, session=session)
        while True:
            try:
                self.tls.do_handshake()
                return
            except ssl.SSLWantReadError:
                self.flush()
                self._receive()

    def __enter__(self) -> "Peer":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def seal(self, data: bytes) -> bytes:
        """All that is unsent, up to the records for `data`, for the caller to send."""
        self.tls.write(data)
        return self._outgoing.read()

    def send(self, data: bytes) -> None:
        self.socket.sendall(self.seal(data))

    def flush(self) -> None:
        self.socket.sendall(self._outgoing.read())

    def send_close_notify(self) -> None:
        with contextlib.suppress(ssl.SSLWantReadError):
            self.tls.unwrap()
        self.flush()

    def read_some(self) -> bytes:
        """Empty at close_notify. Any other end raises."""
        while True:
            try:
                return self.tls.read(1 << 14)
            except ssl.SSLZeroReturnError:
                return b""
            except ssl.SSLWantReadError:
                self._receive()

    def read_until(self, end: bytes) -> bytes:
        data = b""
        while not data.endswith(end):
            piece = self.read_some()
            assert piece, f"the server closed after {data[-200:]!r}"
            data += piece
        return data

    def read_to_end(self) -> Ending:
        pieces = []
        try:
            while piece := self.read_some():
                pieces.append(piece)
        except (EOFError, ConnectionResetError):
            return Ending(b"".join(pieces), notified=False)
        return Ending(b"".join(pieces), notified=True)

    def _receive(self) -> None:
        records = self.socket.recv(1 << 18)
        if not records:
            raise EOFError("the connection ended without close_notify")
        self._incoming.write(records)
