"""Starting, reporting health, and stopping."""

import os
import re
import signal
import time

import pytest

from tests.harness import Velocity, request_bytes, wait_until
from tests.harness.sample_site import (
    HeldRequest,
    flood,
    let_instance_catch_up,
    md5,
    start_flood,
)


def begin_stop(server):
    """Returns once the instance is draining, which shows in its answers."""
    probe = server.wire()
    hello = request_bytes("/hello.txt")
    probe.exchange(hello)
    server.send_signal(signal.SIGTERM)
    wait_until(
        lambda: probe.exchange(hello).header("Connection") == "close", "the drain"
    )
    probe.close()


@pytest.mark.smoke
def test_health(server):
    response = server.get("/Q/health")
    assert (response.status, response.json()) == (200, {"status": "ok"})
    assert response.header("Content-Type") == "application/json"


def test_health_needs_no_idle_worker_and_no_file_can_shadow_it(serve, site):
    site.write("Q/health", "a file")
    server = serve("--workers=1")
    held = HeldRequest(server, site)
    assert server.get("/Q/health?from=monitor").json() == {"status": "ok"}
    held.finish()


@pytest.mark.parametrize("prefix", ["//Q/", "/%51/", "/Q//", "/elsewhere/../Q/"])
def test_no_spelling_of_an_own_route_reaches_the_application(serve, site, prefix):
    site.php("index.php", "echo 'the application';")
    server = serve()
    assert server.get(prefix + "health").json() == {"status": "ok"}
    assert server.get(prefix + "unknown").status == 404


def test_the_start_names_the_pool_the_ini_file_and_the_user(serve, site):
    ini = site.write("../custom.ini", "precision = 5\n")
    site.php("ini.php", "echo ini_get('precision');")
    server = serve("--instances=2", "--workers=3", php_ini=ini)
    assert server.get("/ini.php").text == "5"
    for line in (
        "2 instances",
        "3 workers",
        re.escape(str(ini)),
        r"Workers as: \S+:\S",
    ):
        server.wait_for_log(line)
    assert len(server.wait_for_workers(6)) == 6


def test_a_port_in_use_stops_the_start(serve):
    port = serve("--instances=2").port
    with pytest.raises(ChildProcessError, match=f"(?s)ended with [1-9].*{port}"):
        serve(f"--port={port}", "--instances=2")


def test_reuse_port_shares_a_port_between_servers(serve):
    first = serve("--reuse-port")
    second = serve("--reuse-port", f"--port={first.port}")
    for server in (first, second):
        assert wait_until(
            lambda: int(first.get("/pid.php").text) in server.workers, "its turn"
        )


def test_the_port_is_free_again_after_a_stop(site):
    with Velocity(site.root) as first:
        # The side that closes first keeps the port in TIME-WAIT.
        wire = first.wire()
        wire.exchange(request_bytes("/hello.txt", version="1.0"))
        wire.read_to_end()
    with Velocity(site.root, f"--port={first.port}") as second:
        assert second.get("/hello.txt").text == "hello"


@pytest.mark.smoke
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=str)
def test_a_signal_stops_everything(serve, number):
    server = serve("--instances=2")
    server.send_signal(number)
    assert server.wait_for_exit() == 0
    assert server.pids == []
    with pytest.raises(ConnectionRefusedError):
        server.wire()


def test_a_stop_lets_running_and_waiting_requests_finish(serve, site):
    server = serve("--workers=1")
    running = HeldRequest(server, site)
    waiting = server.wire()
    waiting.send(request_bytes("/echo.php?say=waited"))
    uploading = server.wire()
    uploading.send(request_bytes("/echo.php", "POST", body=b"upload")[:-1])
    let_instance_catch_up(server)
    begin_stop(server)

    response = running.finish()
    assert (response.text, response.header("Connection")) == ("released", "close")
    assert waiting.read_response().text == "waited"
    assert uploading.exchange(b"d").text == "upload"
    for wire in (running.wire, waiting, uploading):
        wire.close()
    assert server.wait_for_exit() == 0


def test_a_stop_waits_for_a_slow_reader(serve, site):
    server = serve()
    slow = start_flood(server, site)
    begin_stop(server)
    assert md5(slow.read_response().body) == md5(flood())


def test_a_stop_waits_for_work_after_the_response(serve, site):
    site.php(
        "late.php",
        """
        fastcgi_finish_request();
        while (!file_exists(__DIR__ . '/../scratch/go')) usleep(2000);
        usleep(200000);
        touch(__DIR__ . '/../scratch/done');
        """,
    )
    server = serve()
    assert server.get("/late.php").status == 200
    begin_stop(server)
    (site.scratch / "go").touch()
    assert server.wait_for_exit() == 0
    assert (site.scratch / "done").exists()


def test_ctrl_c_reaches_the_whole_group_and_is_still_graceful(serve, site):
    server = serve()
    held = HeldRequest(server, site)
    os.killpg(server.supervisor, signal.SIGINT)
    assert held.finish().text == "released"
    held.wire.close()
    assert server.wait_for_exit() == 0


def test_idle_connections_do_not_hold_up_a_stop(serve):
    server = serve(settings={"keepAlive.timeout": 0, "timeout.read": 0})
    silent, used = server.wire(), server.wire()
    used.exchange(request_bytes("/hello.txt"))
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert silent.read_to_end() == used.read_to_end() == b""


def test_stop_timeout_ends_a_request_that_will_not(serve, site):
    server = serve(settings={"stopTimeout": 0.2}, expected_errors=["stopTimeout"])
    HeldRequest(server, site)
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert server.pids == []


def test_a_stop_ends_programs_that_scripts_left_running(serve, site):
    site.php("spawn.php", "echo exec('sleep 60 >/dev/null 2>&1 & echo $!');")
    server = serve()
    assert int(server.get("/spawn.php").text) in server.pids
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert server.pids == []


def test_nothing_outlives_a_killed_supervisor(serve, site):
    server = serve("--instances=2")
    server.wait_for_workers(4)
    HeldRequest(server, site)
    server.send_signal(signal.SIGKILL)
    assert wait_until(lambda: not server.pids, "every process to end")


def test_during_stop_delay_only_health_fails(serve):
    server = serve(settings={"stopDelay": 600}, expected_errors=["has gone"])
    server.send_signal(signal.SIGTERM)
    wait_until(lambda: server.get("/Q/health").status == 503, "health to fail")
    assert server.get("/Q/live").status == 200
    assert server.get("/echo.php?say=served").text == "served"

    os.kill(*server.instances, signal.SIGKILL)
    server.wait_for_log("instance 0 has gone")
    assert server.get("/Q/health").status == 503
    assert server.get("/echo.php?say=again").text == "again"
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0


def test_the_stop_follows_its_delay(serve):
    server = serve(settings={"stopDelay": 0.3})
    before = time.monotonic()
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert time.monotonic() - before >= 0.3
