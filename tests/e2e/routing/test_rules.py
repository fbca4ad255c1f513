"""Rules, front controllers and configured headers, as a visitor meets them."""

import json
import subprocess

import pytest

from tests.harness import BUILD_DIR, Protocol, wait_until

SHOW = "echo json_encode(['get' => $_GET] + $_SERVER);"
HSTS = "Strict-Transport-Security"


def check(site, rules, *flags):
    config = site.write("../v.json", json.dumps({"Q.webserver.rules": rules}))
    return subprocess.run(
        [BUILD_DIR / "velocity", "check", f"--config={config}", *flags],
        cwd=site.directory,
        capture_output=True,
        text=True,
    )


def test_no_upload_runs_by_any_path(serve, site):
    site.php("uploads/a.php", "echo 'ran';")
    site.php("uploads/index.php", "echo 'ran';")
    site.php("uploads/allowed.php", "echo 'allowed';")
    site.write("uploads/a.jpg", "picture")
    rules = [
        {"path": r"^/uploads/allowed\.php$", "stop": True},
        {"path": r"^/uploads/.*\.php$", "status": 403},
        {"path": "^/media/(.*)", "rewrite": "/uploads/$1"},
    ]
    server = serve(settings={"rules": rules})
    for target in (
        "/uploads/a.php",
        "/uploads/a.php/b.jpg",
        "/uploads/a.php/%0a",
        "/%75ploads%2Fa%2ephp",
        "/uploads/",
        "/media/a.php",
    ):
        assert server.get(target).status == 403, target
    assert server.get("/uploads/allowed.php").text == "allowed"
    assert server.get("/media/a.jpg").text == "picture"


def test_a_rewrite_opens_no_script_that_is_kept_for_some_visitors(serve, site):
    for name in ("far", "near", "secure", "inner"):
        site.php(f"{name}.php", "")
    rules = [
        {"path": r"^/far\.php", "notFrom": "10.0.0.0/8", "status": 403},
        *[
            {"path": f"^/{name}$", "rewrite": f"/{name}.php"}
            for name in ("far", "near", "secure", "inner")
        ],
        {"path": r"^/near\.php", "notFrom": "127.0.0.1", "status": 403},
        {"path": r"^/secure\.php", "scheme": "http", "status": 403},
        {"path": r"^/inner\.php", "status": 404},
        {"notFrom": "10.0.0.0/8", "status": 403},
    ]
    server = serve(settings={"rules": rules})
    expected = {"/far": 403, "/secure": 403, "/near": 200, "/inner": 200}
    assert {url: server.get(url).status for url in expected} == expected
    assert server.get("/inner.php").status == 404


def test_conditions_see_the_connection(serve, site):
    site.write("a.txt", "a")
    rules = [
        {"scheme": "http", "path": "(.*)", "redirect": "https://$host$1"},
        {"path": "^/far", "notFrom": "10.0.0.0/8", "status": 403},
        {"path": "^/near", "from": ["127.0.0.0/8"], "status": 204},
        {"missing": True, "redirect": "/a.txt", "status": 307},
    ]
    server = serve(settings={"rules": rules}, protocol=Protocol.HTTPS)
    statuses = [server.get(t).status for t in ("/far", "/near", "/none", "/a.txt")]
    assert statuses == [403, 204, 307, 200]

    server.protocol = Protocol.HTTP
    moved = server.get("/a%0d%0aX:%20y?k=v", {"Host": "Example.test:81"})
    assert moved.status == 301
    assert moved.header("Location") == "https://example.test/a%0D%0AX:%20y?k=v"
    assert server.get("/Q/health").status == 200


