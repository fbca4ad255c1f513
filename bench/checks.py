"""The command line of a benchmark that is a list of named checks."""

import argparse
import resource
import shutil
import signal
import statistics
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bench.load import BenchmarkError
from bench.rounds import alternate
from bench.table import markdown_table
from tests.harness import BUILD_DIR


@dataclass(frozen=True)
class Outcome:
    measured: str
    target: str
    met: bool


def paired_ratios(
    trial: Callable[[], float], control: Callable[[], float], rounds: int
) -> list[float]:
    """The ratio in each round. The two take turns to go first."""
    ratios = []
    for number in range(1, rounds + 1):
        order = (trial, control) if number % 2 else (control, trial)
        figures = {measure: measure() for measure in order}
        ratios.append(figures[trial] / figures[control])
        print(f"  round {number}: {ratios[-1]:.3f}", file=sys.stderr)
    return ratios


def medians(trials: Mapping[str, Callable[[], float]], rounds: int) -> list[float]:
    return [statistics.median(each) for each in alternate(trials, rounds).values()]


def run_checks(
    program: str, checks: Mapping[str, Callable[[], Outcome]], words: list[str]
) -> int:
    parser = argparse.ArgumentParser(
        prog=program,
        description="Exits with 1 when a check fails or misses its target.",
    )
    known = ", ".join(checks)
    parser.add_argument("checks", nargs="*", help=f"any of {known} (default: all)")
    names = parser.parse_args(words).checks or list(checks)
    if unknown := [name for name in names if name not in checks]:
        parser.error(f"{unknown[0]!r} is not one of {known}")
    for needed in (str(BUILD_DIR / "velocity"), "wrk"):
        if not shutil.which(needed):
            sys.exit(f"{program}: {needed} is missing; scripts/test provides it")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))  # A socket a client.
    # As an exception, so that thousands of processes are not left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    outcomes = {}
    for name in names:
        print(f"{name}:", file=sys.stderr)
        try:
            outcomes[name] = checks[name]()
        except (BenchmarkError, OSError, EOFError) as error:
            print(f"{program}: no figures for {name}: {error}", file=sys.stderr)
    rows = (
        [name, each.measured, each.target, "met" if each.met else "missed"]
        for name, each in outcomes.items()
    )
    print(markdown_table(["Check", "Measured", "Target", "Verdict"], rows))
    return 0 if all(n in outcomes and outcomes[n].met for n in names) else 1


def format_range(ratios: list[float]) -> str:
    return f"({min(ratios):.2f} to {max(ratios):.2f})"
