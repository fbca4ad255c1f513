"""A database server that a test may kill and start again."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tests.harness import processes
from tests.harness.waiting import wait_until


def _has_ended(pid: int) -> bool:
    return processes.status(pid).get("State", "Z")[0] in "ZX"


class Daemon:
    """It is up once its log says `ready`. `options` are those of Popen."""

    def __init__(
        self, command: Sequence[str], log: Path, ready: str, **options: Any
    ) -> None:
        self._command, self._log, self._ready = command, log, ready
        self._options = options
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self._log.open("w") as output:
            process = self._process = subprocess.Popen(
                self._command, stdout=output, stderr=output, **self._options
            )

        def is_ready() -> bool:
            assert process.poll() is None, self._log.read_text()
            return self._ready in self._log.read_text()

        wait_until(is_ready, f"{self._command[0]} to start")

    def send_signal(self, number: signal.Signals) -> None:
        assert self._process, "it does not run"
        self._process.send_signal(number)

    def kill(self) -> None:
        """As a crash would, with its children."""
        process, self._process = self._process, None
        if process is None or process.poll() is not None:
            return
        process.send_signal(signal.SIGSTOP)  # So that it forks no more.
        children = processes.children(process.pid)
        for pid in (*children, process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()
        wait_until(lambda: all(map(_has_ended, children)), "its children to end")

    def __enter__(self) -> "Daemon":
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()  # Its data is thrown away, so it needs no clean shutdown.
