"""The other applications' slowest requests, while one has a long queue."""

import json
import statistics
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.applications.hosts import fetch, make_hosts, make_server
from bench.checks import Outcome, medians
from bench.latency.measure import paced_command
from bench.load import BenchmarkError, Load, run_wrk
from tests.harness import Site, Velocity, wait_until

_RATIO_MAX = 1.2
_REQUESTS_A_SECOND = 200  # For each of the others.
# With the 64 connections of each of the others, still within maxConnections.
_CLIENTS = 300
_CLIENTS_A_WORKER_MIN = 4
_SLEEP_MS = 100
_MARGIN_SECONDS = 1


def _p99_ms(server: Velocity, seconds: int, host: str) -> float:
    # The generator's Host is fixed, but a target in absolute form overrides it.
    target = f"http://{host}/index.php"
    command = paced_command(server, target, _REQUESTS_A_SECOND, seconds)
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchmarkError(f"the load on {host} failed: {done.stderr.strip()}")
    return float(json.loads(done.stdout)["p99_ms"])


def _mean_p99_ms(server: Velocity, hosts: Sequence[str], seconds: int) -> float:
    """All are asked at once. A median would hide one that starves."""
    with ThreadPoolExecutor(len(hosts)) as threads:
        return statistics.mean(threads.map(partial(_p99_ms, server, seconds), hosts))


def _has_no_queue(server: Velocity, host: str) -> bool:
    began = time.monotonic()
    fetch(server, host, "/sleep.php")
    return (time.monotonic() - began) * 1000 < 1.5 * _SLEEP_MS


def _mean_p99_ms_beside(
    server: Velocity, saturated: str, others: Sequence[str], seconds: int
) -> float:
    crowd = Load("/sleep.php", _CLIENTS, seconds + 2 * _MARGIN_SECONDS, host=saturated)
    with ThreadPoolExecutor(1) as thread:
        crowding = thread.submit(run_wrk, server, crowd)
        time.sleep(_MARGIN_SECONDS)
        p99_ms = _mean_p99_ms(server, others, seconds)
        figures = crowding.result()
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests to {saturated} failed")
    if figures.p50_ms < _CLIENTS_A_WORKER_MIN * _SLEEP_MS:
        raise BenchmarkError(f"{_CLIENTS} clients did not saturate {saturated}")
    wait_until(lambda: _has_no_queue(server, saturated), "the queue to empty")
    return p99_ms


def check_saturation(applications: int, rounds: int, seconds: int) -> Outcome:
    with Site() as site:
        hosts = make_hosts(site, applications)
        saturated, *others = hosts
        site.php(f"../{saturated}/sleep.php", f"usleep({_SLEEP_MS * 1000});")
        with make_server(hosts) as server:
            for host in hosts:
                fetch(server, host)
            calm = partial(_mean_p99_ms, server, others, seconds)
            beside = partial(_mean_p99_ms_beside, server, saturated, others, seconds)
            calm()  # Lets the pools grow to this load.
            beside_ms, calm_ms = medians({"saturated": beside, "calm": calm}, rounds)
    return Outcome(
        f"p99 of {len(others)} others at {_REQUESTS_A_SECOND} a second each: "
        f"{beside_ms:.2f} ms, {calm_ms:.2f} ms when calm: {beside_ms / calm_ms:.2f}",
        f"at most {_RATIO_MAX}",
        beside_ms <= calm_ms * _RATIO_MAX,
    )
