"""Q.webserver.forkPerRequest."""

import os
import signal

import pytest

from tests.harness import processes, wait_until

FORK = {"forkPerRequest": True}


@pytest.mark.parametrize("padding", [0, 20_000, 2_000_000])
def test_each_request_has_a_process_that_ends_unlogged(serve, site, padding):
    site.php("pid.php", f"echo getmypid(), str_repeat(' ', {padding});")
    server = serve(settings=FORK)
    pids = {int(server.post("/pid.php", "").text) for _ in range(20)}
    assert len(pids) == 20
    wait_until(lambda: not any(map(processes.exists, pids)), "the workers to exit")
    assert "replaced" not in server.log


def test_the_worker_exits_without_being_told(serve, site):
    go = site.scratch / "go"
    site.php(
        "wait.php",
        f"""
        echo getmypid();
        fastcgi_finish_request();
        while (!file_exists('{go}')) usleep(1000);
        """,
    )
    server = serve(settings=FORK)
    worker = int(server.get("/wait.php").text)
    os.kill(instance := server.instances[0], signal.SIGSTOP)
    try:
        go.touch()
        wait_until(lambda: not processes.exists(worker), "the worker to exit")
    finally:
        os.kill(instance, signal.SIGCONT)
