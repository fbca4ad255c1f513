"""What an upstream is asked, and what the visitor gets of its answer."""

import gzip
import json

import pytest

from tests.e2e.proxy.upstream import answer, digest, metric
from tests.harness import request_bytes, wait_until
from tests.harness.checking import check
from tests.harness.passwords import basic


@pytest.mark.smoke
def test_a_request_goes_there_and_its_answer_comes_back(server):
    with server.client() as client:
        response = client.request("PATCH", "/up/a?b=%2F", b"hello", {"X-Own": "1"})
        again = client.get("/up/a")
        assert client.get("/").text == "PHP"

    said = response.json()
    assert (said["method"], said["target"]) == ("PATCH", "/up/a?b=%2F")
    assert said["body"] == digest(b"hello")
    assert ["x-own", "1"] in said["headers"]
    assert response.header("X-Site") == "added"
    assert again.json()["connection"] == said["connection"]
    assert metric(server, 'requests_total{kind="proxy",status="200"}') >= 2
    assert metric(server, "upstream_connections_reused_total") >= 1


def test_a_visitor_cannot_forge_what_the_proxy_says(server):
    forged = (
        "X-Forwarded-For X-Forwarded-Host X-Forwarded-Proto X-Forwarded-Prefix Proxy "
        "X_Forwarded_For X-Real-IP X_Real_IP Forwarded X-Original-URL Content_Length "
        "Proxy-Authorization"
    ).split()
    headers = {"Host": "shop.test:8443", "X-Request-Id": "abc"}
    said = server.get("/up/", headers | dict.fromkeys(forged, "192.0.2.1")).json()

    assert sorted(said["headers"]) == [
        ["host", "shop.test:8443"],
        ["via", "2 velocity" if server.protocol.is_http2 else "1.1 velocity"],
        ["x-forwarded-for", "127.0.0.1"],
        ["x-forwarded-host", "shop.test:8443"],
        ["x-forwarded-port", "8443"],
        ["x-forwarded-proto", server.protocol.scheme],
        ["x-real-ip", "127.0.0.1"],
        ["x-request-id", "abc"],
    ]


def test_a_trusted_balancer_is_believed_as_far_as_it_can_know(serve, upstream):
    rules = [{"proxy": upstream.url}]
    server = serve(settings={"rules": rules, "proxy.trusted": ["127.0.0.1"]})
    headers = {
        "Host": "shop.test",
        "X-Forwarded-For": "198.51.100.9, 192.0.2.7",
        "X-Forwarded-Proto": "https",
    }
    seen = dict(server.get("/", headers).json()["headers"])

    assert seen["x-forwarded-for"] == seen["x-real-ip"] == "192.0.2.7"
    assert (seen["x-forwarded-proto"], seen["x-forwarded-port"]) == ("https", "443")


def test_hop_by_hop_fields_stop_in_both_directions(server, upstream):
    own = {"Connection": "x-hop, Upgrade, X-Real-IP", "X-Hop": "1", "TE": "trailers"}
    asked = request_bytes("/up/", headers=own | {"Upgrade": "h2c", "Keep-Alive": "9"})
    seen = dict(server.wire().exchange(asked).json()["headers"])
    assert not seen.keys() & {"connection", "x-hop", "te", "upgrade", "keep-alive"}
    assert seen["x-real-ip"] == "127.0.0.1"

    fields = ["Connection: X-Hop", "X-Hop: 1", "Keep-Alive: timeout=5", "Server: node"]
    cookies = ["Set-Cookie: a=1", "Set-Cookie: b=2"]
    response = server.get(upstream.says(answer(b"", *fields, *cookies)))
    assert response.header("X-Hop") is response.header("Keep-Alive") is None
    assert response.header("Server") == "velocity"
    assert response.header_values("Set-Cookie") == ["a=1", "b=2"]


def test_configured_headers_take_the_place_of_the_visitors(server):
    said = server.get("/keyed/", {"Authorization": "own", "Cookie": "a=1"}).json()
    names = ("host", "authorization", "cookie")
    assert [field for field in said["headers"] if field[0] in names] == [
        ["host", "inner"],
        ["authorization", "Bearer key"],
    ]


