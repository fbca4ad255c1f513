"""An upgraded connection is a stream of bytes. The proxy holds its other end."""

import threading

import pytest

from tests.e2e.http.upstream import OK, SWITCHING, UPGRADE, fill
from tests.e2e.http.upstream_fixtures import server, shared_server, upstream
from tests.harness import Protocol, request_bytes, wait_until
from tests.harness.sample_site import MIB, md5, noise

__all__ = ["server", "shared_server", "upstream"]

with_and_without_tls = pytest.mark.parametrize(
    "server", [Protocol.HTTP, Protocol.HTTPS], indirect=True
)


@pytest.mark.smoke
@with_and_without_tls
def test_bytes_that_follow_the_head_come_first(server, upstream):
    early = request_bytes("/echo.php?say=smuggled")
    client, far = upstream.tunnel(server, early)
    client.send(b"later")
    assert far.read(len(early) + 5) == early + b"later"
    far.send(b"back")
    assert client.read(4) == b"back"


def test_an_upgrade_may_be_pipelined_and_half_closed_already(server, upstream):
    client = server.wire()
    first = request_bytes("/echo.php?say=first")
    client.send(first + request_bytes("/up/", headers=UPGRADE) + b"all")
    client.half_close()
    far = upstream.accept()
    far.send(SWITCHING)
    assert client.read_response().text == "first"
    assert client.read_head().status == 101
    assert far.read_to_end() == b"all"


@with_and_without_tls
def test_a_client_that_has_closed_its_side_still_gets_everything(server, upstream):
    client, far = upstream.tunnel(server)
    client.half_close()
    assert far.read_to_end() == b""
    sent = noise(2 * MIB)
    sender = threading.Thread(target=lambda: (far.send(sent), far.close()))
    sender.start()
    assert md5(client.read_to_end()) == md5(sent)
    sender.join()


def test_each_direction_waits_for_its_reader(server, upstream):
    client, far = upstream.tunnel(server)
    upwards, downwards = fill(client), fill(far)
    assert not any(far.read(upwards))
    assert not any(client.read(downwards))


def test_a_clients_reset_ends_the_other_side(server, upstream):
    client, far = upstream.tunnel(server)
    client.reset()
    assert far.read_to_end() == b""


@pytest.mark.parametrize(
    "asked",
    [
        request_bytes("/up/", headers=UPGRADE, version="1.0"),
        request_bytes("/up/", headers={"Upgrade": "websocket"}),
        request_bytes("/up/", headers=UPGRADE, body=b"body"),
    ],
    ids=["http-1.0", "no-connection-field", "body"],
)
def test_an_improper_upgrade_is_an_ordinary_request(server, upstream, asked):
    client = server.wire()
    client.send(asked)
    far = upstream.accept()
    assert b"upgrade" not in far.head.lower()
    far.send(OK)
    assert client.read_response().text == "ok"


def test_php_answers_an_upgrade_as_an_ordinary_request(server):
    client = server.wire()
    for word in ("one", "two"):
        asked = request_bytes(f"/echo.php?say={word}", headers=UPGRADE)
        assert client.exchange(asked).text == word


def test_an_idle_tunnel_stays_and_is_logged_at_its_end(serve, site, upstream):
    log = site.scratch / "access.log"
    limits = {"keepAlive.timeout": 0.2, "timeout.read": 1, "maxConnections": 2}
    server = serve(settings={**upstream.settings, **limits, "log.access": log})
    tunnels = [upstream.tunnel(server) for _ in range(3)]
    silent = server.wire()
    assert silent.read_to_end() == b""  # So both timeouts have passed.

    for client, far in tunnels:
        far.send(b"still here")
        assert client.read(10) == b"still here"
    assert "/up/" not in log.read_text()
    upstream.hang_up()
    wait_until(
        lambda: log.read_text().count('"GET /up/ HTTP/1.1" 101 10 ') == 3, "the lines"
    )
