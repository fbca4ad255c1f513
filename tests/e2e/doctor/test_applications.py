"""`velocity check` and `velocity doctor` where there are several applications."""

import json
import os
import re
import subprocess

import pytest

from tests.harness import BUILD_DIR, IS_ROOT, Velocity
from tests.harness.waiting import PATIENCE_SECONDS

needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can change user")
FIRST_UID = 52000  # These need no account.


def add_root(site, name, number=None):
    """With a number, the root is that of a user of its own."""
    root = site.directory / name
    root.mkdir()
    (root / "index.php").write_text("<?php echo 'served';")
    if number is not None:
        for path in (root, root / "index.php"):
            os.chown(path, FIRST_UID + number, FIRST_UID + number)
    return root


def run(site, command, settings, *flags):
    config = site.directory / "velocity.json"
    settings = {"host": "127.0.0.1", "port": 0, "workers": 2, **settings}
    config.write_text(json.dumps({"W": settings}, default=os.fspath))
    return subprocess.run(
        [BUILD_DIR / "velocity", command, f"--config={config}", *flags],
        env={},
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE_SECONDS,  # Enough for a thousand under the sanitizers.
    )


def warnings(site, settings, topic, *flags):
    doctor = run(site, "doctor", settings, *flags)
    assert doctor.returncode == 0, doctor.stdout + doctor.stderr
    return re.findall(rf"^warn +{topic} +(.*)", doctor.stdout, re.M)


@pytest.fixture
def hosts(site):
    return {
        "a.test": {"root": add_root(site, "a", 0 if IS_ROOT else None)},
        "b.test": {"root": add_root(site, "b", 1 if IS_ROOT else None)},
    }


@pytest.mark.smoke
def test_check_tells_of_each_application(site, hosts):
    hosts["a.test"] |= {"idleTimeout": 0, "env": {"KEY": "a secret"}}
    check = run(site, "check", {"hosts": hosts})
    assert check.returncode == 0, check.stderr
    lines = check.stdout.splitlines()
    assert "a.test: Sleeps: never" in lines
    assert "b.test: Sleeps: after 600 s without a PHP request" in lines
    assert "a secret" not in check.stdout
    instances = re.search(r"^Instances as: (\S+)", check.stdout, re.M)[1]
    workers = re.findall(r"^\S+: Workers as: (\S+)", check.stdout, re.M)
    assert len({instances, *workers}) == (3 if IS_ROOT else 1)


def test_check_of_one_shows_what_it_inherits_and_spares_the_others(site, hosts):
    hosts["b.test"]["php"] = {"version": "5.6"}
    whole = run(site, "check", {"hosts": hosts})
    assert whole.returncode == 1
    assert re.search(r"\[b.test\] .*PHP 5.6 is not installed", whole.stderr)
    assert "b.test would answer 503" in whole.stderr

    one = run(site, "check", {"hosts": hosts}, "--app=a.test")
    assert one.returncode == 0, one.stderr
    assert "a.test: workers = 2 (" in one.stdout
    assert "b.test" not in one.stdout


@pytest.mark.parametrize("command", ["check", "doctor"])
def test_an_unknown_application(site, hosts, command):
    refused = run(site, command, {"hosts": hosts}, "--app=a.tset")
    assert refused.returncode == 1
    assert "no application a.tset, and the nearest is a.test" in refused.stderr


@pytest.mark.parametrize(
    "flags", [["--route=http://b.test/"], ["--route=/", "--app=b.test"]]
)
def test_a_route_names_its_application(site, hosts, flags):
    shown = run(site, "check", {"hosts": hosts}, *flags).stdout
    assert shown.startswith(f"/: [b.test] script {site.directory}/b/index.php\n")


def test_a_compared_url_names_its_application(site, hosts):
    hosts["b.test"]["warmup"] = site.php("../warmup.php", "")
    check = run(site, "check", {"hosts": hosts}, "--url=http://b.test/")
    assert check.returncode == 0, check.stdout + check.stderr
    assert check.stdout.startswith("http://b.test/: [b.test] script ")


