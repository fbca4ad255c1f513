"""Ambiguous requests and responses, through Velocity and through nginx.

Each case gives Velocity's outcome. nginx's must be the same, but where a second list
says that Velocity refuses what some release of nginx lets through, or does better.
"""

import pytest

from tests.e2e.proxy.upstream import answer
from tests.harness import Site, request_bytes
from tests.harness.nginx_proxy import NginxProxy

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"
CHUNKS = b"\r\n2\r\nhi\r\n0\r\n\r\n"
STRAY = answer(b"stray")
HI, REFUSED, CUT = (200, b"hi"), (502, None), None


def length(text):
    return b"Content-Length: %s\r\n" % text


TWO = length(b"2")

# The upstream keeps its connection open, unless the case's name ends in "closed".
RESPONSES = {
    "length": (OK + TWO + b"\r\nhi", HI),
    "length with zeros": (OK + length(b"002") + b"\r\nhi", HI),
    "chunks": (OK + CHUNKED + CHUNKS, HI),
    "chunks in capitals": (OK + CHUNKED.upper() + CHUNKS, HI),
    "extensions and trailers": (
        OK + CHUNKED + b"\r\n1;a=b\r\nh\r\n1;c;d\r\ni\r\n0\r\nX-Sum: 1\r\n\r\n",
        HI,
    ),
    "no length, closed": (OK + b"\r\nhi", HI),
    "HTTP/1.0, closed": (b"HTTP/1.0 200 OK\r\n\r\nhi", HI),
    "no reason": (b"HTTP/1.1 200\r\n" + TWO + b"\r\nhi", HI),
    "bare LF": (b"HTTP/1.1 200 OK\nContent-Length: 2\n\nhi", HI),
    "a response behind the length": (OK + TWO + b"\r\nhi" + STRAY, HI),
    "a response behind the chunks": (OK + CHUNKED + CHUNKS + STRAY, HI),
    "204 with a body": (answer(STRAY, status="204 No Content"), (204, b"")),
    "304 with a body": (answer(STRAY, status="304 Not Modified"), (304, b"")),
    "304 with chunks": (b"HTTP/1.1 304 Same\r\n" + CHUNKED + CHUNKS, (304, b"")),
    "folded line": (OK + b"X-A: b\r\n c\r\n" + TWO + b"\r\nhi", REFUSED),
    "space before a colon": (OK + b"Content-Length : 2\r\n\r\nhi", REFUSED),
    "NUL in a value": (OK + b"X-A: b\0c\r\n" + TWO + b"\r\nhi", REFUSED),
    "bare CR in a value": (OK + b"X-A: b\rc\r\n" + TWO + b"\r\nhi", REFUSED),
    "huge head": (answer(b"hi", "X-A: " + "b" * 70_000), REFUSED),
    "nothing, closed": (b"", REFUSED),
    "half a head, closed": (OK + b"Content-Le", REFUSED),
    "short of its length, closed": (OK + length(b"9") + b"\r\nhi", CUT),
    "no last chunk, closed": (OK + CHUNKED + b"\r\n2\r\nhi\r\n", CUT),
    "bad chunk size": (OK + CHUNKED + b"\r\n2\r\nhi\r\nzz\r\n", CUT),
    "chunk beyond its size": (OK + CHUNKED + b"\r\n1\r\nhi\r\n0\r\n\r\n", CUT),
}

