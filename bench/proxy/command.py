"""The command line of bench/run proxy."""

from functools import partial

from bench.checks import run_checks
from bench.proxy.rate import check_rate

CHECKS = {
    "small": partial(check_rate, body_bytes=1024, rounds=5, seconds=2),
    "large": partial(check_rate, body_bytes=256 * 1024, rounds=5, seconds=2),
    "unix": partial(check_rate, body_bytes=1024, rounds=5, seconds=2, by_socket=True),
}


def main(words: list[str]) -> int:
    return run_checks("bench/run proxy", CHECKS, words)
