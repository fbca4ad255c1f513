"""Bodies pass as they come, and no faster than the other side takes them."""

import os
import socket
import threading

import pytest

from tests.e2e.proxy.upstream import answer, digest
from tests.harness import processes, request_bytes, wait_until
from tests.harness.waiting import PATIENCE_SECONDS

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n"
EVENTS = CHUNKED + b"Content-Type: text/event-stream\r\n\r\n"
MB = 1 << 20
# Far more than the sockets on the way can hold.
FLOOD_MB = 64


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def memory_kb(server):
    return sum(map(processes.anonymous_kb, server.instances))


def wait_until_stalled(count):
    """Returns the count once it has stood still for some looks."""
    seen = []

    def has_stalled():
        seen.append(count())
        return len(seen) > 40 and seen[-40] == seen[-1] > 0

    wait_until(has_stalled, "the sender to stall")
    return seen[-1]


@pytest.mark.parametrize("size", [0, 70_000, 3 * MB])
@pytest.mark.parametrize("has_length", [True, False])
def test_a_body_arrives_whole(server, size, has_length):
    body = os.urandom(size)
    pieces = body if has_length else [body[:1], body[1:5000], body[5000:]]
    assert server.post("/up/", pieces).json()["body"] == digest(body)


def test_a_body_that_wakes_its_application_arrives_too(serve, site, upstream):
    host = {"root": site.root, "rules": [{"proxy": upstream.url}]}
    server = serve(settings={"hosts": {"asleep.test": host}})
    body = os.urandom(3 * MB)
    said = server.post("/up/", [body], {"Host": "asleep.test"}).json()
    assert said["body"] == digest(body)


def test_an_event_is_neither_held_back_nor_compressed(server, upstream):
    may_go_on, has_closed = threading.Event(), threading.Event()

    def run(peer):
        peer.send(EVENTS + chunk(b"data: 1\n\n"))
        may_go_on.wait(PATIENCE_SECONDS)
        peer.send(chunk(b"data: 2\n\n"))
        peer.wait_for_close()
        has_closed.set()

    client = server.begin(upstream.script(run), {"Accept-Encoding": "gzip, br"})
    assert client.read_head().header("Content-Encoding") is None
    client.read_until(b"data: 1\n\n")
    may_go_on.set()
    client.read_until(b"data: 2\n\n")
    client.close()
    assert has_closed.wait(PATIENCE_SECONDS)


def test_the_answer_may_begin_while_the_body_still_comes(server, upstream):
    def run(peer):
        peer.send(CHUNKED + b"\r\n")
        for piece in peer.pieces():
            peer.send(chunk(piece.upper()))
        peer.send(chunk(b""))

    fields = {"Transfer-Encoding": "chunked", "Expect": "100-continue"}
    wire = server.wire()
    wire.send(request_bytes(upstream.script(run), "POST", fields))
    assert [wire.read_head().status for _ in range(2)] == [100, 200]
    echoes = wire.read_chunks()
    for word in (b"a", b"b"):
        wire.send(chunk(word))
        assert next(echoes) == word.upper()
    wire.send(chunk(b""))
    assert list(echoes) == []
    assert "expect" not in dict(upstream.requests[-1].headers)


def test_an_early_refusal_reaches_the_client(server, upstream):
    target = upstream.says(answer(b"No", status="413 Too Large"))
    wire = server.wire()
    wire.send(request_bytes(target, "POST", {"Content-Length": str(MB)}))
    response = wire.read_response()
    assert (response.status, response.body) == (413, b"No")
    # That connection to the upstream still owes a body, and must not be used again.
    assert [server.get("/up/next").json()["target"] for _ in range(4)] == [
        "/up/next"
    ] * 4


def test_a_body_beyond_the_limit_is_refused(server):
    head = request_bytes("/up/", "POST", {"Content-Length": str(201 * MB)})
    assert server.wire().exchange(head).status == 413


def test_a_slow_client_holds_the_upstream_back(server, upstream):
    piece, sent = os.urandom(MB), []

    def run(peer):
        peer.send(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (FLOOD_MB * MB))
        for _ in range(FLOOD_MB):
            sent.append(1)
            peer.send(piece)

    before = memory_kb(server)
    client = server.begin(upstream.script(run))
    assert wait_until_stalled(lambda: len(sent)) < FLOOD_MB * 3 // 4
    assert memory_kb(server) - before < 16_000
    assert client.read_response().body == piece * FLOOD_MB


def test_a_slow_upstream_holds_the_client_back(server, upstream):
    piece, sent, responses = os.urandom(MB), [], []
    may_read = threading.Event()

    def run(peer):
        peer.connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, MB)
        may_read.wait(PATIENCE_SECONDS)
        peer.echo()

    def flood():
        for _ in range(FLOOD_MB):
            sent.append(1)
            yield piece

    before, target = memory_kb(server), upstream.script(run)
    sender = threading.Thread(
        target=lambda: responses.append(server.post(target, flood()))
    )
    sender.start()
    assert wait_until_stalled(lambda: len(sent)) < FLOOD_MB * 3 // 4
    assert memory_kb(server) - before < 24_000
    may_read.set()
    sender.join()
    assert responses[0].json()["body"] == digest(piece * FLOOD_MB)


@pytest.mark.parametrize("leave", ["close", "reset"])
def test_the_upstream_learns_that_the_client_has_left(server, upstream, leave):
    has_closed = threading.Event()
    target = upstream.script(lambda peer: (peer.wait_for_close(), has_closed.set()))
    wire = server.wire()
    wire.send(request_bytes(target))
    wait_until(lambda: upstream.times_asked(target), "the request")
    getattr(wire, leave)()
    assert has_closed.wait(PATIENCE_SECONDS)


def test_new_instances_end_an_event_stream_but_no_download(serve, upstream):
    server = serve(settings={"instances": 2, "rules": [{"proxy": upstream.url}]})
    may_go_on = threading.Event()

    def slowly(peer):
        peer.send(CHUNKED + b"\r\n" + chunk(b"first "))
        may_go_on.wait(PATIENCE_SECONDS)
        peer.send(chunk(b"second") + chunk(b""))

    events = server.begin(upstream.says(EVENTS + chunk(b"data: 1\n\n")))
    download = server.begin(upstream.script(slowly))
    heads = events.read_head(), download.read_head()
    assert server.reload_edge() is None
    assert events.read_body(heads[0]) == b"data: 1\n\n"
    may_go_on.set()
    assert download.read_body(heads[1]) == b"first second"
