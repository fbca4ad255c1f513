"""The command line of bench/run htaccess."""

from functools import partial

from bench.checks import run_checks
from bench.htaccess.cost import check_against_apache, check_cost

CHECKS = {
    "cost": partial(check_cost, rounds=7, seconds=2),
    "apache": partial(check_against_apache, rounds=3, seconds=2),
}


def main(words: list[str]) -> int:
    return run_checks("bench/run htaccess", CHECKS, words)
