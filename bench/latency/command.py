"""The command line of bench/run latency."""

from functools import partial

from bench.checks import run_checks
from bench.compare.cases import GREETING, laravel, small_files
from bench.latency.measure import check_latency

CHECKS = {
    "php": partial(check_latency, small_files, "/hello.php", rounds=5, seconds=3),
    "laravel": partial(check_latency, laravel, GREETING, rounds=5, seconds=3),
}


def main(words: list[str]) -> int:
    return run_checks("bench/run latency", CHECKS, words)
