"""The command line of bench/access-log."""

import sys
from functools import partial

from bench.access_logging.cost import check_cost
from bench.checks import run_checks

CHECKS = {
    f"{case}-{log_format}": partial(check_cost, target, log_format, rounds=5, seconds=1)
    for case, target in (("php", "/hello.php"), ("file", "/small.txt"))
    for log_format in ("combined", "json")
}

if __name__ == "__main__":
    sys.exit(run_checks("bench/access-log", CHECKS))
