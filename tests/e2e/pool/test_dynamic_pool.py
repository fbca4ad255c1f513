"""Workers come and go: on demand, when idle, and after maxRequests."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import processes, request_bytes, wait_until
from tests.harness.sample_site import HeldRequest, needs_root, queue


@pytest.mark.smoke
def test_spares_start_and_the_rest_are_forked_on_demand(serve, site):
    server = serve("--workers=3", settings={"spareWorkers": 1})
    assert len(server.workers) == 1
    held = [HeldRequest(server, site, gate) for gate in "abc"]
    waiting = queue(server, "/pid.php")
    assert len(server.workers) == 3
    assert not waiting.readable()
    held[1].finish()
    assert int(waiting.read_response().text) == held[1].worker
    for request in held:
        request.release()


def test_the_longest_idle_retires_and_a_busy_one_never(serve, site):
    server = serve(
        "--workers=4", settings={"spareWorkers": 1, "idleWorkerTimeout": 0.2}
    )
    busy, *others = (HeldRequest(server, site, gate) for gate in "abcd")
    for request in others:
        request.finish()
    assert server.wait_for_workers(2) == sorted([busy.worker, others[-1].worker])
    time.sleep(0.4)
    assert busy.finish().text == "released"
    assert server.wait_for_workers(1) == [busy.worker]


@pytest.mark.smoke
def test_a_worker_is_replaced_after_max_requests(serve):
    server = serve("--workers=1", settings={"maxRequests": 3})
    pids = [int(server.get("/pid.php").text) for _ in range(7)]
    assert pids == [pids[0]] * 3 + [pids[3]] * 3 + [pids[6]]
    assert len(set(pids)) == 3
    server.wait_for_log(
        f"worker {pids[0]} replaced after 3 requests: Q.webserver.maxRequests is 3"
    )
    wait_until(lambda: not processes.exists(pids[0]), "it to be reaped")


def test_late_workers_have_the_libraries_data_with_the_same_protection(serve, site):
    site.php(
        "maps.php",
        "echo hash('md5', 'a'), simplexml_load_string('<a>b</a>'), PHP_EOL;"
        "readfile('/proc/self/maps');",
    )
    server = serve("--workers=1", settings={"maxRequests": 1})
    first, *_, last = (server.get("/maps.php").text.splitlines() for _ in range(20))

    def protection_by_page(maps, name=""):
        return {
            page: line.split()[1]
            for line in maps[1:]
            if name in line
            for page in range(*(int(at, 16) for at in line.split()[0].split("-")), 4096)
        }

    assert last[0] == first[0] == "0cc175b9c0f1b6a831c399e269772661b"
    assert any("/memfd:libc.so" in line for line in last)
    assert protection_by_page(first, ".so").items() <= protection_by_page(last).items()


def test_a_worker_forked_after_hundreds_of_others_serves(serve, site):
    site.php("grow.php", "echo strlen(gzdeflate(random_bytes(1 << 20), 0)) >> 20;")
    server = serve("--workers=280")
    assert server.get("/grow.php").text == "1"


def test_successors_are_ready_before_the_last_requests_end(serve, site):
    server = serve("--workers=3", settings={"maxRequests": 1})
    held = [HeldRequest(server, site, gate) for gate in "abc"]
    successors = set(server.wait_for_workers(6)) - {each.worker for each in held}
    waiting = queue(server, "/pid.php")
    assert not waiting.readable(), "no more than the pool's size run at once"
    for request in held:
        request.release()
    assert int(waiting.read_response().text) in successors


@needs_root
def test_a_burst_leaves_no_connection_with_php_or_in_close_wait(serve, site):
    site.php("nap.php", "usleep(20000);")
    server = serve("--workers=32", settings={"spareWorkers": 2})

    def sockets():
        command = ["ss", "-tanpH", f"sport = :{server.port}"]
        return subprocess.check_output(command, text=True)

    def visit(wire):
        return [wire.exchange(request_bytes("/nap.php")).status for _ in range(3)]

    wires = [server.wire() for _ in range(100)]
    with ThreadPoolExecutor(len(wires)) as clients:
        assert list(clients.map(visit, wires)) == [[200] * 3] * 100
    assert len(server.workers) > 2
    holders = set(map(int, re.findall(r"pid=(\d+)", sockets())))
    assert holders == {server.supervisor, *server.instances}

    for wire in wires:
        wire.close()
    wait_until(lambda: not re.search("ESTAB|CLOSE-WAIT", sockets()), "all to be closed")
