"""Short runs of chaos and soak, and that they would notice a fault."""

import os
import signal
import subprocess
from collections import Counter

import pytest

from bench.chaos import questions, stalls
from bench.chaos.run import SOAK, run_rounds
from bench.chaos.verdict import find_faults
from bench.chaos.visitor import CUT, RIGHT, Visit
from tests.harness import REPOSITORY, Protocol, processes, request_bytes, wait_until
from tests.harness.sample_site import needs_root

DEATH = "it was killed by signal 9 during POST /run.php?id=a&lines=1"


def test_reloads_and_kills_lose_no_request_without_cause():
    command = [REPOSITORY / "bench/run", "chaos", "--reloads=4"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    counts = " 4 reloads", " 1 zygotes killed", "workers killed"
    for line in (*counts, *(f"{each.value}: right" for each in Protocol)):
        assert line in run.stdout


@pytest.mark.full
@needs_root
def test_a_short_soak():
    outcome = run_rounds(SOAK, seconds=40, rate=400, seed=2)
    assert outcome.faults == []
    assert outcome.counts["reloads"] > 0
    roles = {trend.role for trend in outcome.trends}
    assert roles == {"supervisor", "instance", "master", "zygote", "worker"}
    assert not any(trend.leaks_descriptors for trend in outcome.trends)


@pytest.mark.full
@needs_root
def test_wrong_bodies_and_leaks_are_found(monkeypatch):
    # Persistent streams outlive their requests.
    leak = """
    $options = STREAM_CLIENT_CONNECT | STREAM_CLIENT_PERSISTENT;
    $address = "udp://127.0.0.1:$_SERVER[SERVER_PORT]/$_GET[id]";
    stream_socket_client($address, $code, $message, 1, $options);
    """
    monkeypatch.setattr(questions, "_SCRIPT", leak)
    outcome = run_rounds([[]] * 4, seconds=2, rate=100, seed=1)
    assert "a wrong body" in outcome.faults[0]
    leaking = {trend.role for trend in outcome.trends if trend.leaks_descriptors}
    assert leaking == {"worker"}


def test_a_late_request_is_a_fault_that_says_where_it_waits(monkeypatch):
    monkeypatch.setattr(questions, "_SCRIPT", questions._SCRIPT + "usleep(150000);")
    monkeypatch.setattr(stalls, "LATE_SECONDS", 0.1)
    faults = run_rounds([[]], seconds=0.3, rate=16, seed=1).faults
    assert any("has waited 0.1 s in " in fault for fault in faults)
    assert any("and has read it" in fault for fault in faults)


def test_a_stall_in_front_of_an_instance_is_located(serve):
    def wait_for(wire, place):
        ports = wire.socket.getsockname()[1], server.port
        wait_until(lambda: place in stalls.locate(*ports, [instance], False), place)

    server = serve()
    (instance,) = server.instances
    accepted = server.wire()
    accepted.exchange(request_bytes())
    os.kill(instance, signal.SIGSTOP)
    wait_until(lambda: "stopped" in processes.status(instance)["State"], "the stop")
    try:
        accepted.send(b"GET")
        wait_for(accepted, "has left 3 bytes unread")
        wait_for(server.wire(), "the listener's queue")
    finally:
        os.kill(instance, signal.SIGCONT)
    accepted.close()


@pytest.mark.parametrize(
    "method, result, runs, log, instance_deaths, is_fault",
    [
        ("POST", RIGHT, 1, "", [], False),
        ("POST", RIGHT, 2, DEATH, [], True),
        ("POST", "502", 0, DEATH, [], False),
        ("POST", "502", 0, "", [], True),
        ("GET", "502", 1, DEATH, [], True),
        ("GET", CUT, 1, DEATH, [], False),
        ("GET", CUT, 1, "", [(12, 13)], False),
        ("GET", CUT, 1, "", [(1, 2), (21, 22)], True),
        ("GET", "TimeoutError()", 1, DEATH, [(12, 13)], True),
    ],
)
def test_what_excuses_a_failure(method, result, runs, log, instance_deaths, is_fault):
    visit = Visit("a", method, result, connected_at=10, asked_at=15, ended_at=20)
    assert any(find_faults([visit], Counter(a=runs), log, instance_deaths)) == is_fault
