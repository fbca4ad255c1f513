"""Sizes, times and counts: each limit lets its own value pass, and no more."""

import time

import pytest

from tests.harness import request_bytes, wait_until
from tests.harness.sample_site import (
    FLOOD_MIB,
    MIB,
    SMALL_WINDOW_BYTES,
    HeldRequest,
    flood,
    md5,
    noise,
    start_flood,
)

HEAD_BYTES_MAX = 64 << 10
BRIEF_SECONDS = 0.2
HELLO = request_bytes("/hello.txt")


def head_of(size):
    bare = request_bytes("/describe.php", headers={"X-Fill": ""})
    return request_bytes("/describe.php", headers={"X-Fill": "a" * (size - len(bare))})


def test_the_largest_head_reaches_php(server):
    request = head_of(HEAD_BYTES_MAX)
    fill = server.wire().exchange(request).json()["HTTP_X_FILL"]
    assert f"X-Fill: {fill}\r\n".encode() in request


@pytest.mark.parametrize("size", [HEAD_BYTES_MAX + 1, MIB])
def test_a_larger_head_gets_431(server, size):
    wire = server.wire()
    assert wire.exchange(head_of(size)).status == 431
    assert wire.read_to_end() == b""


@pytest.mark.parametrize(
    "frame", [bytes, lambda body: [body]], ids=["sized", "chunked"]
)
def test_a_body_over_the_limit_gets_413(serve, frame):
    server = serve(settings={"maxBodySize": 1})
    assert server.post("/describe.php", frame(bytes(MIB))).json()["length"] == MIB
    refusal = server.post("/describe.php", frame(bytes(MIB + 1)))
    assert (refusal.status, refusal.header("Connection")) == (413, "close")
    assert "maxBodySize" in refusal.text


def test_413_comes_in_place_of_100(server):
    headers = {"Expect": "100-continue", "Content-Length": str(1024 * MIB + 1)}
    request = request_bytes("/echo.php", "POST", headers)
    assert server.wire().exchange(request).status == 413


def test_a_higher_post_max_size_raises_the_limit(serve):
    server = serve("-d", "post_max_size=2G")
    for length, status in [(2048 * MIB, 100), (2048 * MIB + 1, 413)]:
        headers = {"Expect": "100-continue", "Content-Length": str(length)}
        request = request_bytes("/echo.php", "POST", headers)
        assert server.wire().exchange(request).status == status


def test_a_silent_client_is_closed(serve):
    assert serve(settings={"timeout.read": BRIEF_SECONDS}).wire().read_to_end() == b""


@pytest.mark.parametrize(
    "part",
    [HELLO[:-2], request_bytes("/echo.php", "POST", body=b"body")[:-1]],
    ids=["head", "body"],
)
def test_a_stalled_request_gets_408(serve, part):
    wire = serve(settings={"timeout.read": 1}).wire()
    assert wire.exchange(part).status == 408
    assert wire.read_to_end() == b""


def test_a_trickle_does_not_extend_the_time_for_a_head(serve):
    wire = serve(settings={"timeout.read": 1}).wire()
    wire.send(HELLO[:-2] + b"X-Slow: ")

    def trickle():
        wire.send(b"a")
        return wire.readable()

    wait_until(trickle, "the server to give up")
    assert wire.read_response().status == 408


def test_a_body_may_take_long_while_it_keeps_coming(serve):
    wire = serve(settings={"timeout.read": 1}).wire()
    wire.send(request_bytes("/echo.php", "POST", {"Content-Length": "30"}))
    for _ in range(30):
        assert not wire.readable(within_seconds=0.05)
        wire.send(b"a")
    assert wire.read_response().body == b"a" * 30


def test_no_client_timeout_runs_while_php_does(serve, site):
    names = ["timeout.read", "timeout.write", "keepAlive.timeout"]
    held = HeldRequest(serve(settings=dict.fromkeys(names, 1)), site)
    assert not held.wire.readable(within_seconds=1.3)
    assert held.finish().text == "released"


def test_an_idle_connection_is_closed(serve):
    wire = serve(settings={"keepAlive.timeout": BRIEF_SECONDS}).wire()
    assert wire.exchange(HELLO).status == 200
    assert wire.readable(within_seconds=10)  # Well before the default.
    assert wire.read_to_end() == b""


def test_the_last_request_of_a_connection_says_so(serve):
    wire = serve(settings={"keepAlive.max": 3}).wire()
    closes = [wire.exchange(HELLO).header("Connection") == "close" for _ in range(3)]
    assert closes == [False, False, True]
    assert wire.read_to_end() == b""


def test_zero_lifts_a_limit(serve):
    names = ["timeout.read", "timeout.write", "keepAlive.timeout", "keepAlive.max"]
    names += ["maxConnections", "maxBodySize", "spool.max"]
    wire = serve(settings=dict.fromkeys(names, 0)).wire()
    body = noise(MIB)
    assert md5(
        wire.exchange(request_bytes("/echo.php", "POST", body=body)).body
    ) == md5(body)
    assert {wire.exchange(HELLO).status for _ in range(1001)} == {200}


def test_a_client_that_stops_reading_a_file_is_dropped(serve, site):
    site.write("large.bin", bytes(FLOOD_MIB * MIB))
    server = serve(settings={"timeout.write": BRIEF_SECONDS})
    wire = server.wire(SMALL_WINDOW_BYTES)
    wire.send(request_bytes("/large.bin"))
    wait_until(wire.was_reset, "the server to give up")
    assert server.get("/hello.txt").text == "hello"


def test_a_client_that_stops_reading_gives_its_worker_back(serve, site):
    settings = {"timeout.write": BRIEF_SECONDS, "spool.memory": 1, "spool.max": 1}
    server = serve("--workers=1", settings=settings)
    wire = start_flood(server, site)
    assert server.get("/echo.php?say=free").text == "free"
    with pytest.raises(ConnectionResetError):
        wire.read_response()


def test_a_slow_reader_that_keeps_reading_is_not_dropped(serve, site):
    wire = start_flood(serve(settings={"timeout.write": 1}), site)
    wire.read_head()
    body = bytearray()
    for chunk in wire.read_chunks():
        body += chunk
        time.sleep(2 * len(chunk) / (FLOOD_MIB * MIB))  # Two seconds in all.
    assert md5(body) == md5(flood())


def test_a_newcomer_gets_503_when_every_connection_is_busy(serve, site):
    server = serve(settings={"maxConnections": 2})
    held = [HeldRequest(server, site, gate) for gate in ("a", "b")]
    newcomer = server.wire()
    assert newcomer.exchange(HELLO).status == 503
    assert newcomer.read_to_end() == b""
    server.wait_for_log("maxConnections")

    assert [request.finish().text for request in held] == ["released"] * 2
    held[0].wire.half_close()
    assert held[0].wire.read_to_end() == b""
    assert server.get("/hello.txt").status == 200


def test_the_longest_idle_connection_makes_room_after_a_second(serve):
    server = serve(settings={"maxConnections": 2})
    older, newer = server.wire(), server.wire()
    before_idle = time.monotonic()
    assert [wire.exchange(HELLO).status for wire in (older, newer)] == [200, 200]

    wait_until(lambda: server.get("/hello.txt").status == 200, "room")
    assert time.monotonic() - before_idle > 0.95
    assert older.read_to_end() == b""
    assert newer.exchange(HELLO).status == 200
