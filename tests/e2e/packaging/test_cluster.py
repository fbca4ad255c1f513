"""Two servers behind HAProxy, with the manifest's settings and sessions in Redis."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.e2e.packaging import manifest
from tests.e2e.packaging.balancer import HaProxy
from tests.e2e.packaging.machine import output
from tests.harness import IS_ROOT, Velocity, wait_until
from tests.harness.certificates import make_certificate
from tests.harness.client import HOST
from tests.harness.nginx_fpm import reserved_port
from tests.harness.redis import running_redis

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not IS_ROOT, reason="haproxy.cfg changes user: needs root"),
]

NAMES = ("one", "two")
SESSIONS = ("first", "second", "third")
CLIENTS_A_SESSION = 2

COUNTER = """
session_start();
$count = $_SESSION['count'] = ($_SESSION['count'] ?? 0) + 1;
if (($_GET['hold'] ?? '') === getenv('LIFE')) {
    touch($held = __DIR__ . '/../scratch/held');
    do { usleep(10000); clearstatcache(); } while (file_exists($held));
}
echo json_encode(['life' => getenv('LIFE'), 'count' => $count]);
"""


class Cluster:
    """A server's life is its name and the number of its start, such as "one-2"."""

    def __init__(self, site, redis, stack):
        self._site, self._stack = site, stack
        self._sessions = {"session.save_path": f"tcp://{HOST}:{redis.port}"}
        self._environment = manifest.environment(f"redis://{HOST}:{redis.port}")
        self._ports = {
            name: tuple(stack.enter_context(reserved_port()) for _ in range(2))
            for name in NAMES
        }
        self.servers = {}
        for name in NAMES:
            self.start(name, 1)
        self.proxy = stack.enter_context(HaProxy(self._ports))
        for name in NAMES:
            self.proxy.wait_for_state(name, "UP")

    def start(self, name, number):
        port, admin_port = self._ports[name]
        settings = manifest.settings(self._sessions) | {
            "port": port,
            "admin": {"listen": f"{HOST}:{admin_port}"},
            "proxy": {"trusted": [HOST]},
            "env": {"LIFE": f"{name}-{number}"},
        }
        if name == "two":  # So that both classic and rewound workers share a session.
            settings["warmup"] = self._site.php("../warmup.php", "")
        server = Velocity(
            self._site.root,
            *manifest.FLAGS,
            settings=settings,
            environment=self._environment,
        )
        self.servers[name] = self._stack.enter_context(server)
        server.wait_for_log("Connected to the cluster")

    def hurry(self):
        """With the harness's own SIGTERM, this makes the two that skip stopDelay."""
        for server in self.servers.values():
            server.send_signal(signal.SIGINT)


@pytest.fixture
def cluster(site):
    site.php("index.php", COUNTER)
    with ExitStack() as stack:
        redis = running_redis(site.directory / "redis", make_certificate())
        made = Cluster(site, stack.enter_context(redis), stack)
        yield made
        made.hurry()


def count(client, session, target="/"):
    """A POST, which nothing on the way may repeat."""
    answer = client.post(target, "x", {"Cookie": f"PHPSESSID={session}"})
    assert answer.status == 200, answer.text
    return answer.json()


class Load:
    """Clients that count in shared sessions. Leaving the block raises their faults."""

    def __init__(self, proxy):
        self._proxy = proxy
        self._stop = threading.Event()
        self.counts = {session: [] for session in SESSIONS}
        self._lives = set()

    def __enter__(self):
        clients = SESSIONS * CLIENTS_A_SESSION
        self._pool = ThreadPoolExecutor(len(clients))
        self._runs = [self._pool.submit(self._run, session) for session in clients]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for run in self._runs:
            run.result()

    def wait_to_reach(self, life):
        def has_met_every_session():
            return all((life, session) in self._lives for session in SESSIONS)

        wait_until(has_met_every_session, f"{life} to serve every session")

    def _run(self, session):
        while not self._stop.is_set():
            # HAProxy treats a connection's first request and its later ones apart.
            with self._proxy.client() as client:
                for _ in range(10):
                    answer = count(client, session)
                    self.counts[session].append(answer["count"])
                    self._lives.add((answer["life"], session))


def count_until_held(proxy, life):
    with proxy.client() as client:
        while (answer := count(client, life, f"/?hold={life}"))["life"] != life:
            pass
    return answer["count"]


def test_restarts_in_turn_fail_no_request_and_lose_no_write(site, cluster):
    proxy, held = cluster.proxy, site.scratch / "held"
    with Load(proxy) as load, ThreadPoolExecutor(1) as background:
        for name in NAMES:
            old, server = f"{name}-1", cluster.servers[name]
            load.wait_to_reach(old)
            # One request lasts through the delay and into the drain.
            slow = background.submit(count_until_held, proxy, old)
            wait_until(held.exists, "the slow request to run")
            server.send_signal(signal.SIGTERM)
            proxy.wait_for_state(name, "DOWN")
            assert proxy.figures(name)["check_code"] == "503"
            wait_until(lambda: not is_listening(server.port), "the drain")
            held.unlink()
            written = slow.result()
            assert server.wait_for_exit() == 0
            with proxy.client() as client:
                assert count(client, old)["count"] == written + 1

            cluster.start(name, 2)
            load.wait_to_reach(f"{name}-2")

    for counts in load.counts.values():
        assert sorted(counts) == list(range(1, len(counts) + 1))
    # Nor has HAProxy hidden a failure by trying again.
    for name in NAMES:
        figures = proxy.figures(name)
        assert {figures[key] for key in ("wretr", "wredis", "econ", "eresp")} == {"0"}
    print(sum(map(len, load.counts.values())), "requests")


def is_listening(port):
    return bool(output("ss", "-Htln", f"sport = :{port}"))


def test_a_client_cannot_choose_its_address_or_scheme(site, cluster):
    site.php(
        "who.php", "echo $_SERVER['REMOTE_ADDR'], ' ', $_SERVER['REQUEST_SCHEME'];"
    )
    claims = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
    assert cluster.proxy.get("/who.php", claims).text == f"{HOST} http"
