"""How .htaccess files get on with rules, presets, the cache and a warm-up."""

import pytest

from tests.e2e.htaccess.comparison import PROBE
from tests.harness import htaccess, request_bytes, wait_until
from tests.harness.checking import check
from tests.harness.passwords import basic, htpasswd

ON = "RewriteEngine On\n"
DENIED = "Require all denied"
PASSWORD = "AuthType Basic\nAuthName A\nAuthUserFile ../users\nRequire valid-user\n"


def statuses(server, *targets):
    return [server.get(target).status for target in targets]


@pytest.mark.smoke
def test_a_site_can_switch_them_off(site, serve):
    site.write(".htaccess", DENIED)
    site.write("a.txt", "plain")
    server = serve(
        settings={"htaccess": False, "hosts": {"on.test": {"htaccess": True}}}
    )

    assert server.get("/a.txt").status == 200
    assert server.get("/a.txt", {"Host": "on.test"}).status == 403


@pytest.mark.parametrize("text", [htaccess.LARAVEL, htaccess.SYMFONY], ids=["l", "s"])
def test_settings_for_routing_hold_under_a_frameworks_file(site, serve, text):
    site.write(".htaccess", text)
    for name in ("index.php", "api.php", "hidden.php", "shop.php"):
        site.write(name, PROBE)
    settings = {
        "frontControllers": {"^/api/": "api.php"},
        "scripts": ["/index.php"],
        "rules": [
            {"path": "^/admin", "status": 403},
            {"path": "^/item/(\\d+)$", "rewrite": "/shop.php?item=$1"},
            {"path": "^/old/(.*)", "rewrite": "/index.php/$1"},
            {"path": "^/assets/", "static": True},
        ],
    }
    server = serve(settings=settings)

    def script_of(target):
        seen = server.get(target).json()
        return seen["SCRIPT_NAME"] + seen.get("PATH_INFO", "")

    assert script_of("/orders") == script_of("/hidden.php") == "/index.php"
    assert script_of("/api/orders") == "/api.php"
    assert script_of("/old/orders") == "/index.php/orders"
    assert server.get("/item/7?a").json()["QUERY_STRING"] == "item=7&a"
    assert statuses(server, "/admin", "/.env", "/assets/gone.js") == [403, 403, 404]


def test_no_setting_is_a_way_round_a_refusal(site, serve):
    site.write("private/.htaccess", DENIED)
    site.write("guarded/.htaccess", ON + "RewriteRule ^ /gate.php")
    site.write("by-rule/.htaccess", ON + "RewriteRule ^ - [F]")
    site.write("../media/.htaccess", "<Files a.txt>\nDeny from all\n</Files>")
    for name in ("private", "guarded", "by-rule", "../media"):
        site.write(f"{name}/a.txt", "secret")
    site.write("../media/b.txt", "open")
    site.php("private/api.php", "echo 'secret';")
    site.php("gate.php", "echo 'gate';")
    rules = [
        {"path": "^/deep/media/", "alias": site.directory / "media"},
        {"path": "^/any/(.*)", "rewrite": "/$1"},
        {"path": "^/one$", "rewrite": "/by-rule/a.txt"},
        {"path": "^/private/out$", "script": "/gate.php"},
        {"path": "^/private/", "static": True},
    ]
    server = serve(
        settings={
            "rules": rules,
            "frontControllers": {"^/api/": "private/api.php"},
            "fallback": "private/a.txt",
        }
    )

    refused = ["/any/private/a.txt", "/one", "/private/out", "/private/a.txt", "/api/a"]
    refused += ["/gone", "/deep/media/a.txt"]
    assert statuses(server, *refused) == [403] * len(refused)
    assert server.get("/any/guarded/a.txt").text == "gate"
    assert server.get("/deep/media/b.txt").text == "open"


