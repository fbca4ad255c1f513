"""What all the subscribers of an instance may take together, on both faces."""

import signal
from functools import partial
from urllib.parse import urlencode

import pytest

from tests.e2e.push.mercure import HUB, MERCURE, Stream, bearer, figure, publish
from tests.e2e.push.mercure import subscriber_token
from tests.e2e.pusher.clients import SETTINGS, Api, Subscriber
from tests.harness import Protocol, variant, wait_until
from tests.harness.frames import Peer
from tests.harness.velocity import IS_SANITIZED

DROPS = "subscribers_dropped_total"
BOTH: dict[str, object] = {**MERCURE, **SETTINGS, "instances": 1, "workers": 1}
BOTH["push.heartbeat"] = 3600


@pytest.fixture
def server(serve):
    return serve(settings=BOTH, token="t", protocol=Protocol.HTTP)


def on_channels(server, name, count, receive_buffer_bytes=65536):
    client = Subscriber(server, receive_buffer_bytes=receive_buffer_bytes)
    channels = [f"{name}.{number}" for number in range(count)]
    for channel in channels:
        client.subscribe(channel)
    return client, channels


def trigger(server, channels, data):
    Api(server).post("events", {"channels": channels, "name": "e", "data": data})


def test_what_is_sent_at_once_is_no_backlog(server):
    client, channels = on_channels(server, "a", 40)
    data = "x" * 250_000
    trigger(server, channels, data)
    trigger(server, channels[:1], "last")
    assert [client.receive()["data"] for _ in range(41)] == [data] * 40 + ["last"]
    assert figure(server, DROPS) == 0


@pytest.mark.full
@pytest.mark.skipif(
    IS_SANITIZED or variant.current().name not in ("default", "epoll"),
    reason="it makes four million deliveries, so it runs once on each loop",
)
def test_a_burst_waits_in_the_log_for_those_who_keep_up(server):
    """Queued for all at once, it would take more than their total."""
    crowd = [on_channels(server, "a", 1, None)[0] for _ in range(4000)]
    batch = [{"channel": "a.0", "name": "e", "data": "x" * 80}] * 999
    Api(server).post("batch_events", {"batch": batch})
    trigger(server, ["a.0"], "last")
    for client in crowd:
        assert client.wire.read_until(b"last").count(b"x" * 80) == len(batch)
    assert figure(server, DROPS) == 0


def test_one_that_closes_cannot_keep_a_long_queue(server):
    client, channels = on_channels(server, "a", 40)
    trigger(server, channels, "x" * 250_000)
    batch = [{"channel": channels[0], "name": "e", "data": "x" * 50}] * 1000
    Api(server).post("batch_events", {"batch": batch})
    delivered = partial(figure, server, "messages_delivered_total")
    wait_until(lambda: delivered() == 1040, "all to be queued")
    client.protocol.send_close()
    client.flush()
    wait_until(lambda: figure(server, "subscribers") == 0, "it to end")
    with pytest.raises(ConnectionResetError):
        client.close_code()


@pytest.mark.full
def test_the_largest_backlogs_go_when_all_are_too_large(server):
    data = "x" * 250_000
    # Together they wait for more than the total, but it is in the same buffers.
    crowd = [on_channels(server, "crowd", 40) for _ in range(50)]
    small, channels = crowd[0]
    trigger(server, channels, data)

    hoarders = []
    while figure(server, DROPS) == 0:
        assert len(hoarders) < 20, "500 MB wait"
        hoarder, own = on_channels(server, len(hoarders), 100)
        hoarders.append(hoarder)
        trigger(server, own, data)
    server.wait_for_log("dropped, because it has the largest backlog")
    assert len(hoarders) > 8 and figure(server, DROPS) < len(hoarders) / 2
    assert [small.receive()["data"] for _ in channels] == [data] * len(channels)


def test_beyond_the_room_for_subscriptions_only_small_ones_get_in(server):
    def fill(topics):
        target = f"{HUB}?{urlencode({'topic': range(topics)}, doseq=True)}"
        wires = []
        while (wire := server.begin(target)).read_head().status == 200:
            wires.append(wire)
            assert len(wires) < 600
        return wires

    large, rest = fill(1000), [fill(100), fill(17)]
    assert len(large) > 400 and figure(server, DROPS) == 1 + len(rest)
    server.wait_for_log("refused, because the instance's subscriptions take all")

    stream = Stream(server, list("abcdefghij"))
    publish(server, "j", "small")
    assert stream.take(1) == ["small"]
    client, _ = on_channels(server, "a", 8)
    assert "no room" in client.refusal({"channel": "ninth"})["message"]

    before = figure(server, "subscribers")
    large[0].close()
    wait_until(lambda: figure(server, "subscribers") < before, "it to leave")
    client.subscribe("ninth")


def test_strangers_cannot_pile_up_templates_that_begin_alike(server):
    def subscribe(number, headers={}):
        return Stream(server, f"/books/{{v{number}}}" + "{a}" * 99, headers)

    streams = [subscribe(number) for number in range(12)]
    assert [stream.head.status for stream in streams] == [200] * 10 + [503] * 2
    assert figure(server, DROPS) == 2

    others = [subscribe(0), subscribe(20, bearer(subscriber_token()))]
    others += [Stream(server, "/books{/id}"), Stream(server, "*")]
    publish(server, "/books/1", "for all")
    assert [stream.take(1) for stream in others] == [["for all"]] * 4

    for stream in streams[1:4]:
        stream.close()
    wait_until(lambda: subscribe(21).head.status == 200, "room")


def test_pushers_records_leave_mercures_history_alone(site, server):
    site.php(
        "index.php",
        "for ($i = 0; $i < 140; $i++) "
        "velocity_publish('b', str_repeat('x', 250000), 'e', face: 'pusher');",
    )
    first = publish(server, "a", "first")
    publish(server, "a", "second")
    assert server.get("/").text == ""
    assert figure(server, "messages_published_total") == 142
    stream = Stream(server, "a", lastEventID=first)
    assert stream.head.header("Last-Event-ID") == first
    assert stream.take(1) == ["second"]


@pytest.mark.full
def test_a_short_stop_has_time_to_send_everybody_away(serve):
    """At the usual 2,000 a second, these would take 4 s."""
    server = serve(settings={**BOTH, "stopTimeout": 3}, protocol=Protocol.HTTP2_PLAIN)
    peers = [Peer(server) for _ in range(80)]
    for peer in peers:
        streams = [peer.begin(f"{HUB}?topic=a") for _ in range(100)]
        peer.read_until(lambda: peer.streams[streams[-1]].heads)
    server.send_signal(signal.SIGTERM)
    for peer in peers:
        peer.read_until(lambda: all(peer.streams[n].ended for n in streams))
        assert all(b"retry: " in peer.streams[n].body for n in streams)
        peer.wire.close()
    assert server.wait_for_exit() == 0
