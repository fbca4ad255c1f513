"""The small site that the server's tests talk to."""

import hashlib
import os
import random
import signal

import pytest

from tests.harness import IS_ROOT, Response, Server, Site, Wire
from tests.harness import processes, request_bytes, wait_until

MIB = 1 << 20
# More than the kernel's socket buffers and a worker's ring can hold between them.
FLOOD_MIB = 16
SMALL_WINDOW_BYTES = 64 << 10

needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")

DESCRIBE = """
$body = file_get_contents('php://input');
echo json_encode($_SERVER + ['length' => strlen($body), 'md5' => md5($body)]);
"""

# php.ini may start an output buffer, which flush() does not empty.
UNBUFFER = "while (ob_get_level()) ob_end_flush();"

RECORD = """
file_put_contents(__DIR__ . '/../scratch/record', "$_GET[say]\\n", FILE_APPEND);
"""

# What the log says of a worker that a test kills.
DEATHS = [r"(?i)signal|killed"]

_SCRIPTS = {
    "describe.php": DESCRIBE,
    "echo.php": "echo $_GET['say'] ?? '', file_get_contents('php://input');",
    "pid.php": "echo getmypid();",
    "stream.php": UNBUFFER + "echo 'one'; flush(); echo 'two';",
    "record.php": RECORD + "echo $_GET['say'];",
    "flood.php": f"""
touch(__DIR__ . '/../scratch/flood.started');
for ($block = 0; $block < {FLOOD_MIB} * 256; ++$block) {{
    echo str_repeat(pack('N', $block), 1024);
}}
touch(__DIR__ . '/../scratch/flood.ended');
""",
    "hold.php": UNBUFFER
    + """
$gate = __DIR__ . "/../scratch/$_GET[gate]";
ignore_user_abort(true);
if (isset($_GET['flush'])) { echo 'held, '; flush(); }
file_put_contents("$gate.pid", getmypid());
while (!file_exists("$gate.open")) usleep(2000);
echo 'released';
""",
}


def install(site: Site) -> None:
    site.write("hello.txt", "hello")
    for name, code in _SCRIPTS.items():
        site.php(name, code)


def noise(size: int) -> bytes:
    return random.Random(size).randbytes(size)


def md5(data: bytes) -> str:
    """Large bodies are compared by this, to keep a failure readable."""
    return hashlib.md5(data).hexdigest()


def flood() -> bytes:
    """What flood.php prints."""
    return b"".join(n.to_bytes(4, "big") * 1024 for n in range(FLOOD_MIB * 256))


def start_flood(server: Server, site: Site) -> Wire:
    """A client that asks for flood.php and reads nothing yet."""
    wire = server.wire(SMALL_WINDOW_BYTES)
    wire.send(request_bytes("/flood.php"))
    wait_until((site.scratch / "flood.started").exists, "flood.php to start")
    return wire


def let_instance_catch_up(server: Server) -> None:
    """An only instance has read what was sent before, once it answers a newcomer."""
    assert server.get("/hello.txt").status == 200


def queue(server: Server, target: str) -> Wire:
    wire = server.wire()
    wire.send(request_bytes(target))
    let_instance_catch_up(server)
    return wire


def kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not processes.exists(pid), f"{pid} to be reaped")


class HeldRequest:
    """Keeps a worker, whose pid is `worker`, busy until `release`."""

    def __init__(
        self,
        server: Server,
        site: Site,
        gate: str = "gate",
        method: str = "GET",
        flush: bool = False,
    ) -> None:
        self._gate = site.scratch / gate
        self.wire = server.wire()
        self.wire.send(
            request_bytes(f"/hold.php?gate={gate}" + "&flush" * flush, method)
        )
        pid_file = self._gate.with_suffix(".pid")
        self.worker = int(
            wait_until(
                lambda: pid_file.read_text() if pid_file.exists() else None,
                "hold.php to start",
            )
        )

    def release(self) -> None:
        self._gate.with_suffix(".open").touch()

    def finish(self) -> Response:
        self.release()
        return self.wire.read_response()
