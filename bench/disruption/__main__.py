"""The command line of bench/chaos."""

import argparse
import sys

from bench.disruption.run import disrupt


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="bench/chaos",
        description="Reload Velocity and kill its workers and zygote under load. "
        "Exits with 1 when a request is lost without cause, or a POST runs twice.",
    )
    add = parser.add_argument
    add("--reloads", type=int, default=20, help="one each 1.5 s (default: 20)")
    add("--seed", type=int, default=1, help="for the choice of victims (default: 1)")
    arguments = parser.parse_args()

    outcome = disrupt(arguments.reloads, arguments.seed)
    for name, count in outcome.counts.items():
        print(f"{count:>9,} {name}")
    print("\n".join(outcome.faults[:20]) or "No fault.")
    return 1 if outcome.faults else 0


if __name__ == "__main__":
    sys.exit(main())
