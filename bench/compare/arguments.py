"""What the command lines of bench/run compare and bench/run latency share."""

import argparse
import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from bench.compare.cases import Case
from bench.load import BenchmarkError

T = TypeVar("T")


def case_parser(
    program: str, description: str, cases: Mapping[str, Case]
) -> argparse.ArgumentParser:
    def case(name: str) -> Case:
        if name not in cases:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {names}")
        return cases[name]

    names = ", ".join(cases)
    parser = argparse.ArgumentParser(
        prog=program,
        description=f"{description} Exits with 1 when a request fails or a target "
        "is not met.",
    )
    parser.add_argument(
        "cases",
        nargs="*",
        type=case,
        default=[each for each in cases.values() if not each.needs_sid],
        help=f"any of {names} (default: all but laravel-13-*, which need "
        "scripts/debian sid)",
    )
    add = parser.add_argument
    add("--rounds", type=_count, default=5, help="for each server (default: 5)")
    add("--seconds", type=_count, default=5, help="of each round (default: 5)")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def require_programs(program: str, *needed: str) -> None:
    for each in needed:
        if not shutil.which(each):
            sys.exit(f"{program}: {each} is missing; scripts/test provides it")


def measure_each(
    program: str, cases: Sequence[Case], measure: Callable[[Case], T]
) -> list[T]:
    """Leaves out, and reports, a case that gives no figures."""
    # As an exception, so that no server is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    measured = []
    for case in cases:
        print(f"{case.name}:", file=sys.stderr)
        try:
            measured.append(measure(case))
        except BenchmarkError as error:
            print(f"{program}: no figures for {case.name}: {error}", file=sys.stderr)
    return measured
