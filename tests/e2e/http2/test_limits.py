"""What one connection may ask for is bounded."""

import socket

import pytest

from tests.harness import wait_until
from tests.harness.frames import PADDED, Code, Peer, Type, frame, release, word
from tests.harness.sample_site import SMALL_WINDOW_BYTES, let_instance_catch_up

IDLE_FRAMES = {
    "ping": frame(Type.PING, payload=bytes(8)),
    "settings": frame(Type.SETTINGS),
    "priority": frame(Type.PRIORITY, 0, 101, bytes(5)),
    "window update": frame(Type.WINDOW_UPDATE, 0, 0, word(1)),
    "empty data": frame(Type.DATA, 0, 1),
    "padding": frame(Type.DATA, PADDED, 1, b"\3\0\0\0"),
    "unknown": frame(0x42),
}


@pytest.mark.parametrize("kind", IDLE_FRAMES)
def test_frames_that_lead_nowhere_are_bounded(server, kind):
    peer = Peer(server)
    peer.begin("/echo.php", "POST", end=False)
    peer.send(IDLE_FRAMES[kind] * 500)
    assert peer.get("/hello.txt").body == b"hello"
    peer.send(IDLE_FRAMES[kind] * 1100)
    farewell = peer.farewell()
    assert farewell.code == Code.ENHANCE_YOUR_CALM
    assert b"too many frames" in farewell.cause


def test_responses_earn_further_frames(serve):
    peer = Peer(serve(settings={"keepAlive.max": 0}))
    for _ in range(1500):
        peer.widen(0, 5)
        assert peer.get("/hello.txt").status == 200


@pytest.mark.parametrize("answers", ["pings", "refusals"])
def test_answers_that_are_not_read_are_bounded(serve, site, answers):
    server = serve(settings={"keepAlive.max": 0})
    peer = Peer(server, receive_buffer_bytes=SMALL_WINDOW_BYTES)
    for _ in range(600):  # To earn the frames below.
        peer.get("/hello.txt")
    peer.begin("/flood.php")
    wait_until((site.scratch / "flood.ended").exists, "the socket to be full")
    if answers == "pings":
        peer.send(IDLE_FRAMES["ping"] * 1100)
    else:
        for _ in range(4400):
            peer.begin("/hello.txt")
    for _ in range(3):
        let_instance_catch_up(server)
    farewell = peer.farewell()
    assert farewell.code == Code.ENHANCE_YOUR_CALM
    assert (b"Flooding" if answers == "pings" else b"wait to be read") in farewell.cause


def test_a_field_that_is_too_long_to_decode_ends_the_connection(server):
    peer = Peer(server)
    peer.begin("/hello.txt", fields=[("x-large", "a" * 70_000)])
    assert peer.farewell().code == Code.COMPRESSION_ERROR


def test_a_head_has_few_continuations(server):
    peer = Peer(server)
    peer.send(frame(Type.HEADERS, 0, 1) + frame(Type.CONTINUATION, 0, 1) * 9)
    assert peer.farewell().code == Code.ENHANCE_YOUR_CALM


def test_a_head_that_unpacks_to_megabytes_is_reset(server):
    peer = Peer(server)
    answer = peer.get("/echo.php", [("x-same", "a" * 3000)] * 2000)
    assert answer.reset == Code.ENHANCE_YOUR_CALM
    assert peer.get("/hello.txt").body == b"hello"


@pytest.mark.parametrize(
    "fields, allowed",
    [([], 128), ([("x-same", "a" * 3000)] * 20, 35)],
    ids=["count", "size of heads"],
)
def test_open_streams_are_bounded(server, fields, allowed):
    peer = Peer(server)
    *accepted, extra = [
        peer.begin("/echo.php", "POST", fields, end=False) for _ in range(allowed + 1)
    ]
    assert peer.outcome(extra).reset == Code.REFUSED_STREAM
    for stream in accepted:
        peer.send_body(stream, b"served")
    assert all(peer.outcome(stream).body == b"served" for stream in accepted)
    assert peer.get("/hello.txt", fields).status == 200


@pytest.mark.parametrize("ending", ["finished", "cancelled", "closed"])
def test_large_uploads_are_bounded_across_connections(serve, ending):
    server = serve(settings={"maxConnections": 3})
    large = b"x" * 70_000

    def begin_uploads(peer):
        streams = [peer.begin("/echo.php", "POST", end=False) for _ in range(4)]
        for stream in streams:
            peer.send_body(stream, large, end=False)
        assert peer.post("/echo.php", large).status == 503
        assert peer.post("/echo.php", b"small").body == b"small"
        return streams

    def finish_uploads(peer, streams):
        for stream in streams:
            peer.send_body(stream, b"")
            assert peer.outcome(stream).body == large

    first, second = Peer(server), Peer(server)
    streams = begin_uploads(first)
    assert second.post("/echo.php", large).body == large
    if ending == "finished":
        finish_uploads(first, streams)
    elif ending == "cancelled":
        for stream in streams:
            first.cancel(stream)
        first.catch_up()
    else:
        first.wire.socket.shutdown(socket.SHUT_WR)
        first.read_until(lambda: first.closed)
    finish_uploads(second, begin_uploads(second))


@pytest.mark.parametrize("provoked", [False, True], ids=["sent", "provoked"])
def test_resets_are_bounded(serve, site, provoked):
    server = serve("--workers=1")
    holder, peer = Peer(server), Peer(server)
    held = holder.hold(site)
    for _ in range(400):
        stream = peer.begin("/record.php?say=ran")
        peer.widen(stream, (1 << 31) - 1) if provoked else peer.cancel(stream)
        if provoked:
            peer.read_until(lambda: peer.streams[stream].reset or peer.goaways)
        if peer.goaways:
            break
    assert peer.farewell().cause == b"too many streams were reset"
    release(site)
    assert holder.outcome(held).body == b"released"
    assert server.get("/echo.php?say=next").text == "next"


def test_streams_beyond_max_pending_get_503(serve, site):
    peer = Peer(serve("--workers=1", settings={"maxPending": 2}))
    peer.hold(site)
    *waiting, extra = [peer.begin("/echo.php") for _ in range(3)]
    assert peer.outcome(extra).status == 503
    release(site)
    assert [peer.outcome(stream).status for stream in waiting] == [200, 200]
