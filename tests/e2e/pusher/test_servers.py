"""Presence and events over the servers of a cluster, with a real Redis."""

import signal
import time

import pytest

from tests.e2e.cluster.servers import running_cluster
from tests.e2e.pusher.clients import ADDED, REMOVED, SETTINGS, Api, Subscriber
from tests.harness import wait_until

ROOM = "presence-room"


@pytest.mark.full
def test_presence_spans_servers_that_come_part_and_die():
    with running_cluster() as cluster:
        first = cluster.start(SETTINGS | {"instances": 2})
        cluster.settle()
        ann = Subscriber(first)
        assert ann.join(ROOM, "ann").keys() == {"ann"}

        # A new server's first answer waits for the others, though for only 2 s.
        began = time.monotonic()
        second = cluster.start(SETTINGS | {"instances": 2})
        assert Api(second).users(ROOM) == {"ann"} or time.monotonic() > began + 2
        cluster.settle()
        wait_until(lambda: Api(second).users(ROOM) == {"ann"}, "the first's member")
        bob = Subscriber(second)
        assert bob.join(ROOM, "bob").keys() == {"ann", "bob"}
        assert ann.expect(ADDED)["user_id"] == "bob"

        # Her connection on the other server is no news.
        ann_again = Subscriber(second)
        ann_again.join(ROOM, "ann")
        ann_again.send("client-typing", {}, channel=ROOM)
        assert ann.receive()["user_id"] == bob.receive()["user_id"] == "ann"
        Api(first).trigger(ROOM, "news", socket_id=ann_again.socket_id)
        Api(first).trigger(ROOM, "end")
        counts = [len(client.until("end")) for client in (ann, bob, ann_again)]
        assert counts == [1, 1, 0]

        # A server without Redis is as good as dead, and catches the others up later.
        cluster.cut_off(second)
        assert ann.expect(REMOVED) == {"user_id": "bob"}
        cy = Subscriber(second)
        cy.join(ROOM, "cy")
        cluster.allow(second.user)
        assert {ann.expect(ADDED)["user_id"] for _ in range(2)} == {"bob", "cy"}

        Api(first).post("users/cy/terminate_connections", {})
        assert cy.close_code() == 4009
        assert ann.expect(REMOVED) == {"user_id": "cy"}

        # New instances take the other server's members from its answers.
        assert second.reload_edge() is None
        assert ann.expect(REMOVED) == {"user_id": "bob"}
        bob = Subscriber(second)
        assert bob.join(ROOM, "bob").keys() == {"ann", "bob"}
        assert ann.expect(ADDED)["user_id"] == "bob"

        second.send_signal(signal.SIGKILL)
        assert ann.expect(REMOVED) == {"user_id": "bob"}
        assert Api(first).users(ROOM) == {"ann"}
