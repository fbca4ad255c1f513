"""The command line of bench/run compare."""

import argparse
import shutil
import sys
from pathlib import Path

from bench.compare.cases import CASES, LARAVEL_13_CASES, Case
from bench.compare.chart import ratio_chart
from bench.compare.measure import compare
from bench.compare.table import comparison_table
from bench.load import BenchmarkError
from tests.harness import BUILD_DIR

_KNOWN_CASES = CASES + LARAVEL_13_CASES
_CASE_NAMES = ", ".join(case.name for case in _KNOWN_CASES)


def _case(name: str) -> Case:
    for case in _KNOWN_CASES:
        if case.name == name:
            return case
    raise argparse.ArgumentTypeError(f"{name!r} is not one of {_CASE_NAMES}")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run compare",
        description="Compare Velocity with nginx plus php-fpm. "
        "Exits with 1 when a request fails or a target is missed.",
    )
    add = parser.add_argument
    default = "default: all but laravel-13-*, which need Debian's unstable suite"
    add("cases", nargs="*", type=_case, help=f"any of {_CASE_NAMES} ({default})")
    add("--rounds", type=_count, default=5, help="for each server (default: 5)")
    add("--seconds", type=_count, default=10, help="of each round (default: 10)")
    add("--chart", type=Path, help="also draw the ratios in this SVG file")
    return parser.parse_args(words)


def main(words: list[str]) -> int:
    arguments = _parse_arguments(words)
    for program in (str(BUILD_DIR / "velocity"), "wrk", "h2load", "ab", "openssl"):
        if not shutil.which(program):
            sys.exit(
                f"bench/run compare: {program} is missing; scripts/test provides it"
            )

    cases = arguments.cases or CASES
    comparisons = []
    for case in cases:
        print(f"{case.name}:", file=sys.stderr)
        try:
            comparisons.append(compare(case, arguments.rounds, arguments.seconds))
        except BenchmarkError as error:
            print(
                f"bench/run compare: no figures for {case.name}: {error}",
                file=sys.stderr,
            )
    print(comparison_table(comparisons))
    if arguments.chart and comparisons:
        ratios = {each.case.name: each.ratio for each in comparisons}
        arguments.chart.write_text(ratio_chart(ratios))
    met = [each for each in comparisons if each.verdict in ("met", "reported")]
    return 0 if len(met) == len(cases) else 1
