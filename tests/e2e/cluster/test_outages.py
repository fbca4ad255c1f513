"""Redis, a server or its velocity-cluster goes away, and comes back."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.cluster.servers import flush
from tests.e2e.push.mercure import Stream
from tests.harness import wait_until


@pytest.fixture
def pair(cluster):
    members = cluster.start(), cluster.start()
    cluster.settle()
    for member in members:
        member.keep("/page", "/spared")
    return members


def test_a_server_that_is_cut_off_serves_on_and_catches_the_others_up(cluster, pair):
    one, two = pair
    own, other = Stream(one, "topic"), Stream(two, "topic")
    cluster.cut_off(one)
    assert not one.has("/page") and one.keeps_nothing()
    assert "no page is kept" in one.command("status")
    assert one.get("/Q/health").status == 200
    one.publish("topic", "meanwhile", purge={"url": "/page"})
    assert own.take(1) == ["meanwhile"]

    cluster.allow(one.user)
    cluster.settle()
    one.publish("topic", "end")
    assert other.until("end") == ["meanwhile"]
    assert own.until("end") == []
    assert not two.has("/page")
    assert not one.has("/spared")
    one.keep("/page")


def test_a_server_that_saw_no_request_during_an_outage_drops_its_pages(cluster, pair):
    one, two = pair
    cluster.cut_off(one)
    two.publish("none", purge={"url": "/page"})
    two.wait_for_cluster(queuedBytes=0)
    cluster.allow(one.user)
    one.wait_for_cluster(state="connected")
    assert not one.has("/page")


def test_messages_outlast_a_restart_of_redis(cluster, pair):
    one, two = pair
    stream = Stream(two, "topic")
    cluster.redis.daemon.kill()
    for member in pair:
        member.wait_for_error("refused")
        assert member.keeps_nothing()
    one.publish("topic", "a", "b")
    cluster.restart_redis()
    cluster.settle()
    one.publish("topic", "end")
    assert stream.until("end") == ["a", "b"]
    assert not one.has("/page") and not two.has("/page")


def test_a_silent_redis_counts_as_gone_and_no_message_comes_twice(cluster, pair):
    one, two = pair
    stream = Stream(two, "topic")
    cluster.redis.daemon.send_signal(signal.SIGSTOP)
    one.publish("topic", "in flight")
    one.wait_for_log("Redis has been silent")
    assert one.cluster()["state"] == "disconnected" and one.keeps_nothing()

    cluster.redis.daemon.send_signal(signal.SIGCONT)
    cluster.settle()
    one.publish("topic", "end")
    # The other may have hung up just before Redis passed it on.
    assert stream.until("end") in (["in flight"], [])
    assert not one.has("/page")


def test_a_stopped_process_loses_its_lease_and_a_dead_one_is_replaced(cluster, pair):
    one, two = pair
    one.expected_errors.append("velocity-cluster has gone")
    relay = one.relay
    os.kill(relay, signal.SIGSTOP)
    one.publish("none", purge={"url": "/page"})
    one.wait_for_error("no heartbeat")
    assert not one.has("/spared") and one.keeps_nothing()

    two.wait_for_cluster(otherServers=0)
    two.keep("/page")
    os.kill(relay, signal.SIGKILL)
    cluster.settle()
    assert one.relay != relay
    assert not two.has("/page")
    one.keep("/page")


@pytest.mark.full
def test_a_queue_is_bounded_and_what_it_drops_empties_the_others(cluster, pair):
    one, two = pair
    cluster.cut_off(one)
    one.publish("none", purge={"url": "/page"})
    two.wait_for_cluster(otherServers=0)
    two.keep("/page")
    for _ in range(14):
        one.publish("large", *"0123456789", padded_to=256 * 1024)
    wait_until(lambda: one.cluster()["dropped"] > 0, "the oldest to be dropped")
    assert one.cluster()["queuedBytes"] <= 33 << 20

    cluster.allow(one.user)
    cluster.settle()
    assert not two.has("/page")


@pytest.mark.full
@pytest.mark.parametrize("flood", ["messages", "purges"])
def test_a_process_that_has_fallen_behind_tells_the_others(cluster, pair, flood):
    one, two = pair
    os.kill(one.relay, signal.SIGSTOP)
    if flood == "messages":
        for _ in range(14):
            one.publish("large", *"0123456789", padded_to=256 * 1024)
    else:
        for _ in range(200):
            one.publish("none", purge={"url": "/" + "x" * 60_000})
    two.wait_for_cluster(otherServers=0)
    two.keep("/spared")
    os.kill(one.relay, signal.SIGCONT)
    cluster.settle()
    assert one.cluster()["dropped"] > 0
    assert not two.has("/spared")


@pytest.mark.full
def test_a_process_that_stays_stuck_is_replaced(cluster):
    member = cluster.start()
    member.expected_errors += ["velocity-cluster is stuck", "velocity-cluster has gone"]
    member.wait_for_cluster(state="connected")
    os.kill(member.relay, signal.SIGSTOP)
    member.wait_for_cluster(state="disconnected")
    member.wait_for_cluster(state="connected", connections=2)


def test_a_server_that_stops_sends_its_last_purge_and_costs_no_page(cluster, pair):
    one, two = pair
    one.publish("none", purge={"url": "/page"})
    one.send_signal(signal.SIGTERM)
    assert one.wait_for_exit() == 0
    two.wait_for_cluster(otherServers=0)
    assert (two.has("/page"), two.has("/spared")) == (False, True)
    assert "without a goodbye" not in two.log


class Load:
    """Each server publishes its own count, and reads a page that the first changes."""

    def __init__(self, cluster):
        self.counts = [0] * len(cluster.members)
        self._cluster = cluster
        self._stops = [threading.Event() for _ in cluster.members]
        self._pool = ThreadPoolExecutor(len(cluster.members))
        self._runs = [self._pool.submit(self._run, n) for n in range(len(self.counts))]

    def let_flow(self):
        """Returns the counts from before."""
        before = list(self.counts)

        def has_flowed():
            runs = zip(self._runs, self.counts, before)
            return all(run.done() or now >= then + 300 for run, now, then in runs)

        wait_until(has_flowed, "more messages")
        return before

    def stop(self, *places):
        for place in places:
            self._stops[place].set()
        for place in places:
            self._runs[place].result()

    def _run(self, place):
        member = self._cluster.members[place]
        version = self._cluster.site.scratch / "version"
        while not self._stops[place].wait(0.02):
            first = self.counts[place]
            if place == 0:
                version.write_text(str(first))
            data = (f"{place}:{n}" for n in range(first, first + 10))
            member.publish(
                "topic", *data, purge={"tag": "page"} if place == 0 else None
            )
            self.counts[place] = first + 10
            assert member.get("/page").status == 200


@pytest.mark.full
def test_three_servers_recover_under_load(cluster):
    one, two, doomed = (cluster.start({"instances": 2}) for _ in range(3))
    cluster.settle()
    streams = [(place, Stream(m, "topic")) for place, m in enumerate((one, two))]
    load = Load(cluster)
    try:
        load.let_flow()
        whole_until = list(load.counts)
        cluster.settle()
        cluster.redis.daemon.kill()
        load.let_flow()
        cluster.restart_redis()
        cluster.settle()
        whole_from = load.let_flow()
        load.stop(2)
        flush(doomed, one, two)
        doomed.send_signal(signal.SIGKILL)
        cluster.settle(one, two)
        load.let_flow()
    finally:
        load.stop(0, 1, 2)
    cluster.settle(one, two)
    one.publish("topic", "end")

    for own, stream in streams:
        pairs = [data.split(":") for data in stream.until("end")]
        for place, count in enumerate(load.counts):
            got = [int(n) for sender, n in pairs if int(sender) == place]
            assert got == sorted(set(got)), "one came twice, or out of order"
            # Redis may have died with a few that it had passed to some servers only.
            excused = range(whole_until[place], whole_from[place])
            missing = set(range(count)) - set(got)
            assert missing <= set(() if place == own else excused)

    flush(one, two)
    for member in (one, two):
        member.keep("/page")
        assert {member.get("/page").text for _ in range(10)} == {
            str(load.counts[0] - 10)
        }
