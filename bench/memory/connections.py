"""What an idle keep-alive connection costs its instance."""

import contextlib

from bench.checks import Outcome
from bench.load import BenchmarkError
from tests.harness import Protocol, Site, Velocity, processes

_PLAIN_BYTES_MAX = 4096
# About the size of a browser's.
_HEADERS = {"User-Agent": "a" * 120, "Accept": "b" * 140, "Cookie": "c" * 400}


def check_idle(protocol: Protocol, connections: int = 10_000) -> Outcome:
    """Only plain HTTP/1 has a target: the rest is mostly OpenSSL's and nghttp2's."""
    settings = {"maxConnections": connections + 100, "keepAlive.timeout": 0}
    with Site() as site:
        site.php("hello.php", "echo 'hello';")
        with (
            Velocity(site.root, settings=settings, protocol=protocol) as server,
            contextlib.ExitStack() as clients,
        ):
            [instance] = server.instances
            server.get("/hello.php", _HEADERS)
            before = processes.anonymous_kb(instance)
            held = []
            for _ in range(connections):
                held.append(clients.enter_context(server.client()))
                if held[-1].get("/hello.php", _HEADERS).text != "hello":
                    raise BenchmarkError("a request failed")
            each = (processes.anonymous_kb(instance) - before) * 1024 // connections
            # On a connection that has been closed meanwhile, this raises.
            held[0].get("/hello.php")
    has_target = protocol is Protocol.HTTP
    return Outcome(
        f"{each:,} bytes for each of {connections:,}",
        f"at most {_PLAIN_BYTES_MAX:,}" if has_target else "none",
        each <= _PLAIN_BYTES_MAX or not has_target,
    )
