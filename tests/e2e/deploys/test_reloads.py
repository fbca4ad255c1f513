"""A reload brings in what is new, loses nothing, and fails harmlessly."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Velocity, request_bytes, wait_until
from tests.harness.client import HOST
from tests.harness.sample_site import UNBUFFER, HeldRequest, let_instance_catch_up
from tests.harness.traffic import Traffic

HELLO = request_bytes("/hello.txt")


def wait_for_drain(wire):
    wait_until(lambda: wire.exchange(HELLO).header("Connection") == "close", "a drain")
    wire.close()


def begin_reload(server, settings=None):
    """Returns once the only old instance is draining."""
    probe = server.wire()
    probe.exchange(HELLO)
    assert server.reload_edge(settings) is None
    wait_for_drain(probe)


@pytest.mark.smoke
def test_new_code_and_settings(serve, site):
    site.php("page.php", "echo 'old';")
    server = serve("-d", "opcache.validate_timestamps=0")
    assert server.get("/page.php").text == "old"
    site.php("page.php", "echo 'new ', getenv('COLOUR');")
    server.replace({"env": {"COLOUR": "green"}})
    assert server.get("/page.php").text == "new green"


def test_a_swapped_link_shows_at_the_reload_for_scripts_and_files_alike(site):
    for name in ("one", "two"):
        site.php(f"../{name}/public/page.php", f"echo '{name}';")
        site.write(f"../{name}/public/page.txt", name)
    current, following = site.directory / "current", site.directory / "following"
    current.symlink_to("one")
    following.symlink_to("two")
    with Velocity(current / "public") as server:
        following.replace(current)
        assert server.get("/page.php").text == server.get("/page.txt").text == "one"
        server.replace()
        assert server.get("/page.php").text == server.get("/page.txt").text == "two"


@pytest.mark.smoke
def test_no_connection_is_lost_with_more_or_fewer_instances(serve):
    server = serve()
    with Traffic(server) as traffic:
        for count in (1, 3, 2, 1, 4):
            server.replace({"instances": count})
            assert len(server.instances) == count
            traffic.let_flow()


def test_a_new_port_opens_and_the_old_one_finishes_its_queue(serve):
    server = serve()
    old_port, (old_instance,) = server.port, server.instances
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        new_port = placeholder.getsockname()[1]
    os.kill(old_instance, signal.SIGSTOP)
    queued = [server.wire() for _ in range(100)]
    for wire in queued:
        wire.send(HELLO)
    assert server.reload({"port": new_port}) is None
    os.kill(old_instance, signal.SIGCONT)

    for wire in queued:
        assert wire.read_response().text == "hello"
        wire.close()
    assert (server.port, server.get("/hello.txt").text) == (new_port, "hello")
    wait_until(lambda: old_instance not in server.pids, "the old instance to end")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", old_port))


def test_the_host_may_change_while_the_port_stays(serve):
    server = serve()
    port = server.port
    for host in ("0.0.0.0", "127.0.0.1"):
        with Traffic(server):
            assert "404" in server.reload(
                {"host": host, "port": port, "health.path": "/missing"}
            )
        server.replace({"health.path": "/hello.txt"})
        server.wait_for_log(f"Listening on http://{host}:{port}")
        assert server.get("/hello.txt").text == "hello"


def test_a_port_in_use_fails_the_reload(serve):
    server = serve()
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "in use" in server.reload({"port": other.getsockname()[1]})
    assert server.get("/hello.txt").text == "hello"


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"workers": "many"}, "Q.webserver.workers"),
        ({"user": "no-such-user"}, "no-such-user"),
        ({"php.values": {"opcache.preload": "/no/such.php"}}, "cannot start PHP"),
        ({"health.path": "/missing.php"}, "/missing.php"),
    ],
    ids=["settings", "user", "php", "health"],
)
def test_a_failed_reload_leaves_the_old_server(serve, settings, cause):
    server = serve()
    old = {*server.instances, server.master, server.zygote, *server.wait_for_workers(2)}
    with Traffic(server) as traffic:
        assert cause in server.reload({"instances": 2, **settings})
        traffic.let_flow()
    wait_until(lambda: set(server.pids) <= old | {server.supervisor}, "it to clear up")
    assert old <= set(server.pids)


@pytest.mark.parametrize(
    "code, cause",
    [
        ("http_response_code(503);", "answered 503"),
        ("header('Location: /');", "answered 302"),
        ("this is no PHP", "answered 500"),
        (UNBUFFER + "echo 'a'; flush(); posix_kill(getmypid(), 9);", "broke off"),
    ],
    ids=["status", "redirect", "syntax", "cut"],
)
def test_unhealthy_code_is_refused_until_it_is_mended(serve, site, code, cause):
    site.php("up.php", code)
    server = serve(
        settings={"health.path": "/up.php"}, expected_errors=["worker|Parse"]
    )
    reason = server.reload()
    assert "/up.php" in reason and cause in reason
    site.php("up.php", "echo str_repeat('fine', 1 << 20);")
    server.replace()


def test_the_wait_for_health_has_a_limit(serve, site):
    site.php("up.php", "sleep(100);")
    server = serve(expected_errors=["worker", "requestTimeout"])
    reason = server.reload({"health.path": "/up.php", "requestTimeout": 0.2})
    assert "/up.php" in reason and ("within 0.2 s" in reason or "504" in reason)


def test_each_new_instance_asks_as_localhost(serve, site):
    site.php(
        "up.php",
        """$line = "$_SERVER[HTTP_HOST] $_SERVER[REMOTE_ADDR] $_GET[deep]\\n";
        file_put_contents(__DIR__ . '/../scratch/asked', $line, FILE_APPEND);""",
    )
    server = serve("--instances=2", settings={"health.path": "/up.php?deep=yes"})
    server.replace()
    assert (site.scratch / "asked").read_text() == "localhost 127.0.0.1 yes\n" * 2


def test_a_dead_instance_comes_back_though_the_application_is_unhealthy(serve, site):
    page = site.write("up.txt", "up")
    server = serve(settings={"health.path": "/up.txt"}, expected_errors=["has gone"])
    server.replace()
    page.unlink()
    os.kill(*server.instances, signal.SIGKILL)
    server.wait_for_log("instance 0 has gone")
    assert server.get("/hello.txt").text == "hello"


def test_a_running_request_ends_on_the_old_server_while_the_new_one_serves(serve, site):
    server = serve("--workers=1")
    held = HeldRequest(server, site)
    begin_reload(server)
    assert int(server.get("/pid.php").text) != held.worker
    response = held.finish()
    assert (response.text, response.header("Connection")) == ("released", "close")


def test_a_draining_instance_closes_a_connection_after_two_idle_seconds(serve):
    server = serve(settings={"keepAlive.timeout": 0})
    idle = server.wire()
    before = time.monotonic()
    idle.exchange(HELLO)
    begin_reload(server)
    assert idle.read_to_end() == b""
    assert time.monotonic() - before >= 2


def test_a_stop_timeout_that_is_set_ends_the_old_server(serve, site):
    server = serve(settings={"stopTimeout": 0.2})
    held = HeldRequest(server, site)
    server.replace()
    server.wait_for_log("stopTimeout")
    wait_until(lambda: held.worker not in server.pids, "the old worker to end")
    assert server.get("/hello.txt").text == "hello"


def test_reloads_during_a_start_become_one(serve, site):
    server = serve(settings={"health.path": "/hold.php?gate=gate"})
    server.send_signal(signal.SIGHUP)
    wait_until((site.scratch / "gate.pid").exists, "the health check")
    for _ in range(3):
        server.send_signal(signal.SIGHUP)
        let_instance_catch_up(server)
    (site.scratch / "gate.open").touch()
    wait_until(lambda: server.log.count("Listening on") == 3, "the next reload")
    wait_until(lambda: len(server.instances) == 1, "its drain")
    assert server.log.count("Reloading") == 2


def test_a_reload_neither_waits_for_stop_delay_nor_fails_health(serve):
    server = serve(settings={"stopDelay": 600})
    old = server.wire()
    old.exchange(HELLO)
    assert server.reload({"stopDelay": 0}) is None
    health = request_bytes("/Q/health")

    def is_last_answer():
        response = old.exchange(health)
        assert response.status == 200
        return response.header("Connection") == "close"

    wait_until(is_last_answer, "the drain")


def test_a_reload_that_fails_to_listen_keeps_the_log_format(serve, site):
    def take_the_port_during_the_health_check():
        wait_until((site.scratch / "gate.pid").exists, "the health check")
        rival.listen()
        (site.scratch / "gate.open").touch()

    server = serve()
    with socket.socket() as rival, ThreadPoolExecutor() as threads:
        rival.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        rival.bind((HOST, 0))
        threads.submit(take_the_port_during_the_health_check)
        reason = server.reload(
            {
                "port": rival.getsockname()[1],
                "health.path": "/hold.php?gate=gate",
                "log.format": "json",
            }
        )
    assert "cannot listen" in reason
    assert "[error] the reload failed" in server.log
