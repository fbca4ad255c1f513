"""Every worker busy at once, and then a mixed suite in which every body is checked."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from bench.checks import Outcome
from bench.gate import Gate
from bench.load import BenchmarkError
from tests.harness import Site, Velocity, Wire, request_bytes

_GREETING = b"Hello, world\n"
_STYLE = b"p { margin: 0 }\n" * 256
_REPEATS = 5000
_PATIENCE_SECONDS = 400

T = TypeVar("T")


class LargeVelocity(Velocity):
    """Thousands of workers take longer to start and stop than a test would wait."""

    def _wait_while_running(self, condition: Callable[[], T | None], what: str) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                return super()._wait_while_running(condition, what)
        raise BenchmarkError(f"gave up waiting for {what}")

    def wait_for_exit(self) -> int:
        return self._process.wait(_PATIENCE_SECONDS)


def install_suite(site: Site) -> None:
    site.php("hello.php", 'echo "Hello, world\\n";')
    site.php("echo.php", "echo $_GET['say'], file_get_contents('php://input');")
    site.php("large.php", f"echo str_repeat($_GET['say'], {_REPEATS});")
    site.write("site.css", _STYLE)


def _request_and_body(number: int) -> tuple[bytes, bytes]:
    """A script's answer holds the number, so one sent to the wrong client shows."""
    token = b"%d" % number
    match number % 10:
        case 0:
            return request_bytes("/site.css"), _STYLE
        case 1:
            return request_bytes(f"/large.php?say={number}"), token * _REPEATS
        case 2 | 3:
            post = request_bytes(f"/echo.php?say={number}", "POST", body=token * 100)
            return post, token * 101
        case _:
            return request_bytes(f"/echo.php?say={number}"), token


def _answers(client: Wire, body: bytes) -> bool:
    response = client.read_response()
    return (response.status, response.body) == (200, body)


def suite_failures(clients: Sequence[Wire], requests: int) -> int:
    """Sends in waves, one request from each client. A broken connection raises."""
    failures = 0
    for first in range(0, requests, len(clients)):
        wave = list(zip(clients, range(first, requests)))
        for client, number in wave:
            client.send(_request_and_body(number)[0])
        for client, number in wave:
            failures += not _answers(client, _request_and_body(number)[1])
    return failures


def check_all_busy(instances: int, workers: int, requests: int) -> Outcome:
    total = instances * workers
    # The kernel spreads connections by a hash, so each instance needs some to spare.
    client_count = total + total // 10
    settings = {
        "instances": instances,
        "workers": workers,
        "maxConnections": workers * 5 // 4,
        # One driver serves all the clients in turn, so each waits long on it.
        "keepAlive.timeout": 120,
        "requestTimeout": 120,
    }
    with Site() as site:
        install_suite(site)
        gate = Gate(site, then="/hello.php")
        with LargeVelocity(site.root, settings=settings) as server:
            clients = [server.wire() for _ in range(client_count)]
            busy = gate.hold(clients, total)
            with gate.opened():
                failures = sum(not _answers(client, _GREETING) for client in clients)
            began = time.monotonic()
            failures += suite_failures(clients, requests)
            seconds = time.monotonic() - began
    return Outcome(
        f"{len(busy):,} busy, {client_count:,} clients; "
        f"{requests:,} requests in {seconds:.1f} s, {failures} failed",
        "all busy, no failure",
        failures == 0,
    )
