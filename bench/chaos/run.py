"""Keeps visitors coming while the server is reloaded, resized and killed in parts."""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial

from bench.chaos import questions, stalls
from bench.chaos.events import INSTANCES, PERIODS, TICK_SECONDS, WORKERS, Events
from bench.chaos.levels import Levels, Trend
from bench.chaos.verdict import find_faults
from bench.chaos.visitor import Visitor
from tests.harness import IS_ROOT, Protocol, Site, Velocity, wait_until

_VISITORS_A_PROTOCOL = 4

STORM = list(PERIODS)
CHAOS = [["zygotes killed", "reloads", "workers killed"]]
# What happens in each round. Later ones spare more and more kinds of process, which
# then live long enough to show a leak.
SOAK = [
    *[STORM] * 8,
    *[["zygotes killed", "resizes", "workers killed"]] * 4,
    *[["resizes", "workers killed"]] * 4,
    *[list[str]()] * 4,
]


@dataclass(frozen=True)
class Outcome:
    counts: Counter[str]
    faults: list[str]
    slowest_seconds: float
    trends: list[Trend]  # Empty without root, which alone may look into an instance.

    def __str__(self) -> str:
        lines = [f"{count:>9,} {name}" for name, count in sorted(self.counts.items())]
        lines.append(f"The slowest request took {self.slowest_seconds:.1f} s.")
        return "\n".join(lines + (self.faults[:20] or ["No fault."]))


def run_rounds(
    rounds: Sequence[list[str]], seconds: float, rate: float, seed: int
) -> Outcome:
    """`rate` is the most requests a second, or 0 for no limit."""
    with Site() as site:
        questions.install(site)
        with _make_server(site) as server:
            server.protocol = Protocol.HTTP  # For the resizes.
            visitors = _make_visitors(server, rate, seed)
            events, levels = Events(server, seed), Levels(server)
            late: dict[str, str] = {}
            watch = partial(_note_late_requests, visitors, server, site, late)
            for kinds in rounds:
                _run_round(visitors, events, kinds, seconds / len(rounds), watch)
                wait_until(lambda: events.resize(WORKERS), "the first size")
                if IS_ROOT:
                    levels.read()
        runs = questions.count_runs(site)

    visits = [visit for visitor in visitors for visit in visitor.visits]
    answers = Counter(
        f"{visitor.protocol.value}: {visit.result}"
        for visitor in visitors
        for visit in visitor.visits
    )
    return Outcome(
        events.counts + answers,
        [
            *late.values(),
            *find_faults(visits, runs, server.log, events.instance_deaths),
        ],
        max(visit.ended_at - visit.asked_at for visit in visits),
        levels.trends(),
    )


def _make_server(site: Site) -> Velocity:
    return Velocity(
        site.root,
        f"--instances={INSTANCES}",
        settings={"workers": WORKERS, "maxRequests": 0},
        protocol=Protocol.HTTPS,
        token=secrets.token_hex(),
        expected_errors=["killed"],
    )


def _make_visitors(server: Velocity, rate: float, seed: int) -> list[Visitor]:
    protocols = list(Protocol) * _VISITORS_A_PROTOCOL
    interval = len(protocols) / rate if rate else 0
    return [
        Visitor(server, protocol, f"{protocol.value}-{number}", seed, interval)
        for number, protocol in enumerate(protocols)
    ]


def _note_late_requests(
    visitors: list[Visitor], server: Velocity, site: Site, late: dict[str, str]
) -> None:
    for visitor in visitors:
        for id in visitor.waiting_since_before(time.monotonic() - stalls.LATE_SECONDS):
            if id not in late:
                has_run = id in questions.count_runs(site)
                place = stalls.locate(*visitor.ports, server.instances, has_run)
                late[id] = f"{id} has waited {stalls.LATE_SECONDS:g} s {place}"


def _run_round(
    visitors: list[Visitor],
    events: Events,
    kinds: list[str],
    seconds: float,
    watch: Callable[[], None],
) -> None:
    done = threading.Event()
    with ThreadPoolExecutor(len(visitors)) as threads:
        runs = [threads.submit(visitor.run, done) for visitor in visitors]
        try:
            for _ in range(round(seconds / TICK_SECONDS)):
                events.tick(kinds)
                watch()
        finally:
            done.set()
        while wait(runs, TICK_SECONDS).not_done:
            watch()
    for run in runs:
        run.result()