def test_no_htaccess_is_a_way_round_a_rule(site, serve):
    site.write(
        ".htaccess",
        f"{ON}RewriteRule ^to/(.*) $1\nDirectoryIndex uploads/a.php\n"
        "ErrorDocument 404 /uploads/a.php\nErrorDocument 403 /config.php.bak",
    )
    site.php("uploads/a.php", "echo 'secret';")
    site.write("config.php.bak", "secret")
    site.write("staff/a.txt", "secret")
    users = site.write("../users", htpasswd("ada", "right"))
    rules = [
        {"path": "^/uploads/.*\\.php$", "status": 403},
        {"path": "^/staff/", "auth": {"file": str(users), "realm": "A"}},
    ]
    server = serve(settings={"rules": rules})

    targets = ["/to/uploads/a.php", "/", "/to/config.php.bak", "/to/staff/a.txt", "/x"]
    answers = [server.get(target) for target in targets]
    assert [each.status for each in answers] == [403, 403, 403, 401, 404]
    assert not any("secret" in each.text for each in answers)


@pytest.mark.parametrize(
    "preset, expected", [("none", [404, 403]), ("laravel", [200] * 2)]
)
def test_a_preset_keeps_its_front_controller(site, serve, preset, expected):
    site.write(".htaccess", "Options -Indexes\nErrorDocument 404 'Not here'")
    site.write("docs/a.txt", "plain")
    site.php("index.php", "")

    assert statuses(serve(f"--preset={preset}"), "/gone", "/docs/") == expected


def test_the_cache_keeps_visitors_apart(site, serve):
    page = """
    header('Cache-Control: public, max-age=60');
    echo $_SERVER['KIND'] ?? '', $_GET['kind'] ?? '', $_SERVER['HTTP_X_KIND'] ?? '',
        basename(__DIR__) === 'vary' ? $_SERVER['HTTP_X_WHO'] : '', ' ', hrtime(true);
    """
    files = {
        "variable": "SetEnvIf X-Who (.+) KIND=$1",
        "rewrite": ON
        + "RewriteCond %{HTTP:X-Who} (.+)\nRewriteRule ^$ index.php?kind=%1",
        "header": 'RequestHeader set X-Kind "expr=%{req_novary:X-Who}"',
        "vary": "Header append Vary X-Who",
        "refusal": "SetEnvIf X-Who b BAD\nDeny from env=BAD\nHeader set X-A 1",
        "private": "Header set Cache-Control private",
        "password": PASSWORD + "RequestHeader unset Authorization",
    }
    for name, text in files.items():
        site.write(f"{name}/.htaccess", text)
        site.php(f"{name}/index.php", page)
    site.write("users", htpasswd("ada", "right"))
    server = serve(settings={"Q.web.cache.enabled": True, "instances": 1})

    def get(name, who, more={}):
        return server.get(f"/{name}/", {"X-Who": who, **more})

    for name in ("variable", "rewrite", "header", "vary"):
        first = get(name, "a").text
        assert first.startswith("a ") and get(name, "b").text.startswith("b "), name
        assert get(name, "a").text == first, name
    first, again = get("refusal", "a"), get("refusal", "a")
    assert (again.text, again.header("X-A")) == (first.text, "1")
    assert get("refusal", "b").status == 403
    assert get("private", "a").text != get("private", "a").text
    ada = basic("ada", "right")
    assert get("password", "a", ada).text != get("password", "a", ada).text
    assert get("password", "a").status == 401


def test_an_upload_is_refused_before_its_body(site, serve):
    site.write("staff/.htaccess", PASSWORD)
    site.php("staff/a.php", "echo $_SERVER['REMOTE_USER'], $_SERVER['CONTENT_LENGTH'];")
    site.write("users", htpasswd("ada", "right"))
    server = serve()

    wire = server.wire()
    wire.send(request_bytes("/staff/a.php", "POST", {"Content-Length": "5000000"}))
    assert wire.read_response().status == 401
    answer = server.post("/staff/a.php", b"x" * 2_000_000, basic("ada", "right"))
    assert answer.text == "ada2000000"


def test_check_shows_each_line_that_applied(site):
    site.write(".htaccess", htaccess.WORDPRESS + "Header set X-A 1\nRedirect /no /")
    site.write("staff/.htaccess", PASSWORD)
    site.php("index.php", "")
    users = site.write("users", "")

    shown = check(f"--root={site.root}", "--route=/post").output.splitlines()
    assert shown[0] == f"/post: script {site.root}/index.php"
    numbers = [line.split(":")[1] for line in shown[1:]]
    assert numbers == ["4", "7", "8", "9", "6", "11"]
    assert shown[4] == f"  {site.root}/.htaccess:9: RewriteRule . /index.php [L]"
    shown = check(f"--root={site.root}", "--route=/staff/").output
    assert f"without a password from {users}: status 401" in shown
    assert "/staff/.htaccess:4: Require valid-user" in shown


