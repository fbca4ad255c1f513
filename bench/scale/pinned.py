"""One instance on one pinned core, against two on two."""

import collections
import json
import os
from functools import partial

from bench.checks import Outcome, medians
from bench.compare.cases import age_files, small_files
from bench.load import BenchmarkError, Load, run_wrk
from tests.harness import Site, Velocity

_TOKEN = "a-token-for-the-benchmark"
_SHARE_MAX = 0.55


def _pinned(site: Site, cpus: list[int]) -> Velocity:
    flags = f"--instances={len(cpus)}", f"--pin={','.join(map(str, cpus))}"
    # A worker's count of requests would end with it.
    settings = {"workers": 4, "maxRequests": 0}
    return Velocity(site.root, *flags, settings=settings, token=_TOKEN)


def _cpu_us(server: Velocity, load: Load) -> float:
    figures = run_wrk(server, load)
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures.cpu_us_a_request


def _shares(server: Velocity) -> list[float]:
    served: collections.Counter[int] = collections.Counter()
    answer = server.get("/Q/api/workers", server.authorization)
    for worker in json.loads(answer.body)["workers"]:
        served[worker["instance"]] += worker["requests"]
    return [count / served.total() for count in served.values()]


def check_pinned(connections: int, rounds: int, seconds: int) -> Outcome:
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        raise BenchmarkError("it needs two CPUs")
    # A single thread of wrk would take its time from one instance's core alone.
    load = Load("/hello.php", connections, seconds, threads=2)
    with Site() as site, small_files(site):
        age_files(site)
        with _pinned(site, cpus[:1]) as one, _pinned(site, cpus) as two:
            trials = {
                "one core": partial(_cpu_us, one, load),
                "two cores": partial(_cpu_us, two, load),
            }
            one_us, two_us = medians(trials, rounds)
            first, second = _shares(two)
    return Outcome(
        f"shares of {first:.1%} and {second:.1%}; "
        f"{one_us:.1f} µs a request on one core, {two_us:.1f} µs on two",
        f"no share above {_SHARE_MAX:.0%}",
        max(first, second) <= _SHARE_MAX,
    )
