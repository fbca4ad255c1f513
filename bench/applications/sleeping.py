"""What many sleeping applications cost, over a server that has two."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bench.applications.hosts import Hosts, fetch, make_hosts, make_server, reload
from bench.checks import Outcome, medians
from bench.load import BenchmarkError
from tests.harness import Site, Velocity, processes, wait_until

# An only application would stay awake.
_FEW = 2
_DESCRIPTORS = 1024
_ADDED_MB_MAX = 20
_START_SECONDS_MAX = 2
_SETTLING_SECONDS = 1


@dataclass(frozen=True)
class _Usage:
    pss_mb: float
    processes: int

    def __str__(self) -> str:
        return f"{self.pss_mb:.1f} MB in {self.processes} processes"


def _make_limited_server(hosts: Hosts) -> Velocity:
    limit = f"--nofile={_DESCRIPTORS}:{_DESCRIPTORS}"
    return make_server(hosts, launcher=["prlimit", limit])


def _settled_usage(server: Velocity) -> _Usage:
    def settled_pids() -> list[int] | None:
        pids = server.pids
        time.sleep(_SETTLING_SECONDS)
        return pids if server.pids == pids else None

    pids = wait_until(settled_pids, "processes to stop coming and going")
    memory = [processes.memory_kb(pid) for pid in pids]
    if not all(memory):
        raise BenchmarkError("a process ended, or its memory cannot be read")
    return _Usage(sum(each["Pss"] for each in memory) / 1024, len(pids))


def _usage_around_a_reload(hosts: Hosts) -> tuple[_Usage, _Usage]:
    """One server runs at a time, so that neither pays for part of the other's pages."""
    with _make_limited_server(hosts) as server:
        at_start = _settled_usage(server)
        reload(server)
        after_reload = _settled_usage(server)
        fetch(server, list(hosts)[-1])  # One that cannot wake would be cheap.
    print(f"  {len(hosts)} hosts: {at_start}, then {after_reload}", file=sys.stderr)
    return at_start, after_reload


def _added(many: Sequence[_Usage], few: Sequence[_Usage]) -> _Usage:
    """The median for memory, but the worst round for processes."""
    pairs = list(zip(many, few))
    return _Usage(
        statistics.median(more.pss_mb - less.pss_mb for more, less in pairs),
        max(more.processes - less.processes for more, less in pairs),
    )


def check_memory(applications: int, rounds: int) -> Outcome:
    usage: dict[int, list[tuple[_Usage, _Usage]]] = {applications: [], _FEW: []}
    with Site() as site:
        hosts = {count: make_hosts(site, count, preset="wordpress") for count in usage}
        for number in range(1, rounds + 1):
            for count in sorted(usage, reverse=number % 2 == 1):
                usage[count].append(_usage_around_a_reload(hosts[count]))
    at_start, reloaded = map(_added, zip(*usage[applications]), zip(*usage[_FEW]))
    return Outcome(
        f"{applications:,} add {at_start.pss_mb:.1f} MB and {at_start.processes} "
        f"processes; after a reload {reloaded.pss_mb:.1f} MB and {reloaded.processes}",
        f"at most {_ADDED_MB_MAX} MB and no process, with {_DESCRIPTORS} descriptors",
        all(
            each.pss_mb <= _ADDED_MB_MAX and each.processes <= 0
            for each in (at_start, reloaded)
        ),
    )


def _seconds_to_start(hosts: Hosts) -> float:
    server = _make_limited_server(hosts)
    began = time.monotonic()
    with server:
        fetch(server, "localhost", "/Q/health")
        return time.monotonic() - began


def check_start(applications: int, rounds: int) -> Outcome:
    with Site() as site:
        trials: dict[str, Callable[[], float]] = {
            f"{count} hosts": partial(
                _seconds_to_start, make_hosts(site, count, preset="wordpress")
            )
            for count in (applications, _FEW)
        }
        many, few = medians(trials, rounds)
    return Outcome(
        f"/Q/health answers after {many:.2f} s with {applications:,}, "
        f"{few:.2f} s with {_FEW}",
        f"at most {_START_SECONDS_MAX} s, with {_DESCRIPTORS} descriptors",
        many <= _START_SECONDS_MAX,
    )
