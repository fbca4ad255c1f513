"""examples/queue against a real beanstalkd."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.harness import REPOSITORY, processes, wait_until
from tests.harness.client import HOST

MESSAGES = 1000
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def beanstalkd():
    """Its address. It takes a listening socket as from systemd, so the port is free."""
    if not shutil.which("beanstalkd"):
        pytest.skip("beanstalkd is not installed")
    with socket.create_server((HOST, 0)) as listener:
        activate = "LISTEN_PID=$$ LISTEN_FDS=1 exec beanstalkd 3<&0"
        with subprocess.Popen(["sh", "-c", activate], stdin=listener) as process:
            yield listener.getsockname()
            process.kill()


def figures(address):
    with socket.create_connection(address) as link, link.makefile("rb") as replies:
        link.sendall(b"stats\r\n")
        text = replies.read(int(replies.readline().split()[1])).decode()
    return dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)


def test_every_message_is_handled_through_kills_and_reloads(site, serve, beanstalkd):
    shutil.copytree(REPOSITORY / "examples/queue", site.directory, dirs_exist_ok=True)
    site.give_to_worker()
    done = site.scratch / "done.jsonl"
    jobs = json.loads((site.directory / "velocity.json").read_text())["Q"]["jobs"]
    jobs["messages"].update(script=site.directory / "worker.php", args=[done], count=3)
    address = "{}:{}".format(*beanstalkd)
    settings = {"Q.jobs": jobs, "env": {"BEANSTALKD": address}}
    server = serve(settings=settings)

    def job_pids():
        children = processes.children(server.supervisor)
        return [pid for pid in children if processes.name(pid).startswith("php")]

    def wait_for_idle_workers():
        wait_until(lambda: figures(beanstalkd)["current-waiting"] == "3", "3 to wait")

    def signal_workers(number):
        for pid in wait_until(job_pids, "a queue worker"):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    for number in range(MESSAGES):
        assert server.post("/", f"text=m{number}".encode(), FORM).status == 202
        if number % 250 == 50:
            # Those that wait are handed a message, and hold it when they are killed.
            wait_for_idle_workers()
            signal_workers(signal.SIGSTOP)
        elif number % 250 == 60:
            signal_workers(signal.SIGKILL)
        elif number % 250 == 150:
            assert server.reload() is None
        elif number % 250 == 200:
            wait_for_idle_workers()
            assert server.reload() is None

    wait_until(
        lambda: figures(beanstalkd)["cmd-delete"] == f"{MESSAGES}", "an empty queue"
    )
    texts = {json.loads(line)["text"] for line in done.read_text().splitlines()}
    assert texts == {f"m{number}" for number in range(MESSAGES)}
    assert "was killed by SIGKILL: unplanned" in server.log
    assert "exited with code 99: told to stop, restarting" in server.log
    assert "job messages: handled" in server.log
