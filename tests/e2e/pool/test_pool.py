"""Requests wait for a worker in order, and whatever dies is replaced."""

import os
import re
import signal
import subprocess

import pytest

from tests.harness import processes, request_bytes, wait_until
from tests.harness.sample_site import (
    DEATHS,
    RECORD,
    HeldRequest,
    flood,
    kill,
    let_instance_catch_up,
    md5,
    needs_root,
    queue,
    start_flood,
)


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


def test_a_client_that_resets_holds_nobody_up(serve, site):
    server = serve("--workers=1")
    held = HeldRequest(server, site)
    gone, patient = (queue(server, f"/record.php?say={w}") for w in ("gone", "patient"))
    gone.reset()
    let_instance_catch_up(server)
    held.release()
    assert patient.read_response().text == "patient"
    record = site.scratch / "record"
    wait_until(
        lambda: sorted(record.read_text().split()) == ["gone", "patient"], "both"
    )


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


def test_a_get_that_loses_two_workers_gets_502(serve, site):
    site.php("die.php", f"{RECORD} posix_kill(getmypid(), 9);")
    server = serve(expected_errors=DEATHS)
    for method in ["GET", "HEAD", "OPTIONS", "PUT", "DELETE"]:
        assert server.request(method, f"/die.php?say={method}").status == 502
    runs = (site.scratch / "record").read_text().split()
    assert runs == ["GET", "GET", "HEAD", "HEAD", "OPTIONS", "OPTIONS", "PUT", "DELETE"]


@needs_root
@pytest.mark.parametrize("lost, status", [(3, 200), (4, 502)])
def test_a_request_that_no_worker_took_is_requeued_three_times(serve, lost, status):
    server = serve("--workers=5", expected_errors=DEATHS)
    workers = server.wait_for_workers(5)
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    os.kill(server.zygote, signal.SIGSTOP)  # So that no newcomer is preferred.
    wire = server.wire()
    wire.send(request_bytes("/echo.php", "POST", body=b"once"))
    for _ in range(lost):
        holder = wait_until(lambda: holder_of_a_request(workers), "the hand-over")
        workers.remove(holder)
        os.kill(holder, signal.SIGKILL)
    for pid in [server.zygote, *workers]:
        os.kill(pid, signal.SIGCONT)
    assert wire.read_response().status == status


def holder_of_a_request(workers):
    """The one whose channel holds unread bytes."""
    table = subprocess.check_output(["ss", "-xpH"], text=True)
    unread = re.findall(r"(?m)^u_seq +\S+ +[1-9]\d* .*pid=(\d+)", table)
    return next((pid for pid in map(int, unread) if pid in workers), None)


def test_a_request_beyond_max_pending_gets_503(serve, site):
    server = serve("--workers=1", settings={"maxPending": 2})
    held = HeldRequest(server, site)
    first, second, third = (queue(server, "/pid.php") for _ in range(3))
    refusal = third.read_response()
    assert (refusal.status, "maxPending" in refusal.text) == (503, True)
    held.release()
    assert [first.read_response().status, second.read_response().status] == [200, 200]


def test_a_request_that_waits_beyond_queue_timeout_gets_503(serve, site):
    server = serve("--workers=1", settings={"queueTimeout": 0.2})
    held = HeldRequest(server, site)
    refusal = server.get("/record.php?say=late")
    assert (refusal.status, "queueTimeout" in refusal.text) == (503, True)
    assert held.finish().status == 200
    assert not (site.scratch / "record").exists()


def test_a_stuck_zygote_is_replaced_and_blocks_nobody(serve):
    server = serve("--workers=1", expected_errors=[*DEATHS, "zygote"])
    zygote, [worker] = server.zygote, server.wait_for_workers(1)
    os.kill(zygote, signal.SIGSTOP)
    os.kill(worker, signal.SIGKILL)
    waiting = queue(server, "/echo.php?say=alive")
    assert waiting.read_response().text == "alive"
    server.wait_for_log("delivered no worker within 5 s")
    assert not processes.exists(zygote)


def test_without_a_zygote_each_worker_has_a_php_of_its_own(serve, site):
    site.php("parent.php", "echo posix_getppid();")
    site.php("hang.php", "sleep(60);")
    server = serve(
        settings={"zygote": False, "maxRequests": 1, "requestTimeout": 1},
        expected_errors=["requestTimeout"],
    )
    parents = {int(server.get("/parent.php").text) for _ in range(4)}
    assert len(parents) == 4
    assert server.get("/hang.php").status == 504
    # The supervisor, the instance, the master, and two workers with a parent each.
    wait_until(lambda: len(server.pids) == 7, "the used ones to end")
    assert not any(map(processes.exists, parents))
