"""Resizing and recycling the pools of a running server."""

import json
import os
import signal
from collections import Counter

import pytest

from tests.harness import Site, Velocity, wait_until
from tests.harness.traffic import Traffic

TOKEN = "operator-7c1f0b9d52e84a36"


def steer(server, action, **body):
    path = f"/Q/api/workers/{action}"
    return server.post(path, json.dumps(body), server.authorization)


def workers(server):
    return server.get("/Q/api/workers", server.authorization).json()["workers"]


def pids(server):
    return {worker["pid"] for worker in workers(server)}


def wait_for_size(server, size):
    wait_until(
        lambda: Counter(w["instance"] for w in workers(server)) == {0: size, 1: size},
        f"{size} workers in each instance",
    )


@pytest.fixture
def server(serve, site):
    site.write("hello.txt", "hello")
    site.php("echo.php", "usleep(2000); readfile('php://input');")
    return serve("--instances=2", token=TOKEN, settings={"maxRequests": 0})


@pytest.mark.smoke
def test_resizing_and_recycling_under_load_fail_no_request(server):
    with Traffic(server, clients=6) as traffic:
        for size in (5, 1, 3):
            answer = steer(server, "resize", workers=size)
            assert answer.json() == {"workers": size, "instances": 2}
            wait_for_size(server, size)
            traffic.let_flow()
        old = pids(server)
        assert steer(server, "recycle").status == 200
        wait_until(lambda: not old & pids(server), "new workers")
        wait_for_size(server, 3)
        traffic.let_flow()
    assert "Reloading" not in server.log


@pytest.mark.parametrize("instance", [0, 1])
def test_one_worker_is_recycled_whichever_instance_is_asked(server, instance):
    before = pids(server)
    chosen = next(w for w in workers(server) if w["instance"] == instance)
    assert (
        steer(server, "recycle", index=chosen["index"]).json()["pid"] == chosen["pid"]
    )
    wait_until(lambda: chosen["pid"] not in pids(server), "its end")
    wait_for_size(server, 2)
    assert before - pids(server) == {chosen["pid"]}


def test_a_pid_never_leads_to_another_worker(server):
    chosen = workers(server)[0]
    answer = steer(server, "recycle", pid=chosen["pid"])
    assert answer.json() == {"recycling": chosen["index"], "pid": chosen["pid"]}
    wait_until(lambda: chosen["pid"] not in pids(server), "its end")
    wait_for_size(server, 2)
    before = pids(server)
    for pid in (chosen["pid"], server.supervisor):
        assert steer(server, "recycle", pid=pid).status == 410
    assert pids(server) == before


def test_a_size_outlasts_an_instance_but_not_a_reload(server):
    assert steer(server, "resize", workers=3).status == 200
    wait_for_size(server, 3)
    old = pids(server)
    server.expected_errors.append("has gone, and a new one starts")
    for instance in server.instances:
        os.kill(instance, signal.SIGKILL)
    wait_until(lambda: server.log.count("has gone") == 2, "the instances' end")
    wait_until(lambda: not old & pids(server), "new workers")
    wait_for_size(server, 3)
    server.replace()
    wait_for_size(server, 2)


def test_a_size_must_fit_the_descriptors(serve):
    server = serve(token=TOKEN, launcher=["prlimit", "--nofile=512:512"])
    for size, reason in ((1000, "need at least"), (200, "leave descriptors for only")):
        refused = steer(server, "resize", workers=size)
        assert refused.status == 400 and reason in refused.json()["error"]
    assert len(workers(server)) == 2


def test_a_bad_body_gets_its_reason():
    cases = [
        ("resize", "", "not a JSON object"),
        ("resize", "workers=3", "not a JSON object"),
        ("resize", b'{"\xff": 1}', "not a JSON object"),
        ("resize", "[" * 4000, "not a JSON object"),
        ("resize", " " * 100_000, "longer than 4096"),
        ("resize", "{}", "from 1 to 32768"),
        *(
            ("resize", f'{{"workers": {number}}}', "from 1 to 32768")
            for number in (0, -1, 2.5, '"3"', "null", 32769, 2**32 + 1, 10**30)
        ),
        ("recycle", "", "not a JSON object"),
        ("recycle", '{"indx": 0}', 'no key but "index"'),
        ("recycle", '{"index": 0, "pid": 1}', 'no key but "index" or else "pid"'),
        ("recycle", '{"pid": 0}', "from 1 to"),
        ("recycle", '{}\0{"pid": 1}', "not a JSON object"),
        ("recycle", '{"index": null}', "whole number"),
        ("recycle", '{"index": 4000000000}', "no worker with the index"),
    ]
    with Site() as site, Velocity(site.root, token=TOKEN) as server:
        before = pids(server)
        for action, body, reason in cases:
            refused = server.post(
                f"/Q/api/workers/{action}", body, server.authorization
            )
            assert refused.status == 400 and reason in refused.json()["error"], body
        assert pids(server) == before


def test_asks_of_a_stuck_supervisor_are_bounded_and_timed(serve):
    server = serve(token=TOKEN)
    server.send_signal(signal.SIGSTOP)
    try:
        asks = [
            server.begin("/Q/api/connections", server.authorization) for _ in range(20)
        ]
        assert Counter(ask.read_response().status for ask in asks) == {504: 16, 503: 4}
    finally:
        server.send_signal(signal.SIGCONT)
    wait_until(lambda: steer(server, "recycle").status == 200, "an answer")
