"""The command line of bench/run soak."""

import argparse
import signal
import sys

from bench.chaos.levels import Trend
from bench.chaos.run import SOAK, run_rounds
from bench.table import markdown_table
from tests.harness import BUILD_DIR, IS_ROOT


def _row(trend: Trend) -> list[str]:
    early, late = trend.early, trend.late
    return [
        trend.role,
        str(trend.readings),
        f"{early.descriptors} to {late.descriptors}",
        f"{early.memory_kb:,} to {late.memory_kb:,}",
        "grows" if trend.leaks_descriptors or trend.leaks_memory else "flat",
    ]


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bench/run soak",
        description="Reload, resize and kill parts of Velocity under mixed traffic. "
        "Exits with 1 when a response is wrong, a request is late or lost "
        "without cause, a POST runs twice, or descriptors or memory grow.",
    )
    add = parser.add_argument
    add("--seconds", type=float, default=600, help="of traffic (default: 600)")
    add("--rate", type=float, default=400, help="a second; 0 is all (default: 400)")
    add("--seed", type=int, default=1, help="for requests and victims (default: 1)")
    arguments = parser.parse_args(words)
    if arguments.seconds < len(SOAK) or arguments.rate < 0:
        parser.error(f"--seconds must be at least {len(SOAK)}, and --rate at least 0")
    if not (BUILD_DIR / "velocity").exists():
        sys.exit(f"bench/run soak: {BUILD_DIR}/velocity is missing; run scripts/build")
    if not IS_ROOT:
        sys.exit("bench/run soak: only root can count an instance's descriptors")
    # As an exception, so that the server is not left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    outcome = run_rounds(SOAK, arguments.seconds, arguments.rate, arguments.seed)
    print(outcome, end="\n\n")
    rows = [_row(trend) for trend in outcome.trends]
    print(markdown_table(["Process", "Readings", "Descriptors", "kB", "Verdict"], rows))
    return 1 if outcome.faults or any("grows" in row for row in rows) else 0
