"""The loads that wrk cannot make: it has no HTTP/2, and it resumes TLS sessions."""

import csv
import re
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bench.load import (
    HOST_HEADER,
    BenchmarkError,
    Figures,
    Load,
    run_program,
)
from tests.harness import Response, Server
from tests.harness.client import HOST

STREAMS_A_CONNECTION = 8

_MOST_HANDSHAKES_A_SECOND = 50_000  # ab sets memory aside for each.


def run_h2load(server: Server, load: Load) -> Figures:
    """`load.connections` requests are under way at once, as streams."""
    log = server.directory / "h2load.log"
    log.unlink(missing_ok=True)
    command = [
        "h2load",
        f"--clients={max(1, load.connections // STREAMS_A_CONNECTION)}",
        f"--max-concurrent-streams={STREAMS_A_CONNECTION}",
        f"--duration={load.seconds}",
        f"--log-file={log}",
        f"--header=:authority: {HOST_HEADER['Host']}",
        server.url(load.path),
    ]
    said, cpu_seconds = run_program(server, command)
    rows = [line.split() for line in log.read_text().splitlines()]
    if len(rows) < 2 or "Application protocol: h2" not in said:
        raise BenchmarkError(f"{type(server).__name__} answered no request in HTTP/2")
    percentiles = statistics.quantiles((int(row[2]) for row in rows), n=100)
    return Figures(
        requests_a_second=len(rows) / load.seconds,
        p50_ms=percentiles[49] / 1e3,
        p99_ms=percentiles[98] / 1e3,
        cpu_us_a_request=cpu_seconds / len(rows) * 1e6,
        failures=int(_figure(r"(\d+) failed", said)),
    )


def run_ab(server: Server, load: Load) -> Figures:
    """Each request has a connection and a full handshake of its own."""
    table = server.directory / "ab.csv"
    command = [
        *("ab", "-q", "-r", f"-c{load.connections}", f"-t{load.seconds}"),
        f"-n{load.seconds * _MOST_HANDSHAKES_A_SECOND}",
        f"-e{table}",
        f"-HHost: {HOST_HEADER['Host']}",
        server.url(load.path),
    ]
    said, cpu_seconds = run_program(server, command)
    requests = _figure(r"Complete requests: +(\d+)", said)
    if requests == 0:
        raise BenchmarkError(f"{type(server).__name__} answered no request")
    percentiles = dict(csv.reader(table.read_text().splitlines()))
    failures = re.findall(r"(?:Failed requests|Non-2xx responses): +(\d+)", said)
    return Figures(
        requests_a_second=_figure(r"Requests per second: +([\d.]+)", said),
        p50_ms=float(percentiles["50"]),
        p99_ms=float(percentiles["99"]),
        cpu_us_a_request=cpu_seconds / requests * 1e6,
        failures=sum(map(int, failures)),
    )


def count_wrong_answers(server: Server, load: Load, body: bytes) -> int:
    """Neither h2load nor ab can compare bodies, so this makes a like load that does."""
    deadline = time.monotonic() + load.seconds
    streams = STREAMS_A_CONNECTION if server.protocol.is_http2 else 1

    def ask() -> list[Response]:
        if not server.protocol.is_http2:
            return [server.get(load.path, HOST_HEADER)]
        with server.http2() as client:
            begun = [
                client.begin(load.path, headers=HOST_HEADER) for _ in range(streams)
            ]
            return [stream.read_response() for stream in begun]

    def visit(_: int) -> int:
        wrong = 0
        while time.monotonic() < deadline:
            wrong += sum((each.status, each.body) != (200, body) for each in ask())
        return wrong

    visitors = max(1, load.connections // streams)
    with ThreadPoolExecutor(visitors) as pool:
        return sum(pool.map(visit, range(visitors)))


def tls_terms(server: Server) -> tuple[str, ...]:
    """The protocol, cipher, key type and group that an OpenSSL client gets."""
    command = ["openssl", "s_client", "-brief", f"{HOST}:{server.https_port}"]
    said = subprocess.run(command, input="", capture_output=True, text=True).stderr
    group = "(?:Server|Peer) Temp Key|Negotiated TLS1.3 group"
    terms = f"Protocol version|Ciphersuite|Signature type|{group}"
    found = tuple(re.findall(f"(?:{terms}): (.+)", said))
    if len(found) != 4:
        raise BenchmarkError(f"no handshake with {type(server).__name__}: {said}")
    return found


def _figure(pattern: str, said: str) -> float:
    if found := re.search(pattern, said):
        return float(found[1])
    raise BenchmarkError(f"nothing matches {pattern!r} in:\n{said}")
