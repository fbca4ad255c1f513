"""The slowest requests of both servers, at half of the reference's top rate."""

import json
from dataclasses import dataclass
from functools import partial

from bench.compare.cases import Case
from bench.compare.measure import warm_servers
from bench.compare.peers import REFERENCE
from bench.load import run_program, run_wrk
from bench.rounds import Rounds, alternate
from tests.harness import BUILD_DIR, Server

PACED_LOAD = BUILD_DIR / "velocity-paced-load"


@dataclass(frozen=True)
class Latencies:
    """The p99 of each server."""

    case: Case
    requests_a_second: int
    velocity_ms: Rounds
    reference_ms: Rounds

    @property
    def ratio(self) -> Rounds:
        return self.velocity_ms / self.reference_ms

    @property
    def is_met(self) -> bool:
        return self.ratio.median <= 1

    @property
    def verdict(self) -> str:
        return "met" if self.is_met else "missed"


def paced_command(
    server: Server, target: str, requests_a_second: int, seconds: int
) -> list[str]:
    words = PACED_LOAD, server.port, target, requests_a_second, seconds
    return [str(word) for word in words]


def p99_ms(server: Server, path: str, requests_a_second: int, seconds: int) -> float:
    command = paced_command(server, path, requests_a_second, seconds)
    said, _ = run_program(server, command)
    return float(json.loads(said)["p99_ms"])


def compare_latency(case: Case, rounds: int, seconds: int) -> Latencies:
    load = case.load(seconds)
    with warm_servers(case, [REFERENCE]) as servers:
        rate = round(run_wrk(servers[REFERENCE], load).requests_a_second / 2)
        trials = {
            peer.title: partial(p99_ms, server, load.path, rate, load.seconds)
            for peer, server in servers.items()
        }
        ours, theirs = map(Rounds, alternate(trials, rounds).values())
    return Latencies(case, rate, ours, theirs)
