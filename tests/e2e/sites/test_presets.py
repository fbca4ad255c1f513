"""Each preset on a skeleton of its application, and its rank among the settings."""

import json

import pytest

from tests.e2e.sites.preset_tables import TABLES
from tests.harness import REPOSITORY
from tests.harness.checking import check

REPORT = """
header('Cache-Control: max-age=60');
usleep($_GET['sleep'] ?? 0);
echo rtrim("{$_SERVER['SCRIPT_NAME']} " . ($_SERVER['PATH_INFO'] ?? ''));
"""


def plant(site, preset, below="."):
    for name in TABLES[preset].files.split():
        if name.endswith(".php"):
            site.php(f"{below}/{name}", REPORT)
        else:
            site.write(f"{below}/{name}", "file")


def answer_to(server, url, headers=()):
    answer = server.get(url, headers)
    if answer.status == 301:
        return f"-> {answer.header('Location')}"
    return answer.text if answer.status == 200 else answer.status


def config(site, **webserver):
    path = site.write("../velocity.json", json.dumps({"Q": {"webserver": webserver}}))
    return f"--config={path}"


def test_each_preset_is_plain_json_with_a_table():
    files = {path.stem: path for path in (REPOSITORY / "presets").iterdir()}
    assert set(files) == set(TABLES)
    assert all(json.loads(path.read_text())["Q"] for path in files.values())


@pytest.mark.parametrize("preset", TABLES)
def test_urls_work_or_are_refused(site, serve, preset):
    plant(site, preset)
    server = serve(f"--preset={preset}")
    expected = TABLES[preset].answers
    assert {url: answer_to(server, url) for url in expected} == expected
    assert "looks like" not in server.log


def test_each_host_has_its_own_preset(site, serve):
    hosts = {}
    for preset in TABLES:
        plant(site, preset, f"../{preset}/public")
        root = site.directory / preset / "public"
        hosts[f"{preset}.test"] = {"root": root, "preset": preset}
    server = serve("--preset=symfony", settings={"hosts": hosts})
    for preset, table in TABLES.items():
        host = {"Host": f"{preset}.test"}
        answers = {url: answer_to(server, url, host) for url in table.answers}
        assert answers == table.answers


@pytest.mark.parametrize("preset", [p for p in TABLES if TABLES[p].long_request])
def test_long_requests_get_time(site, serve, preset):
    plant(site, preset)
    server = serve(f"--preset={preset}", settings={"requestTimeout": 0.05})
    assert server.get(f"{TABLES[preset].long_request}?sleep=200000").status == 200


@pytest.mark.parametrize("preset", [p for p in TABLES if TABLES[p].personal_cookies])
def test_login_and_cart_cookies_skip_the_cache_with_the_users_own(site, serve, preset):
    plant(site, preset)
    settings = {"Q.web.cache.enabled": True, "Q.web.cache.skip.cookies": ["ours"]}
    server = serve(f"--preset={preset}", settings=settings)
    server.get("/")
    assert server.get("/", {"Cookie": "_ga=1"}).header("X-Cache") == "HIT"
    for name in [*TABLES[preset].personal_cookies, "ours"]:
        answer = server.get("/", {"Cookie": f"_ga=1; {name}=1"})
        assert answer.header("X-Cache") != "HIT", name


def test_nextcloud_gets_its_headers_and_variables_and_no_cache(site, serve):
    plant(site, "nextcloud")
    site.php("status.php", "echo getenv('front_controller_active'), getenv('OURS');")
    settings = {"Q.web.cache.enabled": True, "env": {"OURS": "!"}}
    server = serve("--preset=nextcloud", settings=settings)
    assert server.get("/status.php").text == "true!"

    asset = server.get("/core/img/a.svg")
    assert asset.header("X-Robots-Tag") == "noindex, nofollow"
    assert asset.header("Cache-Control") == "public, max-age=15778463"
    assert "HIT" not in [server.get("/login").header("X-Cache") for _ in range(2)]
    site.php("remote.php", "echo 'a private picture';")
    assert server.get("/remote.php/dav/a.png").header("Cache-Control") is None


def test_exponential_learns_that_its_url_was_rewritten(site, serve):
    """It then leaves /index.php out of its links, and expects none in the path."""
    site.php("index.php", "echo $_SERVER['REDIRECT_URL'] ?? 'none';")
    server = serve(settings={"hosts": {"cms.test": {"preset": "exponential"}}})
    expected = {"/": "/", "/news/a?b=c": "/news/a", "/index.php/news": "none"}
    cms = {"Host": "cms.test"}
    assert {url: server.get(url, cms).text for url in expected} == expected
    assert server.get("/news/a").text == "none"


