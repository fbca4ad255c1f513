"""Requests wait for a worker in order, and whatever dies is replaced."""

import os
import signal

import pytest

from tests.e2e.application import (
    HeldRequest,
    flood,
    let_instance_catch_up,
    md5,
    needs_root,
    start_flood,
)
from tests.harness import processes, request_bytes, wait_until

DEATHS = [r"(?i)signal|killed"]


def queue(server, target):
    wire = server.wire()
    wire.send(request_bytes(target))
    let_instance_catch_up(server)
    return wire


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not processes.exists(pid), f"{pid} to be reaped")


@pytest.mark.smoke
def test_every_worker_runs_at_once(serve, site):
    server = serve("--workers=3")
    held = [HeldRequest(server, site, gate) for gate in "abc"]
    assert sorted(request.worker for request in held) == server.workers
    assert [request.finish().text for request in held] == ["released"] * 3


def test_the_worker_that_became_idle_last_is_taken(serve, site):
    server = serve()
    first, last = HeldRequest(server, site, "a"), HeldRequest(server, site, "b")
    first.finish()
    last.finish()
    assert {int(server.get("/pid.php").text) for _ in range(5)} == {last.worker}


def test_requests_wait_in_order(serve, site):
    server = serve("--workers=1")
    held = HeldRequest(server, site)
    words = [str(number) for number in range(100)]
    waiting = [queue(server, f"/record.php?say={word}") for word in words]
    assert not any(wire.readable() for wire in waiting)

    held.release()
    assert [wire.read_response().text for wire in waiting] == words
    assert (site.scratch / "record").read_text().split() == words


def test_a_client_that_resets_leaves_the_queue(serve, site):
    server = serve("--workers=1")
    held = HeldRequest(server, site)
    gone, patient = (queue(server, f"/record.php?say={w}") for w in ("gone", "patient"))
    gone.reset()
    let_instance_catch_up(server)
    held.release()
    assert patient.read_response().text == "patient"
    assert (site.scratch / "record").read_text() == "patient\n"


def test_an_idle_worker_that_dies_is_replaced(serve):
    server = serve(expected_errors=DEATHS)
    for _ in range(3):
        kill(server.wait_for_workers(2)[0])
        assert server.get("/echo.php?say=alive").text == "alive"
    assert len(server.wait_for_workers(2)) == 2


def test_a_busy_worker_that_dies_costs_only_its_request(serve, site):
    server = serve("--workers=1", expected_errors=DEATHS)
    held = HeldRequest(server, site, method="POST")
    waiting = queue(server, "/pid.php")
    kill(held.worker)
    assert held.wire.read_response().status == 502
    assert [int(waiting.read_response().text)] == server.workers
    server.wait_for_log(rf"\b{held.worker}\b")


def test_a_get_whose_worker_dies_runs_again(serve, site):
    held = HeldRequest(serve(expected_errors=DEATHS), site)
    kill(held.worker)
    assert held.finish().text == "released"


def test_a_death_in_mid_response_does_not_look_like_its_end(serve, site):
    held = HeldRequest(serve(expected_errors=DEATHS), site, flush=True)
    head = held.wire.read_head()
    kill(held.worker)
    with pytest.raises((EOFError, ConnectionResetError)):
        held.wire.read_body(head)


def test_a_death_is_noticed_though_a_forked_child_holds_the_channel(serve, site):
    site.php("fork.php", "if (pcntl_fork() == 0) sleep(60); posix_kill(getmypid(), 9);")
    server = serve("--workers=1", expected_errors=DEATHS)
    assert server.post("/fork.php", b"").status == 502
    assert server.get("/echo.php?say=alive").text == "alive"


def test_a_finished_response_outlives_its_worker(serve, site):
    server = serve("--workers=1", expected_errors=DEATHS)
    slow = start_flood(server, site)
    kill(int(server.get("/pid.php").text))
    assert md5(slow.read_response().body) == md5(flood())


def test_a_dead_zygote_is_replaced_under_a_running_request(serve, site):
    server = serve(expected_errors=DEATHS)
    held = HeldRequest(server, site)
    kill(server.zygote)
    assert held.finish().text == "released"
    wait_until(
        lambda: int(server.get("/pid.php").text) in server.workers,
        "a worker of the new zygote to answer",
    )


def test_an_instance_outlives_a_zygote_that_owes_it_workers(serve):
    server = serve("--workers=3", expected_errors=DEATHS)
    workers, instances = server.wait_for_workers(3), server.instances
    zygote = server.zygote
    os.kill(zygote, signal.SIGSTOP)
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not server.workers, "the workers to end")
    waiting = queue(server, "/echo.php?say=alive")
    kill(zygote)
    assert waiting.read_response().text == "alive"
    assert server.instances == instances


def test_a_dead_instance_is_replaced_on_the_same_listener(serve):
    server = serve(expected_errors=DEATHS)
    old_workers = server.wait_for_workers(2)
    kill(*server.instances)
    assert server.get("/echo.php?say=alive").text == "alive"
    wait_until(
        lambda: not any(map(processes.exists, old_workers)), "its workers to end"
    )


def test_each_instance_has_its_own_pool(serve):
    server = serve("--instances=2", "--reuse-port", "--workers=1")
    assert len(server.instances) == 2
    silent = set(server.wait_for_workers(2))

    def all_have_answered():
        silent.discard(int(server.get("/pid.php").text))
        return not silent

    wait_until(all_have_answered, "both instances to get a connection")


@needs_root
def test_php_holds_no_tcp_socket_and_no_ring(serve, site):
    server = serve(expected_errors=DEATHS)
    held = HeldRequest(server, site)
    # Its replacement is forked while a client is connected.
    kill(*set(server.wait_for_workers(2)) - {held.worker})
    workers = server.wait_for_workers(2)
    with open("/proc/net/tcp") as table:
        tcp_sockets = {f"socket:[{line.split()[9]}]" for line in table}
    assert tcp_sockets & set(processes.descriptors(*server.instances))
    for pid in [server.zygote, *workers]:
        forbidden = tcp_sockets | {"anon_inode:[io_uring]"}
        assert not forbidden & set(processes.descriptors(pid))
    held.finish()
