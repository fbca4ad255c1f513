"""Runs one case on Velocity and its peers."""

import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial

from bench.compare.cases import Case, age_files
from bench.compare.peers import VELOCITY, Peer
from bench.compare.tls_load import count_wrong_answers, tls_terms
from bench.compare.verdict import Comparison
from bench.load import HOST_HEADER, BenchmarkError, Load, run_wrk
from bench.rounds import alternate
from tests.harness import Server, Site, Velocity

# A server with a warm-up learns from traffic, and starts generations that know more. It
# has finished when one has lasted this long under load.
_SETTLED_SECONDS = 3
_LEARNING_SECONDS_MAX = 30
_TOKEN_MARK = b"<token>"  # As in report.lua.


def compare(case: Case, peers: Sequence[Peer], rounds: int, seconds: int) -> Comparison:
    with warm_servers(case, [peer for peer in peers if peer.suits(case)]) as servers:
        trials = {
            peer.title: partial(case.run, server, case.load(seconds))
            for peer, server in servers.items()
        }
        return Comparison(case, dict(zip(servers, alternate(trials, rounds).values())))


@contextlib.contextmanager
def warm_servers(case: Case, peers: Sequence[Peer]) -> Iterator[dict[Peer, Server]]:
    """Velocity and then the peers, once all have given the same answers under load."""
    with Site() as site, case.deploy(site), contextlib.ExitStack() as running:
        age_files(site)
        # Making a peer may write to the site, which a running Velocity would notice.
        made = {peer: peer.make(site, case) for peer in (VELOCITY, *peers)}
        servers = [running.enter_context(server) for server in made.values()]
        if case.protocol.is_encrypted:
            _check_tls(servers)
        body = common_body(servers, case.path, case.token)
        if case.caches:
            _check_hits(servers, case.path)
        for server in servers:
            if isinstance(server, Velocity) and "warmup" in case.settings:
                _let_learn(case, server, body)
            else:
                _warm_up(case, server, body)
        yield made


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
            raise BenchmarkError(f"the body from {type(server).__name__} differs")
    return bodies.pop()


def _check_hits(servers: Sequence[Server], path: str) -> None:
    for server in servers:
        if "HIT" not in (server.get(path, HOST_HEADER).header("X-Cache") or ""):
            raise BenchmarkError(f"{type(server).__name__} has not cached the page")


def _check_tls(servers: Sequence[Server]) -> None:
    terms = {", ".join(tls_terms(server)) for server in servers}
    if len(terms) > 1:
        raise BenchmarkError(f"the servers' TLS differs: {' against '.join(terms)}")
    print(f"  {terms.pop()}", file=sys.stderr)


def _warm_up(case: Case, server: Server, body: bytes) -> None:
    """A second of untimed load, in which every answer is checked."""
    load = Load(case.path, case.connections, seconds=1)
    if case.run is run_wrk:
        expected = server.directory / "expected-body"
        expected.write_bytes(body)
        failures = run_wrk(server, load, expected).failures
    else:
        failures = count_wrong_answers(server, load, body)
    if failures:
        name = type(server).__name__
        raise BenchmarkError(f"{name} failed {failures} requests while warming up")


def _let_learn(case: Case, server: Velocity, body: bytes) -> None:
    zygotes = [server.zygote]
    while zygotes.count(zygotes[-1]) <= _SETTLED_SECONDS:
        if len(zygotes) > _LEARNING_SECONDS_MAX:
            raise BenchmarkError("Velocity keeps starting new generations")
        _warm_up(case, server, body)
        zygotes.append(server.zygote)
