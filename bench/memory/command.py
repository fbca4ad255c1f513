"""The command line of bench/run memory."""

from functools import partial

from bench.checks import run_checks
from bench.memory.cases import CASES, WARM_CASES
from bench.memory.connections import check_idle
from bench.memory.measure import check_growth, check_private, check_share
from tests.harness import Protocol

CHECKS = {
    f"{case.name}-{name}": partial(check, case)
    for cases, size in (
        (CASES, ("pss", check_share)),
        (WARM_CASES, ("private", check_private)),
    )
    for case in cases
    for name, check in (size, ("growth", check_growth))
} | {
    # Over TLS, as many as fit in the reference's worker_connections.
    f"idle-{each.value}": partial(
        check_idle, each, 3000 if each.is_encrypted else 10_000
    )
    for each in Protocol
}


def main(words: list[str]) -> int:
    return run_checks("bench/run memory", CHECKS, words)
