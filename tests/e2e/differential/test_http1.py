"""The cases that need HTTP/1's own bytes."""

import pytest

from tests.e2e.differential.pair import comparable, page
from tests.harness import Protocol, request_bytes, variant

pytestmark = pytest.mark.skipif(
    Protocol(variant.current().protocol).is_http2, reason="tests HTTP/1's own framing"
)

POST = b"POST /input.php HTTP/1.1\r\nHost: localhost\r\n"


def exchange(both, data):
    return both.same_response(lambda server: server.wire().exchange(data))


@pytest.mark.parametrize(
    "path, status, reason",
    [
        (page(""), 200, "OK"),
        (page("", code=404), 404, "Not Found"),
        (page("", "Location: /"), 302, "Found"),
        (page("", "HTTP/1.1 404 Nothing Here"), 404, "Nothing Here"),
        (page("", "Status: 299 Own Words"), 299, "Own Words"),
    ],
)
def test_reason_phrases(both, path, status, reason):
    def observe(server):
        response = server.wire().exchange(request_bytes(path))
        return response.status, response.reason

    assert both.same(observe) == (status, reason)


@pytest.mark.smoke
def test_pipelined_requests_are_answered_in_order(both):
    def observe(server):
        wire = server.wire()
        wire.send(
            request_bytes(page("first"), "POST", body=b"unread")
            + request_bytes("/pages/")
            + request_bytes(page("third"))
        )
        return [comparable(wire.read_response()) for _ in range(3)]

    bodies = [response["body"] for response in both.same(observe)]
    assert bodies == [b"first", b"<h1>An index page</h1>\n", b"third"]


@pytest.mark.parametrize(
    "method, path",
    [
        ("HEAD", page("dropped")),
        ("HEAD", "/large.php?pieces=100&size=4096"),
        ("HEAD", "/pages/"),
        ("HEAD", "/missing.php"),
        ("GET", page("dropped", code=204)),
        ("GET", page("dropped", code=304)),
        ("GET", page("dropped", "Content-Length: 7", code=204)),
        ("GET", page("dropped", "Content-Length: 7", code=304)),
        ("GET", page("dropped", "Content-Length: 0")),
    ],
)
def test_no_bytes_follow_a_head_without_a_body(both, method, path):
    def observe(server):
        wire = server.wire()
        wire.send(request_bytes(path, method) + request_bytes(page("next")))
        head = wire.read_head()
        return head.status, head.header("Transfer-Encoding"), wire.read_response().text

    assert both.same(observe)[1:] == (None, "next")


def test_output_past_the_content_length_does_not_reach_the_next_response(both):
    def observe(server):
        wire = server.wire()
        paths = [page("12345", "Content-Length: 3"), page("next")]
        return [wire.exchange(request_bytes(path)).text for path in paths]

    assert both.same(observe) == ["123", "next"]


def test_output_short_of_the_content_length_closes_the_connection(both):
    def observe(server):
        wire = server.wire()
        # Unbuffered, nginx passes on what there is before it closes.
        headers = ["Content-Length: 9", "X-Accel-Buffering: no"]
        wire.send(request_bytes(page("12345", *headers)))
        return wire.read_head().header("Content-Length"), wire.read_to_end()

    assert both.same(observe) == ("9", b"12345")


@pytest.mark.parametrize("path", ["/large.php?pieces=100&size=4096", "/pages/"])
@pytest.mark.parametrize(
    "version, headers", [("1.0", {}), ("1.1", {"Connection": "close"})]
)
def test_the_last_request_of_a_connection(both, path, version, headers):
    def observe(server):
        wire = server.wire()
        response = wire.exchange(request_bytes(path, headers=headers, version=version))
        if version == "1.0":
            assert response.header("Transfer-Encoding") is None
        return comparable(response), response.header("Connection"), wire.read_to_end()

    response, connection, rest = both.same(observe)
    assert (response["status"], connection, rest) == (200, "close", b"")


