"""A site for each host."""

import json
import re
import resource
import subprocess

import pytest

from tests.harness import BUILD_DIR, Velocity, wait_until

WHO = """echo json_encode([
    'root' => basename($_SERVER['DOCUMENT_ROOT']),
    'file' => basename(__DIR__),
    'server' => $_SERVER['TIER'] ?? null,
    'getenv' => getenv('TIER'),
    'secret' => getenv()['SECRET'] ?? null,
    'shared' => getenv('SHARED'),
    'included' => include 'name.php',
    'precision' => ini_get('precision'),
]);"""


def add_root(site, name):
    site.php(f"../{name}/index.php", WHO)
    site.php(f"../{name}/name.php", f"return '{name}';")
    site.write(f"../{name}/name.txt", name)
    return site.directory / name


def get(server, host, target="/"):
    return server.get(target, {"Host": host})


def test_the_host_chooses_the_site(site, serve):
    add_root(site, "public")
    hosts = {
        "Shop.test": {"root": add_root(site, "shop"), "aliases": ["store.test"]},
        "plain.shop.test": {},
        "*.shop.test": {"root": add_root(site, "any")},
        "*.eu.shop.test": {"root": add_root(site, "eu")},
    }
    server = serve(settings={"hosts": hosts})
    expected = {
        "shop.test": "shop",
        "SHOP.Test.:8080": "shop",
        "store.test": "shop",
        "a.shop.test": "any",
        "a.b.shop.test": "any",
        "eu.shop.test": "any",
        "a.eu.shop.test": "eu",
        "plain.shop.test": "public",
        "myshop.test": "public",
        "[::1]:80": "public",
        "a" * 300 + ".test": "public",
    }
    with server.client() as client:
        for host, name in expected.items():
            assert client.get("/name.txt", {"Host": host}).text == name, host
            assert client.get("/", {"Host": host}).json()["root"] == name, host
    assert "certificates have no effect" not in server.log


@pytest.mark.parametrize("mode", ["classic", "rewind", "fork", "cgi"])
def test_each_application_has_its_own_files_variables_and_ini(site, serve, mode):
    add_root(site, "public")
    site.write("../shop/.user.ini", "precision=5")
    warmup = site.php("../warmup.php", "$_SERVER['TIER'] = 'warm';")
    modes = {
        "classic": {},
        "rewind": {"warmup": warmup},
        "fork": {"forkPerRequest": True},
        "cgi": {"cgi.patterns": ["."]},
    }
    hosts = {
        "shop.test": {
            "root": add_root(site, "shop"),
            "env": {"TIER": "shop", "SECRET": "s3"},
        },
        "blog.test": {"root": add_root(site, "blog")},
    }
    settings = {"hosts": hosts, "env": {"TIER": "own", "SHARED": "all"}, "workers": 1}
    server = serve(
        "-dprecision=9",
        "-dopcache.file_update_protection=0",
        settings=settings | modes[mode],
    )
    for name in ["shop", "blog", "public", "shop", "public"]:
        is_shop = name == "shop"
        seen = get(server, f"{name}.test").json()
        assert seen == {
            **dict.fromkeys(["root", "file", "included"], name),
            "server": "warm" if mode == "rewind" else "shop" if is_shop else "own",
            "getenv": "shop" if is_shop else "own",
            "secret": "s3" if is_shop else None,
            "shared": "all",
            "precision": "5" if is_shop else "9",
        }


def test_a_root_inside_another_reads_no_user_ini_above_itself(site, serve):
    site.write(".user.ini", "precision=5")
    hosts = {"inner.test": {"root": add_root(site, "public/inner")}}
    server = serve("-dprecision=9", settings={"hosts": hosts, "workers": 1})
    for _ in range(2):
        assert get(server, "outer.test", "/inner/").json()["precision"] == "5"
        assert get(server, "inner.test").json()["precision"] == "9"


