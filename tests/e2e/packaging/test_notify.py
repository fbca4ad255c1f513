"""What the supervisor tells a service manager, over a real notify socket."""

import signal
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator

import pytest

from tests.harness import BUILD_DIR, Site
from tests.harness.waiting import PATIENCE_SECONDS


class Manager:
    def __init__(self, name: str, listener: socket.socket) -> None:
        self.environment = {"NOTIFY_SOCKET": name}
        self._listener = listener

    def receive(self) -> dict[str, str]:
        lines = self._listener.recv(4096).decode().split("\n")
        return dict(line.split("=", 1) for line in lines)


@pytest.fixture(params=["path", "abstract"])
def manager(request: pytest.FixtureRequest, site: Site) -> Iterator[Manager]:
    is_path = request.param == "path"
    name = str(site.scratch / "notify") if is_path else f"@{uuid.uuid4()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name if is_path else "\0" + name[1:])
        listener.settimeout(PATIENCE_SECONDS)
        yield Manager(name, listener)


def test_a_life_is_reported_in_order(serve, site, manager):
    site.php("index.php", "var_export(getenv('NOTIFY_SOCKET'));")
    server = serve(environment=manager.environment, settings={"stopTimeout": 600})
    assert manager.receive() == {"READY": "1", "STATUS": "Serving"}

    asked_at = time.monotonic_ns() // 1000
    server.replace()
    reloading = manager.receive()
    assert reloading["RELOADING"] == "1"
    assert asked_at <= int(reloading["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000
    assert manager.receive() == {"READY": "1", "STATUS": "Serving"}
    assert server.get("/").text == "false"

    server.send_signal(signal.SIGTERM)
    stopping = manager.receive()
    assert stopping["STOPPING"] == "1"
    assert int(stopping["EXTEND_TIMEOUT_USEC"]) > 600_000_000
    assert server.wait_for_exit() == 0


def test_a_failed_reload_ends_ready_and_gives_its_reason(serve, manager):
    server = serve(environment=manager.environment, expected_errors=["reload failed"])
    assert "READY" in manager.receive()

    assert server.reload({"warmup": "/missing\nSTOPPING=1" + "x" * 5000})

    assert "RELOADING" in manager.receive()
    outcome = manager.receive()
    assert outcome.keys() == {"READY", "STATUS"}
    assert outcome["STATUS"].startswith("the reload failed")


def test_a_failed_start_is_never_ready(site, manager):
    command = [BUILD_DIR / "velocity", f"--root={site.root}/missing"]

    assert subprocess.run(command, env=manager.environment).returncode == 1

    message = manager.receive()
    assert message.keys() == {"STATUS"}
    assert "missing" in message["STATUS"]


def test_a_socket_that_is_gone_gets_a_warning(serve, site):
    site.php("index.php", "echo 'served';")
    server = serve(environment={"NOTIFY_SOCKET": str(site.scratch / "gone")})

    server.wait_for_log("cannot notify .*/gone: No such file")
    assert server.get("/").text == "served"
