"""The command line of bench/run access-log."""

from functools import partial

from bench.access_log.cost import check_cost
from bench.checks import run_checks

CHECKS = {
    f"{case}-{log_format}": partial(check_cost, target, log_format, rounds=5, seconds=1)
    for case, target in (("php", "/hello.php"), ("file", "/small.txt"))
    for log_format in ("combined", "json")
}


def main(words: list[str]) -> int:
    return run_checks("bench/run access-log", CHECKS, words)
