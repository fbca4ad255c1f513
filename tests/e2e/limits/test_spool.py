"""Large bodies and slow readers wait in the spool, which is bounded."""

import time

import pytest

from tests.harness import processes, request_bytes, wait_until
from tests.harness.sample_site import (
    MIB,
    flood,
    let_instance_catch_up,
    md5,
    needs_root,
    noise,
    start_flood,
)


@pytest.fixture
def spool_dir(site):
    directory = site.directory / "spool"
    directory.mkdir()
    site.give_to_worker()
    return directory


def spool_files(server, spool_dir):
    (instance,) = server.instances
    return [
        target
        for target in processes.descriptors(instance)
        if target.startswith(f"{spool_dir}/")
    ]


@pytest.mark.parametrize("memory_mb", [64, 1], ids=["memory", "file"])
def test_a_slow_reader_holds_no_worker(serve, site, spool_dir, memory_mb):
    settings = {"spool.dir": spool_dir, "spool.memory": memory_mb}
    server = serve("--workers=1", settings=settings)
    slow = start_flood(server, site)
    assert server.get("/echo.php?say=free").text == "free"
    assert md5(slow.read_response().body) == md5(flood())
    assert slow.exchange(request_bytes("/hello.txt")).text == "hello"


def test_a_full_spool_pauses_the_worker_and_loses_nothing(serve, site):
    server = serve(settings={"spool.memory": 1, "spool.max": 2})
    slow = start_flood(server, site)
    time.sleep(0.5)  # Many times what the script needs when nothing pauses it.
    assert not (site.scratch / "flood.ended").exists()
    assert server.get("/echo.php?say=other").text == "other"
    assert md5(slow.read_response().body) == md5(flood())


@pytest.mark.parametrize(
    "frame", [bytes, lambda body: [body]], ids=["sized", "chunked"]
)
def test_a_body_beyond_the_memory_budget_arrives_whole(serve, spool_dir, frame):
    server = serve(settings={"spool.dir": spool_dir, "spool.memory": 1})
    body = noise(3 * MIB)
    assert server.post("/describe.php", frame(body)).json()["md5"] == md5(body)


def test_an_upload_beyond_the_spool_gets_503_and_frees_its_share(serve):
    settings = {"spool.memory": 1, "spool.max": 2}
    server = serve(settings=settings, expected_errors=["spool.max"])
    assert server.post("/describe.php", bytes(3 * MIB)).status == 503
    server.wait_for_log("spool.max")
    for _ in range(3):
        assert server.post("/describe.php", bytes(2 * MIB)).json()["length"] == 2 * MIB


def test_a_small_body_needs_no_room_in_the_spool(serve, site):
    server = serve(settings={"spool.memory": 1, "spool.max": 1})
    start_flood(server, site)
    assert server.post("/describe.php", bytes(60_000)).json()["length"] == 60_000


@needs_root
def test_an_upload_has_no_name_and_goes_with_its_client(serve, spool_dir):
    server = serve(settings={"spool.dir": spool_dir, "spool.memory": 1})
    wire = server.wire()
    wire.send(request_bytes("/describe.php", "POST", body=bytes(3 * MIB))[:-1])
    wait_until(lambda: spool_files(server, spool_dir), "a spool file")
    assert list(spool_dir.iterdir()) == []
    wire.reset()
    wait_until(lambda: not spool_files(server, spool_dir), "the file to be closed")


@needs_root
def test_a_spooled_response_goes_with_its_client(serve, site, spool_dir):
    server = serve(settings={"spool.dir": spool_dir, "spool.memory": 1})
    slow = start_flood(server, site)
    wait_until(lambda: spool_files(server, spool_dir), "a spool file")
    assert list(spool_dir.iterdir()) == []
    slow.reset()
    wait_until(lambda: not spool_files(server, spool_dir), "the file to be closed")


@needs_root
def test_a_reset_behind_a_burst_of_data_is_noticed(serve, spool_dir):
    server = serve(settings={"spool.dir": spool_dir, "spool.memory": 1})
    unfinished = request_bytes("/describe.php", "POST", body=bytes(3 * MIB))[:-1]
    for _ in range(30):
        wire = server.wire()
        wire.send(unfinished)
        wire.reset()
    let_instance_catch_up(server)
    wait_until(lambda: not spool_files(server, spool_dir), "the files to be closed")
