"""The command line of bench/restore."""

import sys
from functools import partial

from bench.checks import run_checks
from bench.restoring.measure import LARAVEL, ONE_LINE, check_restoring

CHECKS = {
    page.name: partial(check_restoring, page, rounds=5) for page in (ONE_LINE, LARAVEL)
}

if __name__ == "__main__":
    sys.exit(run_checks("bench/restore", CHECKS))
