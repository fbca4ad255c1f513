"""The command line of bench/run chaos."""

import argparse

from bench.chaos.events import PERIODS, TICK_SECONDS
from bench.chaos.run import CHAOS, run_rounds


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bench/run chaos",
        description="Reload Velocity and kill its workers and zygote under load. "
        "Exits with 1 when a request is late or lost without cause, "
        "or a POST runs twice.",
    )
    add = parser.add_argument
    add("--reloads", type=int, default=20, help="one each 1.5 s (default: 20)")
    add("--seed", type=int, default=1, help="for requests and victims (default: 1)")
    arguments = parser.parse_args(words)
    if arguments.reloads < 1:
        parser.error("--reloads must be at least 1")

    # One tick more, since the last reload may have to give way to a kill.
    seconds = (arguments.reloads * PERIODS["reloads"] + 1) * TICK_SECONDS
    outcome = run_rounds(CHAOS, seconds, rate=0, seed=arguments.seed)
    print(outcome)
    return 1 if outcome.faults else 0
