"""The figures of /Q/metrics, /Q/api/overview and /Q/api/workers follow real traffic."""

import subprocess
import time

import pytest

from tests.harness import sample_site
from tests.harness import request_bytes, wait_until
from tests.harness.sample_site import DEATHS, HeldRequest, kill, queue


@pytest.fixture
def start(site, serve):
    sample_site.install(site)

    def start(**settings):
        environment = {"VELOCITY_TOKEN": "a-token-for-the-figures"}
        return serve(settings=settings, environment=environment, expected_errors=DEATHS)

    return start


def read(server, path):
    response = server.get(path, {"Authorization": "Bearer a-token-for-the-figures"})
    assert response.status == 200
    return response


def samples(server):
    lines = read(server, "/Q/metrics").text.splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {name.removeprefix("velocity_"): float(value) for name, value in pairs}


def expect(server, wanted):
    def found():
        now = samples(server)
        return {name: now.get(name) for name in wanted}

    wait_until(lambda: found() == wanted, f"the samples {wanted}")


def requests(kind, status):
    return f'requests_total{{kind="{kind}",status="{status}"}}'


@pytest.mark.smoke
def test_requests_count_by_kind_and_status_over_both_protocols(start):
    server = start(instances=2)
    for connect in (server.client, server.http2) * 3:
        with connect() as client:
            for target in ("/hello.txt", "/echo.php", "/missing", "/Q/health"):
                client.get(target)
    with server.wire() as wire:
        assert wire.exchange(b"GET /\x01 HTTP/1.1\r\n\r\n").status == 400
    expect(
        server,
        {
            requests("static", 200): 6,
            requests("php", 200): 6,
            requests("server", 404): 6,
            requests("server", 400): 1,
            'request_duration_seconds_count{kind="php"}': 6,
            "queue_wait_seconds_count": 6,
            "pool_size": 4,
        },
    )
    overview = read(server, "/Q/api/overview").json()
    assert overview["responses"] == {"1xx": 0, "2xx": 12, "3xx": 0, "4xx": 7, "5xx": 0}
    assert overview["requests"] == sum(overview["latency"]["counts"]) == 19
    assert (overview["instances"], overview["poolSize"]) == (2, 2)


def test_promtool_has_no_objection(start):
    server = start()
    server.get("/echo.php")
    metrics = read(server, "/Q/metrics")
    assert metrics.header("Content-Type").startswith("text/plain; version=0.0.4")
    command = ["promtool", "check", "metrics"]
    checked = subprocess.run(command, input=metrics.body, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")


def test_a_busy_worker_and_its_queue(start, site):
    server = start(workers=1)
    held = HeldRequest(server, site)
    with held.wire, queue(server, "/echo.php") as waiting:
        queued_at = time.monotonic()
        expect(server, {'workers{state="busy"}': 1, "queue_depth": 1})
        listing = read(server, "/Q/api/workers").json()
        (worker,) = listing["workers"]
        assert (listing["busy"], listing["idle"], listing["pending"]) == (1, 0, 1)
        assert (worker["pid"], worker["uri"]) == (held.worker, "/hold.php?gate=gate")
        waited = time.monotonic() - queued_at
        held.finish()
        waiting.read_response()
    expect(server, {'workers{state="idle"}': 1, "queue_wait_seconds_count": 2})
    found = samples(server)
    assert found["queue_wait_seconds_sum"] >= waited
    assert found['request_duration_seconds_sum{kind="php"}'] >= 2 * waited
    (worker,) = read(server, "/Q/api/workers").json()["workers"]
    assert (worker["busy"], worker["uri"], worker["requests"]) == (False, "", 2)


def test_a_client_that_leaves_counts_once_as_499(start, site):
    server = start(workers=1)
    held = HeldRequest(server, site)
    held.wire.reset()
    with server.http2() as client:
        stream = client.begin("/echo.php")
        expect(server, {"queue_depth": 1})
        stream.reset()
        expect(server, {requests("php", 499): 2})
    held.release()
    with server.wire() as wire:
        assert wire.exchange(request_bytes("/echo.php")).status == 200
    expect(server, {requests("php", 499): 2, requests("php", 200): 1})


def test_replacements_and_totals_survive_a_reload(start):
    server = start(workers=1, maxRequests=2)
    served = [int(server.get("/pid.php").text) for _ in range(3)]
    kill(served[-1])
    server.wait_for_log(f"worker {served[-1]} replaced")
    server.replace()
    expect(
        server,
        {
            requests("php", 200): 3,
            'worker_replacements_total{reason="maxRequests"}': 1,
            'worker_replacements_total{reason="died"}': 1,
        },
    )
    newer, older = read(server, "/Q/api/overview").json()["replacements"]
    assert (newer["pid"], newer["reason"], newer["requests"]) == (served[2], "died", 1)
    assert (older["pid"], older["reason"]) == (served[0], "maxRequests")
    assert older["detail"] == "Q.webserver.maxRequests is 2"
    assert abs(newer["time"] / 1000 - time.time()) < 300


def test_rewinds_are_timed(start, site):
    server = start(workers=1, warmup=site.php("../warmup.php", "$warm = 1;"))

    def timed():
        server.get("/echo.php")
        return samples(server)["worker_reset_seconds_count"] >= 3

    wait_until(timed, "three rewinds to be timed")
    found = samples(server)
    assert found["worker_reset_seconds_count"] <= found[requests("php", 200)]
    assert found["worker_reset_seconds_sum"] > 0
