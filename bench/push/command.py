"""The command line of bench/run push."""

from functools import partial

from bench.checks import run_checks
from bench.push.faces import MERCURE, PUSHER
from bench.push.fan_out import check_fan_out
from bench.push.idle import check_memory, check_rate, check_workers

CHECKS = {
    f"{face.name}-{name}": partial(check, face, subscribers, rounds)
    for face in (MERCURE, PUSHER)
    for name, check, subscribers, rounds in (
        ("memory", check_memory, 50_000, 7),
        ("workers", check_workers, 50_000, 7),
        ("rate", check_rate, 50_000, 7),
        ("fan-out", check_fan_out, 10_000, 15),
    )
}


def main(words: list[str]) -> int:
    return run_checks("bench/run push", CHECKS, words)