PATHS = {
    # As it was spelt.
    "/up/a%2Fb/%7Ec//d;e=1?f=/../g": "/up/a%2Fb/%7Ec//d;e=1?f=/../g",
    "/node_modules/.vite/deps/vue.js?v=1": "/node_modules/.vite/deps/vue.js?v=1",
    "/@fs/srv/app/.env.js": "/@fs/srv/app/.env.js",
    "/@id/__x00__plugin-vue:export-helper": "/@id/__x00__plugin-vue:export-helper",
    "/up/index.php": "/up/index.php",
    "/up/login;next=%2Fhome": "/up/login;next=%2Fhome",
    # As it was judged.
    "/up/admin/../open": "/up/open",
    "/up/admin/%2e%2e%2Fopen": "/up/open",
    "//up/a": "/up/a",
    "/up/a\\b": "/up/a%5Cb",
    # Refused, however an upstream would read it.
    "/up/admin": 403,
    "/up/x/../%61dmin/": 403,
    "/up//admin": 403,
    "/up/admin;x=1/users": 403,
    "/up/admin\\users": 403,
    "/up/;a%2Fb/admin": 403,
    "/up/;a\\b/admin": 403,
    "/up/x/..;/admin": 400,
    "/up/x/..\\admin": 400,
    "/up/x/..%5Cadmin": 400,
    "/up/closed/a": 403,
    "/up/closed;x/a": 403,
    "/up/closed\\a": 403,
    "/up/staff/a": 401,
    "/up/staff;x/a": 401,
    "/up/;a%2Fb/staff/a": 401,
    # With another prefix.
    "/stripped/": "/",
    "/stripped/a%2Fb?c": "/a%2Fb?c",
    "/%73tripped//a": "/a",
    "/replaced/a": "/v2/a",
    "/replacedadmin": 403,
    "/replaced../secret": 400,
    "/replaced..;/secret": 400,
    "/item/7?x=1": "/show?id=7&x=1",
}


def test_the_upstream_gets_no_path_that_the_rules_have_not_judged(server):
    with server.client() as client:
        responses = {target: client.get(target) for target in PATHS}
    assert {
        target: response.json()["target"] if response.status == 200 else response.status
        for target, response in responses.items()
    } == PATHS


def test_an_absolute_target_chooses_no_address(server):
    said = server.wire().exchange(request_bytes("http://other.test/up/a")).json()
    assert (said["target"], dict(said["headers"])["host"]) == ("/up/a", "other.test")


def test_passwords_and_limits_apply(server, upstream):
    ann = basic("ann", "secret")
    body = b"x" * 300_000
    assert server.get("/up/staff/wrong", basic("ann", "wrong")).status == 401
    assert server.post("/up/staff/right", body, ann).json()["body"] == digest(body)
    assert [server.get("/up/limited").status for _ in range(2)] == [200, 429]
    assert upstream.times_asked("/up/staff/wrong") == 0
    assert upstream.times_asked("/up/limited") == 1


def test_a_redirect_to_the_upstreams_own_address_leads_back_here(server, upstream):
    def location(prefix, url):
        script = upstream.says(answer(b"", f"Location: {url}", status="302 Found"))
        return server.get(script.replace("/up/", prefix)).header("Location")

    assert location("/up/", f"{upstream.url}/up/a?b") == "/up/a?b"
    assert location("/stripped/", f"{upstream.url}/a") == "/stripped/a"
    assert location("/replaced/", f"{upstream.url}/v2/a") == "/replaced/a"
    assert location("/stripped/", "https://other.test/a") == "https://other.test/a"


def test_text_is_compressed_unless_it_is_already(server, upstream):
    page, text = b"<p>Hello</p>" * 9000, "Content-Type: text/html"
    packed = answer(gzip.compress(page), text, "Content-Encoding: gzip")
    for data in (answer(page, text), packed):
        response = server.get(upstream.says(data), {"Accept-Encoding": "gzip"})
        assert response.header("Content-Encoding") == "gzip"
        assert gzip.decompress(response.body) == page


def test_the_access_log_has_the_request(serve, site, upstream):
    log = site.scratch / "access.log"
    settings = {"log.access": log, "log.format": "json"}
    server = serve(settings=settings | {"rules": [{"proxy": upstream.url}]})
    seen = dict(server.get("/up/logged").json()["headers"])

    line = wait_until(log.read_text, "a line")
    assert json.loads(line)["kind"] == "proxy"
    assert seen["x-request-id"] in line


def checked(site, rule, *flags):
    config = {"Q": {"webserver": {"root": str(site.root), "rules": [rule]}}}
    return check(f"--config={site.write('../v.json', json.dumps(config))}", *flags)


def test_check_shows_the_route_but_no_key(site):
    proxy = {"url": "unix:/run/a.sock:/v2/", "headers": {"Authorization": "hush"}}
    said = checked(site, {"path": "^/api/", "proxy": proxy}, "--route=/api/a?b")
    assert "proxy to unix:/run/a.sock, as /v2/a?b" in said.output
    assert "hush" not in said.output + said.log


@pytest.mark.parametrize(
    "rule, complaint",
    [
        ({"proxy": "127.0.0.1:3000"}, "http://HOST:PORT or unix:PATH"),
        ({"proxy": "https://a.test"}, "without TLS"),
        ({"proxy": "http://$host:3000"}, "must be fixed"),
        ({"path": "^/(.*)", "proxy": "unix:/run/$1.sock"}, "a fixed path"),
        ({"proxy": "http://a.test:70000"}, "a port from 1 to 65535"),
        ({"path": r"\.js$", "proxy": "http://a.test/"}, "must begin with ^"),
        ({"proxy": "http://a.test", "status": 403}, "keep one"),
    ],
)
def test_a_wrong_rule_is_explained(site, rule, complaint):
    said = checked(site, rule)
    assert said.status != 0
    assert complaint in said.log
