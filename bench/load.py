"""One round of load on one server, and what it cost."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.rounds import number
from tests.harness import Server, wait_until

# The same for all servers, so that pages which link to themselves are equal.
HOST_HEADER = {"Host": "localhost"}

_REPORT_SCRIPT = Path(__file__).with_name("report.lua")
# wrk's own 2 s is less than a slow page waits in a queue of 64.
_TIMEOUT_SECONDS = 60
_IDLE_SECONDS = 0.1
_IDLE_SHARE_OF_A_CORE = 0.1


class BenchmarkError(Exception):
    """The run can give no figure that means anything."""


@dataclass(frozen=True)
class Load:
    path: str
    connections: int
    seconds: int
    threads: int = 1
    host: str = HOST_HEADER["Host"]


@dataclass(frozen=True)
class Figures:
    requests_a_second: float
    p50_ms: float
    p99_ms: float
    cpu_us_a_request: float
    failures: int

    def __str__(self) -> str:
        return (
            f"{number(self.requests_a_second)} requests a second, "
            f"{number(self.cpu_us_a_request)} µs of CPU each, "
            f"p50 {number(self.p50_ms)} ms, p99 {number(self.p99_ms)} ms"
        )


def run_wrk(
    server: Server,
    load: Load,
    expected_body: Path | None = None,
    cpu_seconds: Callable[[], float] | None = None,
) -> Figures:
    """Socket errors, timeouts and statuses from 400 up are failures.

    With `expected_body`, so is any answer but a 2xx with that file's bytes. Checking
    slows wrk, so the other figures of such a round are not the server's.
    `cpu_seconds` counts in place of the whole server's time.
    """
    command = [
        "wrk",
        f"--threads={load.threads}",
        f"--connections={load.connections}",
        f"--duration={load.seconds}s",
        f"--timeout={_TIMEOUT_SECONDS}s",
        f"--script={_REPORT_SCRIPT}",
        f"--header=Host: {load.host}",
        server.url(load.path),
        *([str(expected_body)] if expected_body else []),
    ]
    said, cpu_used = run_program(server, command, cpu_seconds)
    report = json.loads(said.splitlines()[-1])
    if report["requests"] == 0:
        raise BenchmarkError(f"{type(server).__name__} answered no request")
    return Figures(
        requests_a_second=report["requests"] / report["duration_us"] * 1e6,
        p50_ms=report["p50_us"] / 1e3,
        p99_ms=report["p99_us"] / 1e3,
        cpu_us_a_request=cpu_used / report["requests"] * 1e6,
        failures=report["failures"],
    )


def run_program(
    server: Server,
    command: Sequence[str],
    cpu_seconds: Callable[[], float] | None = None,
) -> tuple[str, float]:
    """What a load generator printed, and the server's CPU time meanwhile."""
    cpu_seconds = cpu_seconds or server.cpu_seconds
    cpu_before = cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True)
    cpu_used = cpu_seconds() - cpu_before
    if done.returncode != 0 or done.stderr:
        raise BenchmarkError(f"{command[0]} failed: {done.stderr.strip()}")
    wait_until_idle(server)
    return done.stdout, cpu_used


def wait_until_idle(server: Server) -> None:
    """A round leaves requests queued, which must not run during another's round."""

    def is_idle() -> bool:
        before = server.cpu_seconds()
        time.sleep(_IDLE_SECONDS)
        return server.cpu_seconds() - before < _IDLE_SECONDS * _IDLE_SHARE_OF_A_CORE

    wait_until(is_idle, "the server to finish its queue", _TIMEOUT_SECONDS)
