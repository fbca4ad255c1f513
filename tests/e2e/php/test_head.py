"""Heads at and beyond what the server can send."""

import re
from urllib.parse import quote

import pytest

from tests.harness import request_bytes


def test_a_head_may_be_large(serve, site):
    site.php("large.php", "header('X-Large: ' . str_repeat('x', 60000));")
    assert serve().get("/large.php").header("X-Large") == "x" * 60000


@pytest.mark.parametrize(
    "code, reason",
    [
        ("header('X-Large: ' . str_repeat('x', 65536));", "the limit is 65536"),
        ("http_response_code(100);", "not from 200 to 999"),
        ("http_response_code(1000);", "not from 200 to 999"),
        ("header('Status: fine');", "not from 200 to 999"),
    ],
)
def test_an_impossible_head_is_a_502_and_the_worker_lives(serve, site, code, reason):
    site.php("bad.php", code + "echo 'the page';")
    site.php("pid.php", "echo getmypid();")
    server = serve("--workers=1", expected_errors=[reason])
    pid = server.get("/pid.php").text
    response = server.get("/bad.php")
    assert (response.status, response.text) == (502, "502 Bad Gateway\n")
    server.wait_for_log(f"bad.php .*{reason}")
    assert server.get("/pid.php").text == pid


def test_headers_send_ends_the_head_before_any_output(serve, site):
    site.php("early.php", "$status = headers_send(202); @header('X: 1'); echo $status;")
    response = serve().get("/early.php")
    assert (response.status, response.header("X"), response.text) == (202, None, "202")


def test_a_request_gets_at_most_16_interim_heads(serve, site):
    site.php("hints.php", "for ($i = 0; $i < 40; ++$i) headers_send(103); echo 'page';")
    wire = serve("--workers=1").wire()
    for _ in range(2):
        wire.send(request_bytes("/hints.php"))
        assert [wire.read_response().status for _ in range(16)] == [103] * 16
        assert wire.read_response().text == "page"


def test_headers_send_replaces_an_earlier_status_line(serve, site):
    site.php("early.php", "header('HTTP/1.1 404 Not Found'); echo headers_send(202);")
    response = serve().get("/early.php")
    assert (response.status, response.text) == (202, "202")


@pytest.mark.parametrize("patterns", [[], ["^/"]], ids=["embedded", "cgi"])
def test_a_header_that_cannot_be_sent_is_dropped_and_logged(serve, site, patterns):
    site.php(
        "odd.php",
        """
        header('X-Before: 1');
        header($_GET['header']);
        header('X-After: 2');
        echo 'the page';
        """,
    )
    server = serve(settings={"cgi.patterns": patterns})
    for name in ("X-Trace[01]", "X Y", "Content-Length ", "Größe", "", "404 Not Found"):
        header = name if name.startswith("404") else f"{name}: 3"
        response = server.get(f"/odd.php?header={quote(header)}")
        assert (response.status, response.text) == (200, "the page")
        assert (response.header("X-Before"), response.header("X-After")) == ("1", "2")
        assert response.header(name) is None
        server.wait_for_log(f'dropped a header of .*odd.php.* "{re.escape(name)}"')
