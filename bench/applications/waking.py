"""A sleeping application's first answer, against php-fpm's from its own start."""

import time
from functools import partial

from bench.applications.hosts import Hosts, fetch, make_hosts, make_server
from bench.checks import Outcome, medians
from bench.load import BenchmarkError, wait_until_idle
from tests.harness import NginxFpm, Site
from tests.harness.waiting import PATIENCE_SECONDS

_RATIO_MAX = 1.5
# wait_until's 5 ms would be a part of php-fpm's time worth counting.
_POLL_SECONDS = 0.0005


def _ms_to_wake(hosts: Hosts, host: str) -> float:
    with make_server(hosts) as server:
        wait_until_idle(server)
        asleep = set(server.pids)
        began = time.monotonic()
        fetch(server, host)
        seconds = time.monotonic() - began
        if set(server.pids) <= asleep:
            raise BenchmarkError(f"{host} was not asleep: it started no process")
    return seconds * 1000


def _ms_to_start_fpm(reference: NginxFpm) -> float:
    reference.stop_fpm()
    began = time.monotonic()
    reference.start_fpm()
    while not reference.fpm_socket.exists() or reference.get("/").status != 200:
        if time.monotonic() > began + PATIENCE_SECONDS:
            raise BenchmarkError("php-fpm gave no answer")
        time.sleep(_POLL_SECONDS)
    return (time.monotonic() - began) * 1000


def check_waking(rounds: int) -> Outcome:
    with Site() as site:
        hosts = make_hosts(site, 2)
        host = list(hosts)[-1]
        with NginxFpm(site.directory / host) as reference:
            ours, theirs = medians(
                {
                    "Velocity": partial(_ms_to_wake, hosts, host),
                    "php-fpm": partial(_ms_to_start_fpm, reference),
                },
                rounds,
            )
    return Outcome(
        f"first answer in {ours:.0f} ms, php-fpm {theirs:.0f} ms: {ours / theirs:.2f}",
        f"at most {_RATIO_MAX}",
        ours <= theirs * _RATIO_MAX,
    )
