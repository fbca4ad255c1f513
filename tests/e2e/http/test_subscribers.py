"""Subscribers have a limit of their own, and end only with their instance."""

import signal
import time

import pytest

from tests.e2e.push.mercure import HUB, MERCURE, publish
from tests.harness import Protocol, wait_until
from tests.harness.frames import Code, Peer

EVENTS = f"{HUB}?topic=news"

both_versions = pytest.mark.parametrize(
    "protocol", [Protocol.HTTP, Protocol.HTTP2_PLAIN]
)


@pytest.fixture
def hub(serve):
    def start(settings=None, **options):
        return serve(settings={**MERCURE, **(settings or {})}, **options)

    return start


def subscribe(server):
    subscriber = server.begin(EVENTS)
    assert subscriber.read_head().status == 200
    return subscriber


def all_get(server, subscribers, text):
    publish(server, "news", text)
    for subscriber in subscribers:
        subscriber.read_until(text.encode())


@pytest.mark.parametrize("protocol", Protocol)
def test_they_take_no_connection_and_meet_no_timeout(hub, site, protocol):
    log = site.scratch / "access.log"
    limits = {"keepAlive.timeout": 0.2, "timeout.read": 1, "timeout.write": 0.5}
    server = hub({**limits, "maxConnections": 3, "log.access": log}, protocol=protocol)
    subscribers = [subscribe(server) for _ in range(6)]
    all_get(server, subscribers, "before")
    assert server.get("/echo.php?say=free").text == "free"
    assert server.wire().read_to_end() == b""  # So all timeouts have passed.

    all_get(server, subscribers, "after")
    wait_until(lambda: log.read_text().count(f"GET {EVENTS} ") == 6, "their lines")


@both_versions
def test_beyond_their_limit_they_get_503_until_one_leaves(hub, protocol):
    server = hub({"maxSubscribers": 2}, protocol=protocol)
    first, second = subscribe(server), subscribe(server)
    assert server.get(EVENTS).status == 503
    server.wait_for_log("all 2 of Q.webserver.maxSubscribers are in use")
    assert server.get("/echo.php?say=free").text == "free"

    first.close()
    wait_until(lambda: server.begin(EVENTS).read_head().status == 200, "a place")
    all_get(server, [second], "still here")


def test_a_low_limit_on_open_files_leaves_room_for_requests(hub):
    server = hub(launcher=["prlimit", "--nofile=400"])
    subscribers = []
    while (subscriber := server.begin(EVENTS)).read_head().status == 200:
        subscribers.append(subscriber)
    server.wait_for_log(f"RLIMIT_NOFILE.* leaves room for {len(subscribers)} in each")
    assert len(subscribers) > 50
    assert server.get("/echo.php?say=free").text == "free"


def test_more_than_a_turn_takes_get_every_message_in_order(hub):
    server = hub()
    subscribers = [subscribe(server) for _ in range(600)]
    texts = [f"<{number}>" * (1 + number % 2 * 100) for number in range(6)]
    for text in texts:
        publish(server, "news", text)
    for subscriber in subscribers:
        for text in texts:
            subscriber.read_until(text.encode())


def test_streams_of_one_connection_subscribe_beside_requests(hub):
    server = hub({"maxConnections": 2})
    peer = Peer(server, window=1000)
    stalled, *others = (peer.begin(EVENTS) for _ in range(100))
    peer.read_until(lambda: peer.streams[others[-1]].heads)
    for stream in others:
        peer.widen(stream, 1 << 20)
    text = "x" * 3000 + "end"
    publish(server, "news", text)

    peer.read_until(lambda: all(b"end" in peer.streams[n].body for n in others))
    assert len(peer.streams[stalled].body) == 1000
    assert peer.get("/echo.php?say=free").body == b"free"
    peer.widen(stalled, 1 << 20)
    peer.read_until(lambda: text.encode() in peer.streams[stalled].body)


def test_a_subscribers_connection_needs_a_place_for_other_requests(hub):
    server = hub({"maxConnections": 1})
    peer = Peer(server)
    stream = peer.begin(EVENTS)
    peer.read_until(lambda: peer.streams[stream].heads)
    busy = Peer(server)
    busy.begin("/echo.php", "POST", end=False)
    busy.catch_up()

    assert peer.get("/echo.php").reset == Code.REFUSED_STREAM
    busy.wire.close()
    wait_until(lambda: peer.get("/echo.php").ended, "the place")


@pytest.mark.parametrize("protocol", [Protocol.HTTP, Protocol.HTTP2])
def test_a_stop_ends_their_streams_and_cuts_none(hub, protocol):
    server = hub(protocol=protocol)
    subscribers = [server.begin(EVENTS) for _ in range(30)]
    heads = [subscriber.read_head() for subscriber in subscribers]
    server.send_signal(signal.SIGTERM)
    for subscriber, head in zip(subscribers, heads):
        subscriber.read_body(head)  # It raises for one that is cut.
        subscriber.close()
    assert server.wait_for_exit() == 0
    assert "cutting" not in server.log


def test_a_stop_does_not_send_them_all_away_at_once(hub):
    server = hub()
    subscribers = [subscribe(server) for _ in range(600)]
    began = time.monotonic()
    server.send_signal(signal.SIGTERM)
    subscribers[-1].read_to_end()
    assert time.monotonic() - began > 0.25  # At 2,000 a second. Load only adds to it.
    for subscriber in subscribers:
        subscriber.close()
    assert server.wait_for_exit() == 0


def test_one_that_does_not_read_holds_up_no_reload(hub):
    server = hub({"timeout.write": 0})
    (old,) = server.instances
    peer = Peer(server, window=1)
    stream = peer.begin(EVENTS)
    peer.read_until(lambda: peer.streams[stream].heads)
    publish(server, "news", "more than its window")

    assert server.reload_edge() is None
    assert peer.outcome(stream).reset == Code.CANCEL
    peer.farewell()
    wait_until(lambda: old not in server.instances, "the old instance to end")
