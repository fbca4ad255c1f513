"""What being watched costs a server, and how soon a change shows."""

import contextlib
import json
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench.checks import Outcome, format_range, paired_ratios
from bench.compare.cases import small_files
from bench.load import BenchmarkError, Load, run_wrk
from tests.harness import Site, Velocity, processes, wait_until
from tests.harness.probing import HOG, KEPT_KB

_TOKEN = "a-token-for-the-benchmark"
_THROUGHPUT_RATIO_MIN = 0.98
_SHARE_OF_A_CORE_MAX = 0.01
_SECONDS_TO_SHOW_MAX = 2


def _api(server: Velocity, name: str) -> Any:
    return json.loads(server.get(f"/Q/api/{name}", server.authorization).body)


@contextlib.contextmanager
def _scraped(server: Velocity) -> Iterator[None]:
    done = threading.Event()

    def scrape() -> None:
        while not done.wait(1):
            if server.get("/Q/metrics", server.authorization).status != 200:
                raise BenchmarkError("/Q/metrics did not answer")

    with ThreadPoolExecutor(1) as pool:
        scraper = pool.submit(scrape)
        try:
            yield
        finally:
            done.set()
        scraper.result()


def _rate(site: Site, load: Load, is_watched: bool) -> float:
    """A server a round, as the probe's tracepoint would also fire for the other."""
    settings = {"workers": 8, "probe": "auto" if is_watched else "off"}
    with (
        Velocity(site.root, settings=settings, token=_TOKEN) as server,
        _scraped(server) if is_watched else contextlib.nullcontext(),
    ):
        figures = run_wrk(server, load)
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures.requests_a_second


def check_throughput(rounds: int, seconds: int) -> Outcome:
    load = Load("/hello.php", connections=64, seconds=seconds)
    with Site() as site, small_files(site):
        with Velocity(site.root, token=_TOKEN) as server:
            source = _api(server, "connections")["source"]
        ratios = paired_ratios(
            lambda: _rate(site, load, True), lambda: _rate(site, load, False), rounds
        )
    ratio = statistics.median(ratios)
    return Outcome(
        f"{ratio:.3f} of the unwatched rate {format_range(ratios)}, by {source}",
        f"at least {_THROUGHPUT_RATIO_MIN}",
        ratio >= _THROUGHPUT_RATIO_MIN,
    )


def check_idle_pool(workers: int, seconds: int) -> Outcome:
    """The supervisor does all the watching, and nothing else meanwhile."""
    settings = {"instances": 1, "workers": workers}
    with Site() as site, Velocity(site.root, settings=settings, token=_TOKEN) as server:

        def all_are_measured() -> bool:
            time.sleep(1)
            return all(each["pssKb"] for each in _api(server, "workers")["workers"])

        wait_until(all_are_measured, "a reading of every worker", timeout=60)
        source = _api(server, "connections")["source"]
        before = processes.cpu_seconds([server.supervisor])
        time.sleep(seconds)
        share = (processes.cpu_seconds([server.supervisor]) - before) / seconds
    return Outcome(
        f"{share:.2%} of a core for {workers:,} workers, by {source}",
        f"under {_SHARE_OF_A_CORE_MAX:.0%}",
        share < _SHARE_OF_A_CORE_MAX,
    )


def _seconds_to_show_a_jump(site: Site, workers: int) -> float:
    note = site.scratch / "hog"
    settings = {"instances": 1, "workers": workers}
    with Velocity(site.root, settings=settings, token=_TOKEN) as server:
        server.begin("/hog.php")
        wait_until(note.exists, "the script to take its memory")
        pid, kept_at_ns = json.loads(note.read_text())

        def shows() -> bool:
            listed = _api(server, "workers")["workers"]
            return any(w["pid"] == pid and (w["pssKb"] or 0) > KEPT_KB for w in listed)

        try:
            wait_until(shows, "the 50 MB")
            return (time.monotonic_ns() - int(kept_at_ns)) / 1e9
        finally:
            note.unlink()


def check_jump(workers: int, rounds: int) -> Outcome:
    with Site() as site:
        site.php("hog.php", HOG)
        worst = max(_seconds_to_show_a_jump(site, workers) for _ in range(rounds))
    return Outcome(
        f"50 MB show within {worst:.2f} s among {workers} workers",
        f"under {_SECONDS_TO_SHOW_MAX} s",
        worst < _SECONDS_TO_SHOW_MAX,
    )
