"""Several addresses, in Q.webserver.listen."""

import contextlib
import http.client
import json
import re
import socket

import pytest

from tests.harness import Protocol, wait_until
from tests.harness.ports import accepts, reserved_port
from tests.harness.tls import client_context

PLAIN = Protocol("http")


@pytest.fixture(autouse=True)
def script(site):
    site.php("index.php", "echo json_encode($_SERVER);")
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")


def reached(address, port, secure=False):
    connection = (
        http.client.HTTPSConnection(address, port, context=client_context("http/1.1"))
        if secure
        else http.client.HTTPConnection(address, port)
    )
    with contextlib.closing(connection):
        connection.request("GET", "/")
        seen = json.load(connection.getresponse())
    assert ("HTTPS" in seen) == secure
    return seen["SERVER_ADDR"], int(seen["SERVER_PORT"])


def test_each_address_has_the_ports_or_a_plain_one_of_its_own(serve):
    with reserved_port() as port, reserved_port() as secure, reserved_port() as other:
        flags = [
            "--listen=127.0.0.1,::1",
            f"--listen=127.0.0.2:{other}",
            "--listen=::1",
        ]
        settings = {"port": port, "Q.web.https.port": secure, "instances": 2}
        server = serve(*flags, settings=settings, protocol=PLAIN)
        for address, plain in (
            ("127.0.0.1", port),
            ("::1", port),
            ("127.0.0.2", other),
        ):
            for _ in range(4):
                assert reached(address, plain) == (address, plain)
            assert reached(address, secure, secure=True) == (address, secure)
        assert not accepts(port, "127.0.0.2")
        assert re.findall(r"Also listening on (\S+)", server.log) == [
            f"http://[::1]:{port}",
            f"http://127.0.0.2:{other}",
            f"https://[::1]:{secure}",
            f"https://127.0.0.2:{secure}",
        ]


def test_a_reload_changes_the_list_or_else_nothing(serve):
    server = serve(settings={"listen": ["127.0.0.1"]}, protocol=PLAIN)
    port = server.port
    assert server.reload({"listen": ["127.0.0.1", f"[::1]:{port}"]}) is None
    assert server.port == port
    assert reached("::1", port) == ("::1", port)

    with socket.create_server(("127.0.0.3", 0)) as taken:
        address = "127.0.0.3:%d" % taken.getsockname()[1]
        reason = server.reload({"listen": ["127.0.0.1", address]})
    assert f"cannot listen on {address}" in reason
    assert reached("::1", port) == ("::1", port)

    assert server.reload({"listen": ["127.0.0.1"]}) is None
    wait_until(lambda: not accepts(port, "::1"), "the old listener to close")
    assert reached("127.0.0.1", port) == ("127.0.0.1", port)


def test_both_families_can_be_listed_whole(serve):
    with reserved_port() as port:
        server = serve(settings={"host": "::", "port": port}, protocol=PLAIN)
        assert server.reload({"listen": ["127.0.0.1", "0.0.0.0", "::"]}) is None
        assert re.findall(r"Also listening on (\S+)", server.log) == [
            f"http://[::]:{port}"
        ]
        assert reached("127.0.0.2", port) == ("127.0.0.2", port)
        assert reached("::1", port) == ("::1", port)

        assert server.reload({"listen": ["::"]}) is None
        wait_until(lambda: not accepts(port), "IPv4 to be refused")
        assert reached("::1", port) == ("::1", port)
