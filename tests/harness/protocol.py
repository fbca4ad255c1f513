"""The ways in which a client can speak to a server."""

import enum


class Protocol(enum.Enum):
    HTTP = "http"
    HTTPS = "https"
    HTTP2 = "http2"
    HTTP2_PLAIN = "http2-plain"  # By prior knowledge, on the plain port.

    @property
    def is_encrypted(self) -> bool:
        return self in (Protocol.HTTPS, Protocol.HTTP2)

    @property
    def is_http2(self) -> bool:
        return self in (Protocol.HTTP2, Protocol.HTTP2_PLAIN)

    @property
    def scheme(self) -> str:
        return "https" if self.is_encrypted else "http"
