"""What a large pool costs: in its instance's CPU, and in time to start."""

import time
from collections.abc import Callable

from bench.checks import Outcome, medians
from bench.compare.cases import small_files
from bench.load import BenchmarkError, Load, run_wrk
from bench.scale.busy import LargeVelocity
from tests.harness import NginxFpm, Server, Site, Velocity, processes

# Two servers of the same size differ by nearly this much.
_CPU_RATIO_MAX = 1.1


def _instance_cpu_us(server: Velocity, load: Load) -> float:
    instances = server.instances
    figures = run_wrk(
        server, load, cpu_seconds=lambda: processes.cpu_seconds(instances)
    )
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures.cpu_us_a_request


def check_instance_cpu(small: int, large: int, rounds: int, seconds: int) -> Outcome:
    """Both pools get the same load, in which neither has a queue."""
    load = Load("/hello.php", connections=small, seconds=seconds)
    with (
        Site() as site,
        small_files(site),
        Velocity(site.root, settings={"workers": small}) as few,
        Velocity(site.root, settings={"workers": large}) as many,
    ):
        trials: dict[str, Callable[[], float]] = {
            f"{large} workers": lambda: _instance_cpu_us(many, load),
            f"{small} workers": lambda: _instance_cpu_us(few, load),
        }
        for warm_up in trials.values():
            warm_up()
        large_us, small_us = medians(trials, rounds)
    return Outcome(
        f"{large_us:.1f} µs with {large:,} workers, {small_us:.1f} µs with {small}: "
        f"{large_us / small_us:.2f}",
        f"at most {_CPU_RATIO_MAX}",
        large_us <= small_us * _CPU_RATIO_MAX,
    )


def _seconds_to_start(server: Server, workers: int) -> float:
    began = time.monotonic()
    with server:
        status = server.get("/hello.php").status
        seconds = time.monotonic() - began
        if status != 200 or len(server.pids) < workers:
            raise BenchmarkError(f"{type(server).__name__} was not ready when it said")
    return seconds


def check_large_start(instances: int, workers: int, seconds_max: int) -> Outcome:
    """php-fpm would take minutes for as many, so the target is a time."""
    total = instances * workers
    settings = {"instances": instances, "workers": workers}
    with Site() as site, small_files(site):
        seconds = _seconds_to_start(LargeVelocity(site.root, settings=settings), total)
    return Outcome(
        f"{total:,} ready in {seconds:.1f} s",
        f"at most {seconds_max} s",
        seconds <= seconds_max,
    )


def check_start(workers: int, rounds: int) -> Outcome:
    with Site() as site, small_files(site):
        trials: dict[str, Callable[[], float]] = {
            "Velocity": lambda: _seconds_to_start(
                Velocity(site.root, settings={"workers": workers}), workers
            ),
            "php-fpm": lambda: _seconds_to_start(
                NginxFpm(site.root, workers=workers), workers
            ),
        }
        ours, theirs = medians(trials, rounds)
    return Outcome(
        f"{workers:,} ready in {ours:.2f} s, "
        f"php-fpm {theirs:.2f} s: {ours / theirs:.2f}",
        "at most 1",
        ours <= theirs,
    )