@pytest.mark.parametrize("settings", [{}, {"cgi.patterns": ["^/app"]}])
def test_a_rewrite_changes_all_but_the_request_uri(serve, site, settings):
    site.php("app.php", SHOW)
    rules = [
        {"path": "^/item/([^/]+)(/.*)", "rewrite": "/app.php$2?id=$1"},
        {"path": "^/bare/", "script": "app.php?"},
    ]
    server = serve(settings={"rules": rules, **settings})
    seen = server.get("/item/7&admin=1/a%20b?page=2").json()
    assert seen["get"] == {"id": "7&admin=1", "page": "2"}
    assert seen["QUERY_STRING"] == "id=7%26admin%3D1&page=2"
    assert seen["REQUEST_URI"] == "/item/7&admin=1/a%20b?page=2"
    assert (seen["SCRIPT_NAME"], seen["PATH_INFO"]) == ("/app.php", "/a b")

    seen = server.get("/bare/a?page=2").json()
    assert (seen["SCRIPT_NAME"], seen["QUERY_STRING"]) == ("/app.php", "")
    assert server.get("/app.php?own=1").json()["get"] == {"own": "1"}


def test_a_search_that_is_given_up_refuses_the_request(serve, site):
    site.php("index.php", "echo 'ran';")
    rules = [{"path": "^/(a+)+$", "status": 403}]
    server = serve(settings={"rules": rules}, expected_errors=["backtracks"])
    assert server.get("/" + "a" * 40 + "!").status == 500
    server.wait_for_log(r"the expression \^/\(a\+\)\+\$ backtracks too much")


def test_a_rule_shortens_the_timeout(serve, site):
    site.php("slow.php", "sleep(60);")
    rules = [{"path": "^/slow", "timeout": 0.2}]
    server = serve(settings={"rules": rules}, expected_errors=["timeout of a rule"])
    assert server.get("/slow.php").status == 504
    server.wait_for_log(r"more than 0.2 s \(the timeout of a rule\)")


def test_a_lifted_timeout_survives_a_retry(serve, site):
    site.php(
        "long.php",
        f"""if (@mkdir('{site.scratch}/tried')) posix_kill(getmypid(), 9);
        usleep(600000); echo 'done';""",
    )
    settings = {"rules": [{"path": "^/long", "timeout": 0}], "requestTimeout": 0.3}
    server = serve(settings=settings, expected_errors=["during GET /long.php"])
    assert server.get("/long.php").text == "done"


def test_each_request_of_a_batch_has_its_own_timeout(serve, site):
    """Quick scripts, queued behind a held one, are sent to the worker together."""
    site.php(
        "hold.php",
        f"""touch('{site.scratch}/held');
        while (!file_exists('{site.scratch}/go')) usleep(1000);""",
    )
    site.php("quick.php", "")
    site.php("slow.php", "sleep(60);")
    rules = [{"path": "^/slow", "timeout": 0.2}]
    settings = {"rules": rules, "requestTimeout": 0, "workers": 1}
    server = serve(settings=settings, expected_errors=["timeout of a rule"])
    held = server.begin("/hold.php")
    wait_until((site.scratch / "held").exists, "the worker to be held")
    queued = [server.begin(t) for t in ["/quick.php"] * 11 + ["/slow.php"]]
    server.get("/Q/live")
    (site.scratch / "go").touch()
    statuses = [each.read_response().status for each in (held, *queued)]
    assert statuses == [200] * 12 + [504]


def test_only_what_is_exposed_can_be_asked_for(serve, site):
    for name in ("index.php", "api.php", "cron.php", "lib/tool.php", "lib/index.php"):
        site.php(name, "echo $_SERVER['SCRIPT_NAME'];")
    site.write("assets/a.css", "css")
    site.write("lib/secret.txt", "secret")
    settings = {
        "frontControllers": {"^/api/": "api.php"},
        "scripts": ["/cron.php"],
        "Q.web.static.paths": ["^/assets/"],
    }
    server = serve(settings=settings)
    for target in ("/lib/tool.php", "/lib/", "/lib", "/lib/secret.txt", "/api.php"):
        assert server.get(target).text == "/index.php", target
    assert server.get("/api/users").text == "/api.php"
    assert server.get("/cron.php").text == "/cron.php"
    assert server.get("/assets/a.css").text == "css"


