"""Deploys of one application, under keep-alive load on it and on a neighbour."""

import contextlib
import itertools
import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.applications.hosts import Hosts, fetch, make_server, reload
from bench.checks import Outcome
from bench.compare.cases import age_files
from bench.load import BenchmarkError
from tests.harness import Site, Velocity, Wire, wait_until

_DEPLOYED, _NEIGHBOUR = "deployed.test", "neighbour.test"
_CLIENTS_A_HOST = 4
_NEIGHBOUR_WORKERS = 2
_REQUESTS_BETWEEN_DEPLOYS = 10  # Of each client, at least.
# By default connections and workers also end of age, which would hide a deploy's part.
_SETTINGS = {"keepAlive.max": 0, "maxRequests": 0}

# The pause makes it likely that a switch falls between a script and what it includes.
_RELEASE_SCRIPT = """
usleep(5000);
$root = $_SERVER['DOCUMENT_ROOT'];
echo json_encode(['%d', require "$root/late.php", basename($root)]);
"""
_PID_SCRIPT = "usleep(1000); echo getmypid();"
_CACHED_SCRIPT = "header('Cache-Control: max-age=3600'); echo hrtime(true);"


class _Client:
    """Asks for its targets in turn on one connection, and on another if that closes."""

    def __init__(self, port: int, host: str, targets: Sequence[str]) -> None:
        self.requests = self.failed = self.closed = 0
        self.answers: list[tuple[str, str]] = []  # Targets and bodies.
        self._port = port
        self._host = host
        self._targets = itertools.cycle(targets)

    def run(self, done: threading.Event) -> None:
        while not done.is_set():
            with Wire(self._port) as wire:
                while not done.is_set():
                    if not self._ask(wire):
                        self.closed += 1
                        break

    def _ask(self, wire: Wire) -> bool:
        """Whether the connection stays open."""
        target = next(self._targets)
        self.requests += 1
        head = f"GET {target} HTTP/1.1\r\nHost: {self._host}\r\n\r\n"
        try:
            response = wire.exchange(head.encode())
        except (OSError, EOFError):
            self.failed += 1
            return False
        if response.status == 200:
            self.answers.append((target, response.text))
        else:
            self.failed += 1
        return response.header("Connection") != "close"


def _bodies(clients: Sequence[_Client], target: str) -> Counter[str]:
    answers = (answer for client in clients for answer in client.answers)
    return Counter(body for asked, body in answers if asked == target)


@contextlib.contextmanager
def _running(clients: Sequence[_Client]) -> Iterator[None]:
    done = threading.Event()
    with ThreadPoolExecutor(len(clients)) as threads:
        runs = [threads.submit(client.run, done) for client in clients]
        try:
            yield
        finally:
            done.set()
    for run in runs:
        run.result()


def _let_flow(clients: Sequence[_Client]) -> None:
    goals = {each: each.requests + _REQUESTS_BETWEEN_DEPLOYS for each in clients}
    wait_until(
        lambda: all(each.requests >= goal for each, goal in goals.items()),
        "more answers",
    )


def _install(site: Site, deploys: int) -> Hosts:
    for release in range(deploys + 1):
        site.php(f"../releases/{release}/index.php", _RELEASE_SCRIPT % release)
        site.php(f"../releases/{release}/late.php", f"return '{release}';")
    site.php("pid.php", _PID_SCRIPT)
    site.php("cached.php", _CACHED_SCRIPT)
    age_files(site)
    return {
        _DEPLOYED: {"root": _switch_link(site, 0)},
        _NEIGHBOUR: {
            "root": site.root,
            "workers": _NEIGHBOUR_WORKERS,  # So that a new pid means a replacement.
            "cache": {"enabled": True},
        },
    }


def _switch_link(site: Site, release: int) -> Path:
    link = site.directory / "next"
    link.symlink_to(f"releases/{release}")
    return link.replace(site.directory / "current")


def _deploy(server: Velocity, site: Site, release: int) -> None:
    _switch_link(site, release)
    reload(server, f"--app={_DEPLOYED}")
    if (serving := fetch(server, _DEPLOYED).json()[0]) != str(release):
        raise BenchmarkError(f"release {serving} serves after the deploy of {release}")


def _is_of_one_release(body: str) -> bool:
    try:
        return len(set(json.loads(body))) == 1
    except ValueError:  # A PHP error, as from an include that failed.
        return False


def check_deploys(deploys: int) -> Outcome:
    with Site() as site, make_server(_install(site, deploys), _SETTINGS) as server:
        cached_page = fetch(server, _NEIGHBOUR, "/cached.php").text
        targets = {_DEPLOYED: ["/index.php"], _NEIGHBOUR: ["/pid.php", "/cached.php"]}
        clients = [
            _Client(server.port, host, targets[host])
            for host in list(targets) * _CLIENTS_A_HOST
        ]
        with _running(clients):
            wait_until(
                lambda: len(_bodies(clients, "/pid.php")) >= _NEIGHBOUR_WORKERS,
                "each of the neighbour's workers to answer",
            )
            _let_flow(clients)
            first_workers = set(_bodies(clients, "/pid.php"))
            for release in range(1, deploys + 1):
                _deploy(server, site, release)
                _let_flow(clients)

    pages = _bodies(clients, "/index.php")
    faults = {
        "closed": sum(client.closed for client in clients),
        "failed": sum(client.failed for client in clients),
        "mixed": sum(n for body, n in pages.items() if not _is_of_one_release(body)),
        "workers replaced": len(set(_bodies(clients, "/pid.php")) - first_workers),
        "pages cached anew": len(set(_bodies(clients, "/cached.php")) - {cached_page}),
    }
    return Outcome(
        f"{deploys} deploys, {sum(client.requests for client in clients):,} requests: "
        + ", ".join(f"{count:,} {name}" for name, count in faults.items()),
        "none, with keepAlive.max and maxRequests at 0",
        not any(faults.values()),
    )
