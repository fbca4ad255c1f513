"""A server that runs in the background, driven by its commands."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tests.harness import BUILD_DIR, Client, Response, Site, processes, variant
from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS

Run = subprocess.CompletedProcess[str]


class Service:
    """Its pid file lies in a directory that belongs to whoever runs the tests."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.config = site.directory / "velocity.json"
        self.pid_file = site.directory / "run/server.pid"
        self.pid_file.parent.mkdir()
        self._sessions: set[int] = set()
        self.configure()

    def configure(self, settings: Mapping[str, object] | None = None) -> None:
        """Names are dotted, and count from Q.webserver."""
        usual = {"host": HOST, "port": 0, "workers": 2, **variant.current().settings}
        self.config.write_text(json.dumps({"W": {**usual, **(settings or {})}}))

    def beside(self, suffix: str) -> Path:
        return Path(f"{self.pid_file}{suffix}")

    def command(self, *words: str) -> list[str]:
        return [f"{BUILD_DIR}/velocity", *words, f"--pid={self.pid_file}"]

    def run(self, *words: str, **options: Any) -> Run:
        """Its output goes to pipes, so this returns only if no server keeps them."""
        options = {"cwd": self.site.directory, "env": {}, **options}
        run = subprocess.run(
            self.command(*words),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
            **options,
        )
        if words[0] in ("start", "restart") and run.returncode == 0:
            self._sessions.add(self.pid)
        return run

    def must(self, *words: str, **options: Any) -> Run:
        run = self.run(*words, **options)
        assert run.returncode == 0, run.stderr
        return run

    def refusal(self, *words: str) -> str:
        run = self.run(*words)
        assert run.returncode == 1, run.stdout + run.stderr
        return run.stderr

    def start(self, *flags: str, **options: Any) -> Run:
        return self.must("start", f"--config={self.config}", *flags, **options)

    def status(self) -> Any:
        return json.loads(self.run("status", "--json").stdout)

    def client(self) -> Client:
        return Client(int(self.status()["address"].rpartition(":")[2]))

    def get(self, target: str) -> Response:
        with self.client() as client:
            return client.request("GET", target)

    @property
    def pid(self) -> int:
        return int(self.pid_file.read_text())

    @property
    def pids(self) -> list[int]:
        return [pid for each in self._sessions for pid in processes.in_session(each)]

    def kill(self) -> None:
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@contextlib.contextmanager
def service_of(site: Site) -> Iterator[Service]:
    service = Service(site)
    log = service.beside(".log")
    try:
        yield service
        service.run("stop")
        assert not log.is_file() or "Sanitizer" not in log.read_text(errors="replace")
    finally:
        service.kill()
