"""The command line of bench/run watching."""

from functools import partial

from bench.checks import run_checks
from bench.watching.costs import check_idle_pool, check_jump, check_throughput

CHECKS = {
    "throughput": partial(check_throughput, rounds=51, seconds=2),
    "idle-2000": partial(check_idle_pool, workers=2000, seconds=10),
    "jump": partial(check_jump, workers=100, rounds=3),
}


def main(words: list[str]) -> int:
    return run_checks("bench/run watching", CHECKS, words)
