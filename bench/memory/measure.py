"""A worker's share of memory, and its growth."""

import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.checks import Outcome
from bench.compare.cases import age_files
from bench.gate import Gate
from bench.load import BenchmarkError, Load, run_wrk
from bench.memory.cases import Case
from tests.harness import NginxFpm, Server, Site, Velocity, processes

# Two pages. The least leak, of 8 bytes a request, would show as a hundred times that.
_GROWTH_KB_MAX = 8
_BUSY_KB_MAX = 1500
_IDLE_KB_MAX = 200
_IDLE_SECONDS = 3
_LEARNING_SECONDS = 10


def _serve(server: Server, load: Load, at_least: int) -> int:
    served = 0
    while served < at_least:
        figures = run_wrk(server, load)
        if figures.failures:
            raise BenchmarkError(f"{figures.failures} requests failed")
        served += int(figures.requests_a_second * load.seconds)
    return served


def _mean_kb(server: Server, gate: Gate, case: Case) -> tuple[float, float]:
    """PSS and private memory, once every worker has run the page."""
    with server:
        server.get(
            case.path
        )  # So that no worker is measured with the compiler's pages.
        clients = [server.wire() for _ in range(case.workers)]
        pids = gate.hold(clients, case.workers)
        with gate.opened():
            if any(client.read_response().status != 200 for client in clients):
                raise BenchmarkError(f"{type(server).__name__} failed a request")
        _serve(server, Load(case.path, case.workers, seconds=1), case.workers)
        memory = [processes.memory_kb(pid) for pid in pids]
    if not all(memory):
        raise BenchmarkError("a worker ended, or its memory cannot be read")
    return (
        statistics.mean(each["Pss"] for each in memory),
        statistics.mean(each["Private_Dirty"] for each in memory),
    )


def check_share(case: Case) -> Outcome:
    """One server runs at a time, so that neither pays for part of the other's pages."""
    settings: dict[str, object] = {
        "workers": case.workers,
        "maxRequests": 0,
        **case.settings,
    }
    with Site() as site, case.deploy(site):
        gate = Gate(site, then=case.script)
        age_files(site)
        ours, our_private = _mean_kb(Velocity(site.root, settings=settings), gate, case)
        theirs, their_private = _mean_kb(
            NginxFpm(site.root, workers=case.workers), gate, case
        )
    return Outcome(
        f"{ours:,.0f} kB ({our_private:,.0f} private), "
        f"php-fpm {theirs:,.0f} kB ({their_private:,.0f}): {ours / theirs:.2f}",
        f"at most {case.target_ratio:g}",
        ours <= theirs * case.target_ratio,
    )


def _settled_worker(server: Velocity, case: Case) -> int:
    """The only worker, once learning has stopped replacing it."""
    if "warmup" in case.settings:
        _serve(server, Load(case.path, 16, _LEARNING_SECONDS), 1)
    [worker] = server.wait_for_workers(1)
    return worker


def _resident_kb(worker: int) -> int:
    memory = processes.memory_kb(worker)
    if not memory:
        raise BenchmarkError("the worker ended, or its memory cannot be read")
    return memory["Rss"]


def _private_kb(worker: int) -> int:
    """Anonymous pages that no other process maps.

    Private_Dirty alone counts pages of the snapshot that one worker happens to be alone
    in reading, and Anonymous alone those that are still shared with the zygote.
    """
    mappings = Path(f"/proc/{worker}/smaps").read_text()
    sizes = re.findall(r"Private_Dirty: +(\d+).*?Anonymous: +(\d+)", mappings, re.S)
    return sum(min(int(private), int(anonymous)) for private, anonymous in sizes)


def _busy_kb(server: Server, load: Load, measure_kb: Callable[[], int]) -> int:
    """The most that is seen under load, since an idle worker gives memory back."""
    samples: list[int] = []
    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(_serve, server, load, 1)
        while not samples or not serving.done():
            samples.append(measure_kb())
            time.sleep(0.1)
        serving.result()
    return max(samples)


def check_private(case: Case) -> Outcome:
    settings: dict[str, object] = {**case.settings, "workers": 1, "maxRequests": 0}
    with Site() as site, case.deploy(site):
        age_files(site)
        with Velocity(site.root, settings=settings) as server:
            worker = _settled_worker(server, case)
            busy = _busy_kb(
                server, Load(case.path, 16, seconds=2), lambda: _private_kb(worker)
            )
            time.sleep(_IDLE_SECONDS)
            idle = _private_kb(worker)
    return Outcome(
        f"{busy:,} kB when busy, {idle:,} kB when idle",
        f"at most {_BUSY_KB_MAX:,} and {_IDLE_KB_MAX} kB",
        busy <= _BUSY_KB_MAX and idle <= _IDLE_KB_MAX,
    )


def check_growth(case: Case) -> Outcome:
    """Of one worker's resident memory: its PSS would move with other processes."""
    settings: dict[str, object] = {**case.settings, "workers": 1, "maxRequests": 0}
    load = Load(case.path, connections=16, seconds=1)
    with Site() as site, case.deploy(site):
        age_files(site)
        with Velocity(site.root, settings=settings) as server:
            worker = _settled_worker(server, case)
            _serve(server, load, case.growth_requests // 10)
            before = _busy_kb(server, load, lambda: _resident_kb(worker))
            served = _serve(server, load, case.growth_requests)
            after = _busy_kb(server, load, lambda: _resident_kb(worker))
            if server.workers != [worker]:
                raise BenchmarkError("the worker was replaced")
            growth = after - before
    return Outcome(
        f"{growth:+,} kB over {served:,} requests",
        f"at most {_GROWTH_KB_MAX} kB",
        growth <= _GROWTH_KB_MAX,
    )