def test_doctor_tells_once_what_applications_have_in_common(site, hosts):
    report = run(site, "doctor", {"hosts": hosts}).stdout
    assert re.search(r"^ok +PHP +a.test, b.test: 8\.", report, re.M)
    assert not re.search(r"^warn +(Root|Boundary)", report, re.M)
    assert "b.test" not in run(site, "doctor", {"hosts": hosts}, "--app=a.test").stdout


def test_doctor_tries_each_php(site, hosts):
    hosts["a.test"]["php"] = {"values": {"opcache.enable": "0"}}
    hosts["c.test"] = {"root": hosts["b.test"]["root"], "php": {"version": "5.6"}}
    (opcache,) = warnings(site, {"hosts": hosts}, "OPcache")
    assert opcache.startswith("a.test: off")
    (version,) = warnings(site, {"hosts": hosts}, "Settings")
    assert re.match("c.test: requests get 503: .*PHP 5.6 is not installed", version)


@needs_root
@pytest.mark.parametrize(
    "name, mode, status",
    [
        (".", 0o700, 403),
        (".", 0o750, 200),
        ("index.html", 0o600, 403),
        ("index.php", 0o600, 200),
    ],
)
def test_doctor_foresees_403(site, hosts, name, mode, status):
    root = hosts["a.test"]["root"]
    if name == "index.html":
        (root / "index.php").rename(root / name)
    (root / name).chmod(mode)
    with Velocity(None, settings={"hosts": hosts}) as server:
        assert server.get("/", {"Host": "a.test"}).status == status
    found = [line.split(",")[0] for line in warnings(site, {"hosts": hosts}, "Root")]
    assert found == (["a.test: requests get 403"] if status == 403 else [])


@needs_root
@pytest.mark.parametrize("place", ["settings", "host file"])
def test_doctor_finds_env_that_another_user_can_read(site, hosts, place):
    hosts["a.test"]["env"] = {"KEY": "a secret"}
    settings = {"hosts": hosts}
    file = site.directory / "velocity.json"
    if place == "host file":
        file = site.directory / "hosts" / "a.test.json"
        file.parent.mkdir()
        file.write_text(json.dumps(hosts.pop("a.test"), default=os.fspath))
        settings["hostsDir"] = file.parent
    (found,) = warnings(site, settings, "Boundary")
    assert re.fullmatch(
        f"a.test: .*the user of b.test, can read the env values in {file}", found
    )
    file.chmod(0o600)
    assert warnings(site, settings, "Boundary") == []


@needs_root
def test_env_that_all_inherit_is_no_secret(site, hosts):
    assert warnings(site, {"hosts": hosts, "env": {"TIER": "live"}}, "Boundary") == []


@needs_root
def test_doctor_finds_shared_users_and_groups(site, hosts):
    hosts["c.test"] = {"root": add_root(site, "c", 0)}
    hosts["b.test"]["group"] = "www-data"
    hosts["d.test"] = {"root": add_root(site, "d", 3), "group": "www-data"}
    user, group = warnings(site, {"hosts": hosts}, "Boundary")
    assert user.startswith("a.test, c.test: they share the user ")
    assert group.startswith("b.test, d.test: they share the group www-data")
    assert warnings(site, {"hosts": hosts}, "Boundary", "--app=d.test") == [group]


@pytest.mark.full
def test_a_thousand_applications(site):
    hosts = {
        f"s{n}.test": {"root": add_root(site, f"s{n}", n if IS_ROOT else None)}
        for n in range(1000)
    }
    assert run(site, "check", {"hosts": hosts}).stdout.count("Sleeps: ") == 1000
    report = run(site, "doctor", {"hosts": hosts}).stdout
    assert "1000 of 1000 applications need no fix" in report
    assert report.count("\n") < 30
