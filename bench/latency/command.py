"""The command line of bench/run latency."""

import dataclasses

from bench.compare.arguments import case_parser, measure_each, require_programs
from bench.compare.cases import CASES
from bench.latency.measure import PACED_LOAD, Latencies, compare_latency
from bench.table import markdown_table
from tests.harness import BUILD_DIR

_PROGRAM = "bench/run latency"
_HEADINGS = ["Case", "Requests/s", "Velocity's p99 ms", "php-fpm's", "Ratio", "Target"]

_CLASSIC = dataclasses.replace(
    CASES["laravel-json"], name="laravel-classic", settings={}
)
_CASES = {
    case.name: case
    for case in (
        *(CASES[name] for name in ("php", "static", "large-php", "wordpress")),
        _CLASSIC,
        *(CASES[name] for name in ("laravel-json", "symfony")),
        *(CASES[f"laravel-13-{name}"] for name in ("mariadb", "tls", "postgresql")),
    )
}


def _row(of: Latencies) -> list[str]:
    figures = map(str, (of.velocity_ms, of.reference_ms, of.ratio))
    return [of.case.name, f"{of.requests_a_second:,}", *figures, f"1: {of.verdict}"]


def main(words: list[str]) -> int:
    description = "Compare Velocity's p99 with nginx plus php-fpm's, at the same rate."
    given = case_parser(_PROGRAM, description, _CASES).parse_args(words)
    require_programs(_PROGRAM, str(BUILD_DIR / "velocity"), str(PACED_LOAD), "wrk")
    measured = measure_each(
        _PROGRAM,
        given.cases,
        lambda case: compare_latency(case, given.rounds, given.seconds),
    )
    print(markdown_table(_HEADINGS, map(_row, measured)))
    return 0 if sum(each.is_met for each in measured) == len(given.cases) else 1
