"""The Pusher face over three servers."""

import os
import signal

from tests.e2e.pusher.clients import ADDED, REMOVED, SETTINGS, Api, Subscriber
from tests.harness import wait_until

ROOM = "presence-room"


def wait_for_users(server, users):
    wait_until(lambda: Api(server).users(ROOM) == set(users), f"the members {users}")


def test_presence_spans_the_servers_and_a_dead_ones_members_leave(cluster):
    one, two = (cluster.start(SETTINGS | {"instances": 2}) for _ in range(2))
    cluster.settle()
    alice, bob = Subscriber(one), Subscriber(two)
    alice.join(ROOM, "alice")
    wait_for_users(two, ["alice"])
    assert set(bob.join(ROOM, "bob")) == {"alice", "bob"}
    assert alice.expect(ADDED)["user_id"] == "bob"

    late = cluster.start(SETTINGS)
    wait_for_users(late, ["alice", "bob"])
    carol = Subscriber(late)
    carol.join(ROOM, "carol")
    for other in (alice, bob):
        assert other.expect(ADDED)["user_id"] == "carol"

    Api(two).trigger(ROOM, "news", '{"from": "two"}')
    for each in (alice, bob, carol):
        assert each.expect("news") == {"from": "two"}

    late.send_signal(signal.SIGKILL)
    one.wait_for_cluster(otherServers=1)
    for other in (alice, bob):
        assert other.expect(REMOVED)["user_id"] == "carol"
        assert other.pending() == []


def test_members_are_right_again_after_an_outage_and_after_a_crash(cluster):
    one, two = cluster.start(SETTINGS), cluster.start(SETTINGS)
    cluster.settle()
    alice, bob, carol = Subscriber(one), Subscriber(two), Subscriber(two)
    alice.join(ROOM, "alice")
    bob.join(ROOM, "bob")
    wait_for_users(one, ["alice", "bob"])

    cluster.cut_off(one)
    bob.wire.close()
    carol.join(ROOM, "carol")
    Subscriber(one).join(ROOM, "dave")
    cluster.allow(one.user)
    for member in (one, two):
        wait_for_users(member, ["alice", "carol", "dave"])

    one.expected_errors.append("velocity-cluster has gone")
    connections = one.cluster()["connections"]
    os.kill(one.relay, signal.SIGKILL)
    one.wait_for_cluster(connections=connections + 1)
    cluster.settle()
    for member in (one, two):
        wait_for_users(member, ["alice", "carol", "dave"])
