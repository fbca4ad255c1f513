"""A script authorises, and the instance sends the file."""

import os
from urllib.parse import urlencode

import pytest

from tests.harness import request_bytes
from tests.harness.sample_site import MIB, SMALL_WINDOW_BYTES, md5, noise

AUTHORISE = """
header("X-Accel-Redirect: $_GET[to]");
header('Content-Type: application/pdf');
header('Content-Disposition: attachment; filename="a.pdf"');
header('X-Private: not passed on');
setcookie('seen', '1');
echo str_repeat('dropped', 100000);
"""


@pytest.fixture
def protected(serve, site):
    site.php("get.php", AUTHORISE)
    site.write("../vault/two words.bin", b"0123456789")
    site.write("../vault/source.php", "<?php // secret")
    site.write("../inner/two words.bin", "of the longer prefix")
    site.write("../secret.txt", "secret")
    os.symlink("../secret.txt", site.directory / "vault/link")
    mappings = {
        "/protected": site.directory / "vault",
        "/protected/inner/": site.directory / "inner",
    }
    return serve("--workers=1", settings={"accel.mappings": mappings})


def by_script(target):
    return "/get.php?" + urlencode({"to": target})


FILE = by_script("/protected/two%20words.bin?ignored")


@pytest.mark.smoke
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_the_file_goes_with_the_fields_that_nginx_keeps(protected, method):
    answer = protected.request(method, FILE)
    assert (answer.status, answer.body) == (200, b"0123456789")
    assert answer.header("Content-Type") == "application/pdf"
    assert answer.header("Content-Disposition") == 'attachment; filename="a.pdf"'
    assert answer.header("Set-Cookie") == "seen=1"
    assert answer.header("X-Private") is answer.header("X-Accel-Redirect") is None


def test_ranges_conditions_and_head(protected):
    part = protected.get(FILE, {"Range": "bytes=2-4"})
    assert (part.status, part.body) == (206, b"234")
    assert protected.get(FILE, {"If-None-Match": part.header("ETag")}).status == 304
    head = protected.request("HEAD", FILE)
    assert (head.header("Content-Length"), head.body) == ("10", b"")


def test_the_longest_prefix_wins(protected):
    answer = protected.get(by_script("/protected/inner/two words.bin"))
    assert answer.text == "of the longer prefix"


def test_nothing_else_is_sent(protected):
    for target, status in {
        "/protected/missing": 404,
        "/protected/../secret.txt": 404,
        "/protected/%2e%2e/%2e%2e/secret.txt": 404,
        "/protectedtwo words.bin": 404,
        "/hello.txt": 404,
        "http://localhost/protected/link": 404,
        "/protected/": 403,
        "/protected/link": 403,
        "/protected/source.php": 403,
    }.items():
        assert protected.get(by_script(target)).status == status, target
    protected.wait_for_log("404 for X-Accel-Redirect: /protected/missing: there is no")
    assert protected.get("/protected/two%20words.bin").status == 404


def test_the_worker_is_free_while_the_client_reads(protected, site):
    content = noise(20 * MIB)
    site.write("../vault/large.bin", content)
    slow = protected.wire(SMALL_WINDOW_BYTES)
    slow.send(request_bytes(by_script("/protected/large.bin")))
    head = slow.read_head()
    assert protected.get("/echo.php?say=free").text == "free"
    assert md5(slow.read_body(head)) == md5(content)


def test_without_mappings_the_log_names_the_setting(serve, site):
    site.php("get.php", AUTHORISE)
    server = serve()
    assert server.get(by_script("/hello.txt")).status == 404
    server.wait_for_log("matches none of Q.webserver.accel.mappings")
