"""Old releases finish what they have begun, and hold up nothing meanwhile."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.harness import Http2Client, Wire, processes, request_bytes, wait_until
from tests.harness.client import HOST
from tests.harness.sample_site import MIB, SMALL_WINDOW_BYTES, UNBUFFER, HeldRequest
from tests.harness.sample_site import kill, let_instance_catch_up, md5, noise
from tests.harness.service import service_of
from tests.harness.velocity import new_edge

HELLO = request_bytes("/hello.txt")
DRAINING_RELEASES_MAX = 16


def test_reloads_go_on_while_earlier_releases_drain(serve, site):
    site.php("release.php", "echo getenv('RELEASE');")
    server = serve()
    held = []
    for number in range(3):
        held.append(HeldRequest(server, site, f"gate{number}"))
        assert server.reload({"env": {"RELEASE": str(number)}}) is None
        wait_until(lambda: server.get("/release.php").text == str(number), "new code")
    assert [each.finish().text for each in held] == ["released"] * 3
    for each in held:
        each.wire.close()
    wait_until(lambda: len(server.instances) == 1, "the old releases to end")
    assert "cutting" not in server.log


@pytest.mark.full
def test_whatever_makes_progress_outlasts_the_default_stop_timeout(serve, site):
    content = noise(16 * MIB)
    site.write("large.bin", content)
    ticks = "while (!file_exists('../scratch/end')) { echo '.'; flush(); sleep(1); }"
    site.php("ticks.php", f"{UNBUFFER} set_time_limit(0); {ticks} echo 'end';")
    server = serve()
    download, upload, stream = (server.wire(SMALL_WINDOW_BYTES) for _ in range(3))
    download.send(request_bytes("/large.bin"))
    upload.send(request_bytes("/echo.php", "POST", {"Content-Length": "34"}))
    stream.send(request_bytes("/ticks.php"))
    download.read_head()
    stream_head = stream.read_head()
    assert server.reload_edge() is None

    received = b""
    for _ in range(34):
        time.sleep(1)
        received += download.read(MIB // 8)
        upload.send(b"x")
    (site.scratch / "end").touch()
    assert md5(received + download.read(len(content) - len(received))) == md5(content)
    assert upload.read_response().text == "x" * 34
    assert stream.read_body(stream_head).endswith(b".end")


@pytest.mark.full
def test_an_http2_download_ends_though_the_kernel_took_all_of_it_long_ago(serve, site):
    content = noise(MIB)
    site.write("large.bin", content)
    server = serve()
    client = Http2Client(Wire(server.port, SMALL_WINDOW_BYTES))
    stream = client.begin("/large.bin")
    head = stream.read_head()
    assert server.reload_edge() is None
    time.sleep(9)  # Beyond the waits for a ping's answer and for the client's close.
    client.h2.ping(b"not idle")
    client.flush()
    assert md5(stream.read_body(head)) == md5(content)
    client.close()


def test_the_oldest_edge_gives_way_at_the_limit(site):
    headers = {"Content-Length": "1", "Expect": "100-continue"}
    # Unlike a signal, the command returns only when no old instance accepts.
    with service_of(site) as service, ExitStack() as stack:
        service.start("--workers=1")
        port = int(service.status()["address"].rpartition(":")[2])
        log = service.beside(".log")
        uploads = []
        for _ in range(DRAINING_RELEASES_MAX + 1):
            assert "cutting" not in log.read_text()
            uploads.append(stack.enter_context(Wire(port)))
            asked = request_bytes("/echo.php", "POST", headers)
            assert uploads[-1].exchange(asked).status == 100
            service.configure(new_edge())
            service.must("reload")
        assert uploads[0].read_to_end() == b""
        assert f"at most {DRAINING_RELEASES_MAX} may drain" in log.read_text()
        assert {upload.exchange(b"x").text for upload in uploads[1:]} == {"x"}


@pytest.mark.parametrize("changes", [{}, new_edge()], ids=["deploy", "edge"])
def test_status_lists_the_releases_that_drain(site, changes):
    with service_of(site) as service:
        service.start("--workers=1")
        assert service.status()["draining"] == []
        with Wire(int(service.status()["address"].rpartition(":")[2])) as wire:
            wire.send(request_bytes("/hold.php?gate=gate"))
            wait_until((site.scratch / "gate.pid").exists, "the script to start")
            service.configure(changes)
            service.must("reload")
            (old,) = service.status()["draining"]
            assert (old["connections"], old["busyWorkers"]) == (1, 1)
            assert old["seconds"] <= service.status()["uptimeSeconds"]
            line = f"busy workers 1, pending requests 0, root {site.root}\n"
            assert line in service.must("status").stdout
            (site.scratch / "gate.open").touch()
        wait_until(lambda: not service.status()["draining"], "its end")


@pytest.mark.parametrize(
    "changes, left", [({}, 1), (new_edge(), 2)], ids=["deploy", "edge"]
)
def test_a_draining_release_gives_up_its_idle_workers(serve, site, changes, left):
    server = serve("--workers=6")
    zygote = server.zygote
    held = HeldRequest(server, site)
    assert server.reload(changes) is None
    wait_until(lambda: len(processes.children(zygote)) == left, "the idle ones to end")
    assert held.finish().text == "released"


def test_a_stop_limits_the_drains_of_earlier_reloads(serve, site):
    server = serve()
    HeldRequest(server, site)
    assert server.reload_edge({"stopTimeout": 0.2}) is None
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert "1 running scripts: Q.webserver.stopTimeout" in server.log


def test_a_stuck_old_instance_is_killed(serve):
    server = serve(settings={"stopTimeout": 0.1})
    (stuck,) = server.instances
    os.kill(stuck, signal.SIGSTOP)
    assert server.reload_edge() is None
    wait_until(lambda: not processes.exists(stuck), "its end")


@pytest.mark.parametrize(
    "fate", ["dies", pytest.param("stays stuck", marks=pytest.mark.full)]
)
def test_a_connection_that_woke_only_the_old_instance_is_served(serve, fate):
    server = serve()
    (old,) = server.instances
    let_instance_catch_up(server)
    os.kill(old, signal.SIGSTOP)
    wait_until(lambda: processes.status(old)["State"][0] == "T", "it to stop")
    try:
        # Only the new instance can answer this, as it first looks at the listener.
        first = server.wire()
        assert server.reload_edge() is None
        assert first.exchange(HELLO).text == "hello"
        second = server.wire()
        second.send(HELLO)
        if fate == "dies":
            kill(old)
        assert second.read_response().text == "hello"
    finally:
        if processes.exists(old):
            kill(old)


def test_a_reload_that_fails_last_leaves_no_listener_without_an_instance(serve, site):
    def take_the_port_during_the_health_check():
        wait_until((site.scratch / "gate.pid").exists, "the health check")
        rival.listen()
        (site.scratch / "gate.open").touch()

    server = serve(settings={"admin.listen": f"{HOST}:0"})
    with socket.socket() as rival, ThreadPoolExecutor() as threads:
        rival.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        rival.bind((HOST, 0))
        threads.submit(take_the_port_during_the_health_check)
        changes = {
            "instances": 2,
            "admin.listen": f"{HOST}:{rival.getsockname()[1]}",
            "health.path": "/hold.php?gate=gate",
        }
        assert "cannot listen" in server.reload(changes)
    for _ in range(30):
        let_instance_catch_up(server)
