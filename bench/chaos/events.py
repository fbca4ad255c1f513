"""What is done to the server, one thing at a time."""

import contextlib
import http.client
import json
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable

from tests.harness import Velocity, processes, wait_until

INSTANCES, WORKERS = 2, 4
TICK_SECONDS = 0.1

# The ticks between two of a kind. The rarer goes first when both are due.
PERIODS = {
    "instances killed": 70,
    "zygotes killed": 50,
    "reloads": 15,
    "resizes": 10,
    "workers killed": 1,
}


class Events:
    def __init__(self, server: Velocity, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        # From the signal until the process had gone.
        self.instance_deaths: list[tuple[float, float]] = []
        self._server = server
        self._replaces_edge = False
        self._choice = random.Random(seed)
        self._ticks = 0
        self._ticked_at = time.monotonic()
        self._due = dict(PERIODS)
        self._actions: dict[str, Callable[[], bool]] = {
            "instances killed": self._kill_instance,
            "zygotes killed": lambda: self._kill([server.zygote]) is not None,
            "reloads": self._reload,
            "resizes": lambda: self.resize(self._choice.randint(1, 2 * WORKERS)),
            "workers killed": lambda: self._kill(server.workers) is not None,
        }

    def tick(self, kinds: list[str]) -> None:
        time.sleep(max(0, self._ticked_at + TICK_SECONDS - time.monotonic()))
        self._ticked_at = time.monotonic()
        self._ticks += 1
        for kind in kinds:
            if self._due[kind] <= self._ticks:
                self._due[kind] = (self._ticks // PERIODS[kind] + 1) * PERIODS[kind]
                self.counts[kind] += self._actions[kind]()
                return

    def resize(self, workers: int) -> bool:
        """An instance that is leaving refuses."""
        server, order = self._server, json.dumps({"workers": workers})
        with contextlib.suppress(ConnectionError, http.client.HTTPException):
            answer = server.post("/Q/api/workers/resize", order, server.authorization)
            return answer.status == 200
        return False

    def _reload(self) -> bool:
        # Every other one replaces the instances too.
        self._replaces_edge = not self._replaces_edge
        server = self._server
        if reason := server.reload_edge() if self._replaces_edge else server.reload():
            raise ChildProcessError(f"a reload failed: {reason}")
        return True

    def _kill(self, pids: list[int]) -> int | None:
        with contextlib.suppress(ProcessLookupError, IndexError):
            victim = self._choice.choice(pids)
            os.kill(victim, signal.SIGKILL)
            return victim
        return None

    def _kill_instance(self) -> bool:
        began_at = time.monotonic()
        victim = self._kill(self._server.instances)
        if victim is None:
            return False
        pid: int = victim
        wait_until(lambda: not processes.exists(pid), "the instance to be reaped")
        self.instance_deaths.append((began_at, time.monotonic()))
        return True
