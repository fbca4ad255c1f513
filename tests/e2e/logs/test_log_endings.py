"""The access log stays true when a response or a process ends early."""

import fcntl
import os
import re
import signal

import pytest

from tests.harness import Http2Client, Wire, request_bytes, wait_until

MIB = 1 << 20
SIZE = 50 * MIB


@pytest.fixture
def log(site):
    return site.scratch / "access.log"


def logged_bytes(log):
    found = wait_until(lambda: re.search(r'" 200 (\d+) ', log.read_text()), "the line")
    return int(found[1])


@pytest.mark.parametrize("target", ["/large.bin", "/large.php"])
@pytest.mark.parametrize("version", ["http1", "http2"])
@pytest.mark.parametrize("ending", ["whole", "client leaves", "server stops"])
def test_the_bytes_are_those_that_were_sent(serve, site, log, target, version, ending):
    os.truncate(site.write("large.bin", ""), SIZE)
    site.php("large.php", "readfile('large.bin'); touch('../scratch/ended');")
    server = serve(settings={"log.access": log, "stopTimeout": 0.1})
    wire = Wire(server.port, 64 << 10)
    if version == "http2":
        reader = Http2Client(wire, window_bytes=2 * MIB).begin(target)
    else:
        reader = wire
        wire.send(request_bytes(target))
    head = reader.read_head()
    if ending == "whole":
        assert len(reader.read_body(head)) == logged_bytes(log) == SIZE
        return wire.close()

    received = 0
    while received < MIB:
        received += len(
            next(reader.read_chunks()) if version == "http2" else wire.read_some()
        )
    if target == "/large.php":
        wait_until((site.scratch / "ended").exists, "the script")
    if ending == "client leaves":
        wire.reset()
    else:
        server.send_signal(signal.SIGTERM)
    # What the kernel has taken counts as sent.
    assert MIB / 2 < logged_bytes(log) < SIZE / 2
    wire.close()


@pytest.mark.parametrize("victim", ["instance", "supervisor", "second SIGTERM"])
def test_a_crash_loses_no_waiting_line(serve, site, log, victim):
    server = serve(f"--access-log={log}", expected_errors=["has gone"])
    with log.open("a") as held, server.client() as client:
        fcntl.lockf(held, fcntl.LOCK_EX)  # As a slow disk would, this makes lines wait.
        for number in range(101):
            client.get(f"/page{number}")
        if victim == "instance":
            os.kill(*server.instances, signal.SIGKILL)
            server.wait_for_log("has gone")
        elif victim == "supervisor":
            server.send_signal(signal.SIGKILL)
            server.wait_for_exit()
        else:
            unfinished = server.wire()
            unfinished.send(b"GET /")
            client.get("/")
            server.send_signal(signal.SIGTERM)
            server.wait_for_log("Stopping")
            server.send_signal(signal.SIGTERM)
            server.wait_for_exit()
    # The last answer may have come before its line was made.
    wait_until(lambda: "/page99 " in log.read_text(), "the lines")
    numbers = re.findall(r"/page(\d+) ", log.read_text())
    assert numbers[:100] == [str(number) for number in range(100)]
