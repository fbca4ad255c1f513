"""Runs the built server, and checks how it ends."""

import itertools
import json
import os
import re
import shutil
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tests.harness import processes, variant
from tests.harness.client import HOST, Client
from tests.harness.protocol import Protocol
from tests.harness.server import Server
from tests.harness.waiting import PATIENCE_SECONDS, wait_until

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD_DIR = REPOSITORY / os.environ.get("VELOCITY_BUILD_DIR", "build")
IS_SANITIZED = BUILD_DIR.name == "build-sanitize"

# As a setting's value, it leaves the choice to the server and not to the harness.
DEFAULT = object()

_LISTENING = r"Listening on (?:http://\S+:(\d+)|unix:(.+?))(?:\"\})?\r?\n"
_LISTENING_WITH_TLS = re.compile(r"Listening on https://\S+:(\d+)")
_ADMIN_ADDRESS = re.compile(r"Admin routes on http://\S+:(\d+)")
_SANITIZER_REPORT = re.compile(r"\w+Sanitizer|: runtime error: ")


_EDGES = itertools.count(1)


def new_edge() -> dict[str, object]:
    """A setting that differs at each call, so that a reload replaces the instances."""
    return {"spool.max": 5000 + next(_EDGES)}


def _nest(settings: Mapping[str, object]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for name, value in settings.items():
        if value is DEFAULT:
            continue
        full_name = name if name.startswith("Q.") else f"Q.webserver.{name}"
        *sections, key = full_name.split(".")
        section = config
        for step in sections:
            section = section.setdefault(step, {})
        section[key] = value
    return config


class Velocity(Server):
    """`with Velocity(root, "--workers=1", settings={"timeout.read": 0.2}) as server:`

    Names in `settings` are dotted, and count from Q.webserver unless they start with
    "Q.". There are two workers unless a flag or a setting says otherwise. Leaving the
    block fails unless the server stops cleanly, leaves no process, and has logged no
    sanitizer report and no error but those that match `expected_errors`.
    A `launcher` is a command that ends by executing its arguments.
    A `token` goes into the environment; `authorization` then opens the /Q/ routes.
    """

    admin_port: int | None = None

    def __init__(
        self,
        root: Path | None,
        *flags: str,
        settings: Mapping[str, object] | None = None,
        php_ini: Path | None = None,
        environment: Mapping[str, str] | None = None,
        expected_errors: Iterable[str] = (),
        launcher: Sequence[str | Path] = (),
        protocol: Protocol | None = None,
        token: str | None = None,
    ) -> None:
        if token:
            environment = {**(environment or {}), "VELOCITY_TOKEN": token}
        super().__init__(root or Path(), environment, protocol)
        self._has_own_cache = "CACHE_DIRECTORY" in (environment or {})
        self._flags = [*flags, *([f"--php-ini={php_ini}"] if php_ini else [])]
        if root:
            self._flags.insert(0, f"--root={root}")
        self._settings = {
            "host": HOST,
            "port": 0,
            "workers": 2,
            **variant.current().settings,
            **(settings or {}),
        }
        self.expected_errors = list(expected_errors)
        self._expected_status = 0
        self._launcher = launcher

    @property
    def supervisor(self) -> int:
        return self._process.pid

    @property
    def authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._environment['VELOCITY_TOKEN']}"}

    def admin_client(self) -> Client:
        assert self.admin_port, "the server has no admin.listen"
        return Client(self.admin_port)

    @property
    def instances(self) -> list[int]:
        children = processes.children(self.supervisor)
        return [pid for pid in children if processes.name(pid) == "velocity"]

    @property
    def zygote(self) -> int:
        def find() -> int | None:
            # Orphaned workers are the supervisor's children too, but they are older.
            children = processes.children(self.supervisor)
            found = [pid for pid in children if processes.name(pid) == "velocity-php"]
            return max(found, key=processes.start_ticks) if found else None

        return self._wait_while_running(find, "a zygote")

    @property
    def master(self) -> int:
        def find() -> int | None:
            children = processes.children(self.supervisor)
            found = [p for p in children if processes.name(p) == "velocity-master"]
            return max(found, key=processes.start_ticks) if found else None

        return self._wait_while_running(find, "a PHP master")

    @property
    def workers(self) -> list[int]:
        return processes.children(self.zygote)

    def wait_for_workers(self, count: int) -> list[int]:
        def find() -> list[int] | None:
            workers = self.workers
            return workers if len(workers) == count else None

        return self._wait_while_running(find, f"{count} workers")

    def send_signal(self, number: signal.Signals) -> None:
        """Signals the supervisor alone."""
        if number == signal.SIGKILL:
            self._expected_status = -number
        self._process.send_signal(number)

    def wait_for_exit(self) -> int:
        return self._process.wait(PATIENCE_SECONDS)

    def reload(self, settings: Mapping[str, object] | None = None) -> str | None:
        """Changes these settings and reloads. Returns the reason if that fails.

        Otherwise the old release has been told to drain, and may still be there.
        """
        self._settings.update(settings or {})
        self._write_config()
        outcome = re.compile(f"{_LISTENING}|the reload failed[^:]*: (?P<reason>.*)\n")
        seen = len(self.log)
        self.send_signal(signal.SIGHUP)
        found = self._wait_while_running(
            lambda: outcome.search(self.log, seen), "the reload"
        )
        if found["reason"]:
            self.expected_errors.append(re.escape(found["reason"]))
            return found["reason"]
        self._note_address(found)
        return None

    def reload_edge(self, settings: Mapping[str, object] | None = None) -> str | None:
        """As reload(), with a harmless change that takes new instances."""
        return self.reload({**new_edge(), **(settings or {})})

    def replace(self, settings: Mapping[str, object] | None = None) -> None:
        """A reload that must succeed. Returns when the old generation has gone."""
        old = {self.master, self.zygote, *self.workers}
        count = len(self.instances)
        reason = self.reload(settings)
        assert reason is None, reason
        wanted = self._settings.get("instances")
        count = wanted if isinstance(wanted, int) else count
        wait_until(
            lambda: not old & set(self.pids) and len(self.instances) == count,
            "the old generation to end",
        )

    def _write_config(self) -> Path:
        config = self.directory / "velocity.json"
        config.write_text(json.dumps(_nest(self._settings), default=os.fspath))
        return config

    def _note_address(self, listening: re.Match[str]) -> None:
        self.port = int(listening[1] or 0)
        self.socket_path = Path(listening[2]) if listening[2] else None
        # That line comes before the plain one.
        ports = _LISTENING_WITH_TLS.findall(listening.string, listening.pos)
        self.https_port = int(ports[-1]) if ports else None
        ports = _ADMIN_ADDRESS.findall(listening.string, listening.pos)
        self.admin_port = int(ports[-1]) if ports else None

    def _start(self) -> None:
        if self.protocol.is_encrypted:
            self._settings.setdefault("Q.web.https.port", 0)
            self._settings.setdefault("Q.web.https.cert", self.certificate_path)
            self._settings.setdefault("Q.web.https.key", self.key_path)
        if variant.current().warms_up:
            # The worker user may not be able to read the repository.
            script = shutil.copy(Path(__file__).with_name("warmup.php"), self.directory)
            self._settings.setdefault("warmup", script)
        if not self._has_own_cache:
            # Or each server would begin with what earlier ones have learned.
            self._environment["CACHE_DIRECTORY"] = str(self.directory / "kept")
        config = self._write_config()
        flags = [f"--config={config}", *self._flags]
        self._process = self._spawn([*self._launcher, BUILD_DIR / "velocity", *flags])
        self._note_address(self.wait_for_log(_LISTENING))

    def _finish(self) -> None:
        self.send_signal(signal.SIGTERM)
        status = self.wait_for_exit()
        assert status == self._expected_status, f"the supervisor ended with {status}"
        if status != 0:
            wait_until(lambda: not self.pids, "the supervisor's orphans to end")
        assert not self.pids, f"processes outlived the supervisor: {self.pids}"
        alarming = [line for line in self.log.splitlines() if self._is_alarming(line)]
        assert not alarming, "unexpected in the log:\n" + "\n".join(alarming)

    def _is_alarming(self, line: str) -> bool:
        if _SANITIZER_REPORT.search(line):
            return True
        expected = any(re.search(pattern, line) for pattern in self.expected_errors)
        return ("Z [error] " in line or '"level":"error"' in line) and not expected


Serve = Callable[..., Velocity]