def test_files_get_a_lifetime_but_not_the_fallback_or_a_refusal(serve, site):
    site.write("index.html", "application")
    site.write("a.js", "js")
    site.write("fixed.js", "js")
    site.php("a.php", "")
    settings = {
        "fallback": "index.html",
        "Q.web.static.maxAge": 600,
        "rules": [{"path": "^/fixed", "headers": {"cache-control": "immutable"}}],
    }
    server = serve(settings=settings)
    file = server.get("/a.js")
    unchanged = server.get("/a.js", {"If-None-Match": file.header("ETag")})
    assert unchanged.status == 304
    for response in (file, unchanged):
        assert response.header("Cache-Control") == "public, max-age=600"
    assert server.get("/fixed.js").header("Cache-Control") == "immutable"

    page = server.get("/users/7")
    assert (page.status, page.text) == (200, "application")
    for response in (page, server.get("/a.php"), server.post("/a.js", "x")):
        assert response.header("Cache-Control") is None


def test_headers_are_on_every_response_once(serve, site):
    site.write("dir/a.txt", "a")
    site.write("manifest", "{}")
    site.php("a.php", "")
    site.php("own.php", "header('x-frame-options: OWN'); header('Vary: Cookie');")
    site.php("dies.php", "posix_kill(getmypid(), 9);")
    for_manifest = {"Content-Type": "application/json", "X-Frame-Options": ""}
    settings = {
        "headers": {"X-Frame-Options": "DENY", "Vary": "Origin, Cookie"},
        "rules": [
            {"path": "^/manifest", "headers": for_manifest},
            {"path": "^/(gone|manifest)", "headers": {"X-Frame-Options": "RULE"}},
            {"path": "^/gone", "status": 410},
        ],
    }
    server = serve(settings=settings, expected_errors=["dies.php"])
    expected = {"/dir/a.txt": 200, "/a.php": 200, "/dir": 301, "/%zz": 400}
    for target, status in (expected | {"/none": 404, "/dies.php": 502}).items():
        response = server.get(target)
        assert (response.status, response.header("X-Frame-Options")) == (status, "DENY")

    own = server.get("/own.php")
    assert own.header("X-Frame-Options") == "OWN"
    varies = ", ".join(own.header_values("Vary"))
    assert (varies.count("Cookie"), varies.count("Origin")) == (1, 1)
    assert server.get("/gone").header("X-Frame-Options") == "RULE"
    manifest = server.get("/manifest")
    assert manifest.header("Content-Type") == "application/json"
    assert manifest.header("X-Frame-Options") is None


def test_hsts_is_sent_over_https_only(serve, site):
    site.php("a.php", "")
    site.php("own.php", f"header('{HSTS}: max-age=1');")
    hsts = {"maxAge": 300, "includeSubDomains": True}
    server = serve(settings={"hsts": hsts}, protocol=Protocol.HTTP2)
    for target in ("/a.php", "/none", "/Q/health"):
        assert server.get(target).header(HSTS) == "max-age=300; includeSubDomains"
    assert server.get("/own.php").header(HSTS) == "max-age=1"
    server.protocol = Protocol.HTTP
    assert server.get("/a.php").header(HSTS) is None


def test_check_names_the_rules_of_a_route(site):
    site.php("a.php", "")
    rules = [
        {"scheme": "https", "cache": False},
        {"path": "^/(\\d+)", "rewrite": "/a.php/b?id=$1"},
    ]
    lines = check(site, rules, "--route=https://a.test/7?k").stdout.splitlines()
    script = f"script {site.root}/a.php with PATH_INFO /b, query id=7&k"
    assert lines[0] == f"/7?k: {script}"
    assert [line.split(":")[0] for line in lines[1:]] == [
        "  with rule 1",
        "  by rule 2",
    ]


def test_a_wrong_rule_is_named(site):
    run = check(site, [{"log": False}, {"path": "^/a", "status": "teapot"}])
    assert run.returncode != 0
    assert 'rule 2: status: "teapot" is not' in run.stderr
