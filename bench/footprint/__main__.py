"""The command line of bench/memory."""

import sys
from functools import partial

from bench.checks import run_checks
from bench.footprint.cases import CASES, WARM_CASES
from bench.footprint.connections import check_idle
from bench.footprint.measure import check_growth, check_private, check_share
from tests.harness import Protocol

CHECKS = {
    f"{case.name}-{name}": partial(check, case)
    for cases, size in (
        (CASES, ("pss", check_share)),
        (WARM_CASES, ("private", check_private)),
    )
    for case in cases
    for name, check in (size, ("growth", check_growth))
} | {f"idle-{each.value}": partial(check_idle, each) for each in Protocol}

if __name__ == "__main__":
    sys.exit(run_checks("bench/memory", CHECKS))
