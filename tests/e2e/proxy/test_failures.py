"""Upstreams that are away, silent or forgetful, and those that must not be reached."""

import itertools
import os
import socket
import subprocess
import threading
from contextlib import ExitStack

import pytest

from tests.e2e.proxy.upstream import Peer, Upstream, answer, metric
from tests.e2e.users.customers import Hosting
from tests.harness import request_bytes, wait_until
from tests.harness.client import HOST
from tests.harness.ports import reserved_port
from tests.harness.sample_site import needs_root
from tests.harness.waiting import PATIENCE_SECONDS


def test_an_upstream_that_is_away_gives_502_with_the_sites_page(server):
    response = server.get("/down/a?key=hush")
    assert (response.status, response.text) == (502, "Sorry")
    assert response.header("X-Site") == "added"
    server.wait_for_log(
        r"502 for /down/a: the upstream \S+: cannot connect: .* refused"
    )
    assert "hush" not in server.log
    assert metric(server, "upstream_failures_total") >= 1


def test_silence_gives_504_or_a_cut_and_no_retry(server, upstream):
    def hasty(data):
        return upstream.says(data).replace("/up/", "/up/hasty/")

    silent = hasty(b"")
    with server.client() as client:
        client.get("/up/")
        assert client.get(silent).status == 504
    wait_until(lambda: upstream.times_asked(silent) == 1, "the one request")

    def is_cut():  # On a busy machine, even the head can come too late.
        try:
            assert (
                server.begin(hasty(answer(b"whole")[:-1])).read_response().status == 504
            )
        except (EOFError, ConnectionResetError):
            return True
        return False

    wait_until(is_cut, "a cut response")


@pytest.mark.parametrize(
    "method, status, times", [("GET", 200, 2), ("PUT", 200, 2), ("POST", 502, 1)]
)
def test_only_what_is_safe_is_repeated(server, upstream, method, status, times):
    def drops_the_first(peer):
        is_first = upstream.times_asked(peer.asked.target) == 1
        peer.hang_up() if is_first else peer.echo()

    target = upstream.script(drops_the_first)
    with server.client() as client:
        client.get("/up/")
        assert client.request(method, target, b"body").status == status
    assert upstream.times_asked(target) == times


def test_a_request_is_repeated_once_at_most(server, upstream):
    target = upstream.script(Peer.hang_up)
    with server.client() as client:
        client.get("/up/")
        assert client.get(target).status == 502
    assert upstream.times_asked(target) == 2


def test_a_kept_connection_that_the_upstream_closes_is_dropped(server, upstream):
    with server.client() as client:
        client.get("/up/")
        for peer in upstream.peers:
            peer.hang_up()
        wait_until(lambda: metric(server, "upstream_connections") == 0, "the closes")
        assert client.post("/up/", b"body").status == 200


def test_a_stalled_upstream_leaves_places_for_another(serve, upstream):
    rules = [
        {"path": "^/up/other", "proxy": upstream.url.replace("127.0.0.1", "localhost")},
        {"path": "^/up/same", "proxy": upstream.url},
        {"proxy": upstream.url},
    ]
    server = serve(settings={"rules": rules, "maxConnections": 4})
    client, silent = server.http2(), upstream.says(b"")
    waiting = [client.begin(silent) for _ in range(3)]
    assert client.get("/up/").status == 503
    assert client.get("/up/same").status == 503
    assert client.get("/up/other").status == 200
    waiting[0].reset()
    assert client.get("/up/").status == 200
    client.close()


def test_a_unix_socket_serves_again_after_its_service_restarts(serve, site):
    path = site.scratch / "service.sock"
    server = serve(
        settings={"rules": [{"proxy": f"unix:{path}"}]},
        expected_errors=["cannot connect: No such file"],
    )
    assert server.get("/").status == 502
    for _ in range(2):
        with Upstream(path):
            assert server.get("/a").json()["target"] == "/a"
        path.unlink()


def test_localhost_is_either_loopback_address(serve):
    with reserved_port() as port, ExitStack() as stack:
        try:
            stack.enter_context(Upstream(("::1", port)))
        except OSError:
            pytest.skip("this machine has no IPv6")
        server = serve(settings={"rules": [{"proxy": f"http://localhost:{port}"}]})
        body = b"x" * 100_000
        assert server.post("/a", body).json()["target"] == "/a"


