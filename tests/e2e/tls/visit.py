"""One HTTPS request, and what its handshake settled."""

import socket
import ssl
from dataclasses import dataclass

from tests.harness import Velocity
from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS


@dataclass
class Visit:
    certificate: bytes | None
    cipher: str
    protocol: str | None
    session: ssl.SSLSession | None
    resumed: bool


def trusting_context(newest: ssl.TLSVersion = ssl.TLSVersion.TLSv1_3) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.maximum_version = newest
    return context


def connect(
    server: Velocity,
    name: str | None = None,
    context: ssl.SSLContext | None = None,
    session: ssl.SSLSession | None = None,
) -> ssl.SSLSocket:
    assert server.https_port
    plain = socket.create_connection((HOST, server.https_port), PATIENCE_SECONDS)
    context = context or trusting_context()
    return context.wrap_socket(plain, server_hostname=name, session=session)


def ask(connection: ssl.SSLSocket) -> None:
    connection.sendall(b"HEAD /Q/live HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert connection.recv(4096).startswith(b"HTTP/1.1 200")


def visit(
    server: Velocity,
    name: str | None = None,
    context: ssl.SSLContext | None = None,
    session: ssl.SSLSession | None = None,
) -> Visit:
    with connect(server, name, context, session) as connection:
        if connection.selected_alpn_protocol() != "h2":
            ask(connection)  # A TLS 1.3 ticket comes after the handshake.
        return Visit(
            connection.getpeercert(binary_form=True),
            (connection.cipher() or [""])[0],
            connection.selected_alpn_protocol(),
            connection.session,
            bool(connection.session_reused),
        )
