"""The command line of bench/run restore."""

from functools import partial

from bench.checks import run_checks
from bench.restore.measure import LARAVEL, ONE_LINE, check_restoring
from bench.restore.objects import check_warm_objects

CHECKS = {
    page.name: partial(check_restoring, page, rounds=5) for page in (ONE_LINE, LARAVEL)
} | {"warm-objects": partial(check_warm_objects, rounds=7)}


def main(words: list[str]) -> int:
    return run_checks("bench/run restore", CHECKS, words)
