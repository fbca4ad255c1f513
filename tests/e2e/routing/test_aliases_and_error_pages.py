"""The action `alias`, Q.webserver.errorPages, and what `check` says of rules."""

import json

import pytest

from tests.harness import Velocity, request_bytes
from tests.harness.checking import check
from tests.harness.passwords import htpasswd

SHOW = "echo json_encode($_SERVER + ['precision' => ini_get('precision')]);"


@pytest.fixture(scope="module")
def settings(shared_site):
    write, top = shared_site.write, shared_site.directory
    for name in ("a.txt", ".env", "db.inc", "sub/index.html", "private/a.txt"):
        write(f"../media/{name}", name)
    for name in ("media-old/a.txt", "deeper/a.txt", "outside.txt", "public/media.txt"):
        write(f"../{name}", name)
    (top / "media/out.txt").symlink_to(top / "outside.txt")
    (top / "media/in.txt").symlink_to("a.txt")
    shared_site.php("../media/upload.php", "")
    shared_site.php("../tool/index.php", SHOW)
    write("../tool/.user.ini", "precision=9")
    write("errors/missing.html", "<p>Missing")
    write("../deeper/sorry.html", "<p>Sorry")
    shared_site.php("own.php", "http_response_code(404); echo 'own';")
    shared_site.php("slow.php", "sleep(60);")
    users = write("../users", htpasswd("ann", "secret"))
    rules = [
        {"path": "^/media/", "alias": top / "media"},
        {"path": "^/media/sub/deep", "alias": top / "deeper"},
        {"path": r"^/media/(private/|.*\.php$)", "status": 403},
        {"path": "^/tool/.", "missing": True, "rewrite": "/tool/index.php"},
        {"path": "^/tool(/|$)", "alias": top / "tool"},
        {"path": "^/slow", "timeout": 0.05},
        {"path": "^/staff", "notFrom": "10.0.0.0/8", "auth": {"file": users}},
        {"method": "PUT", "header": {"X-A": "b"}, "limit": {"rate": 0.5, "burst": 9}},
        {"path": "^/gone", "status": 410},
    ]
    pages = {
        "404": "errors/missing.html",
        "401, 403, 413, 504": "/media/sub/deep/sorry.html",
        "410": "errors/none.html",
    }
    return {"rules": rules, "errorPages": pages, "maxBodySize": 1}


@pytest.fixture(scope="module")
def server(shared_site, settings):
    own = {"headers": {"X-Site": "1"}, "Q.web.cache.enabled": True}
    with Velocity(
        shared_site.root, settings=settings | own, expected_errors=["slow.php"]
    ) as started:
        yield started


@pytest.mark.parametrize(
    "target, expected",
    [
        ("/media/a.txt", "a.txt"),
        ("/media/in.txt", "a.txt"),
        ("/media/sub/", "sub/index.html"),
        ("/media/sub/deep/a.txt", "deeper/a.txt"),
        ("/media.txt", "public/media.txt"),
        ("/media", 301),
        ("/media/sub", 301),
        ("/media/missing.txt", 404),
        ("/media-old/a.txt", 404),
        ("/media../outside.txt", 404),
        ("/media/%2e%2e/outside.txt", 404),
        ("/media/out.txt", 403),
        ("/media/.env", 403),
        ("/media/db.inc", 403),
        ("/media/private/a.txt", 403),
        ("/media/upload.php/a.jpg", 403),
    ],
)
def test_an_alias_is_treated_as_the_root_is(server, target, expected):
    answer = server.get(target)
    assert (answer.text if answer.status == 200 else answer.status) == expected


@pytest.mark.parametrize("target", ["/tool/", "/tool/index.php/a", "/tool/page"])
def test_a_script_runs_from_an_alias(server, shared_site, target):
    seen = server.get(target).json()
    assert seen["SCRIPT_FILENAME"] == str(shared_site.directory / "tool/index.php")
    assert seen["SCRIPT_NAME"] == "/tool/index.php"
    assert seen["DOCUMENT_ROOT"] == str(shared_site.root)
    assert seen["precision"] == "9"


def test_an_error_page_keeps_the_status_and_the_headers(server):
    for method in ("GET", "POST"):
        page = server.request(method, "/none", headers={"Range": "bytes=0-1"})
        assert (page.status, page.text) == (404, "<p>Missing")
        assert page.header("Content-Type").startswith("text/html")
        assert (page.header("X-Site"), page.header("ETag")) == ("1", None)
    asked = server.get("/staff")
    assert (asked.status, asked.text) == (401, "<p>Sorry")
    assert asked.header("WWW-Authenticate") == 'Basic realm="Restricted"'


def test_errors_of_the_pool_and_the_transport_get_their_pages(server):
    late = server.get("/slow.php")
    assert (late.status, late.text) == (504, "<p>Sorry")
    with server.wire() as wire:
        head = request_bytes("/own.php", "POST", {"Content-Length": "9999999"})
        large = wire.exchange(head)
    assert (large.status, large.text) == (413, "<p>Sorry")


def test_a_script_keeps_its_own_page_and_a_missing_page_is_reported(server):
    assert server.get("/own.php").text == "own"
    assert server.get("/gone").text == "410 Gone\n"
    server.wait_for_log("the page for 410, .*/errors/none.html, is no file")


def checked(site, settings, *flags):
    text = json.dumps({"Q": {"webserver": settings}}, default=str)
    config = site.write("../check.json", text)
    return check(f"--root={site.root}", f"--config={config}", *flags)


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--route=/media/a.txt"], "file {top}/media/a.txt\n  with rule 1"),
        (["--route=/tool/a"], "script {top}/tool/index.php\n  with rule 5"),
        (["--route=/none"], "status 404, with the page {top}/public/errors/missing"),
        (["--route=/gone"], "status 410, but cannot send the page"),
        (["--route=/staff"], "status 401 without a password from {top}/users; other"),
        (["--route=/staff", "--client=10.0.0.1"], "status 404"),
        (["--route=/own.php", "--method=PUT"], "script"),
        (
            ["--route=/own.php", "--method=PUT", "--header=X-A: b"],
            "status 429 beyond 9 at once and 0.5 a second; otherwise script",
        ),
    ],
)
def test_check_shows_the_route(shared_site, settings, flags, expected):
    answer = checked(shared_site, settings, *flags).output.split(": ", 1)[1]
    assert answer.startswith(expected.format(top=shared_site.directory))


def test_check_names_a_link_that_leads_out_of_an_alias(shared_site, settings):
    log = checked(shared_site, settings).log
    assert "/media/out.txt will get 403" in log and "in.txt" not in log


@pytest.mark.parametrize(
    "rule, message",
    [
        ({"path": "^/a/", "alias": "none"}, "/none as the alias of rule 1: No such"),
        ({"auth": {"file": "none"}}, "/none as a rule's password file: No such"),
        ({"auth": {"file": "public/hello.txt"}}, "visitors could fetch the password"),
    ],
)
def test_a_file_that_cannot_be_used_stops_the_start(shared_site, rule, message):
    refused = checked(shared_site, {"rules": [rule]})
    assert refused.status != 0 and message in refused.log