def test_what_a_host_inherits(site, serve):
    for name in ("public", "other", "press"):
        add_root(site, name)
        site.php(f"../{name}/wp-content/uploads/x.php", "echo 'ran';")
    own_rules = [{"path": "^/(closed|gone)", "status": 410}]
    hosts = {
        "same.test": {"rules": own_rules},
        "bare.test": {"preset": "none"},
        "other.test": {"root": site.directory / "other"},
        "press.test": {"root": site.directory / "press", "preset": "wordpress"},
    }
    rules = [{"path": "^/closed", "status": 451}]
    server = serve(settings={"hosts": hosts, "rules": rules, "preset": "wordpress"})

    def statuses(host):
        targets = ("/closed", "/gone", "/wp-content/uploads/x.php")
        return [get(server, host, target).status for target in targets]

    assert statuses("unknown.test") == [451, 200, 403]
    assert statuses("same.test") == [451, 410, 403]
    assert statuses("bare.test") == [451, 200, 200]
    assert statuses("other.test") == [451, 200, 200]
    assert statuses("press.test") == [451, 200, 403]


def test_without_a_default_root_unknown_hosts_get_404(site):
    hosts = {"shop.test": {"root": add_root(site, "shop")}}
    with Velocity(None, settings={"hosts": hosts, "health.path": "/"}) as server:
        for target in ("/", "/name.txt", "/index.php", "/etc/passwd"):
            assert get(server, "unknown.test", target).status == 404
        assert get(server, "unknown.test", "/Q/health").status == 200
        server.replace()
        assert get(server, "shop.test").json()["root"] == "shop"
        reason = server.reload({"hosts": hosts | {"lost.test": {}}})
        assert "lost.test has no root" in reason


def test_a_linked_root_changes_only_with_a_reload(site, serve):
    link = site.directory / "current"
    link.symlink_to(add_root(site, "one"))
    server = serve(settings={"hosts": {"shop.test": {"root": link}}})
    link.unlink()
    link.symlink_to(add_root(site, "two"))
    assert get(server, "shop.test").json()["file"] == "one"
    server.replace()
    assert get(server, "shop.test").json()["file"] == "two"
    link.unlink()
    server.expected_errors.append("cannot use .*current as the document root")
    server.reload()
    wait_until(lambda: "go on as before: shop.test: " in server.log, "the outcome")
    assert get(server, "shop.test").json()["file"] == "two"


def test_a_callable_answers_for_hosts_without_a_root(site, serve):
    site.php("index.php", "")
    warmup = site.php("../warmup.php", "return function () { echo getenv('TIER'); };")
    hosts = {"shop.test": {"env": {"TIER": "shop"}}}
    server = serve(settings={"hosts": hosts, "warmup": warmup})
    assert get(server, "shop.test").text == "shop"


def test_a_host_of_another_kind_does_not_inherit_a_ready_warmup(site, serve):
    site.php("wp-settings.php", "")
    hosts = {"shop.test": {"root": add_root(site, "shop")}}
    server = serve(settings={"hosts": hosts, "warmup": "wordpress"})
    assert get(server, "shop.test").json()["included"] == "shop"


def test_the_last_of_the_most_hosts_is_served(site, serve):
    root = add_root(site, "shop")
    hosts = {f"h{n}.test": {"root": root, "env": {"TIER": n}} for n in range(10_000)}
    server = serve(settings={"hosts": hosts})
    assert get(server, "h9999.test").json()["getenv"] == "9999"
    assert "up to 10000" in server.reload({"hosts": hosts | {"more.test": {}}})


def test_sites_share_their_descriptors(serve):
    limit = min(3000, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    launcher = ["prlimit", f"--nofile={limit}"]
    server = serve(launcher=launcher, settings={"maxConnections": 100})
    assert "descriptors" not in server.log
    server.replace({"hosts": {f"h{n}.test": {"env": {"N": n}} for n in range(30)}})
    assert "descriptors" not in server.log


def test_check_follows_the_host(site):
    site.php("../shop/index.php", "http_response_code((int) getenv('STATUS'));")
    hosts = {
        "shop.test": {"root": str(site.directory / "shop"), "env": {"STATUS": 202}}
    }
    settings = {"hosts": hosts, "warmup": str(site.php("../warmup.php", ""))}
    config = site.write("../velocity.json", json.dumps({"W": settings}))

    def check(flag):
        command = [BUILD_DIR / "velocity", "check", f"--config={config}", flag]
        done = subprocess.run(command, cwd=site.scratch, capture_output=True, text=True)
        return done.stdout + done.stderr

    assert "shop/index.php" in check("--route=http://shop.test/")
    assert "status 404" in check("--route=http://unknown.test/")
    assert re.search(r"\b202\b", check("--url=http://shop.test/"))
