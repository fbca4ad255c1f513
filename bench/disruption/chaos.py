"""The command line of bench/chaos."""

import argparse
import sys

from bench.disruption.run import CHAOS, disrupt
from bench.disruption.upsets import PERIODS, TICK_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="bench/chaos",
        description="Reload Velocity and kill its workers and zygote under load. "
        "Exits with 1 when a request is late or lost without cause, "
        "or a POST runs twice.",
    )
    add = parser.add_argument
    add("--reloads", type=int, default=20, help="one each 1.5 s (default: 20)")
    add("--seed", type=int, default=1, help="for requests and victims (default: 1)")
    arguments = parser.parse_args()
    if arguments.reloads < 1:
        parser.error("--reloads must be at least 1")

    # One tick more, since the last reload may have to give way to a kill.
    seconds = (arguments.reloads * PERIODS["reloads"] + 1) * TICK_SECONDS
    outcome = disrupt(CHAOS, seconds, rate=0, seed=arguments.seed)
    print(outcome)
    return 1 if outcome.faults else 0


if __name__ == "__main__":
    sys.exit(main())
