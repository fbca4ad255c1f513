"""admin.listen: an address of its own for the routes below /Q/."""

import socket
import subprocess

import pytest

from tests.harness import BUILD_DIR, Client, Wire, request_bytes, wait_until

TOKEN = "operator-7c1f0b9d52e84a36"
ADMIN = {"admin.listen": "127.0.0.1:0"}


def admin_status(server, path="/Q/health", headers=()):
    with server.admin_client() as client:
        return client.get(path, headers).status


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_the_routes_move_there_and_nothing_else_does(serve, site):
    site.write("hello.txt", "hello")
    server = serve("--instances=2", token=TOKEN, settings=ADMIN)
    assert admin_status(server) == 200
    assert admin_status(server, "/Q/metrics") == 401
    assert admin_status(server, "/Q/metrics", server.authorization) == 200
    for path in ("/", "/hello.txt", "/Q/../hello.txt"):
        assert admin_status(server, path) == 404
    with server.admin_client() as client:
        resized = client.post(
            "/Q/api/workers/resize", '{"workers": 1}', server.authorization
        )
    assert resized.status == 200
    server.wait_for_workers(2)

    assert server.get("/Q/health").status == 404
    site.php("index.php", "echo 'app ', $_SERVER['REQUEST_URI'];")
    wait_until(lambda: server.get("/Q/metrics").text == "app /Q/metrics", "the app")


def test_it_answers_while_the_site_is_full(serve):
    server = serve(settings={**ADMIN, "maxConnections": 1})
    server.wire().send(b"GET / HTTP/1.1\r\n")
    with Client(server.client_port, tls=server.protocol.is_encrypted) as client:
        assert client.get("/").status == 503
    assert admin_status(server) == 200


def test_it_has_a_limit_of_its_own(serve):
    server = serve(settings=ADMIN)
    wires = [Wire(server.admin_port) for _ in range(33)]
    try:
        for wire in wires[:-1]:
            wire.send(b"GET /Q/live HTTP/1.1\r\n")
        wires[-1].send(request_bytes("/Q/live"))
        assert wires[-1].read_response().status == 503
        assert server.get("/missing").status == 404
    finally:
        for wire in wires:
            wire.close()
    server.wait_for_log("all 32 of Q.webserver.admin.listen")


def test_a_reload_keeps_it_and_can_add_and_remove_it(serve):
    server = serve()
    server.replace(ADMIN)
    port = server.admin_port
    for instances in (3, 1):
        assert server.reload({"instances": instances}) is None
        assert server.admin_port == port
        assert {admin_status(server) for _ in range(10)} == {200}
    server.replace({"admin.listen": None})
    wait_until(lambda: is_closed(port), "the port to close")
    assert server.get("/Q/health").status == 200


@pytest.mark.parametrize("address", ["nowhere:80", "127.0.0.1:65536", "::1:80", ":80"])
def test_a_bad_address_is_named(serve, address):
    with pytest.raises(ChildProcessError, match="admin.listen in .*ADDRESS"):
        serve(settings={"admin.listen": address})


def test_a_port_in_use_fails_the_reload(serve):
    server = serve(settings=ADMIN)
    reason = server.reload({"admin.listen": server.port})
    assert "admin.listen" in reason and "in use" in reason
    assert admin_status(server) == 200


def test_check_routes_them_to_the_application(site):
    site.php("index.php", "")
    config = site.write("../velocity.json", '{"W.admin.listen": 9090}')
    flags = [f"--root={site.root}", f"--config={config}", "--route=/Q/health"]
    assert b"index.php" in subprocess.check_output(
        [BUILD_DIR / "velocity", "check", *flags]
    )
