"""The rate of a server that logs each request, against the same one that does not."""

import statistics

from bench.checks import Outcome, format_range, paired_ratios
from bench.load import BenchmarkError, Load, run_wrk
from tests.harness import Site, Velocity

_RATIO_MIN = 0.95


def _rate(site: Site, load: Load, log_format: str | None) -> float:
    log = site.scratch / "access.log"
    settings = {"log.access": log, "log.format": log_format} if log_format else {}
    with Velocity(site.root, "--workers=8", settings=settings) as server:
        figures = run_wrk(server, load)
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    if log_format:
        if "has lost" in server.log or log.stat().st_size == 0:
            raise BenchmarkError("the log lacks lines")
        log.unlink()
    return figures.requests_a_second


def check_cost(target: str, log_format: str, rounds: int, seconds: int) -> Outcome:
    load = Load(target, connections=64, seconds=seconds)
    with Site() as site:
        site.php("hello.php", "echo 'Hello';")
        site.write("small.txt", "x" * 1024)
        ratios = paired_ratios(
            lambda: _rate(site, load, log_format),
            lambda: _rate(site, load, None),
            rounds,
        )
    ratio = statistics.median(ratios)
    return Outcome(
        f"{ratio:.3f} of the rate without a log {format_range(ratios)}",
        f"above {_RATIO_MIN}",
        ratio > _RATIO_MIN,
    )