# nginx 1.22 picks one reading of each, and takes an interim head for the final one.
STRICTER_RESPONSES = {
    "both lengths": (OK + TWO + CHUNKED + CHUNKS, REFUSED),
    "both lengths, the other way": (OK + CHUNKED + TWO + CHUNKS, REFUSED),
    "two lengths": (OK + length(b"1") + TWO + b"\r\nhi", REFUSED),
    "one length twice": (OK + TWO + TWO + b"\r\nhi", REFUSED),
    "list of lengths, closed": (OK + length(b"2, 2") + b"\r\nhi", REFUSED),
    "negative length, closed": (OK + length(b"-2") + b"\r\nhi", REFUSED),
    "signed length, closed": (OK + length(b"+2") + b"\r\nhi", REFUSED),
    "huge length, closed": (OK + length(b"9" * 20) + b"\r\nhi", REFUSED),
    "chunked twice": (OK + CHUNKED + CHUNKED + CHUNKS, REFUSED),
    "gzip and chunked": (
        OK + b"Transfer-Encoding: gzip, chunked\r\n" + CHUNKS,
        REFUSED,
    ),
    "identity, closed": (OK + b"Transfer-Encoding: identity\r\n\r\nhi", REFUSED),
    "chunks in HTTP/1.0": (b"HTTP/1.0 200 OK\r\n" + CHUNKED + CHUNKS, REFUSED),
    "no colon": (OK + b"X-A\r\n" + TWO + b"\r\nhi", REFUSED),
    "no HTTP, closed": (b"hi\r\n\r\n", REFUSED),
    "bare LF in chunks": (OK + CHUNKED + b"\r\n2\nhi\n0\n\n", CUT),
    "100 first": (b"HTTP/1.1 100 Continue\r\n\r\n" + answer(b"hi"), HI),
    "103 with a length": (
        b"HTTP/1.1 103 Hints\r\n" + TWO + b"\r\n" + answer(b"hi"),
        HI,
    ),
    "endless 102": (b"HTTP/1.1 102 Processing\r\n\r\n" * 40, REFUSED),
}


@pytest.fixture(scope="module")
def nginx(upstream):
    with Site() as site, NginxProxy(site.root, upstream.name) as started:
        yield started


def outcome_of(server, target):
    """Also checks that nothing of the response is left for a later visitor."""
    client = server.begin(target)
    try:
        while (response := client.read_response()).status < 200:
            pass
        outcome = response.status, response.body if response.status < 500 else None
    except (EOFError, ConnectionResetError):
        outcome = CUT
    client.close()
    for _ in range(3):
        assert server.get("/up/next").json()["target"] == "/up/next"
    return outcome


@pytest.mark.parametrize("name", RESPONSES)
def test_a_response_is_framed_as_by_nginx(server, nginx, upstream, name):
    data, expected = RESPONSES[name]
    target = upstream.says(data, then_closes=name.endswith("closed"))
    assert outcome_of(server, target) == expected
    assert outcome_of(nginx, target) == expected


@pytest.mark.parametrize("name", STRICTER_RESPONSES)
def test_a_response_that_nginx_guesses_at(server, upstream, name):
    data, expected = STRICTER_RESPONSES[name]
    target = upstream.says(data, then_closes=name.endswith("closed"))
    assert outcome_of(server, target) == expected


def test_early_hints_are_passed_on(server, upstream):
    hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
    client = server.begin(upstream.says(hints + answer(b"hi")))
    assert client.read_response().header("Link") == "</a.css>"
    assert client.read_response().body == b"hi"


def test_a_body_after_head_is_dropped_as_by_nginx(server, nginx, upstream):
    target = upstream.says(answer(STRAY))
    for each in (server, nginx):
        with each.client() as client:
            response = client.request("HEAD", target)
            assert response.header("Content-Length") == str(len(STRAY))
            assert client.get("/up/next").json()["target"] == "/up/next"


def test_a_late_body_after_head_is_nobodys_response(server, upstream):
    def run(peer):
        peer.send(answer(STRAY).removesuffix(STRAY))
        peer.read(1)
        peer.send(STRAY)

    with server.client() as client:
        assert client.request("HEAD", upstream.script(run)).status == 200
        assert client.get("/up/next").json()["target"] == "/up/next"


