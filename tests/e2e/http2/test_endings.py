"""The server ends a connection without losing a request."""

import signal
import time

import pytest

from tests.harness import wait_until
from tests.harness.frames import (
    ACK,
    END_HEADERS,
    Code,
    GoAway,
    Peer,
    Type,
    frame,
    release,
)
from tests.harness.sample_site import SMALL_WINDOW_BYTES
from tests.harness.waiting import PATIENCE_SECONDS

WARNING = GoAway((1 << 31) - 1, Code.NO_ERROR, b"")


@pytest.mark.parametrize("event", ["reload", "stop"])
def test_a_request_that_crosses_the_first_goaway_is_served(serve, site, event):
    server = serve()
    peer = Peer(server)
    held = peer.hold(site)
    server.reload_edge() if event == "reload" else server.send_signal(signal.SIGTERM)
    peer.read_until(lambda: peer.goaways)
    crossing = peer.begin("/echo.php?say=crossed")
    peer.answer_ping()
    peer.read_until(lambda: len(peer.goaways) == 2)
    assert peer.goaways == [WARNING, GoAway(crossing, Code.NO_ERROR, b"")]

    late = peer.begin("/record.php?say=late")
    release(site)
    assert peer.outcome(crossing).body == b"crossed"
    assert peer.outcome(held).body == b"released"
    peer.farewell()
    assert not peer.streams[late].heads
    assert not (site.scratch / "record").exists()


def test_another_implementation_finishes_a_request_across_a_reload(serve, site):
    site.php("length.php", "echo strlen(file_get_contents('php://input'));")
    server = serve()
    client = server.http2()
    assert client.request("GET", "/hello.txt").status == 200
    stream = client.send_head("/length.php", "POST")
    assert server.reload_edge() is None
    assert client.wire.readable(PATIENCE_SECONDS)
    client.receive()
    stream.send(b"body")
    stream.end()
    assert stream.read_response().body == b"4"


def warn_behind_a_full_socket(serve, site):
    server = serve("--workers=1", settings={"keepAlive.max": 2})
    peer = Peer(server, receive_buffer_bytes=SMALL_WINDOW_BYTES)
    peer.begin("/flood.php")
    wait_until((site.scratch / "flood.ended").exists, "the socket to be full")
    return server, peer, peer.begin("/hello.txt")


def test_a_request_that_the_last_goaway_disowns_never_runs(serve, site):
    server, peer, last = warn_behind_a_full_socket(serve, site)
    peer.send(frame(Type.PING, ACK, payload=bytes(8)))
    peer.begin("/record.php?say=late")
    for _ in range(3):
        assert server.get("/echo.php?say=next").text == "next"
    assert peer.farewell().last_stream == last
    assert not (site.scratch / "record").exists()


def test_a_later_goaway_never_names_a_later_stream(serve, site):
    peer = Peer(serve(settings={"keepAlive.max": 1}))
    held = peer.hold(site)
    peer.read_until(lambda: peer.pings)
    head = {":method": "GET", ":scheme": "http", ":path": "/", ":authority": "a"}
    late = frame(
        Type.HEADERS, END_HEADERS, peer.new_stream(), peer.encode(list(head.items()))
    )
    peer.send(frame(Type.PING, ACK, payload=peer.pings.pop()) + late)
    peer.read_until(lambda: len(peer.goaways) == 2)
    peer.send(frame(Type.SETTINGS) * 2000)
    last = peer.farewell()
    release(site)
    assert (last.code, last.last_stream) == (Code.ENHANCE_YOUR_CALM, held)


@pytest.mark.full
def test_requests_are_served_while_the_first_goaway_cannot_leave(serve, site):
    _, peer, _ = warn_behind_a_full_socket(serve, site)
    time.sleep(2.3)  # Longer than the server waits for its ping to be answered.
    assert peer.get("/echo.php?say=unwarned").body == b"unwarned"


def test_keep_alive_max_ends_it_likewise(serve):
    peer = Peer(serve(settings={"keepAlive.max": 2}))
    peer.get("/hello.txt")
    peer.catch_up()
    assert not peer.goaways
    assert peer.get("/hello.txt").body == b"hello"
    peer.answer_ping()
    peer.farewell()
    assert peer.goaways == [WARNING, GoAway(3, Code.NO_ERROR, b"")]


def test_an_unanswered_ping_delays_the_end_only_briefly(serve):
    peer = Peer(serve(settings={"keepAlive.max": 1}))
    assert peer.get("/hello.txt").body == b"hello"
    assert peer.farewell() == GoAway(1, Code.NO_ERROR, b"")


def test_only_a_connection_without_streams_is_idle(serve, site):
    server = serve(settings={"keepAlive.timeout": 0.2})
    busy, idle = Peer(server), Peer(server)
    held = busy.hold(site)
    busy.get("/hello.txt")
    idle.get("/hello.txt")
    assert idle.farewell() == GoAway(1, Code.NO_ERROR, b"")
    release(site)
    assert busy.outcome(held).body == b"released"


def test_a_first_request_must_come_within_the_read_timeout(serve):
    peer = Peer(serve(settings={"timeout.read": 0.2}))
    assert peer.farewell() == GoAway(0, Code.NO_ERROR, b"")


def test_max_connections_refuses_in_http2_and_evicts_the_idle(serve, site):
    server = serve(settings={"maxConnections": 1})
    first = Peer(server)
    held = first.hold(site)
    refused = Peer(server)
    assert refused.get("/hello.txt").status == 503
    refused.answer_ping()
    assert refused.farewell().code == Code.NO_ERROR

    release(site)
    first.outcome(held)
    wait_until(lambda: server.get("/hello.txt").status == 200, "room to be made")
    assert first.farewell() == GoAway(held, Code.NO_ERROR, b"")
