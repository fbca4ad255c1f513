"""What idle subscribers take: memory, workers, and a share of a PHP page's rate."""

import math
import re
import resource
import statistics
from dataclasses import dataclass
from functools import cache, partial

from bench.checks import Outcome, format_range, paired_ratios
from bench.load import BenchmarkError, Load, run_wrk
from bench.push.audience import audience
from bench.push.faces import Face
from tests.harness import Site, Velocity, processes

_BYTES_MAX = 6 * 1024
_RATE_RATIO_MIN = 0.9
_TOKEN = "0123456789abcdef0123456789abcdef"


@dataclass(frozen=True)
class Idle:
    instances: int
    bytes_each: int
    busy_workers: int
    rate_ratios: list[float]


def instances_for(subscribers: int) -> int:
    """One, unless the limit on open files is too low for that."""
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    return math.ceil(subscribers / (limit * 0.55))


def _anonymous_bytes(server: Velocity) -> int:
    return sum(map(processes.anonymous_kb, server.instances)) * 1024


def _busy_workers(server: Velocity) -> int:
    metrics = server.get("/Q/metrics", server.authorization).text
    found = re.search(r'^velocity_workers\{state="busy"\} (\d+)', metrics, re.MULTILINE)
    if not found:
        raise BenchmarkError("the metrics do not count busy workers")
    return int(found[1])


def _rate(server: Velocity) -> float:
    figures = run_wrk(server, Load("/hello.php", connections=64, seconds=1))
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures.requests_a_second


@cache
def measure_idle(face: Face, subscribers: int, rounds: int) -> Idle:
    instances = instances_for(subscribers)
    with Site() as site:
        site.php("hello.php", "echo 'Hello';")
        settings = dict(face.settings, instances=instances, workers=4)
        start = partial(Velocity, site.root, settings=settings, token=_TOKEN)
        with start() as crowded, start() as empty:
            before = _anonymous_bytes(crowded)
            with audience(crowded.port, face, subscribers) as held:
                bytes_each = (_anonymous_bytes(crowded) - before) // subscribers
                busy_workers = _busy_workers(crowded)
                ratios = paired_ratios(
                    partial(_rate, crowded), partial(_rate, empty), rounds
                )
                held.milliseconds_to_reach_all()  # They are all still there.
    return Idle(instances, bytes_each, busy_workers, ratios)


def check_memory(face: Face, subscribers: int, rounds: int) -> Outcome:
    idle = measure_idle(face, subscribers, rounds)
    return Outcome(
        f"{idle.bytes_each:,} bytes for each of {subscribers:,} "
        f"(instances: {idle.instances})",
        f"at most {_BYTES_MAX:,}",
        idle.bytes_each <= _BYTES_MAX,
    )


def check_workers(face: Face, subscribers: int, rounds: int) -> Outcome:
    busy = measure_idle(face, subscribers, rounds).busy_workers
    return Outcome(f"{busy} workers held", "0", busy == 0)


def check_rate(face: Face, subscribers: int, rounds: int) -> Outcome:
    ratios = measure_idle(face, subscribers, rounds).rate_ratios
    ratio = statistics.median(ratios)
    return Outcome(
        f"{ratio:.3f} of the rate without them {format_range(ratios)}",
        f"at least {_RATE_RATIO_MIN}",
        ratio >= _RATE_RATIO_MIN,
    )
