"""Requests a second through a `proxy` rule, against nginx's proxy_pass."""

from functools import partial

from bench.checks import Outcome
from bench.load import BenchmarkError, Figures, Load, run_wrk
from bench.rounds import Rounds, alternate
from tests.harness import Server, Site, Velocity
from tests.harness.client import HOST
from tests.harness.nginx_fpm import Nginx
from tests.harness.nginx_proxy import NginxProxy

_PATH = "/up/answer.bin"
_CONNECTIONS = 64


def _measure(server: Server, seconds: int) -> Figures:
    figures = run_wrk(server, Load(_PATH, _CONNECTIONS, seconds))
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures


def check_rate(
    body_bytes: int, rounds: int, seconds: int, by_socket: bool = False
) -> Outcome:
    """Each proxy is one process, and both ask the same nginx for a static file."""
    body = b"x" * body_bytes
    with Site() as files, Site() as empty:
        files.write(_PATH.lstrip("/"), body)
        socket = f"unix:{files.scratch}/service.sock"
        directives = f"listen {socket} backlog=4096; keepalive_requests 100000000;"
        with Nginx(files.root, tuned=True, directives=directives) as service:
            address = socket if by_socket else f"{HOST}:{service.port}"
            rules = [{"path": "^/up/", "proxy": f"http://{address}"}]
            with (
                Velocity(empty.root, settings={"rules": rules}) as velocity,
                NginxProxy(empty.root, address, tuned=True) as nginx,
            ):
                servers: dict[str, Server] = {"Velocity": velocity, "nginx": nginx}
                if any(server.get(_PATH).body != body for server in servers.values()):
                    raise BenchmarkError("a proxy does not pass the file on")
                trials = {n: partial(_measure, s, seconds) for n, s in servers.items()}
                ours, theirs = alternate(trials, rounds).values()

    def ratio(figure: str) -> Rounds:
        return Rounds(getattr(each, figure) for each in ours) / Rounds(
            getattr(each, figure) for each in theirs
        )

    rate = ratio("requests_a_second")
    return Outcome(
        f"{rate} times nginx's rate, with {ratio('cpu_us_a_request')} of its CPU",
        "at least 1",
        rate.median >= 1,
    )
