"""X-Forwarded-For and X-Forwarded-Proto, from trusted proxies and from others."""

import json

import pytest

from tests.harness import wait_until
from tests.harness.protocol import Protocol

FOR = "X-Forwarded-For"
PROTO = "X-Forwarded-Proto"
TRUSTED = {"proxy.trusted": ["127.0.0.1", "10.0.0.0/8", "fd00::/8"]}


@pytest.fixture(autouse=True)
def script(site):
    site.php("index.php", "echo json_encode($_SERVER);")


def test_the_client_is_the_rightmost_untrusted_entry(serve):
    cases = [
        (["203.0.113.7"], "203.0.113.7", ""),
        (["1.1.1.1, 203.0.113.7,10.1.2.3 , fd00::1"], "203.0.113.7", ""),
        (["1.1.1.1", "203.0.113.7", "10.0.0.1"], "203.0.113.7", ""),
        (["203.0.113.7,, ", ""], "203.0.113.7", ""),
        (["203.0.113.7:4711, 10.0.0.1:80"], "203.0.113.7", "4711"),
        (["2001:DB8:0::1"], "2001:db8::1", ""),
        (["[2001:db8::1]"], "2001:db8::1", ""),
        (["[2001:db8::1]:4711"], "2001:db8::1", "4711"),
        (["::ffff:203.0.113.7, ::ffff:10.0.0.1"], "203.0.113.7", ""),
        (["10.0.0.2, 10.0.0.1"], "10.0.0.2", ""),
        (["<script>, 203.0.113.7"], "203.0.113.7", ""),
        (["1.1.1.1, unknown, 10.0.0.1"], "10.0.0.1", ""),
    ]
    junk = ["unknown", "1.1.1.1, x", "1.1.1.1:99999", "1.1.1.1:", "[::1", "[::1]x1", ""]
    with serve(settings=TRUSTED).client() as client:
        for values, address, port in cases:
            seen = client.get("/", [(FOR, value) for value in values]).json()
            assert (seen["REMOTE_ADDR"], seen["REMOTE_PORT"]) == (address, port), values
        for value in junk:
            seen = client.get("/", {FOR: value}).json()
            assert seen["REMOTE_ADDR"] == "127.0.0.1", value


def scheme_of(response):
    seen = response.json()
    return seen.get("HTTPS"), seen["REQUEST_SCHEME"], int(seen["SERVER_PORT"])


@pytest.mark.parametrize("protocol", ["http", "http2"])
def test_the_scheme_follows_each_request(serve, protocol):
    server = serve(settings=TRUSTED, protocol=Protocol(protocol))
    secure, plain = ("on", "https", 443), (None, "http", 80)
    is_tls = server.protocol.is_encrypted
    own = (*(secure if is_tls else plain)[:2], server.client_port)
    cases = [
        ({PROTO: "HTTPS"}, secure),
        ({}, own),
        ({PROTO: "http"}, plain),
        ({PROTO: "gopher"}, own),
        ({PROTO: "https", "Host": "a.test:8443"}, ("on", "https", 8443)),
        ({PROTO: "https", FOR: "1.1.1.1, 10.0.0.1"}, secure),
        ({PROTO: "https, http", FOR: "1.1.1.1, 10.0.0.1"}, secure),
        ({PROTO: "https, http", FOR: "10.0.0.1, 1.1.1.1"}, plain),
    ]
    with server.client() as client:
        for headers, expected in cases:
            response = client.get("/", {"Host": "a.test"} | headers)
            assert scheme_of(response) == expected, headers


@pytest.mark.parametrize("trusted", [[], ["10.0.0.0/8"]])
def test_from_anyone_else_they_change_nothing(serve, trusted):
    server = serve(settings={"proxy.trusted": trusted}, protocol=Protocol("http"))
    response = server.get("/", {FOR: "10.0.0.1", PROTO: "https"})
    assert scheme_of(response) == (None, "http", server.port)
    assert response.json()["REMOTE_ADDR"] == "127.0.0.1"


def test_a_proxy_on_a_unix_socket(site, serve):
    settings = {"proxy.trusted": "unix:", "socket": site.scratch / "s"}
    server = serve(settings=settings, protocol=Protocol("http"))
    assert server.get("/", {FOR: "1.1.1.1"}).json()["REMOTE_ADDR"] == "1.1.1.1"


def test_rules_and_the_log_see_the_client(site, serve):
    log = site.scratch / "access.log"
    settings = {
        "rules": [
            {"path": "^/$", "from": "203.0.113.0/24", "scheme": "https", "status": 451}
        ],
        "log": {"access": log, "format": "json"},
        "maxBodySize": 1,
    }
    server = serve(settings=TRUSTED | settings, protocol=Protocol("http"))
    headers = {FOR: "203.0.113.7", PROTO: "https"}
    assert server.get("/", headers).status == 451
    assert server.get("/a", headers | {"Content-Length": "9999999"}).status == 413
    wait_until(lambda: log.read_text().count("\n") == 2, "both lines")
    for line in map(json.loads, log.read_text().splitlines()):
        assert (line["client"], line["scheme"]) == ("203.0.113.7", "https")


def test_hsts_and_the_cache_follow_the_scheme(site, serve):
    site.php(
        "page.php",
        "header('Cache-Control: max-age=60'); echo $_SERVER['REQUEST_SCHEME'];",
    )
    settings = {"hsts": "max-age=60", "Q.web.cache.enabled": True}
    server = serve(settings=TRUSTED | settings, protocol=Protocol("http"))
    with server.client() as client:
        for status in ("MISS", "HIT"):
            for scheme in ("https", "http"):
                response = client.get("/page.php", {PROTO: scheme})
                assert (response.text, response.header("X-Cache")) == (scheme, status)
                is_strict = response.header("Strict-Transport-Security") is not None
                assert is_strict == (scheme == "https")


def test_a_forwarded_loopback_address_opens_no_admin_route(serve):
    server = serve(settings=TRUSTED)
    for target in ("/Q/metrics", "/Q/api/overview"):
        assert server.get(target, {FOR: "::1"}).status == 401


def test_another_header_can_name_the_client(serve):
    named = {"CF-Connecting-IP": "203.0.113.7", FOR: "192.0.2.1", PROTO: "https"}
    server = serve(settings=TRUSTED | {"proxy.header": "cf-connecting-ip"})
    seen = server.get("/", named).json()
    assert (seen["REMOTE_ADDR"], seen["REQUEST_SCHEME"]) == ("203.0.113.7", "https")
    assert server.get("/", {FOR: "192.0.2.1"}).json()["REMOTE_ADDR"] == "127.0.0.1"

    assert server.reload({"proxy.trusted": ["10.0.0.1"]}) is None
    wait_until(
        lambda: server.get("/", named).json()["REMOTE_ADDR"] == "127.0.0.1",
        "the header to count no more",
    )
