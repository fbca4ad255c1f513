"""php.version picks among the velocity-php programs that lie beside velocity."""

import pytest

from tests.harness import BUILD_DIR, php

SERIES = sorted(
    path.name.removeprefix("velocity-php") for path in BUILD_DIR.glob("velocity-php?.?")
)
VERSION = "echo PHP_MAJOR_VERSION, '.', PHP_MINOR_VERSION;"


def test_a_series_that_is_not_installed_fails_only_its_application(hosting):
    old, shop = hosting.add("old", php={"version": "7.4"}), hosting.add("shop")
    old.php("series.php", VERSION)
    server = hosting.start(expected_errors=["PHP 7.4 is not installed"])
    assert f"{old.file}: php.version: PHP 7.4 is not installed" in server.log
    assert [old.get().status, shop.get().text] == [503, shop.version]

    old.configure({"php": {"version": php.series()}})
    assert old.deploy() is None
    assert old.get("/series.php").text == php.series()


@pytest.mark.smoke
@pytest.mark.skipif(
    len(SERIES) < 2, reason="needs a build with two series in PHP_SERIES"
)
def test_several_series_share_a_port(hosting):
    applications = {
        each: hosting.add(f"php{each}", php={"version": each}) for each in SERIES
    }
    applications[f"{php.series()} by default"] = hosting.add("plain")
    for application in applications.values():
        application.php("series.php", VERSION)
    with hosting.start().client() as client:
        for series, application in applications.items():
            assert client.get("/series.php", application.host).text == series.split()[0]

    moved = applications[SERIES[0]]
    moved.configure({"php": {"version": SERIES[1]}})
    assert moved.deploy() is None
    assert moved.get("/series.php").text == SERIES[1]
