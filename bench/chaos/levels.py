"""Descriptors and memory of each process, read whenever the traffic pauses."""

import statistics
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bench.chaos.events import INSTANCES, WORKERS
from tests.harness import Velocity, processes, wait_until

GROWTH_KB_MAX = 1024
_READINGS_MIN = 4


@dataclass(frozen=True)
class Level:
    descriptors: int  # With the mapped rings, whose own descriptors are closed.
    memory_kb: int


@dataclass(frozen=True)
class Trend:
    role: str
    readings: int
    early: Level
    late: Level

    @property
    def leaks_descriptors(self) -> bool:
        return self.late.descriptors > self.early.descriptors

    @property
    def leaks_memory(self) -> bool:
        return self.late.memory_kb > self.early.memory_kb + GROWTH_KB_MAX


def _median(levels: list[Level]) -> Level:
    return Level(
        statistics.median_low(level.descriptors for level in levels),
        statistics.median_low(level.memory_kb for level in levels),
    )


class Levels:
    """By process, so that a new one cannot hide what the old one leaked."""

    def __init__(self, server: Velocity) -> None:
        self._server = server
        self._readings: dict[tuple[str, int], list[Level]] = defaultdict(list)

    def read(self) -> None:
        """Raises unless the server comes to rest with just the processes it needs."""
        for process, level in wait_until(self._read_twice, "the server to rest"):
            self._readings[process].append(level)

    def trends(self) -> list[Trend]:
        """A process's first reading is left out, since its caches are still filling."""
        trends = []
        for (role, _), (_, *levels) in self._readings.items():
            if len(levels) + 1 >= _READINGS_MIN:
                third = len(levels) // 3
                ends = _median(levels[:third]), _median(levels[-third:])
                trends.append(Trend(role, len(levels) + 1, *ends))
        return trends

    def _read_twice(self) -> list[tuple[tuple[str, int], Level]] | None:
        try:
            first = self._read_all()
            time.sleep(0.1)
            return first if first == self._read_all() else None
        except (FileNotFoundError, ProcessLookupError, KeyError):  # One has just ended.
            return None

    def _read_all(self) -> list[tuple[tuple[str, int], Level]]:
        server = self._server
        instances, workers = server.instances, server.workers
        found = len(instances), len(workers), len(server.pids)
        if found != (INSTANCES, INSTANCES * WORKERS, 3 + INSTANCES * (1 + WORKERS)):
            return []
        roles = {
            "supervisor": [server.supervisor],
            "instance": instances,
            "master": [server.master],
            "zygote": [server.zygote],
            "worker": workers,
        }
        return [((role, p), self._level(p)) for role in roles for p in roles[role]]

    def _level(self, pid: int) -> Level:
        targets = processes.descriptors(pid)
        # The file cache may or may not hold one for each file.
        cached = {each for each in targets if each.startswith(f"{self._server.root}/")}
        rings = Path(f"/proc/{pid}/maps").read_text().count("velocity-ring")
        return Level(len(targets) - len(cached) + rings, processes.anonymous_kb(pid))
