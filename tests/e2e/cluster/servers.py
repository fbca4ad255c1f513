"""Servers with one site and one Redis, each as a Redis user of its own."""

import itertools
import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from tests.e2e.push.mercure import Stream
from tests.harness import BUILD_DIR, Site, Velocity, processes
from tests.harness.certificates import make_certificate
from tests.harness.client import HOST
from tests.harness.redis import Redis, running_redis
from tests.harness.waiting import wait_until

TOKEN = "a-token-for-the-cluster-tests"
PASSWORD = "hunter2-of-the-cluster"
RIGHTS = ("resetchannels", "&velocity:*", "+publish", "+subscribe")
SETTINGS = {
    "Q.web.cache.enabled": True,
    "Q.web.cache.purgeFrom": [HOST],
    "push.mercure.publisherKey": "a-key-of-the-cluster-tests-with-32-bytes",
    "push.mercure.anonymous": True,
    "workers": 1,
}

_PAGE = """
header('Cache-Control: max-age=600');
header('Cache-Tag: ' . trim(strtok($_SERVER['REQUEST_URI'], '?'), '/'));
echo @file_get_contents(__DIR__ . '/../scratch/version');
"""
# It purges first, so whoever has the last message has had the purge.
_ACT = """
$order = json_decode(file_get_contents('php://input'), true);
if (isset($order['purge'])) velocity_cache_purge(...$order['purge']);
foreach ($order['publish'] as $data) {
    velocity_publish($order['topic'], str_pad($data, $order['bytes']), face: 'mercure')
        or exit('refused');
}
"""

_names = itertools.count(1)


def unique(prefix: str) -> str:
    return f"{prefix}{next(_names)}"


class Member(Velocity):
    user: str  # In Redis.

    def command(self, *words: str) -> str:
        pid = f"--pid={self.root.parent}/{self.user}.pid"
        return subprocess.check_output([BUILD_DIR / "velocity", *words, pid], text=True)

    def overview(self) -> Any:
        return self.get("/Q/api/overview", self.authorization).json()

    def cluster(self) -> Any:
        return self.overview()["cluster"]

    def wait_for_cluster(self, **wanted: object) -> None:
        self._poll(lambda state: wanted.items() <= state.items(), f"{wanted}")

    def wait_for_error(self, words: str) -> None:
        self._poll(lambda state: words in (state["error"] or ""), repr(words))

    def _poll(self, holds: Callable[[Any], bool], what: str) -> None:
        """Slowly, since some of these waits take seconds."""

        def check() -> bool:
            if not (has_come := holds(self.cluster())):
                time.sleep(0.05)
            return has_come

        wait_until(check, what)

    @property
    def relay(self) -> int:
        """Its velocity-cluster. The kernel keeps 15 bytes of a name."""
        children = processes.children(self.supervisor)
        [pid] = [pid for pid in children if processes.name(pid) == "velocity-cluste"]
        return pid

    def publish(
        self,
        topic: str,
        *data: str,
        purge: Mapping[str, object] | None = None,
        padded_to: int = 0,
        headers: Any = (),
    ) -> None:
        order = {"topic": topic, "publish": data, "purge": purge, "bytes": padded_to}
        answer = self.post("/act.php", json.dumps(order), headers)
        assert (answer.status, answer.text) == (200, "")

    def has(self, path: str, headers: Any = ()) -> bool:
        """Whether it had that page. If it may keep pages, it has it now."""
        return self.get(path, headers).header("X-Cache") == "HIT"

    def keep(self, *paths: str) -> None:
        wait_until(lambda: all([self.has(path) for path in paths]), "cached pages")

    def keeps_nothing(self) -> bool:
        return not any(self.has("/anything") for _ in range(3))


class Cluster:
    def __init__(self, site: Site, redis: Redis, stack: ExitStack) -> None:
        self.site, self.redis, self._stack = site, redis, stack
        self.members: list[Member] = []

    def allow(self, user: str) -> None:
        self.redis.execute("ACL", "SETUSER", user, "on", f">{PASSWORD}", *RIGHTS)

    def cut_off(self, member: Member) -> None:
        """Redis refuses it until allow()."""
        self.redis.execute("ACL", "SETUSER", member.user, "off")
        self.redis.execute("CLIENT", "KILL", "USER", member.user)
        member.wait_for_cluster(state="disconnected")

    def restart_redis(self) -> None:
        self.redis.daemon.start()
        for member in self.members:
            self.allow(member.user)

    def start(
        self, settings: Mapping[str, object] | None = None, url: str = ""
    ) -> Member:
        """`url` may hold {user}, {password}, {port} and {tls_port}."""
        user = unique("user")
        self.allow(user)
        url = (url or "redis://{user}:{password}@127.0.0.1:{port}").format(
            user=user,
            password=PASSWORD,
            port=self.redis.port,
            tls_port=self.redis.tls_port,
        )
        member = Member(
            self.site.root,
            settings={
                "pidFile": self.site.directory / f"{user}.pid",
                **SETTINGS,
                **(settings or {}),
            },
            environment={"VELOCITY_CLUSTER_REDIS": url},
            token=TOKEN,
        )
        member.user = user
        self.members.append(self._stack.enter_context(member))
        return member

    def settle(self, *members: Member) -> None:
        """Returns when these, or all, have had all that the others have to say."""
        members = members or tuple(self.members)
        for member in members:
            member.wait_for_cluster(state="connected", otherServers=len(members) - 1)
        for member in members:
            flush(member, *members)


def flush(sender: Member, *receivers: Member) -> None:
    """Returns when they have had all that the sender has purged and published."""
    topic = unique("flush")
    streams = [Stream(receiver, topic) for receiver in receivers]
    sender.publish(topic, "flushed")
    for stream in streams:
        assert stream.take(1) == ["flushed"]
        stream.close()


@contextmanager
def running_cluster() -> Iterator[Cluster]:
    """With no server yet."""
    with Site() as site, ExitStack() as stack:
        site.php("index.php", _PAGE)
        site.php("act.php", _ACT)
        redis = running_redis(site.directory / "redis", make_certificate())
        cluster = Cluster(site, stack.enter_context(redis), stack)
        yield cluster
        for member in cluster.members:
            assert PASSWORD not in member.log
