"""A server with its status at hand, and what other tools say of it."""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.harness import BUILD_DIR, IS_ROOT, Serve, Site, Velocity, processes
from tests.harness import wait_until as wait

_BPFTOOL = shutil.which("bpftool") or "/usr/sbin/bpftool"

KEPT_KB = 50 * 1024

# It keeps the memory until the file that it writes is removed.
HOG = """
$kept = str_repeat('x', 50 << 20);
$note = __DIR__ . '/../scratch/hog';
file_put_contents("$note.new", json_encode([getmypid(), hrtime(true)]));
rename("$note.new", $note);
do { usleep(10000); clearstatcache(); } while (file_exists($note));
"""


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def bpftool(*words: str) -> Any:
    return json.loads(_output(_BPFTOOL, "--json", *words))


@functools.cache
def _may_use_bpf() -> bool:
    listing = subprocess.run([_BPFTOOL, "prog", "show"], capture_output=True)
    return listing.returncode == 0 and Path("/sys/kernel/btf/vmlinux").exists()


def need_bpf() -> None:
    if not _may_use_bpf():
        pytest.skip("needs the privilege for BPF, and the kernel's BTF")


def launcher_for(kind: str) -> list[str]:
    """A container's root has neither BPF nor ptrace."""
    if kind == "ebpf":
        need_bpf()
    elif kind == "capable":
        need_bpf()
        held = ["--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon"]
        return [*launcher_for("user"), *held]
    elif kind == "container":
        if not IS_ROOT:
            pytest.skip("needs root")
        return ["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin,-sys_ptrace"]
    elif kind == "user" and IS_ROOT:
        return ["setpriv", "--reuid=www-data", "--regid=www-data", "--clear-groups"]
    return []


class Watched:
    """`kind` is "ebpf", "capable" (a user who may use BPF), "container" or "user"."""

    def __init__(self, serve: Serve, site: Site, kind: str, **settings: object) -> None:
        self._pid_flag = f"--pid={site.scratch}/velocity.pid"
        self.source = "ebpf" if kind in ("ebpf", "capable") else "proc"
        self.server: Velocity = serve(
            self._pid_flag,
            launcher=launcher_for(kind),
            settings={"instances": 1, **settings},
            token="a-token-for-the-probe-tests",
        )

    def status(self, *flags: str) -> str:
        return _output(f"{BUILD_DIR}/velocity", "status", self._pid_flag, *flags)

    def figures(self) -> Any:
        return json.loads(self.status("--json"))

    def api(self, name: str) -> Any:
        answer = self.server.get(f"/Q/api/{name}", self.server.authorization)
        return json.loads(answer.body)

    def close_wait_by_ss(self) -> int:
        port = f"sport = :{self.server.port}"
        return len(_output("ss", "-Htn", "state", "close-wait", port).splitlines())

    def bpf_ids(self, kind: str, pid: int | None = None) -> set[int]:
        """Of its own "map"s or "prog"s: other servers' bear the same names."""
        found = set()
        for info in Path(f"/proc/{pid or self.server.supervisor}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                found |= set(re.findall(rf"{kind}_id:\s+(\d+)", info.read_text()))
        return set(map(int, found))

    def dump(self, name: str) -> list[Any]:
        maps = (bpftool("map", "show", "id", str(n)) for n in self.bpf_ids("map"))
        [number] = [each["id"] for each in maps if each["name"] == name]
        return [row["formatted"] for row in bpftool("map", "dump", "id", str(number))]

    def connect(self, count: int) -> list[socket.socket]:
        address = ("127.0.0.1", self.server.port)
        return [socket.create_connection(address) for _ in range(count)]

    def connect_and_be_accepted(self, count: int) -> list[socket.socket]:
        clients = self.connect(count)
        wait(lambda: int(self.figures()["connections"]) == count, "the accepts")
        return clients


@contextlib.contextmanager
def frozen(pid: int) -> Iterator[None]:
    """A stopped instance closes nothing, so its sockets stay in CLOSE-WAIT."""
    os.kill(pid, signal.SIGSTOP)
    try:
        wait(lambda: processes.status(pid)["State"].startswith("T"), "it to stop")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
