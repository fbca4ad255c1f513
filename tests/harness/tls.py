"""The client's side of TLS. It trusts any certificate, as only loopback is reached."""

import contextlib
import functools
import socket
import ssl

_RECEIVE_BYTES = 1 << 18


@functools.cache
def client_context(alpn: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_alpn_protocols([alpn])
    return context


class TlsLayer:
    """TLS on a socket that stays the caller's. Unlike SSLSocket, it can half-close."""

    def __init__(self, raw: socket.socket, alpn: str) -> None:
        self._raw = raw
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.session = client_context(alpn).wrap_bio(self._incoming, self._outgoing)
        self._plain = bytearray()
        self._ended = False
        while not self._shake_hands():
            self._take(raw.recv(_RECEIVE_BYTES))

    def sendall(self, data: bytes) -> None:
        self.session.write(data)
        self._flush()

    def recv(self, most: int) -> bytes:
        self._decrypt()
        while not self.has_news:
            self.receive_records()
        data = bytes(self._plain[:most])
        del self._plain[:most]
        return data

    @property
    def has_news(self) -> bool:
        """Whether recv would return at once. A session ticket is no news."""
        return bool(self._plain) or self._ended

    def receive_records(self) -> None:
        self._take(self._raw.recv(_RECEIVE_BYTES))
        self._decrypt()

    def send_close_notify(self) -> None:
        self._decrypt()  # OpenSSL refuses data that it meets while it shuts down.
        with contextlib.suppress(ssl.SSLWantReadError):
            self.session.unwrap()
        self._flush()

    def _shake_hands(self) -> bool:
        try:
            self.session.do_handshake()
            return True
        except ssl.SSLWantReadError:
            return False
        finally:
            self._flush()

    def _take(self, records: bytes) -> None:
        if records:
            self._incoming.write(records)
        else:
            self._incoming.write_eof()

    def _decrypt(self) -> None:
        try:
            while not self._ended:
                piece = self.session.read(1 << 14)
                self._plain += piece
                self._ended = not piece
        except ssl.SSLWantReadError:
            pass
        except (ssl.SSLZeroReturnError, ssl.SSLEOFError):
            self._ended = True

    def _flush(self) -> None:
        if records := self._outgoing.read():
            self._raw.sendall(records)