def test_a_body_that_the_upstream_ignores_begins_nobodys_request(server, upstream):
    target = upstream.says(answer(b"hi"))
    with server.client() as client:
        assert client.request("GET", target, b"stray").body == b"hi"
        assert client.get("/up/next").json()["method"] == "GET"


HIDDEN = request_bytes("/up/admin")
HIDDEN_CHUNK = b"\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(HIDDEN), HIDDEN)

# What follows the Host line, the status, and the body that the upstream gets whole.
REQUESTS = {
    "length": (TWO + b"\r\nhi", 200, b"hi"),
    "chunks": (CHUNKED + CHUNKS, 200, b"hi"),
    "extensions and trailers": (
        CHUNKED + b"\r\n2;a=b\r\nhi\r\n0\r\nContent-Length: 9\r\n\r\n",
        200,
        b"hi",
    ),
    "a request in the body": (
        length(b"%d" % len(HIDDEN)) + b"\r\n" + HIDDEN,
        200,
        HIDDEN,
    ),
    "a request in a chunk": (CHUNKED + HIDDEN_CHUNK, 200, HIDDEN),
    "length as an option": (
        b"Connection: Content-Length\r\n" + TWO + b"\r\nhi",
        200,
        b"hi",
    ),
    "coding as an option": (
        b"Connection: Transfer-Encoding\r\n" + CHUNKED + CHUNKS,
        200,
        b"hi",
    ),
    "coding with an underscore": (
        b"Transfer_Encoding: chunked\r\n" + TWO + b"\r\nhi",
        200,
        b"hi",
    ),
    "both lengths": (TWO + CHUNKED + CHUNKS, 400, None),
    "two lengths": (TWO + length(b"1") + b"\r\nhi", 400, None),
    "one length twice": (TWO + TWO + b"\r\nhi", 400, None),
    "list of lengths": (length(b"2, 2") + b"\r\nhi", 400, None),
    "signed length": (length(b"+2") + b"\r\nhi", 400, None),
    "hexadecimal length": (length(b"0x2") + b"\r\nhi", 400, None),
    "chunked twice": (CHUNKED + CHUNKED + CHUNKS, 400, None),
    "gzip and chunked": (b"Transfer-Encoding: gzip, chunked\r\n" + CHUNKS, 501, None),
    "space before a colon": (b"Transfer-Encoding : chunked\r\n" + CHUNKS, 400, None),
    "folded line": (b"X-A: b\r\n " + CHUNKED + CHUNKS, 400, None),
    "bad chunk size": (CHUNKED + b"\r\n2\r\nhi\r\nzz\r\n\r\n", 400, None),
    "chunk beyond its size": (CHUNKED + b"\r\n1\r\nhi\r\n0\r\n\r\n", 400, None),
}

STRICTER_REQUESTS = {
    "bare LF": b"X-A: b\n" + TWO + b"\r\nhi",
    "bare LF in chunks": CHUNKED + b"\r\n2\nhi\n0\n\n",
    "bare LF in an extension": CHUNKED + b"\r\n2;a\nhi\r\n0\r\n\r\n",
}


def passed_on(server, upstream, rest):
    target = upstream.script(lambda peer: peer.echo())
    with server.wire() as wire:
        status = wire.exchange(request_bytes(target, "POST")[:-2] + rest).status
    assert upstream.times_asked("/up/admin") == 0
    bodies = [each.body for each in upstream.requests if each.target == target]
    assert len(bodies) <= 1
    return status, bodies[0] if bodies else None


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_is_framed_as_by_nginx(server, nginx, upstream, name):
    rest, *expected = REQUESTS[name]
    assert passed_on(server, upstream, rest) == tuple(expected)
    assert passed_on(nginx, upstream, rest) == tuple(expected)


@pytest.mark.parametrize("name", STRICTER_REQUESTS)
def test_a_request_that_nginx_guesses_at(server, upstream, name):
    assert passed_on(server, upstream, STRICTER_REQUESTS[name]) == (400, None)
