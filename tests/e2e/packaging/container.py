"""Runs the image's entry point, confined as docs/guides/containers.md advises."""

import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tests.e2e.packaging.image import CONTAINERFILE, Image
from tests.harness import Protocol, Server, processes
from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS

PROFILE = CONTAINERFILE.with_name("seccomp.json")


class Container(Server):
    """Has a read-only root and no capabilities, and shares this machine's network.

    `application` is mounted on the working directory. `options` are enter.py's.
    """

    def __init__(
        self,
        image: Image,
        application: Path,
        *flags: str,
        cpus: Sequence[int] = (),
        options: Sequence[str] = (),
    ) -> None:
        super().__init__(application / "public", None, Protocol("http"))
        self._image = image
        cpu_list = ",".join(map(str, cpus or os.sched_getaffinity(0)))
        writable = (f"--tmpfs={path}" for path in ("/tmp", *image.volumes))
        confinement = ["--read-only", *writable, f"--seccomp={PROFILE}", *options]
        self._command = [
            *("taskset", "--cpu-list", cpu_list),
            *image.launcher(f"--volume={application}:{image.workdir}", *confinement),
            *(*image.entrypoint, f"--host={HOST}", "--port=0", *flags),
        ]

    @property
    def init(self) -> int:
        """The container's PID 1, as this machine numbers it."""
        [pid] = processes.children(self._runtime.pid)
        return pid

    @property
    def instances(self) -> list[int]:
        children = processes.children(self.init)
        return [pid for pid in children if processes.name(pid) == "velocity"]

    def file(self, inside: str) -> Path:
        return Path(f"/proc/{self.init}/root{inside}")

    def execute(self, *command: str) -> str:
        """As `docker exec` does, with the identity of PID 1."""
        uid, gid = (
            processes.status(self.init)[key].split()[0] for key in ("Uid", "Gid")
        )
        enter = ["nsenter", f"--target={self.init}", "--pid", "--mount", "--root"]
        enter += ["--wd", f"--setuid={uid}", f"--setgid={gid}"]
        environment = ["/usr/bin/env", "-i", *self._image.environment]
        return subprocess.check_output(
            [*enter, *environment, *command], text=True, timeout=PATIENCE_SECONDS
        )

    def terminate(self) -> None:
        os.kill(self.init, signal.SIGTERM)

    def wait_for_exit(self) -> int:
        return self._runtime.wait(PATIENCE_SECONDS)

    def _start(self) -> None:
        self._runtime = self._spawn(self._command)
        self.port = int(self.wait_for_log(r"Listening on http://\S+:(\d+)\n")[1])

    def _finish(self) -> None:
        if self._runtime.poll() is None:
            self.terminate()
        assert self.wait_for_exit() == 0
        assert "[error]" not in self.log
