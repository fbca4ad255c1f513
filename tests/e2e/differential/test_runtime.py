"""The PHP that scripts run in: settings, environment, OPcache and child programs."""

import gzip
import os

import pytest

from tests.e2e.differential.pair import OWN_EXTENSIONS, target
from tests.harness import variant, wait_until


def ini(both, directory, names, changes=None):
    query = {"get[]": names} | {f"set[{k}]": v for k, v in (changes or {}).items()}
    return both.get(target(f"{directory}/ini.php", query)).json()


@pytest.mark.smoke
def test_scripts_see_fpm_with_opcache(both):
    found = both.get("/runtime.php").json()
    assert found["sapi"] == ["fpm-fcgi", "fpm-fcgi"]
    assert found["opcache"] and found["cached"]
    assert not found["console_constants"]


def test_extensions(both):
    def observe(server):
        return server.get("/extensions.php").json().keys() - OWN_EXTENSIONS

    assert {"session", "zlib", "Zend OPcache"} <= both.same(observe)


def test_every_ini_value(both):
    def observe(server):
        values = server.get("/all_ini.php").json()
        if variant.current().warms_up:
            timeout = values.pop("opcache.force_restart_timeout")
            assert timeout == ("0" if server is both.velocity else "180")
        of_fpm = ("cgi.", "fastcgi.", "fpm.")
        return {k: v for k, v in values.items() if not k.startswith(of_fpm)}

    assert both.same(observe)["post_max_size"] == "2M"


def test_a_script_may_change_values_but_not_admin_values(both):
    changes = {"user_agent": "script", "default_socket_timeout": "1"}
    assert ini(both, "", list(changes))["values"]["user_agent"] == "configured"
    assert ini(both, "", list(changes), changes) == {
        "changed": {"user_agent": True, "default_socket_timeout": False},
        "values": {"user_agent": "script", "default_socket_timeout": "17"},
    }


def test_admin_values_disable_functions(both):
    both.site.php("disabled.php", "var_export(function_exists('levenshtein'));")
    assert both.get("/disabled.php").text == "false"


def test_user_ini(both):
    names = ["precision", "highlight.html", "allow_url_fopen", "default_socket_timeout"]
    for directory, expected in 2 * [  # The second round finds the files cached.
        ("/tuned", ["5", "outer", "1", "17"]),
        ("/tuned/deeper", ["5", "inner", "1", "17"]),
        ("", ["14", "#000000", "1", "17"]),
    ]:
        assert list(ini(both, directory, names)["values"].values()) == expected


def test_user_ini_prepends_and_appends(both):
    assert both.get("/wrapped/page.php").text == "before page after"
    assert both.get("/respond.php?body=page").text == "page"


def test_working_directory_is_the_scripts(both):
    for directory in ("application", ""):
        found = both.get(os.path.join("/", directory, "index.php")).json()
        assert found["cwd"] == str(both.site.root / directory)


@pytest.mark.parametrize(
    "name, value",
    [
        ("FROM_PARENT", "inherited"),
        ("FROM_SETTINGS", "two words"),
        ("OVERRIDDEN", "configured"),
        ("NEVER_SET", False),
    ],
)
def test_environment(both, name, value):
    found = both.get(f"/environment.php?name={name}").json()
    del found["filter"]
    assert set(found.values()) == {value}


@pytest.mark.parametrize(
    "name, value", [("REQUEST_METHOD", "GET"), ("HTTP_HOST", "example.test")]
)
def test_getenv_sees_the_request_but_programs_do_not(both, name, value):
    found = both.get(f"/environment.php?name={name}").json()
    assert found["getenv"] == found["listed"] == value
    assert found["local"] is found["child"] is False


def test_phpinfo_is_html(both):
    def observe(server):
        page = server.get("/phpinfo.php?<b>")
        return page.header("Content-Type"), page.text[:14], "?&lt;b&gt;" in page.text

    assert both.same(observe) == ("text/html; charset=UTF-8", "<!DOCTYPE html", True)


def test_compress_zlib(both):
    def observe(server):
        scratch = both.scratch()
        body = server.get(scratch.target("/zlib_file.php")).body
        return body, gzip.decompress((scratch.path / "text.gz").read_bytes())

    assert both.same(observe) == (b"packed and unpacked",) * 2


@pytest.mark.parametrize(
    "case, expected",
    [
        ("exec", ["two", ["one", "two"], 3]),
        ("success", ["", 0]),
        ("not-found", ["", 127]),
        ("shell_exec", "one\n"),
        ("popen", 5),
        ("proc_open", ["fed", "problem\n", 7]),
        ("terminated", [True, 15]),
        ("standard-input", "0\n"),
        ("blocked-signals", "SigBlk:\t0000000000000000\n"),
    ],
)
def test_programs(both, case, expected):
    assert both.get(f"/programs.php?case={case}").json() == expected


def test_edited_files_are_picked_up(both):
    page = "echo '{} ', require 'edited_part.php';"
    for name, code in [("", page.format("old")), ("_part", "return 'old';")]:
        # OPcache compares whole seconds.
        os.utime(both.site.php(f"edited{name}.php", code), (1e9, 1e9))
    assert both.get("/edited.php").text == "old old"

    both.site.php("edited.php", page.format("new"))
    both.site.php("edited_part.php", "return 'new';")
    for server in (both.reference, both.velocity):
        wait_until(lambda: server.get("/edited.php").text == "new new", "the edit")


def test_new_and_deleted_scripts(both):
    assert both.status("/brief.php") == 404
    script = both.site.php("brief.php", "echo 'here';")
    assert both.get("/brief.php").text == "here"
    both.velocity.expected_errors.append(r"cannot run \S+/brief.php")
    script.unlink()
    for server in (both.reference, both.velocity):
        wait_until(lambda: server.get("/brief.php").status == 404, "the deletion")
