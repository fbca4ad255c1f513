"""The PROXY protocol, written by hand and by HAProxy."""

import contextlib
import json
import socket
import struct

import pytest

from tests.harness import Protocol, wait_until
from tests.harness.certificates import make_certificate
from tests.harness.client import HOST
from tests.harness.daemon import Daemon
from tests.harness.ports import accepts, reserved_port
from tests.harness.programs import installed, run
from tests.harness.tls import client_context

SETTINGS = {"proxy.trusted": [HOST], "proxy.protocol": True, "Q.web.https.port": 0}
REQUEST = b"GET / HTTP/1.0\r\nX-Forwarded-For: 192.0.2.99\r\n\r\n"
TEXT = b"PROXY TCP4 203.0.113.7 198.51.100.1 4711 80\r\n"
CLIENT = "127.0.0.9"


@pytest.fixture
def server(site, serve):
    site.php("index.php", "echo json_encode($_SERVER);")
    settings = SETTINGS | {"admin.listen": "127.0.0.1:0", "log.access": "-"}
    return serve(settings=settings, protocol=Protocol("http"))


def binary(command, protocol, payload):
    fixed = struct.pack("!BBH", command, protocol, len(payload))
    return b"\r\n\r\n\0\r\nQUIT\n" + fixed + payload


def exchange(port, *pieces, source=HOST):
    """All that comes back."""
    with socket.create_connection((HOST, port), source_address=(source, 0)) as raw:
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(ConnectionError):
            for piece in pieces:
                raw.sendall(piece)
            return raw.makefile("rb").read()
    return b""


def ends_in(response):
    seen = json.loads(response.rpartition(b"\r\n\r\n")[2])
    return seen["REMOTE_ADDR"], seen["REMOTE_PORT"], seen["REQUEST_SCHEME"]


@pytest.mark.smoke
def test_a_trusted_proxy_names_the_client(server):
    ipv6 = b"".join(
        socket.inet_pton(socket.AF_INET6, a) for a in ("2001:db8::7", "::1")
    )
    addresses = ipv6 + struct.pack("!HH", 4711, 80)
    padded = binary(0x21, 0x21, addresses + b"\x04\x30\x00" + bytes(0x3000))
    for header, address in ((TEXT, "203.0.113.7"), (padded, "2001:db8::7")):
        expected = (address, "4711", "http")
        assert ends_in(exchange(server.port, header + REQUEST)) == expected
        pieces = [*(header[i : i + 1] for i in range(40)), header[40:], REQUEST]
        assert ends_in(exchange(server.port, *pieces)) == expected
    server.wait_for_log(r"203\.0\.113\.7 .*GET /")

    # The proxy's own connections stay its own, so its other headers count.
    for header in (b"PROXY UNKNOWN\r\n", binary(0x20, 0, b"")):
        assert ends_in(exchange(server.port, header + REQUEST))[0] == "192.0.2.99"

    with socket.create_connection((HOST, server.https_port)) as raw:
        raw.sendall(TEXT)
        with client_context("http/1.1").wrap_socket(raw) as secure:
            secure.sendall(REQUEST)
            response = secure.makefile("rb").read()
    assert ends_in(response) == ("203.0.113.7", "4711", "https")


def test_only_trusted_proxies_may_send_it_and_they_must(server):
    assert ends_in(exchange(server.port, REQUEST, source=CLIENT))[0] == CLIENT
    forged = exchange(server.port, TEXT + REQUEST, source=CLIENT)
    assert forged.startswith(b"HTTP/1.1 400 ")

    assert exchange(server.port, REQUEST) == b""
    server.wait_for_log(f"{HOST} must begin with a PROXY header .* it is missing")
    assert exchange(server.https_port, b"PROXY TCP4 a b c d\r\n") == b""
    assert exchange(server.port, TEXT + TEXT + REQUEST).startswith(b"HTTP/1.1 400 ")
    with server.admin_client() as admin:
        assert admin.get("/Q/health").status == 200


def test_a_header_that_never_ends_meets_the_time_limit(serve):
    limits = {"timeout.read": 0.2, "keepAlive.timeout": 0.2}
    server = serve(settings=SETTINGS | limits, protocol=Protocol("http"))
    for port in (server.port, server.https_port):
        assert exchange(port, TEXT[:20]) == b""


def test_behind_haproxy(server, tmp_path):
    certificate = make_certificate()
    (tmp_path / "site.pem").write_bytes(certificate.pem + certificate.key_pem())
    ends_tls = f"ssl crt {tmp_path}/site.pem"
    # What the client speaks, how HAProxy listens, and how it goes on.
    ways = [
        ("http", "--http1.1", "", f"{server.port} send-proxy"),
        ("http", "--http2-prior-knowledge", "", f"{server.port} send-proxy-v2"),
        ("https", "--http1.1", "", f"{server.https_port} send-proxy"),
        ("https", "--http2", "", f"{server.https_port} send-proxy-v2"),
        ("https", "--http1.1", ends_tls, f"{server.port} send-proxy-v2-ssl"),
    ]
    with contextlib.ExitStack() as stack:
        ports = [stack.enter_context(reserved_port()) for _ in ways]
        config = "defaults\n mode tcp\n"
        config += "".join(
            f" timeout {t} 20s\n" for t in ("connect", "client", "server")
        )
        for port, (_, _, bind, target) in zip(ports, ways):
            config += f"listen l{port}\n bind {HOST}:{port} {bind}\n"
            config += f" server velocity {HOST}:{target} check\n"
        (tmp_path / "haproxy.cfg").write_text(config)
        command = [
            installed("haproxy"),
            "-db",
            "-n",
            "50",
            "-f",
            f"{tmp_path}/haproxy.cfg",
        ]
        stack.enter_context(Daemon(command, tmp_path / "haproxy.log", ready=""))

        for port, (scheme, version, _, _) in zip(ports, ways):
            wait_until(lambda: accepts(port), "HAProxy to listen")
            url = f"{scheme}://{HOST}:{port}/"
            ran = run("curl", "-sk", version, "--interface", CLIENT, url)
            seen = json.loads(ran.stdout)
            assert (seen["REMOTE_ADDR"], seen["REQUEST_SCHEME"]) == (CLIENT, scheme)
            assert seen["SERVER_PORT"] == str(port)
            assert (seen["SERVER_PROTOCOL"] == "HTTP/2.0") == ("http2" in version)
    assert "PROXY header" not in server.log
