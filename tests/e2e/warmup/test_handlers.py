"""What a warm-up registers for the response serves every response."""

import gzip
import re

import pytest

from tests.e2e.warmup.warmed import MODES, warmed

HANDLERS = """
header_register_callback(fn () => header('Called: ' . $_SERVER['REQUEST_METHOD']));
ob_start(fn ($text, $phase) => $phase & PHP_OUTPUT_HANDLER_START ? "<$text>" : $text);
echo 'noise';
ob_flush();
ini_set('url_rewriter.tags', 'a=href');
output_add_rewrite_var('from', 'warm');
ob_start();
echo 'noise';
"""


@pytest.fixture(scope="module", params=MODES)
def server(request):
    with warmed(
        HANDLERS, MODES[request.param], {"output_buffering": "4096"}
    ) as started:
        yield started


def test_the_header_callback_runs_unless_a_request_replaces_it(server):
    own = "header_register_callback(fn () => header('Called: own'));"
    called = [server.run(code).header("Called") for code in ("", own, "echo 1;")]
    assert called == ["POST", "own", "POST"]


def test_output_handlers_begin_empty_and_in_order(server):
    for _ in range(2):
        assert server.run("echo '<a href=/b>';").text == "<<a href=/b?from=warm>>"
        names = server.run("echo implode(',', ob_list_handlers());").text
        # Since 8.5 a closure is named by its file and line.
        assert re.sub(r"\{closure:.*?\}", "Closure::__invoke", names) == (
            "<default output handler,Closure::__invoke,"
            "URL-Rewriter,default output handler>"
        )
        assert server.run("while (@ob_end_clean()); echo 'bare';").text == "bare"


@pytest.mark.parametrize(
    "code", ["ob_start('ob_gzhandler');", "ini_set('zlib.output_compression', '1');"]
)
def test_compression_follows_each_request(code):
    with warmed(code) as server:
        server.site.php("page.php", "echo 'page';")
        packed = server.get("/page.php", {"Accept-Encoding": "gzip"})
        assert gzip.decompress(packed.body) == b"page"
        assert server.get("/page.php").text == "page"


def test_links_do_not_carry_the_warm_ups_session():
    ini = {"session.use_trans_sid": "1", "session.use_only_cookies": "0"}
    with warmed("session_start(['save_path' => SCRATCH]);", ini=ini) as server:
        assert server.run("echo '<a href=/b>';").text == "<a href=/b>"
        link = server.run("session_id('own'); session_start(); echo '<a href=/b>';")
        assert link.text == "<a href=/b?PHPSESSID=own>"


@pytest.mark.parametrize(
    "code, warning",
    [
        (
            "header('X-Frame-Options: DENY');",
            "set the header X-Frame-Options, which no",
        ),
        ("ob_end_clean(); echo 1;", "used up any header_register_callback"),
    ],
)
def test_what_no_response_gets_is_reported(code, warning):
    with warmed(code) as server:
        assert warning in server.log
