"""The command line of bench/latency."""

import sys
from functools import partial

from bench.checks import run_checks
from bench.comparison.cases import GREETING, laravel, small_files
from bench.pacing.latency import check_latency

CHECKS = {
    "php": partial(check_latency, small_files, "/hello.php", rounds=5, seconds=3),
    "laravel": partial(check_latency, laravel, GREETING, rounds=5, seconds=3),
}

if __name__ == "__main__":
    sys.exit(run_checks("bench/latency", CHECKS))
