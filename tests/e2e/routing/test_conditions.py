"""Rules on the method, a header, a cookie and the query, with the response cache on."""

import pytest

from tests.harness import Velocity

PAGE = "header('Cache-Control: max-age=600'); echo basename(__FILE__, '.php');"
RULES = [
    {"path": "^/read/", "notMethod": "GET", "status": 405},
    {"header": {"User-Agent": "(?i)badbot"}, "status": 403},
    {"path": "^/hook$", "notHeader": {"X-Key": "^secret$"}, "status": 403},
    {"path": r"^/index\.php$", "query": {"do_what": "^edit$"}, "status": 403},
    {"path": "^/view$", "notQuery": {"action": "^view$"}, "status": 403},
    {"path": "^/shop$", "cookie": {"beta_ui": "^on$"}, "script": "/beta.php"},
    {"path": "^/members$", "cookie": {"member": False}, "redirect": "/login"},
    {"path": "^/edit$", "rewrite": "/index.php?do_what=edit"},
    {"path": "^/draft$", "query": {"preview": True}, "cache": False},
]


@pytest.fixture(scope="module")
def server(shared_site):
    shared_site.php("index.php", PAGE)
    shared_site.php("beta.php", PAGE)
    settings = {"rules": RULES, "instances": 1, "Q.web.cache.enabled": True}
    with Velocity(shared_site.root, settings=settings) as started:
        yield started


def test_methods(server):
    expected = {"GET": 200, "HEAD": 200, "POST": 405, "DELETE": 405}
    assert {m: server.request(m, "/read/a").status for m in expected} == expected
    assert server.post("/index.php/read/a", "").status == 405


def test_a_cached_page_does_not_get_past_a_refusal(server):
    for _ in range(2):
        allowed = server.get("/hook", {"x-key": "secret"})
    assert (allowed.status, allowed.header("X-Cache")) == (200, "HIT")
    assert server.get("/hook").status == 403
    assert server.get("/hook", {"X-Key": "secrets"}).status == 403
    assert (
        server.get("/hook", {"X-Key": "secret", "User-Agent": "BadBot"}).status == 403
    )
    assert "User-Agent" not in (allowed.header("Vary") or "")


@pytest.mark.smoke
def test_a_cookie_picks_a_page_without_poisoning_any_cache(server):
    cookies = ["beta_ui=on", "a=1", "a=1; beta.ui=%6Fn", "beta_ui=off"] * 2
    answers = [server.get("/shop", {"Cookie": cookie}) for cookie in cookies]
    assert [each.text for each in answers] == ["beta", "index"] * 4
    assert all("Cookie" in each.header_values("Vary") for each in answers)
    assert server.get("/shop").text == "index"


def test_a_cookie_that_is_missing(server):
    assert server.get("/members", {"Cookie": "remember=1"}).status == 301
    assert server.get("/members", {"Cookie": "member="}).status == 200


@pytest.mark.parametrize(
    "target",
    [
        "/index.php?do_what=edit",
        "/index.php?a=1&%64o.what=%65dit",
        "/index.php?+do[what=edit",
        "/index.php?do_what%00x=edit",
        "/index.php?do_what=show&do_what=edit",
        "/index.php/a?do_what=edit",
        "/?do_what=edit",
        "/missing?do_what=edit",
        "/edit",
        "/view?action=view&action=delete",
        "/view",
    ],
)
def test_no_spelling_and_no_way_to_the_script_gets_past_a_refusal(server, target):
    assert server.get(target).status == 403


def test_other_queries_pass(server):
    for target in ("/?do_what=edits", "/?undo_what=edit", "/view?action=view"):
        assert server.get(target).status == 200, target
    assert server.get("/draft").header("X-Cache") == "MISS"
    assert server.get("/draft?preview").header("X-Cache") is None
