"""What a script sends: status, headers and output."""

import gzip

import pytest

from tests.e2e.differential.pair import target
from tests.harness import php


def respond(both, *headers, method="GET", **query):
    return both.request(method, target("/respond.php", {"header[]": headers, **query}))


@pytest.mark.smoke
def test_plain_page(both):
    response = respond(both, body="hello")
    assert (response.status, response.text) == (200, "hello")
    assert response.header("Content-Type") == "text/html; charset=UTF-8"


@pytest.mark.parametrize("code", [201, 206, 299, 301, 400, 404, 418, 500, 503, 599])
def test_response_code_keeps_the_scripts_page(both, code):
    response = respond(both, code=code, body="mine")
    assert (response.status, response.text) == (code, "mine")


@pytest.mark.parametrize(
    "headers, status",
    [
        (["HTTP/1.1 404 Not Found"], 404),
        (["HTTP/1.0 410 Long Gone"], 410),
        (["HTTP/1.1 403"], 403),
        (["Status: 404 Not Found"], 404),
        (["status: 202"], 202),
        (["HTTP/1.1 404 Not Found", "Status: 410 Gone"], 404),
        (["Location: /elsewhere"], 302),
        (["Location: https://example.test/a?b"], 302),
        (["HTTP/1.1 201 Created", "Location: /new"], 201),
        (["HTTP/1.1 301 Moved Permanently", "Location: /new"], 301),
        (['WWW-Authenticate: Basic realm="x"'], 401),
    ],
    ids=str,
)
def test_status_from_headers(both, headers, status):
    response = respond(both, *headers, body="page")
    assert (response.status, response.text) == (status, "page")
    assert response.header("Status") is None


def test_a_status_line_does_not_reach_the_next_request(both):
    assert respond(both, "HTTP/1.1 404 Not Found").status == 404
    assert respond(both).status == 200


@pytest.mark.parametrize("name", ["Set-Cookie", "Link", "Vary", "X-Own"])
def test_repeated_headers(both, name):
    response = respond(both, f"{name}: b=1", "X-Between: 1", f"{name}: a=2")
    assert response.header_values(name) == ["b=1", "a=2"]


@pytest.mark.parametrize(
    "line, name, value",
    [
        ("Content-Type: text/plain", "Content-Type", "text/plain;charset=UTF-8"),
        ("Content-Type: image/png", "Content-Type", "image/png"),
        ("Content-Type:", "Content-Type", None),
        ("X-Tight:value", "X-Tight", "value"),
        ("X-Loose:   a  b  ", "X-Loose", "a  b"),
        ("X-Empty:", "X-Empty", ""),
        ("X_Underscore: kept", "X_Underscore", "kept"),
        ("X-Text: é", "X-Text", "é".encode().decode("latin-1")),
        ("X-Accel-Buffering: no", "X-Accel-Buffering", None),
    ],
)
def test_header_forms(both, line, name, value):
    assert respond(both, line, body="page").header(name) == value


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("before", ["", "echo 'buffered';"])
def test_an_early_flush_closes_the_headers_only_since_php_8_4(both, method, before):
    script = f"early_flush_{len(before)}.php"
    both.site.php(script, f"{before} flush(); @header('X-Late: 1'); echo 'end';")
    late = both.request(method, f"/{script}").header("X-Late")
    assert late == ("1" if php.is_before(8, 4) else None)


def test_header_functions(both):
    response = both.get("/header_functions.php")
    assert response.text == "open sent"
    assert response.header("X-Replaced") == "second"
    assert response.header("X-Callback") == "ran"
    assert len(response.header_values("Set-Cookie")) == 3
    for name in ("X-Removed", "X-Powered-By", "X-Split", "X-Injected", "X-Late"):
        assert response.header(name) is None


@pytest.mark.parametrize("code", [204, 304])
def test_statuses_without_a_body(both, code):
    response = respond(both, 'ETag: "a"', code=code, body="dropped")
    assert (response.status, response.body) == (code, b"")
    assert response.header("ETag") == '"a"'


def test_a_header_with_an_odd_name_does_not_cost_the_page(both):
    def observe(server):
        query = {"header[]": "X-Trace[01]: a", "body": "page"}
        response = server.get(target("/respond.php", query))
        return response.status, response.text

    assert both.same(observe) == (200, "page")


def test_head(both):
    response = respond(both, "Content-Length: 4", method="HEAD", body="page")
    assert (response.header("Content-Length"), response.body) == ("4", b"")


def test_conditions_and_ranges_are_the_scripts_business(both):
    page = target("/respond.php", {"header[]": 'ETag: "a"', "body": "whole"})
    response = both.get(page, {"If-None-Match": '"a"', "Range": "bytes=0-1"})
    assert (response.status, response.text) == (200, "whole")


@pytest.mark.parametrize("length, body", [(5, "12345"), (3, "123"), (0, "")])
def test_content_length_cuts_the_output(both, length, body):
    assert respond(both, f"Content-Length: {length}", body="12345").text == body


@pytest.mark.parametrize(
    "pieces, size", [(0, 1), (50_000, 7), (40, 4096), (2, 3 << 20)]
)
def test_output_of_any_size(both, pieces, size):
    expected = "".join(str(piece).ljust(size, ".") for piece in range(pieces))
    assert both.get(f"/large.php?pieces={pieces}&size={size}").text == expected


@pytest.mark.parametrize(
    "case, body",
    [
        ("nested", "outer INNER"),
        ("discarded", "kept"),
        ("unremovable", "locked in"),
        ("shutdown", "script exit shutdown destructor"),
        ("streams", "output"),
    ],
)
def test_output_buffers_left_open(both, case, body):
    assert both.get(f"/buffers.php?case={case}").text == body


@pytest.mark.parametrize("case", ["ob_gzhandler", "output_compression"])
def test_php_compresses_its_output(both, case):
    response = both.get(f"/buffers.php?case={case}", {"Accept-Encoding": "gzip"})
    assert response.header("Content-Encoding") == "gzip"
    assert gzip.decompress(response.body) == b"compressed"
    assert both.get(f"/buffers.php?case={case}").text == "compressed"


@pytest.mark.smoke
def test_fastcgi_finish_request_answers_while_the_script_goes_on(both):
    def ask(server):
        scratch = both.scratch()
        response = server.get(scratch.target("/finish.php"))
        scratch.signal("answered")
        assert scratch.note("ended") == {
            "first": True,
            "second": False,
            "headers_sent": True,
            "method": "GET",
        }
        return response

    response = both.same_response(ask)
    assert (response.text, response.header("X-Before")) == ("before", "yes")