def test_the_users_rules_come_first_and_remove_none(site, serve):
    plant(site, "wordpress")
    site.php("wp-content/uploads/wanted.php", "echo 'wanted';")
    rules = [
        {"path": "^/wp-content/uploads/wanted\\.php$", "stop": True},
        {"path": "^/xmlrpc\\.php", "status": 410},
    ]
    server = serve("--preset=wordpress", settings={"rules": rules})
    assert answer_to(server, "/wp-content/uploads/wanted.php") == "wanted"
    assert answer_to(server, "/wp-content/uploads/2026/a.php") == 403
    assert answer_to(server, "/xmlrpc.php") == 410
    assert answer_to(server, "/team/xmlrpc.php") == 410


@pytest.mark.parametrize("preset", ["wordpress", "laravel", "drupal", "nextcloud"])
def test_a_rewrite_of_the_users_lifts_no_refusal(site, serve, preset):
    plant(site, preset)
    rules = [{"path": "^(?:/en)?(/.*)", "rewrite": "$1"}]
    server = serve(f"--preset={preset}", settings={"rules": rules})
    table = TABLES[preset]
    refused = [
        n for n in table.files.split() if table.answers.get(f"/{n}") in (403, 404)
    ]
    assert refused
    for url in [f"{prefix}/{name}" for prefix in ("", "/en") for name in refused]:
        # A script outside `scripts` counts as missing.
        assert answer_to(server, url) in (403, 404, "/index.php"), url


def test_drupals_personal_pages_skip_the_cache_however_spelt(site, serve):
    plant(site, "drupal")
    server = serve("--preset=drupal", settings={"Q.web.cache.enabled": True})
    assert server.get("/node/1").header("X-Cache") == "MISS"
    for url in ("/user/1", "/de/Cart", "/index.php/system/files/a", "/index.php/admin"):
        assert server.get(url).header("X-Cache") is None, url


def test_check_shows_what_came_from_the_preset(site):
    rules = [{"path": "^/a", "status": 404}]
    shown = check(config(site, root="public", preset="Drupal", rules=rules))
    assert shown.values["preset"] == "drupal"
    assert "/core/install.php" in shown.values["scripts"]
    assert shown.origins["scripts"] == "the preset drupal"
    assert shown.origins["rules"].endswith("velocity.json, then the preset drupal")
    assert shown.values["Q.web.cache.skip.cookies"].startswith("Q_sid, PHPSESSID, SESS")
    assert "rule 2 of the preset drupal" in shown.output


def test_a_setting_of_the_users_replaces_the_presets(site):
    flag = config(site, root="public", scripts=["/app.php"])
    shown = check(flag, VELOCITY_PRESET="laravel")
    assert shown.values["scripts"] == "/app.php"
    assert shown.origins["preset"] == "VELOCITY_PRESET"
    assert check(flag, "--preset=none", VELOCITY_PRESET="laravel").values["rules"] == (
        "none"
    )


def test_an_unknown_preset_is_refused_with_the_known_ones(site):
    refused = check(f"--root={site.root}", "--preset=joomla")
    assert refused.status != 0
    assert '--preset: "joomla" is not dokuwiki, drupal, exponential,' in refused.log


@pytest.mark.parametrize("preset", TABLES)
def test_the_start_suggests_the_preset(site, serve, preset):
    assert "looks like" not in check(f"--root={site.root}").log
    plant(site, preset)
    assert f"--preset={preset} " in serve().log
    assert "looks like" not in check(f"--root={site.root}", "--preset=none").log


def test_the_start_suggests_a_preset_for_a_host(site):
    plant(site, "drupal", "../other")
    hosts = {"b.test": {"root": "other"}}
    log = check(config(site, root="public", hosts=hosts)).log
    assert 'give the host b.test "preset": "drupal"' in log


def test_a_host_that_repeats_the_root_is_told_that_it_has_no_preset(site):
    plant(site, "wordpress")
    hosts = {
        "a.test": {"root": "public"},
        "b.test": {"root": "public", "preset": "none"},
        "c.test": {"env": {"A": "b"}},
    }
    shown = check(config(site, root="public", preset="wordpress", hosts=hosts))
    (line,) = [line for line in shown.log.splitlines() if "looks like" in line]
    assert shown.status == 0 and 'the host a.test "preset": "wordpress"' in line
