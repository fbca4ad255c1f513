"""Accounts for every request while the server is reloaded and its processes die."""

import contextlib
import http.client
import itertools
import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.harness import Site, Velocity, processes, wait_until

_CLIENTS = 16
_WORKER_KILL_SECONDS = 0.1
_TICKS_A_RELOAD = 15
_TICKS_A_ZYGOTE_KILL = 50

# Some requests are slow enough to be caught running, and others quick enough to batch.
_SCRIPT = """
file_put_contents(__DIR__ . '/../scratch/runs', "$_GET[id]\\n", FILE_APPEND);
if (crc32($_GET['id']) % 4 == 0) usleep(5000);
echo $_GET['id'];
"""


@dataclass(frozen=True)
class Outcome:
    counts: Counter[str]
    faults: list[str]


def disrupt(reloads: int, seed: int) -> Outcome:
    with Site() as site:
        site.php("run.php", _SCRIPT)
        with Velocity(
            site.root, "--instances=2", "--workers=4", expected_errors=["killed"]
        ) as server:
            done = threading.Event()
            with ThreadPoolExecutor(_CLIENTS) as clients:
                loads = [clients.submit(_ask, server, n, done) for n in range(_CLIENTS)]
                try:
                    counts = _harass(server, reloads, random.Random(seed))
                finally:
                    done.set()
            answers = {id: got for load in loads for id, got in load.result().items()}
            log = server.log
        runs = Counter((site.scratch / "runs").read_text().split())
        return _judge(answers, runs, log, counts)


def _ask(server: Velocity, client_number: int, done: threading.Event) -> dict[str, str]:
    """By each request's id: "ok", a status, or how the connection failed."""
    answers = {}
    with server.client() as client:
        for number in itertools.takewhile(
            lambda _: not done.is_set(), itertools.count()
        ):
            method = "POST" if number % 3 == 0 else "GET"
            id = f"{method}-{client_number}-{number}"
            try:
                answer = client.request(method, f"/run.php?id={id}")
            except (OSError, http.client.HTTPException) as error:
                answers[id] = repr(error)
                break
            answers[id] = "ok" if answer.text == id else str(answer.status)
    return answers


def _harass(server: Velocity, reloads: int, choice: random.Random) -> Counter[str]:
    counts: Counter[str] = Counter()

    def kill(pids: list[int], what: str) -> None:
        with contextlib.suppress(ProcessLookupError, IndexError):
            os.kill(choice.choice(pids), signal.SIGKILL)
            counts[what] += 1

    def serving_releases() -> int:
        return server.log.count("Listening on")

    for tick in range(1, reloads * _TICKS_A_RELOAD + 1):
        time.sleep(_WORKER_KILL_SECONDS)
        kill(processes.children(server.zygote), "workers killed")
        if tick % _TICKS_A_ZYGOTE_KILL == 0:
            kill([server.zygote], "zygotes killed")
        if tick % _TICKS_A_RELOAD == 0:
            before = serving_releases()
            server.send_signal(signal.SIGHUP)
            wait_until(lambda: serving_releases() > before, "the reload")
            counts["reloads"] += 1
    return counts


def _judge(
    answers: dict[str, str], runs: Counter[str], log: str, counts: Counter[str]
) -> Outcome:
    # A worker can die with a request before the script has recorded it.
    deaths = Counter(re.findall(r"killed .*during \w+ /run.php\?id=(\S+)", log))
    faults = []
    for id, answer in answers.items():
        method = id.partition("-")[0]
        tries_max = 1 if method == "POST" else 2
        counts[f"{method}s answered {answer}"] += 1
        if runs[id] > tries_max:
            faults.append(f"{id} ran {runs[id]} times")
        if answer != "ok" and (
            answer != "502" or max(runs[id], deaths[id]) < tries_max
        ):
            faults.append(f"{id} got {answer} after {deaths[id]} deaths")
    return Outcome(counts, faults)
