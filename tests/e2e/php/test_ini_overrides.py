"""Ini values from the command line and the settings."""

from textwrap import dedent

import pytest

from tests.harness import php

AWKWARD = 'a "b" \\ ${HOME}\nprecision=3'
VALUES = {
    "session.save_path": ("2;0600;/var/tmp", "2;0600;/var/tmp"),
    "error_prepend_string": (AWKWARD, AWKWARD),
    "error_reporting": ("E_ERROR | E_WARNING", "3"),
    "short_open_tag": ("Off", ""),
    "expose_php": ("on", "1"),
}


def test_values_stay_text_unless_they_are_switches_or_levels(serve, site):
    site.php("ini.php", "echo ini_get($_GET['name']);")
    values = {name: given for name, (given, _) in VALUES.items()}
    server = serve(settings={"php.values": values})
    for name, (_, expected) in VALUES.items():
        assert server.get(f"/ini.php?name={name}").text == expected


@pytest.mark.parametrize(
    "value, warning",
    [
        ("memory_limt=1G", "no ini setting named memory_limt"),
        ("precision=-7", "refused the ini value precision=-7"),
        ("opcache.enable=0", "OPcache is off"),
    ],
)
def test_a_doubtful_value_gets_a_warning(serve, value, warning):
    assert warning in serve("-d", value).log


def test_admin_values_add_to_php_inis_bans(serve, site):
    site.php(
        "left.php",
        "echo implode(array_filter(['exec', 'link', 'abs'], 'function_exists'));",
    )
    server = serve(
        php_ini=site.write("../php.ini", "disable_functions = exec"),
        settings={"php.adminValues": {"disable_functions": "link"}},
    )
    assert server.get("/left.php").text == "abs"


def test_a_ban_of_classes_holds_or_stops_the_start(serve, site):
    site.php("heap.php", "echo count(get_class_methods('SplMinHeap'));")
    settings = {"php.adminValues": {"disable_classes": "SplMinHeap"}}
    if php.is_before(8, 5):
        assert serve(settings=settings).get("/heap.php").text == "0"
    else:
        with pytest.raises(ChildProcessError, match="SplMinHeap: PHP 8.5 has removed"):
            serve(settings=settings)


def test_host_and_path_sections(serve, site):
    for directory in (".", "below"):
        site.php(f"{directory}/ini.php", "echo ini_get('user_agent');")
    sections = f"""
        user_agent = plain
        [HOST=b.test]
        [HOST=a.test]
        user_agent = host
        [PATH={site.root}/below]
        user_agent = path
    """
    server = serve("--workers=1", php_ini=site.write("../php.ini", dedent(sections)))
    assert server.get("/ini.php", {"Host": "A.test:80"}).text == "host"
    assert server.get("/below/ini.php", {"Host": "a.test"}).text == "path"
    assert server.get("/ini.php", {"Host": "b.test"}).text == "plain"