def test_http_1_0_keeps_alive_on_request(both):
    def observe(server):
        wire = server.wire()
        data = request_bytes(
            "/pages/", "GET", {"Connection": "keep-alive"}, None, "1.0"
        )
        return [wire.exchange(data).header("Connection") for _ in range(2)]

    assert both.same(observe) == ["keep-alive", "keep-alive"]


@pytest.mark.parametrize(
    "head, protocol",
    [(b"HTTP/1.0\r\n", "HTTP/1.0"), (b"HTTP/1.1\r\nHost: a\r\n", "HTTP/1.1")],
)
def test_server_protocol(both, head, protocol):
    data = b"GET /environment.php?name=SERVER_PROTOCOL " + head + b"\r\n"
    assert exchange(both, data).json()["server"] == protocol


def test_absolute_target(both):
    def observe(server):
        data = request_bytes("http://other.test/server.php/a?b=1")
        found = server.wire().exchange(data).json()
        return found["REQUEST_URI"], found["PATH_INFO"], found["SERVER_NAME"]

    assert both.same(observe) == ("/server.php/a?b=1", "/a", "other.test")


def test_expect_100_continue(both):
    def ask(server):
        wire = server.wire()
        head = POST + b"Expect: 100-continue\r\nContent-Length: 4\r\n\r\n"
        assert wire.exchange(head).status == 100
        return wire.exchange(b"body")

    assert both.same_response(ask).json()["size"] == 4


def test_chunk_extensions_and_trailers(both):
    chunks = b"2;name=value\r\nab\r\nA\r\n0123456789\r\n0\r\nX-Trailer: 1\r\n\r\n"
    response = exchange(both, POST + b"Transfer-Encoding: chunked\r\n\r\n" + chunks)
    assert response.json()["size"] == 12


def test_a_half_closed_client_gets_its_file(both):
    def ask(server):
        wire = server.wire()
        wire.send(request_bytes("/pages/"))
        wire.half_close()
        return wire.read_response()

    assert "An index page" in both.same_response(ask).text


REFUSED = {
    "length and chunks": (
        POST + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        400,
    ),
    "two lengths": (POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", 400),
    "signed length": (POST + b"Content-Length: +1\r\n\r\na", 400),
    "bad chunk size": (POST + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
    "folded line": (POST + b"X-A: 1\r\n 2\r\n\r\n", 400),
    "space before colon": (POST + b"X-A : 1\r\n\r\n", 400),
    "NUL in a value": (POST + b"X-A: 1\x002\r\n\r\n", 400),
    "two hosts": (POST + b"Host: other.test\r\n\r\n", 400),
    "no host": (b"GET / HTTP/1.1\r\n\r\n", 400),
    "bad host": (b"GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400),
    "relative target": (b"GET index.php HTTP/1.1\r\nHost: a\r\n\r\n", 400),
    "huge body": (POST + b"Content-Length: 99999999999\r\n\r\n", 413),
    "later version": (b"GET / HTTP/2.0\r\nHost: a\r\n\r\n", 505),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused_requests(both, case):
    data, status = REFUSED[case]

    def observe(server):
        with server.wire() as wire:
            response = wire.exchange(data)
            wire.half_close()  # Or nginx would linger for the rest of a body.
            return response.status, response.header("Connection"), wire.read_to_end()

    assert both.same(observe) == (status, "close", b"")


def test_without_a_host_only_velocity_has_a_server_name(both):
    data = b"GET /server.php HTTP/1.0\r\n\r\n"
    assert both.reference.wire().exchange(data).json()["SERVER_NAME"] == ""
    assert both.velocity.wire().exchange(data).json()["SERVER_NAME"] == "127.0.0.1"


def test_http_1_0_gets_no_early_hints(both):
    response = both.velocity.wire().exchange(request_bytes("/hints.php", version="1.0"))
    assert (response.status, response.text) == (200, "page")