# A trusted class may read the clock in a boot, so a warm one keeps its time.
# The boot can be cut at each is_file().
BOOT = """
class Boot { static function time() { return hrtime(true); } }
$seen = ['boot' => Boot::time(), 'precision' => ini_get('precision')];
is_file('none');
$seen['tier'] = $_SERVER['TIER'] ?? 'none';
is_file('none');
$seen['uri'] = $_SERVER['REQUEST_URI'];
echo json_encode($seen);
"""


def serve_warm(site, serve):
    site.php("../bootstrap/app.php", "")
    site.php("../vendor/autoload.php", "")
    site.php("index.php", BOOT)
    return serve("--warmup=laravel", "--workers=1", settings={"warmupTrust": ["Boot"]})


@pytest.mark.parametrize("text", [htaccess.LARAVEL, htaccess.SYMFONY], ids=["l", "s"])
def test_a_boot_stays_warm_under_a_frameworks_file(site, serve, text):
    site.write(".htaccess", text + "php_value precision 5")
    server = serve_warm(site, serve)

    token = {"Authorization": "Bearer 1", "X-XSRF-Token": "2"}
    seen = [server.get(target, token).json() for target in ("/", "/a", "/a/b?c")]
    assert len({each["boot"] for each in seen}) == 1
    assert {each["precision"] for each in seen} == {"5"}
    assert "index.php:8 reads the request ($_SERVER['REQUEST_URI'])" in server.log


def test_a_warm_boot_sees_what_a_cold_one_would(site, serve):
    site.write(
        ".htaccess",
        "SetEnvIf Request_URI ^/$ TIER=front\n"
        "<If \"%{QUERY_STRING} == 'short'\">\nphp_value precision 3\n</If>",
    )
    server = serve_warm(site, serve)

    front, named = server.get("/").json(), server.get("/index.php").json()
    assert (front["tier"], named["tier"]) == ("front", "none")
    assert front["boot"] == named["boot"]
    assert server.get("/?short").json()["precision"] == "3"

    site.write(".htaccess", "php_value precision 4")

    def is_warm_again():
        first, second = server.get("/").json(), server.get("/").json()
        return first == second and first["precision"] == "4"

    wait_until(is_warm_again, "a boot with the new value")


def test_a_cgi_program_gets_no_variable_that_could_configure_it(site, serve):
    site.write(".htaccess", "SetEnv PHPRC /\nSetEnv HTTP_A 1\nErrorDocument 404 /a.php")
    site.php("a.php", "echo (int) (getenv('PHPRC') === '/'), getenv('HTTP_A');")
    server = serve(settings={"cgi.patterns": ["^/a\\.php"]})

    assert server.get("/a.php").text == "01"
    missing = server.get("/gone")
    assert (missing.status, missing.text) == (404, "01")


def test_https_is_what_a_trusted_proxy_reports(site, serve):
    site.write(".htaccess", "SSLRequireSSL\nHeader set X-A 1 env=HTTPS")
    site.write("a.txt", "plain")
    server = serve(settings={"proxy.trusted": ["127.0.0.1"]})

    assert server.get("/a.txt", {"X-Forwarded-Proto": "https"}).header("X-A") == "1"
    assert server.get("/a.txt", {"X-Forwarded-Proto": "http"}).status == 403


@pytest.mark.parametrize(
    "text",
    [
        ON + "RewriteCond %{HTTPS} off\nRewriteRule ^ https://example.test/ [R=301,L]",
        "RedirectMatch ^ https://example.test/",
    ],
    ids=["rule", "redirect"],
)
def test_a_redirect_to_https_does_not_fail_a_reload(site, serve, text):
    site.write(".htaccess", text)
    site.write("up.txt", "up")
    server = serve(settings={"health.path": "/up.txt"})

    assert server.reload() is None

    assert server.get("/up.txt").header("Location") == "https://example.test/"
