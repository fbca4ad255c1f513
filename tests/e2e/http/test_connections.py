"""The life of an HTTP/1 connection: keep-alive, pipelining and the ways it ends."""

import pytest

from tests.harness import request_bytes
from tests.harness.sample_site import (
    UNBUFFER,
    HeldRequest,
    let_instance_catch_up,
    md5,
    noise,
)

both_sources = pytest.mark.parametrize("target", ["/hello.txt", "/echo.php?say=hello"])


@pytest.mark.smoke
@both_sources
def test_http11_stays_open(server, target):
    wire = server.wire()
    for _ in range(3):
        response = wire.exchange(request_bytes(target))
        assert (response.status, response.text) == (200, "hello")
        assert response.header("Date").endswith(" GMT")


@both_sources
def test_connection_close_is_honoured(server, target):
    wire = server.wire()
    response = wire.exchange(request_bytes(target, headers={"Connection": "close"}))
    assert (response.text, response.header("Connection")) == ("hello", "close")
    assert wire.read_to_end() == b""


@both_sources
def test_http10_needs_no_host_and_closes(server, target):
    wire = server.wire()
    assert wire.exchange(f"GET {target} HTTP/1.0\r\n\r\n".encode()).text == "hello"
    assert wire.read_to_end() == b""


@both_sources
def test_http10_may_ask_for_keep_alive(server, target):
    wire = server.wire()
    request = request_bytes(target, headers={"Connection": "Keep-Alive"}, version="1.0")
    for _ in range(2):
        response = wire.exchange(request)
        assert (response.text, response.header("Connection")) == ("hello", "keep-alive")


def test_a_stream_is_chunked_for_http11(server):
    wire = server.wire()
    response = wire.exchange(request_bytes("/stream.php"))
    assert (response.header("Transfer-Encoding"), response.text) == (
        "chunked",
        "onetwo",
    )
    assert wire.exchange(request_bytes("/hello.txt")).text == "hello"


def test_a_stream_ends_with_the_connection_for_http10(server):
    keep_alive = {"Connection": "keep-alive"}
    response = server.wire().exchange(
        request_bytes("/stream.php", headers=keep_alive, version="1.0")
    )
    assert response.header("Transfer-Encoding") is None
    assert (response.header("Connection"), response.text) == ("close", "onetwo")


@pytest.mark.parametrize(
    "target, status",
    [
        ("/hello.txt", 200),
        ("/echo.php?say=hello", 200),
        ("/stream.php", 200),
        ("/flood.php", 200),
        ("/Q/health", 200),
        ("/missing", 404),
    ],
)
def test_head_gets_no_body(server, target, status):
    wire = server.wire()
    wire.send(request_bytes(target, "HEAD") + request_bytes("/hello.txt"))
    assert wire.read_head().status == status
    assert wire.read_response().text == "hello"


def test_pipelined_requests_are_answered_in_order(server):
    requests, expected = [], []
    for number in range(100):
        requests += [
            request_bytes(f"/echo.php?say={number}"),
            request_bytes("/hello.txt"),
            request_bytes("/echo.php", "POST", body=b"body %d" % number),
        ]
        expected += [f"{number}", "hello", f"body {number}"]
    wire = server.wire()
    wire.send(b"".join(requests))
    assert [wire.read_response().text for _ in requests] == expected


def test_a_pipeline_may_outgrow_the_input_backlog(serve, site):
    held = HeldRequest(serve(), site)
    bodies = [noise(20_000 + number) for number in range(6)]
    for body in bodies:
        held.wire.send(request_bytes("/describe.php", "POST", body=body))
    assert held.finish().text == "released"
    for body in bodies:
        assert held.wire.read_response().json()["md5"] == md5(body)


def test_nothing_is_served_after_connection_close(server):
    wire = server.wire()
    last = request_bytes("/hello.txt", headers={"Connection": "close"})
    assert wire.exchange(last + request_bytes("/hello.txt")).text == "hello"
    assert wire.read_to_end() == b""


def test_a_request_may_arrive_byte_by_byte(server):
    wire = server.wire()
    for byte in request_bytes("/echo.php", "POST", body=b"slowly"):
        wire.send(bytes([byte]))
        let_instance_catch_up(server)
    assert wire.read_response().text == "slowly"


def test_a_blank_line_between_requests_is_ignored(server):
    wire = server.wire()
    wire.send(request_bytes("/echo.php", "POST", body=b"first") + b"\r\n")
    assert wire.read_response().text == "first"
    assert wire.exchange(request_bytes("/hello.txt")).text == "hello"


def test_an_absolute_target_overrides_host(server):
    request = request_bytes("http://example.test/describe.php?a=1")
    seen = server.wire().exchange(request).json()
    assert seen["REQUEST_URI"] == "/describe.php?a=1"
    assert seen["SERVER_NAME"] == "example.test"


def test_options_for_the_whole_server(server):
    response = server.wire().exchange(request_bytes("*", "OPTIONS"))
    assert (response.status, response.body) == (200, b"")


def test_a_half_closed_client_gets_all_its_answers(server):
    wire = server.wire()
    targets = ["/echo.php?say=first", "/hello.txt", "/stream.php"]
    wire.send(b"".join(request_bytes(target) for target in targets))
    wire.half_close()
    assert [wire.read_response().text for _ in targets] == ["first", "hello", "onetwo"]
    assert wire.read_to_end() == b""


def test_a_half_close_does_not_abort_a_running_script(serve, site):
    server = serve()
    held = HeldRequest(server, site, flush=True)
    held.wire.half_close()
    let_instance_catch_up(server)
    assert held.finish().text == "held, released"


def test_a_pipelined_request_behind_an_old_half_close_is_served(serve, site):
    held = HeldRequest(serve(), site)
    held.wire.send(request_bytes("/echo.php?say=second"))
    held.wire.half_close()
    assert not held.wire.readable(within_seconds=1.2)  # A FIN is old after a second.
    assert held.finish().text == "released"
    assert held.wire.read_response().text == "second"


@pytest.mark.parametrize("leave", ["reset", "close"])
def test_a_client_that_leaves_aborts_its_script(serve, site, leave):
    site.php(
        "endless.php",
        UNBUFFER
        + """
        register_shutdown_function(fn() => file_put_contents(
            __DIR__ . '/../scratch/aborted', connection_aborted()));
        for (;;) { echo '.'; flush(); usleep(2000); }
        """,
    )
    server = serve("--workers=1")
    wire = server.wire()
    wire.send(request_bytes("/endless.php"))
    assert wire.read_head().status == 200
    getattr(wire, leave)()
    assert server.get("/echo.php?say=next").text == "next"
    assert (site.scratch / "aborted").read_text() == "1"


def test_an_unfinished_request_never_reaches_php(serve, site):
    server = serve("--workers=1")
    wire = server.wire()
    wire.send(request_bytes("/record.php?say=cut", "POST", body=b"0123456789")[:-1])
    wire.half_close()
    assert wire.read_response().status == 400
    server.get("/record.php?say=whole")
    assert (site.scratch / "record").read_text() == "whole\n"
