"""A request that two parsers could read in two ways is refused, with a close."""

import pytest

from tests.harness import request_bytes

POST = b"POST /echo.php HTTP/1.1\r\nHost: a\r\n"
CHUNKED = POST + b"Transfer-Encoding: chunked\r\n\r\n"
GET = b"GET /hello.txt HTTP/1.1\r\n"

MALFORMED = {
    "length, then coding": POST
    + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "coding, then length": POST
    + b"Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n",
    "two lengths": POST + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "list of lengths": POST + b"Content-Length: 1, 2\r\n\r\nab",
    "negative length": POST + b"Content-Length: -1\r\n\r\n",
    "signed length": POST + b"Content-Length: +1\r\n\r\na",
    "hexadecimal length": POST + b"Content-Length: 0x1\r\n\r\na",
    "overflowing length": POST + b"Content-Length: 18446744073709551617\r\n\r\na",
    "chunked in HTTP/1.0": CHUNKED.replace(b"1.1", b"1.0") + b"0\r\n\r\n",
    "chunk size is no number": CHUNKED + b"z\r\na\r\n0\r\n\r\n",
    "overflowing chunk size": CHUNKED + b"10000000000000001\r\na\r\n0\r\n\r\n",
    "chunk longer than its size": CHUNKED + b"1\r\nab\r\n0\r\n\r\n",
    "bare LF after a chunk size": CHUNKED + b"1\na\r\n0\r\n\r\n",
    "bare LF after a chunk": CHUNKED + b"1\r\na\n0\r\n\r\n",
    "folded line": GET + b"Host: a\r\nX-A: b\r\n c\r\n\r\n",
    "bare LF after the request line": b"GET /hello.txt HTTP/1.1\nHost: a\r\n\r\n",
    "bare LF after a field": GET + b"Host: a\nX-A: b\r\n\r\n",
    "bare LF ends the head": GET + b"Host: a\r\n\n",
    "bare CR": GET + b"Host: a\r\nX-A: b\rX-B: c\r\n\r\n",
    "NUL in a value": GET + b"Host: a\r\nX-A: b\0c\r\n\r\n",
    "space before a colon": POST + b"Content-Length : 1\r\n\r\na",
    "no colon": GET + b"Host: a\r\nX-A\r\n\r\n",
    "no Host": GET + b"\r\n",
    "two Hosts": GET + b"Host: a\r\nHost: a\r\n\r\n",
    "slash in Host": GET + b"Host: a/b\r\n\r\n",
    "no version": b"GET /hello.txt\r\n\r\n",
    "relative target": b"GET hello.txt HTTP/1.1\r\nHost: a\r\n\r\n",
    "space in the target": b"GET /a b HTTP/1.1\r\nHost: a\r\n\r\n",
}

UNSUPPORTED = {
    417: POST + b"Expect: miracles\r\nContent-Length: 1\r\n\r\na",
    501: POST + b"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
    505: b"GET /hello.txt HTTP/3.0\r\nHost: a\r\n\r\n",
}


def assert_refused(wire, request, status):
    response = wire.exchange(request + request_bytes("/hello.txt"))
    assert (response.status, response.header("Connection")) == (status, "close")
    assert wire.read_to_end() == b""


@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed(server, fault):
    assert_refused(server.wire(), MALFORMED[fault], 400)


@pytest.mark.parametrize("status", UNSUPPORTED)
def test_unsupported(server, status):
    assert_refused(server.wire(), UNSUPPORTED[status], status)


def test_requests_before_a_bad_one_are_answered(server):
    wire = server.wire()
    wire.send(request_bytes("/echo.php?say=good") + MALFORMED["no Host"])
    assert wire.read_response().text == "good"
    refusal = wire.read_response()
    assert refusal.status == 400
    assert "Host" in refusal.text
