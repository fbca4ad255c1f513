"""The command line of bench/run applications."""

from functools import partial

from bench.applications.deploys import check_deploys
from bench.applications.saturation import check_saturation
from bench.applications.sleeping import check_memory, check_start
from bench.applications.waking import check_waking
from bench.checks import run_checks

CHECKS = {
    "memory": partial(check_memory, applications=1000, rounds=3),
    "start": partial(check_start, applications=1000, rounds=5),
    "waking": partial(check_waking, rounds=11),
    "saturation": partial(check_saturation, applications=10, rounds=7, seconds=5),
    "deploys": partial(check_deploys, deploys=100),
}


def main(words: list[str]) -> int:
    return run_checks("bench/run applications", CHECKS, words)
