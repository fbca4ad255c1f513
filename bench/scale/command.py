"""The command line of bench/run scale."""

from functools import partial

from bench.checks import run_checks
from bench.scale.busy import check_all_busy
from bench.scale.costs import check_instance_cpu, check_large_start, check_start
from bench.scale.pinned import check_pinned

CHECKS = {
    "busy-2000": partial(check_all_busy, instances=1, workers=2000, requests=20_000),
    "busy-10000": partial(check_all_busy, instances=2, workers=5000, requests=20_000),
    "cpu": partial(check_instance_cpu, small=64, large=2000, rounds=25, seconds=2),
    "start": partial(check_start, workers=2000, rounds=11),
    "start-10000": partial(
        check_large_start, instances=2, workers=5000, seconds_max=15
    ),
    "pinned": partial(check_pinned, connections=256, rounds=5, seconds=3),
}


def main(words: list[str]) -> int:
    return run_checks("bench/run scale", CHECKS, words)
