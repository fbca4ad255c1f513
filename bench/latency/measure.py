"""The slowest requests of both servers, at half of the reference's top rate."""

import contextlib
import json
from collections.abc import Callable
from functools import partial

from bench.checks import Outcome, medians
from bench.compare.cases import age_files
from bench.compare.measure import common_body
from bench.load import Load, run_program, run_wrk
from tests.harness import BUILD_DIR, NginxFpm, Server, Site, Velocity
from tests.harness.velocity import DEFAULT


def paced_command(
    server: Server, target: str, requests_a_second: int, seconds: int
) -> list[str]:
    words = BUILD_DIR / "velocity-paced-load", server.port, target
    return [str(word) for word in (*words, requests_a_second, seconds)]


def p99_ms(server: Server, path: str, requests_a_second: int, seconds: int) -> float:
    command = paced_command(server, path, requests_a_second, seconds)
    said, _ = run_program(server, command)
    return float(json.loads(said)["p99_ms"])


def check_latency(
    deploy: Callable[[Site], contextlib.AbstractContextManager[object]],
    path: str,
    rounds: int,
    seconds: int,
) -> Outcome:
    saturating = Load(path, connections=64, seconds=seconds)
    with Site() as site, deploy(site):
        age_files(site)
        with (
            Velocity(site.root, settings={"workers": DEFAULT}) as ours,
            NginxFpm(site.root, workers=4, tuned=True) as reference,
        ):
            common_body([ours, reference], path)
            for server in ours, reference:
                run_wrk(server, saturating)
            rate = round(run_wrk(reference, saturating).requests_a_second / 2)
            trials = {
                type(server).__name__: partial(p99_ms, server, path, rate, seconds)
                for server in (ours, reference)
            }
            our_ms, their_ms = medians(trials, rounds)
    return Outcome(
        f"p99 at {rate:,} a second: {our_ms:.2f} ms, php-fpm {their_ms:.2f} ms: "
        f"{our_ms / their_ms:.2f}",
        "at most 1",
        our_ms <= their_ms,
    )
