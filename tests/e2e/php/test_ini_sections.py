"""No name of a site, and no link to its root, sheds its section of php.ini."""

import shutil

import pytest

from tests.harness import NginxFpm, Velocity

# Once it caches a script, OPcache takes ini_get() of a section's value for a constant.
SHOW = "echo $_SERVER['SERVER_NAME'], ' ', ini_get_all(null, false)['user_agent'];"


@pytest.fixture(params=["embedded", "cgi"])
def mode(request):
    if request.param == "embedded":
        return {}
    if not shutil.which("php-cgi"):
        pytest.skip("needs php-cgi")
    return {"cgi.patterns": ["^/"]}


def ini_with(site, **sections):
    lines = ['user_agent = "none"', "list[] = 1", "map[key] = 1"]
    lines += [f"[{head}]\nuser_agent = {value}" for value, head in sections.items()]
    return site.write("../php.ini", "\r\n".join(lines))


def root_for(site, name):
    return site.php(f"../{name}/index.php", SHOW).parent


def seen_by(server, hosts):
    return {host: server.get("/", {"Host": host}).text for host in hosts}


def test_each_name_of_a_host_gets_its_section(serve, site, mode):
    hosts = {
        "shop.test": {"root": root_for(site, "shop"), "aliases": ["*.store.test"]},
        "*.blog.test": {"root": root_for(site, "blog")},
        "*.free.test": {"root": root_for(site, "free")},
        "plain.test": {"root": root_for(site, "plain"), "aliases": ["www.plain.test"]},
    }
    root_for(site, "public")
    ini = ini_with(
        site,
        alias="HOST=a.store.test",
        shop="HOST=Shop.test",
        ann="HOST=ann.blog.test",
        blog="HOST=*.blog.test",
    )
    expected = {
        "shop.test": "shop.test shop",
        "A.store.test.:8080": "shop.test shop",
        "ann.blog.test": "ann.blog.test ann",
        "bob.blog.test": "*.blog.test blog",
        "a.free.test": "a.free.test none",
        "www.plain.test": "plain.test none",
        "unknown.test": "unknown.test none",
        # PHP would take these entries of php.ini for sections, and crash.
        "User_Agent": "127.0.0.1 none",
        "list": "127.0.0.1 none",
    }
    server = serve(php_ini=ini, settings={"hosts": hosts} | mode)
    assert seen_by(server, expected) == expected


@pytest.mark.parametrize(
    "hosts",
    [{}, {"shop.test": {}}, {"shop.test": {"env": {"A": "b"}}}],
    ids=["unlisted", "listed", "with-its-own-site"],
)
def test_an_unknown_name_gets_the_first_section_of_the_root(serve, site, mode, hosts):
    root_for(site, "public")
    ini = ini_with(site, shop="HOST=shop.test")
    server = serve(php_ini=ini, settings={"hosts": hosts} | mode)
    names = ["shop.test", "other.test", "list", "map", "[::1]"]
    assert seen_by(server, names) == dict.fromkeys(names, "shop.test shop")
    assert server.wire().exchange(b"GET / HTTP/1.0\r\n\r\n").text == "shop.test shop"


def test_an_empty_first_section_keeps_the_next_to_its_name(serve, site):
    root_for(site, "public")
    text = "[HOST=shop.test]\n[HOST=dev.test]\nuser_agent = dev"
    server = serve(php_ini=site.write("../php.ini", text))
    expected = {"other.test": "shop.test ", "dev.test": "dev.test dev"}
    assert seen_by(server, expected) == expected


@pytest.mark.parametrize(
    "section, expected",
    [
        ("live", ["found", "found"]),
        ("live/current", ["found", "found"]),
        ("live/current/below", ["none", "found"]),
        ("live/cur", ["none", "none"]),
    ],
)
def test_a_path_section_may_go_through_a_link(site, mode, section, expected):
    for directory in (".", "below"):
        site.php(
            f"{directory}/index.php", "echo ini_get_all(null, false)['user_agent'];"
        )
    current = site.directory / "live/current"
    current.parent.mkdir()
    current.symlink_to(site.root)
    ini = ini_with(site, found=f"PATH={site.directory / section}")
    servers = [Velocity(current, php_ini=ini, settings=mode)]
    if not mode:
        servers.append(NginxFpm(current, php_ini=ini))
    for server in servers:
        with server:
            assert [server.get(path).text for path in ("/", "/below/")] == expected
