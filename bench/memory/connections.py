"""What an idle keep-alive connection costs the process that holds it."""

import contextlib

from bench.checks import Outcome
from bench.load import BenchmarkError
from tests.harness import NginxFpm, Protocol, Server, Site, Velocity, processes

_PLAIN_BYTES_MAX = 4096
# About the size of a browser's.
_HEADERS = {"User-Agent": "a" * 120, "Accept": "b" * 140, "Cookie": "c" * 400}


def _bytes_each(server: Server, holders: list[int], connections: int) -> int:
    def anonymous_bytes() -> int:
        return sum(map(processes.anonymous_kb, holders)) * 1024

    with contextlib.ExitStack() as clients:
        server.get("/hello.php", _HEADERS)
        before = anonymous_bytes()
        held = []
        for _ in range(connections):
            held.append(clients.enter_context(server.client()))
            if held[-1].get("/hello.php", _HEADERS).text != "hello":
                raise BenchmarkError("a request failed")
        each = (anonymous_bytes() - before) // connections
        # On a connection that has been closed meanwhile, this raises.
        held[0].get("/hello.php")
    return each


def _velocity_bytes(site: Site, protocol: Protocol, connections: int) -> int:
    settings = {"maxConnections": connections + 100, "keepAlive.timeout": 0}
    with Velocity(site.root, settings=settings, protocol=protocol) as server:
        return _bytes_each(server, server.instances, connections)


def _nginx_bytes(site: Site, protocol: Protocol, connections: int) -> int:
    directives = "keepalive_timeout 1h;"
    with NginxFpm(site.root, protocol=protocol, directives=directives) as server:
        nginx = [pid for pid in server.pids if processes.status(pid)["Name"] == "nginx"]
        return _bytes_each(server, nginx, connections)


def check_idle(protocol: Protocol, connections: int) -> Outcome:
    with Site() as site:
        site.php("hello.php", "echo 'hello';")
        ours = _velocity_bytes(site, protocol, connections)
        if protocol.is_encrypted:
            theirs = _nginx_bytes(site, protocol, connections)
            measured = f"{ours:,} bytes, nginx {theirs:,}: {ours / theirs:.2f}"
            return Outcome(measured, "at most 1", ours <= theirs)
    if protocol.is_http2:
        return Outcome(f"{ours:,} bytes", "none", True)
    target = f"at most {_PLAIN_BYTES_MAX:,}"
    return Outcome(f"{ours:,} bytes", target, ours <= _PLAIN_BYTES_MAX)
