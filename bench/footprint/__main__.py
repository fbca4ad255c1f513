"""The command line of bench/memory."""

import sys
from functools import partial

from bench.checks import run_checks
from bench.footprint.cases import CASES
from bench.footprint.measure import check_growth, check_share

CHECKS = {
    f"{case.name}-{name}": partial(check, case)
    for case in CASES
    for name, check in (("pss", check_share), ("growth", check_growth))
}

if __name__ == "__main__":
    sys.exit(run_checks("bench/memory", CHECKS))
