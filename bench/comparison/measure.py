"""Runs one case on both servers."""

import dataclasses
import sys
from collections.abc import Sequence

from bench.comparison.cases import Case
from bench.comparison.load import (
    HOST_HEADER,
    BenchmarkError,
    Figures,
    Load,
    run_wrk,
    summarise,
)
from tests.harness import NginxFpm, Server, Site, Velocity

# OPcache does not keep a file until it is two seconds old.
_WARM_UP_SECONDS = 3


@dataclasses.dataclass(frozen=True)
class Comparison:
    case: Case
    velocity: Figures
    reference: Figures

    @property
    def ratio(self) -> float:
        return self.velocity.requests_a_second / self.reference.requests_a_second

    @property
    def verdict(self) -> str:
        if self.velocity.failures or self.reference.failures:
            return "failed"
        return "met" if self.ratio >= self.case.target_ratio else "missed"


def compare(case: Case, rounds: int, seconds: int) -> Comparison:
    settings: dict[str, object] = {"workers": case.workers, **case.settings}
    load = Load(case.path, case.connections, seconds)
    with (
        Site() as site,
        case.deploy(site),
        Velocity(site.root, settings=settings) as velocity,
        NginxFpm(site.root, workers=case.workers, tuned=True) as reference,
    ):
        servers = [velocity, reference]
        _warm_up_and_check(servers, load)
        return Comparison(case, *_alternate(servers, load, rounds))


def common_body(servers: Sequence[Server], path: str) -> bytes:
    bodies = set()
    for server in servers:
        server.get(path, HOST_HEADER)  # A first visit may fill an application's caches.
        answer = server.get(path, HOST_HEADER)
        if answer.status != 200:
            raise BenchmarkError(f"{type(server).__name__} answered {answer.status}")
        bodies.add(answer.body)
    if len(bodies) > 1:
        raise BenchmarkError("the servers' bodies differ")
    return bodies.pop()


def _warm_up_and_check(servers: Sequence[Server], load: Load) -> None:
    body = common_body(servers, load.path)
    warm_up = dataclasses.replace(load, seconds=_WARM_UP_SECONDS)
    for server in servers:
        expected = server.directory / "expected-body"
        expected.write_bytes(body)
        if failures := run_wrk(server, warm_up, expected).failures:
            name = type(server).__name__
            raise BenchmarkError(f"{name} failed {failures} requests while warming up")


def _alternate(servers: Sequence[Server], load: Load, rounds: int) -> list[Figures]:
    """The order turns round each time, so that a drifting machine favours neither."""
    measured: dict[Server, list[Figures]] = {server: [] for server in servers}
    for number in range(1, rounds + 1):
        for server in servers if number % 2 else reversed(servers):
            figures = run_wrk(server, load)
            measured[server].append(figures)
            rate = f"{figures.requests_a_second:,.0f} requests a second"
            print(f"  round {number}, {type(server).__name__}: {rate}", file=sys.stderr)
    return [summarise(measured[server]) for server in servers]
