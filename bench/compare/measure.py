"""Runs one case on both servers."""

import dataclasses
import math
import re
import sys
from collections.abc import Sequence

from bench.compare.cases import Case, age_files
from bench.compare.resident import Resident
from bench.compare.tls_load import count_wrong_answers, tls_terms
from bench.load import (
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
# For the server to learn from traffic, and to start the generations that follow.
_LEARNING_SECONDS = 10
_TOKEN_MARK = b"<token>"  # As in report.lua.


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
        if self.case.target_ratio is None:
            return "reported"
        if self.ratio < self.case.target_ratio:
            return "missed"
        cpu_ratio = self.velocity.cpu_us_a_request / self.reference.cpu_us_a_request
        return "missed" if cpu_ratio > (self.case.cpu_ratio_max or math.inf) else "met"


def compare(case: Case, rounds: int, seconds: int) -> Comparison:
    settings: dict[str, object] = {"workers": case.workers, **case.settings}
    load = Load(case.path, case.connections, seconds)
    with Site() as site, case.deploy(site):
        age_files(site)
        with (
            Resident(site.root, case.workers)
            if case.resident
            else Velocity(site.root, settings=settings, protocol=case.protocol) as ours,
            NginxFpm(
                site.root,
                workers=case.workers,
                tuned=True,
                caches=case.caches,
                protocol=case.protocol,
                directives=case.directives,
            ) as reference,
        ):
            if case.protocol.is_encrypted:
                _check_tls([ours, reference])
            body = common_body([ours, reference], case.path, case.token)
            if case.caches:
                _check_hits([ours, reference], case.path)
            learns = "warmup" in settings
            _check(
                case,
                ours,
                load,
                body,
                _LEARNING_SECONDS if learns else _WARM_UP_SECONDS,
            )
            _check(case, reference, load, body, _WARM_UP_SECONDS)
            return Comparison(case, *_alternate(case, [ours, reference], load, rounds))


def common_body(
    servers: Sequence[Server], path: str, token: bytes | None = None
) -> bytes:
    """With a mark in the place of what `token` matches."""
    bodies = set()
    for server in servers:
        server.get(path, HOST_HEADER)  # A first visit may fill an application's caches.
        answer = server.get(path, HOST_HEADER)
        if answer.status != 200:
            raise BenchmarkError(f"{type(server).__name__} answered {answer.status}")
        body, tokens = (
            re.subn(token, _TOKEN_MARK, answer.body) if token else (answer.body, 1)
        )
        if tokens != 1:
            raise BenchmarkError(f"the body has {tokens} tokens, not one")
        bodies.add(body)
    if len(bodies) > 1:
        raise BenchmarkError("the servers' bodies differ")
    return bodies.pop()


def _check_hits(servers: Sequence[Server], path: str) -> None:
    for server in servers:
        if server.get(path, HOST_HEADER).header("X-Cache") != "HIT":
            raise BenchmarkError(f"{type(server).__name__} has not cached the page")


def _check_tls(servers: Sequence[Server]) -> None:
    terms = {", ".join(tls_terms(server)) for server in servers}
    if len(terms) > 1:
        raise BenchmarkError(f"the servers' TLS differs: {' against '.join(terms)}")
    print(f"  {terms.pop()}", file=sys.stderr)


def _check(case: Case, server: Server, load: Load, body: bytes, seconds: int) -> None:
    """Untimed load, which also warms the server up."""
    untimed = dataclasses.replace(load, seconds=seconds)
    if case.run is run_wrk:
        expected = server.directory / "expected-body"
        expected.write_bytes(body)
        failures = run_wrk(server, untimed, expected).failures
    else:
        failures = count_wrong_answers(server, untimed, body)
    if failures:
        name = type(server).__name__
        raise BenchmarkError(f"{name} failed {failures} requests while warming up")


def _alternate(
    case: Case, servers: Sequence[Server], load: Load, rounds: int
) -> list[Figures]:
    """The order turns round each time, so that a drifting machine favours neither."""
    measured: dict[Server, list[Figures]] = {server: [] for server in servers}
    for number in range(1, rounds + 1):
        for server in servers if number % 2 else reversed(servers):
            figures = case.run(server, load)
            measured[server].append(figures)
            rate = f"{figures.requests_a_second:,.0f} requests a second"
            print(f"  round {number}, {type(server).__name__}: {rate}", file=sys.stderr)
    return [summarise(measured[server]) for server in servers]
