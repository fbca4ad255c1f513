"""The command line of bench/run compare."""

import argparse
from pathlib import Path

from bench.compare.arguments import case_parser, measure_each, require_programs
from bench.compare.cases import CASES
from bench.compare.chart import ratio_chart
from bench.compare.measure import compare
from bench.compare.peers import PEERS, REFERENCE, Peer
from bench.compare.results import merge_results
from bench.compare.table import comparison_table
from tests.harness import BUILD_DIR

_PROGRAM = "bench/run compare"
_PEER_NAMES = [peer.name for peer in PEERS]


def _peers(text: str) -> list[Peer]:
    names = text.split(",")
    if unknown := [name for name in names if name not in _PEER_NAMES]:
        known = ", ".join(_PEER_NAMES)
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {known}")
    return [peer for peer in PEERS if peer is REFERENCE or peer.name in names]


def _parse_arguments(words: list[str]) -> argparse.Namespace:
    description = "Compare Velocity's rate with those of nginx plus php-fpm and others."
    parser = case_parser(_PROGRAM, description, CASES)
    add = parser.add_argument
    listing = f"some of {','.join(_PEER_NAMES)}; fpm always runs (default: all)"
    add("--peers", type=_peers, default=PEERS, help=listing)
    add("--results", type=Path, help="add to this JSON file, and show all its cases")
    add("--chart", type=Path, help="also draw the ratios in this SVG file")
    return parser.parse_args(words)


def main(words: list[str]) -> int:
    given = _parse_arguments(words)
    require_programs(
        _PROGRAM, str(BUILD_DIR / "velocity"), "wrk", "h2load", "ab", "openssl"
    )
    measured = measure_each(
        _PROGRAM,
        given.cases,
        lambda case: compare(case, given.peers, given.rounds, given.seconds),
    )
    shown = merge_results(given.results, measured) if given.results else measured
    print(comparison_table(shown))
    if given.chart and shown:
        given.chart.write_text(ratio_chart(shown))
    return 0 if sum(each.is_met for each in measured) == len(given.cases) else 1
