"""Bodies reach PHP whole, however they are framed and wherever they wait."""

import io

import pytest

from tests.harness import request_bytes
from tests.harness.sample_site import MIB, let_instance_catch_up, md5, noise

CHUNKED = {"Transfer-Encoding": "chunked"}
EXPECT = {"Expect": "100-continue"}
# Around 64 KB a body moves to the spool.
SIZES = [0, 1, 65535, 65536, 65537, 3 * MIB + 1]


def assert_received(response, body):
    seen = response.json()
    assert (seen["length"], seen["md5"]) == (len(body), md5(body))
    assert seen["CONTENT_LENGTH"] == str(len(body))


@pytest.mark.parametrize("size", SIZES)
def test_a_body_with_a_length(server, size):
    body = noise(size)
    assert_received(server.request("PUT", "/describe.php", body), body)


@pytest.mark.parametrize("size", SIZES)
def test_a_chunked_body(server, size):
    body = noise(size)
    stream = io.BytesIO(body)
    pieces = iter(lambda: stream.read(7001), b"")
    assert_received(server.request("PUT", "/describe.php", pieces), body)


def test_chunk_extensions_and_trailers_are_dropped(server):
    wire = server.wire()
    wire.send(request_bytes("/describe.php", "POST", CHUNKED))
    wire.send(b"3;note=1\r\nabc\r\nA\r\n0123456789\r\n0\r\nX-Late: 1\r\n\r\n")
    response = wire.read_response()
    assert_received(response, b"abc0123456789")
    assert "HTTP_X_LATE" not in response.json()
    assert wire.exchange(request_bytes("/hello.txt")).text == "hello"


@pytest.mark.parametrize("target", ["/hello.txt", "/pid.php", "/missing"])
def test_a_body_that_nobody_reads_is_not_taken_for_a_request(server, target):
    wire = server.wire()
    wire.exchange(request_bytes(target, body=request_bytes("/echo.php?say=body")))
    assert wire.exchange(request_bytes("/echo.php?say=next")).text == "next"


@pytest.mark.parametrize(
    "framing, body",
    [({"Content-Length": "4"}, b"body"), (CHUNKED, b"4\r\nbody\r\n0\r\n\r\n")],
)
def test_expect_gets_100_before_the_body(server, framing, body):
    wire = server.wire()
    head = request_bytes("/echo.php", "POST", EXPECT | framing)
    assert wire.exchange(head).status == 100
    response = wire.exchange(body)
    assert (response.status, response.text) == (200, "body")


def test_http10_never_gets_100(server):
    request = request_bytes("/echo.php", "POST", EXPECT, b"body", version="1.0")
    assert server.wire().exchange(request).status == 200


def test_a_slow_upload_holds_no_worker(serve):
    server = serve("--workers=1")
    body = noise(200_000)
    request = request_bytes("/describe.php", "POST", body=body)
    wire = server.wire()
    wire.send(request[:-1])
    let_instance_catch_up(server)
    assert server.get("/echo.php?say=free").text == "free"
    assert_received(wire.exchange(request[-1:]), body)


def test_many_uploads_at_once_stay_apart(server):
    # Together they outgrow the ring of receive buffers.
    bodies = [noise(300_000 + number) for number in range(100)]
    wires = [server.wire() for _ in bodies]
    for wire, body in zip(wires, bodies):
        wire.send(request_bytes("/describe.php", "POST", body=body))
    for wire, body in zip(wires, bodies):
        assert_received(wire.read_response(), body)