@needs_root
def test_a_name_is_looked_up_again(serve, site):
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("the server cannot have an /etc/hosts of its own")
    hosts = site.write("../hosts", "")
    # So that no name server is asked.
    sources = site.write(
        "../nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"
    )
    mounts = (
        f"mount --bind {hosts} /etc/hosts && mount --bind {sources} /etc/nsswitch.conf"
    )
    with Upstream() as old:
        port = old.server_address[1]
        server = serve(
            settings={"rules": [{"proxy": f"http://service.test:{port}"}]},
            launcher=["unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', "sh"],
            expected_errors=["its name has no address", "cannot connect"],
        )
        assert server.get("/").status == 502
        hosts.write_text(f"{HOST} service.test\n")
        wait_until(lambda: server.get("/").status == 200, "the first address")
        with Upstream(("127.0.0.2", port)) as new:
            hosts.write_text("127.0.0.2 service.test\n")
            old.peers[0].hang_up()
            wait_until(
                lambda: server.get(old.says(answer(b"", "Connection: close"), True))
                and new.requests,
                "the second address",
            )


def test_the_server_is_not_its_own_upstream(serve):
    with reserved_port() as port, reserved_port() as admin_port:
        rules = [
            {"path": "^/Q/", "proxy": f"http://{HOST}:{admin_port}"},
            {"path": "^/any", "proxy": f"http://0.0.0.0:{port}"},
            {"proxy": f"http://[::ffff:{HOST}]:{port}"},
        ]
        server = serve(
            settings={
                "port": port,
                "admin.listen": f"{HOST}:{admin_port}",
                "rules": rules,
            },
            expected_errors=["this server's own address"],
        )
        for target in ("/Q/health", "/any"):
            assert server.get(target).status == 502
        assert server.log.count("this server's own address") == 2
        assert server.get("/mapped").status == 502


def test_nor_by_its_unix_socket(serve, site):
    path = site.scratch / "own.sock"
    server = serve(
        settings={"socket": path, "rules": [{"proxy": f"unix:{path}"}]},
        expected_errors=["this server's own address"],
    )
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        client.sendall(request_bytes())
        assert client.recv(12) == b"HTTP/1.1 502"
    server.wait_for_log("this server's own address")


def test_a_loop_by_way_of_another_proxy_ends(server):
    def via(count):
        return {"Via": ", ".join(["1.1 velocity, 1.1 balancer"] * count)}

    assert [server.get("/up/", via(count)).status for count in (4, 5)] == [200, 508]


@needs_root
def test_a_site_reaches_only_sockets_that_its_user_may_use():
    with Hosting() as hosting:
        ada, bob, eve = hosting.customers
        for owner, home_mode in ((ada, 0o755), (bob, 0o700)):
            path = owner.project / "service.sock"
            hosting.enter_context(Upstream(path))
            os.chown(path, owner.uid, owner.uid)
            path.chmod(0o660)
            owner.home.chmod(home_mode)
        eve.link("../service.sock", ada.project / "service.sock")
        for customer in hosting.customers:
            own = f"unix:{customer.project}/service.sock"
            customer.settings["rules"] = [{"path": "^/own", "proxy": own}]
        shared = [{"path": "^/adas", "proxy": f"unix:{ada.project}/service.sock"}]
        server = hosting.start({"rules": shared}, expected_errors=["may not write to"])

        def statuses(target):
            return [customer.get(target).status for customer in hosting.customers]

        assert statuses("/own") == [200, 200, 502]
        assert statuses("/adas") == [200, 502, 502]
        server.wait_for_log("may not write to the socket")


def test_a_failed_deploy_ends_a_health_check_that_waits(serve, upstream):
    turns, has_closed = itertools.count(), threading.Event()

    def run(peer):
        if next(turns) > 0:
            return peer.send(answer(status="500 Broken"))
        peer.wait_for_close()
        has_closed.set()

    server = serve(
        settings={"instances": 2, "rules": [{"proxy": upstream.url}]},
        expected_errors=["answered 500"],
    )
    assert "answered 500" in server.reload({"health.path": upstream.script(run)})
    assert has_closed.wait(PATIENCE_SECONDS)
    assert server.get("/up/").status == 200
