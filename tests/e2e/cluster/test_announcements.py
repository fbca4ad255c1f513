"""A server tells a newcomer of more members than its queue to Redis can hold."""

import contextlib
import json
import socket
import threading
import time

import pytest

from tests.e2e.pusher.clients import KEY, PING, SETTINGS, Api, Subscriber, frame, sign
from tests.harness import wait_until
from tests.harness.client import HOST

CONNECTIONS, ROOMS_EACH, INFO_BYTES = 200, 25, 10_000  # 50 MB in all.
SLOW_BYTES_PER_SECOND = 12_000_000


class Link:
    """Leads to Redis. What goes there is slowed down while `is_slow`."""

    def __init__(self, redis_port):
        self.is_slow = False
        self._redis_port = redis_port
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection((HOST, self._redis_port))
                for way in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, target, is_outward):
        with contextlib.suppress(OSError), source:
            while piece := source.recv(1 << 17):
                target.sendall(piece)
                if is_outward and self.is_slow:
                    time.sleep(len(piece) / SLOW_BYTES_PER_SECOND)
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def link(cluster):
    with contextlib.closing(Link(cluster.redis.port)) as made:
        yield made


def join_rooms(server, user):
    client = Subscriber(server)
    data = json.dumps({"id": user, "user_info": "x" * INFO_BYTES})
    signature = sign(f"{client.socket_id}::user::{data}")
    client.send("pusher:signin", {"auth": f"{KEY}:{signature}", "user_data": data})
    for number in range(ROOMS_EACH):
        client.send(
            "pusher:subscribe", client.authorization(f"presence-{user}.{number}")
        )
    client.wire.send(frame(0x81, PING))
    assert b"error" not in client.wire.read_until(b"pusher:pong")


@pytest.mark.full
def test_an_announcement_waits_for_a_slow_redis(cluster, link):
    settings = SETTINGS | {"instances": 3, "push.heartbeat": 3600}
    url = f"redis://{{user}}:{{password}}@{HOST}:{link.port}"
    crowded = cluster.start(settings, url)
    for user in range(CONNECTIONS):
        join_rooms(crowded, str(user))
        crowded.wait_for_cluster(state="connected", queuedBytes=0)

    link.is_slow = True
    late = cluster.start(SETTINGS | {"instances": 1})

    def knows_all():
        time.sleep(0.2)
        assert crowded.cluster()["dropped"] == 0
        rooms = Api(late).get("channels", filter_by_prefix="presence-")["channels"]
        return len(rooms) == CONNECTIONS * ROOMS_EACH

    wait_until(knows_all, "the whole announcement", timeout=120)
    assert "missed messages" not in crowded.log + late.log
