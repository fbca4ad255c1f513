"""A server with one file for each host, and applications that deploy by a link."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tests.harness import BUILD_DIR, Response, Site, Velocity, Wire
from tests.harness import processes, request_bytes, wait_until
from tests.harness.sample_site import UNBUFFER
from tests.harness.waiting import PATIENCE_SECONDS

_SCRIPTS = {
    "index.php": "echo require __DIR__ . '/version.php';",
    "pids.php": "echo json_encode([getmypid(), posix_getppid()]);",
    "cached.php": """header('Cache-Control: public, max-age=600');
        echo require __DIR__ . '/version.php', ' ', hrtime(true);""",
    "hold.php": UNBUFFER
    + """
        if (isset($_GET['cached'])) header('Cache-Control: public, max-age=600');
        if (isset($_GET['flush'])) { echo 'begun '; flush(); }
        $gate = $_SERVER['HTTP_GATE'];
        file_put_contents("$gate.new", getmypid());
        rename("$gate.new", "$gate.pid");
        while (!file_exists("$gate.open")) usleep(5000);
        echo require __DIR__ . '/version.php';""",
}


class Held:
    """A request that keeps its worker until `finish`."""

    def __init__(self, wire: Wire, gate: Path) -> None:
        self.wire = wire
        self._gate = gate

    @property
    def has_begun(self) -> bool:
        return self._gate.with_suffix(".pid").exists()

    def wait(self) -> "Held":
        wait_until(lambda: self.has_begun, "the held script to begin")
        return self

    @property
    def worker(self) -> int:
        return int(self._gate.with_suffix(".pid").read_text())

    def release(self) -> None:
        self._gate.with_suffix(".open").touch()

    def finish(self) -> Response:
        self.release()
        return self.wire.read_response()


class Application:
    """Its root is a link to a release, whose "/" answers with `version`."""

    def __init__(self, hosting: "Hosting", name: str, keys: dict[str, Any]) -> None:
        self._hosting = hosting
        self._releases = 0
        self.name = name
        self.host = {"Host": name}
        self.directory = hosting.site.directory / name
        self.root = self.directory / "current"
        self.file = hosting.directory / f"{name}.json"
        self.upload()
        self.configure(keys)

    def configure(self, keys: dict[str, Any]) -> None:
        text = json.dumps({"root": self.root, **keys}, default=os.fspath)
        self.file.write_text(text)

    def upload(self, scripts: dict[str, str] | None = None) -> str:
        """Points the link at a new release, and returns its version."""
        self._releases += 1
        self.version = f"{self.name}/{self._releases}"
        release = self.directory / str(self._releases)
        own = {"version.php": f"return '{self.version}';"}
        for name, code in {**_SCRIPTS, **own, **(scripts or {})}.items():
            self._hosting.site.php(f"{release}/{name}", code)
        self._hosting.site.write(f"{release}/version.txt", self.version)
        (self.directory / "next").symlink_to(release)
        (self.directory / "next").replace(self.root)
        return self.version

    def php(self, name: str, code: str) -> Path:
        """`name` counts from the newest release."""
        return self._hosting.site.php(f"{self.root.resolve()}/{name}", code)

    def begin_deploy(self) -> "subprocess.Popen[str]":
        return self._hosting.begin("reload", f"--app={self.name}")

    def deploy(self) -> str | None:
        return outcome(self.begin_deploy())

    def get(self, target: str = "/") -> Response:
        return self._hosting.server.get(target, self.host)

    def request(self, target: str = "/", **fields: str) -> bytes:
        """For a wire."""
        plain = request_bytes(target, headers=fields)
        return plain.replace(b"localhost", self.name.encode(), 1)

    def pids(self) -> list[int]:
        """Those of a worker and of its zygote."""
        worker, zygote = self.get("/pids.php").json()
        return [worker, zygote]

    def hold(self, query: str = "") -> Held:
        gate = self._hosting.new_gate()
        wire = self._hosting.server.wire()
        wire.send(self.request(f"/hold.php?{query}", Gate=str(gate)))
        return Held(wire, gate)

    def wait_until_it_serves(self) -> None:
        wait_until(lambda: self.get().text == self.version, f"{self.name} to serve")


class Hosting:
    server: Velocity

    def __init__(self, site: Site, pid_file: Path, stack: ExitStack) -> None:
        self.site = site
        self.directory = site.directory / "hosts"
        self.directory.mkdir()
        self._pid_file = pid_file
        self._stack = stack
        self._gates = 0

    def add(self, name: str, **keys: Any) -> Application:
        return Application(self, f"{name}.test", keys)

    def start(self, settings: dict[str, Any] | None = None, **options: Any) -> Velocity:
        usual = {"hostsDir": self.directory, "pidFile": self._pid_file, "instances": 1}
        server = Velocity(None, settings=usual | (settings or {}), **options)
        self.server = self._stack.enter_context(server)
        return server

    def begin(self, *words: str) -> "subprocess.Popen[str]":
        command = [f"{BUILD_DIR}/velocity", *words, f"--pid={self._pid_file}"]
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def status(self) -> Any:
        command = [f"{BUILD_DIR}/velocity", "status", f"--pid={self._pid_file}"]
        return json.loads(subprocess.check_output([*command, "--json"]))

    def reload(self) -> str | None:
        return outcome(self.begin("reload"))

    def new_gate(self) -> Path:
        self._gates += 1
        return self.site.scratch / f"gate{self._gates}"

    def php_processes(self) -> set[int]:
        return {pid for pid in self.server.pids if processes.name(pid) != "velocity"}

    def wait_until_all_sleep(self) -> None:
        wait_until(lambda: not self.php_processes(), "all PHP to end")


def outcome(command: "subprocess.Popen[str]") -> str | None:
    """Waits for it, and returns its complaint if it fails."""
    _, complaint = command.communicate(timeout=2 * PATIENCE_SECONDS)
    return complaint if command.returncode != 0 else None


def wait_until_gone(*pids: int) -> None:
    wait_until(lambda: not any(map(processes.exists, pids)), f"{pids} to end")


def footprint(pid: int) -> tuple[int, int]:
    """Its descriptors and its mappings of shared memory. Needs root."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    return processes.descriptor_count(pid), maps.count("/memfd:")
