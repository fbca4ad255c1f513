"""The Debian packages, installed by dpkg in a root of the test's own."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.e2e.packaging.machine import (
    INSTALLS,
    make_packages,
    need_namespaces,
    need_plain_build,
    output,
)
from tests.harness import BUILD_DIR, REPOSITORY, Client, php, wait_until

pytestmark = INSTALLS

_HERE = Path(__file__).parent
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

_PROGRAMS = "/usr/libexec/velocity"
_INSTALL = "dpkg --no-triggers --force-unsafe-io --auto-deconfigure --install"

Shell = Callable[[str], str]


@pytest.fixture(scope="module")
def packages() -> Iterator[dict[str, Path]]:
    # The virtual machine sees the build directory, but has a /tmp of its own.
    with tempfile.TemporaryDirectory(dir=BUILD_DIR) as directory:
        yield make_packages(Path(directory))


@pytest.fixture
def package(packages: dict[str, Path]) -> Path:
    return packages["velocity"]


@pytest.fixture
def machine(package: Path, tmp_path: Path) -> Iterator[Shell]:
    """Runs commands where the packages lie in /mnt. Their processes end with it."""
    need_namespaces()
    namespaces = ("unshare", "--mount", "--pid", "--kill-child")
    hold = ("bash", "-c", "echo entered; cat; :")  # It also reaps orphans.
    enter_root = (*namespaces, _HERE / "enter-root.sh", tmp_path, REPOSITORY)
    if subprocess.run([*enter_root, "true"], cwd=package.parent).returncode != 0:
        pytest.skip("needs the right to mount an overlay of the root, and to enter it")
    with subprocess.Popen(
        [*enter_root, *hold],
        cwd=package.parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        assert holder.stdout and holder.stdout.readline() == b"entered\n"
        own = f"/proc/{holder.pid}/ns"
        enter = ["nsenter", f"--mount={own}/mnt", f"--pid={own}/pid_for_children"]

        def shell(script: str) -> str:
            command = [*enter, "sh", "-ec", script]
            return subprocess.check_output(command, env=_ENVIRONMENT, text=True).strip()

        assert shell(f"ls -A {REPOSITORY}") == ""
        yield shell


@pytest.fixture
def installed(machine: Shell) -> Shell:
    machine(f"{_INSTALL} /mnt/velocity_*.deb /mnt/velocity-php{php.series()}_*.deb")
    return machine


def linked_packages(program: Path) -> list[set[str]]:
    """For each package with a library that is linked, the names that it answers to."""
    files = set()
    needed = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", program))
    for name, path in re.findall(r"(\S+) => (\S+)", output("ldd", program)):
        if name in needed:
            # dpkg knows some by /lib and some by /usr/lib, and complains of the other.
            real = os.path.realpath(path)
            files |= {real, real.removeprefix("/usr")}
    search = ["dpkg-query", "--search", *files]
    found = subprocess.run(search, capture_output=True, text=True).stdout
    owners = set(re.findall(r"^(\S+): ", found, re.M))
    names = output("dpkg-query", "-Wf", "${Package}, ${Provides}\n", *owners)
    return [package_names(line) for line in names.splitlines()]


def package_names(field: str) -> set[str]:
    return set(re.findall(r"(?:^|, )([^\s,]+)", field))


def assert_depends(package: Path, programs: list[str], names: list[str]) -> None:
    """On these and on the programs' libraries, and no more."""
    needs = [{name} for name in names]
    for program in programs:
        needs += linked_packages(BUILD_DIR / program)
    depends = package_names(output("dpkg-deb", "--field", package, "Depends"))

    assert [names for names in needs if not names & depends] == []
    assert depends - set().union(*needs) == set()


def test_each_depends_on_its_part_of_the_run_list_and_its_libraries(packages):
    listed = (REPOSITORY / "scripts/packages/run").read_text()
    names = re.findall(r"^\w.*", listed.replace("php8.2", php.cli()), re.M)
    of_php = [n for n in names if n.startswith("php") and n != "php8.5-opcache"]
    others = [name for name in names if not name.startswith("php")]
    series = f"velocity-php{php.series()}"

    programs = ["velocity", "velocity-acme", "velocity-cluster"]
    assert_depends(packages["velocity"], programs, [*others, "adduser", series])
    assert_depends(packages[series], [series], of_php)


def run_php(installed: Shell, expression: str) -> str:
    """Its value, from a server that is started for the purpose."""
    installed(f"echo '<?php echo {expression};' >/var/www/html/index.php")
    log = installed(
        "velocity start --config=/etc/velocity/velocity.json --pid=/run/velocity.pid"
        " --host=127.0.0.1 --port=0 --workers=1 --user=www-data 2>&1"
    )
    address = re.search(r"Listening on http://\S+:(\d+)", log)
    assert address, log

    with Client(int(address[1])) as client:
        value = client.get("/").text
    assert installed("velocity stop --pid=/run/velocity.pid") == "Stopped."
    return value


def test_it_serves_without_the_checkout(installed):
    assert run_php(installed, "posix_geteuid()") == installed("id -u www-data")


def test_command_line_php_can_purge_until_the_package_goes(installed):
    ask = f"""{php.cli()} -r 'var_export(is_callable("velocity_cache_purge"));' 2>&1"""
    assert installed(ask) == "true"
    installed(f"dpkg --no-triggers --remove velocity velocity-php{php.series()}")
    assert installed(ask) == "false"


def test_it_makes_an_account_for_the_instances_and_a_directory_for_hosts(installed):
    _, _, uid, _, _, home, shell = installed("getent passwd velocity").split(":")

    assert 0 < int(uid) < 1000
    assert installed("id -Gn velocity") == "velocity"
    assert (home, shell) == ("/nonexistent", "/usr/sbin/nologin")
    assert installed("ls -A /etc/velocity/hosts.d") == ""


def make_newer_series(machine: Shell) -> str:
    """A package of a series 8.9, whose PHP cannot run. Debian 12 has only one."""
    machine(
        f"""
        cd /tmp
        dpkg-deb --raw-extract /mnt/velocity-php{php.series()}_*.deb newer
        cd newer
        rm -r etc usr/share DEBIAN/md5sums .{_PROGRAMS}/*
        install /bin/false .{_PROGRAMS}/velocity-php8.9
        mkdir usr/lib
        cc -shared -Wl,-soname,libphp.so -o usr/lib/libphp8.9.so -xc /dev/null
        sed -i 's/velocity-php{php.series()}/velocity-php8.9/' DEBIAN/*
        sed -i 's/"{php.series()}"; do/"8.9"; do/' DEBIAN/postinst
        dpkg-deb -Znone --build . ../newer.deb"""
    )
    return "/tmp/newer.deb"


def test_a_second_series_changes_nothing_for_the_sites(installed):
    installed(f"{_INSTALL} {make_newer_series(installed)}; ldconfig")
    assert installed("readlink /usr/lib/libphp.so") == "libphp8.9.so"
    assert "velocity-php8.9" in installed("update-alternatives --list velocity-php")

    assert run_php(installed, "PHP_VERSION").startswith(php.series())


def test_the_first_series_stays_the_default_until_it_is_removed(machine):
    default = f"readlink -e {_PROGRAMS}/velocity-php"
    machine(f"{_INSTALL} {make_newer_series(machine)} /mnt/velocity_*.deb")
    machine(f"{_INSTALL} /mnt/*.deb /tmp/newer.deb")
    assert machine(default) == f"{_PROGRAMS}/velocity-php8.9"

    machine("dpkg --no-triggers --remove velocity-php8.9")
    assert machine(default) == f"{_PROGRAMS}/velocity-php{php.series()}"


def test_of_series_installed_together_the_builds_own_is_the_default(machine):
    machine(f"{_INSTALL} {make_newer_series(machine)} /mnt/*.deb")

    assert run_php(machine, "PHP_VERSION").startswith(php.series())


@pytest.mark.parametrize("version", ["0.0.9", "0.1.0"])
def test_they_replace_the_single_package_of_the_first_release(machine, version):
    cleaned = f"/etc/php/{php.series()}/apache2filter"
    machine(
        f"""
        mkdir /tmp/single
        cd /tmp/single
        mkdir -p DEBIAN .{Path(cleaned).parent}
        install -D /bin/false .{_PROGRAMS}/velocity-php
        ln -s embed .{cleaned}
        dpkg-deb -f /mnt/velocity_*.deb Package Architecture Maintainer Description |
          sed '1a Version: {version}' >DEBIAN/control
        dpkg-deb -Znone --build . ../single.deb
        {_INSTALL} ../single.deb"""
    )

    machine(f"{_INSTALL} /mnt/*.deb")

    assert machine("dpkg --audit velocity") == ""
    assert machine(f"readlink {cleaned}") == "embed"
    assert machine(f"readlink {_PROGRAMS}/velocity-php").startswith("/etc/alternatives")
    assert run_php(machine, "PHP_VERSION").startswith(php.series())


def start_as_the_unit_does(installed: Shell, unit: str, directory: str) -> int:
    """Takes the flags and the environment from the unit's file. Returns the port."""
    text = installed(f"cat /usr/lib/systemd/system/{unit}").replace("%i", "shop")
    variables = " ".join(re.findall(r"^Environment=(.*)", text, re.M))
    (command,) = re.findall(r"^ExecStart=(.*)", text, re.M)
    log = installed(
        f"mkdir {directory}; {variables} {command} start --host=127.0.0.1 --port=0"
        " --workers=1 --instances=1 --access-log=/var/log/velocity/access.log 2>&1"
    )
    address = re.search(r"Listening on http://\S+:(\d+)", log)
    assert address, log
    return int(address[1])


def test_bare_commands_mean_the_units_server(installed):
    assert installed("velocity status >/dev/null || echo $?") == "3"
    start_as_the_unit_does(installed, "velocity.service", "/run/velocity")
    installed("cp /etc/velocity/velocity.json /etc/velocity/shop.json")
    start_as_the_unit_does(installed, "velocity@.service", "/run/velocity-shop")

    assert installed("velocity reload") == "Reloaded."
    assert re.fullmatch(r"\w+", installed("velocity token"))
    assert "systemctl restart velocity," in installed("! velocity restart 2>&1")
    for flag, reloads in (("", 1), ("--config=/etc/velocity/shop.json", 0)):
        status = json.loads(installed(f"velocity status --json {flag}"))
        assert status["reloads"] == reloads
        assert installed(f"velocity stop {flag}") == "Stopped."


def test_a_server_beside_the_unit_is_not_taken_for_it(installed):
    flags = "--root=/var/www/html --host=127.0.0.1 --port=0 --workers=1"
    installed(f"VELOCITY_TOKEN=of-the-other velocity start --pid=/run/a.pid {flags}")
    assert installed("velocity token") == "of-the-other"

    start_as_the_unit_does(installed, "velocity.service", "/run/velocity")
    assert installed("velocity token") != "of-the-other"
    assert "--pid" in installed(f"! velocity stop {flags} 2>&1")
    assert json.loads(installed("velocity status --json"))["state"] == "serving"


def test_check_and_doctor_try_the_units_user(installed):
    installed("chown daemon /var/www/html; chmod 700 /var/www/html")
    for flag in ("", "--config=/etc/velocity/velocity.json"):
        assert "Workers as: www-data:" in installed(f"velocity check {flag}")
    assert "www-data cannot enter /var/www/html" in installed("velocity doctor")
    assert "Workers as: daemon:" in installed("velocity check --root=/var/www/html")


def test_logrotate_gives_the_server_a_new_access_log(installed):
    port = start_as_the_unit_does(installed, "velocity.service", "/run/velocity")

    def is_logged(target: str, name: str) -> bool:
        with Client(port) as client:
            client.get(target)
        return target in installed(f"cat /var/log/velocity/{name}")

    wait_until(lambda: is_logged("/before", "access.log"), "the first line")
    installed("logrotate --force --state=/dev/null /etc/logrotate.d/velocity")
    wait_until(lambda: is_logged("/after", "access.log"), "a line in the new file")
    assert "/before" in installed("cat /var/log/velocity/access.log.1")


def test_each_has_a_changelog_and_a_copyright_file(packages, tmp_path):
    for name, package in packages.items():
        output("dpkg-deb", "--extract", package, tmp_path)
        documents = tmp_path / "usr/share/doc" / name
        changelog = f"--file={documents}/changelog.gz"
        version = output("dpkg-parsechangelog", changelog, "--show-field=Version")
        assert version == output("dpkg-deb", "--field", package, "Version")
        assert "==== nlohmann-json3-dev" in (documents / "copyright").read_text()
    news = tmp_path / "usr/share/doc/velocity/NEWS.gz"
    assert "on an upgrade" in output("zcat", news)


def test_sessionclean_goes_by_the_embedded_php_ini(installed):
    # No file's ctime can be set back, so the other SAPIs' sessions expire at once.
    clean = """
        echo session.gc_maxlifetime=0 | tee -a /etc/php/*/*/php.ini >/dev/null
        echo session.gc_maxlifetime={} | tee -a /etc/php/*/embed/php.ini >/dev/null
        /usr/lib/php/sessionclean
        find /var/lib/php/sessions -name sess_ours"""
    installed("touch /var/lib/php/sessions/sess_ours")
    assert installed(clean.format(8 * 3600)) == "/var/lib/php/sessions/sess_ours"
    wait_until(lambda: installed(clean.format(0)) == "", "the session to be removed")


def test_changed_settings_outlive_an_upgrade_and_go_with_a_purge(installed):
    installed("echo '{}' >/etc/velocity/velocity.json; systemctl -q enable velocity@a")

    installed(f"{_INSTALL} /mnt/*.deb")
    assert installed("cat /etc/velocity/velocity.json") == "{}"

    installed("mkdir -p /var/lib/velocity/acme /var/lib/velocity/own")
    installed("dpkg --no-triggers --purge $(ls /mnt | sed -n 's/_.*deb$//p')")
    assert installed("ls /var/lib/velocity") == "own"
    places = "/etc /usr/bin /usr/libexec /usr/lib/systemd"
    assert installed(f"find {places} -name 'velocity*'") == ""


def test_systemd_accepts_the_units_and_finds_them_confined(installed):
    for unit in ("velocity.service", "velocity@shop.service"):
        assert installed(f"systemd-analyze verify --man=no {unit} 2>&1") == ""
        installed(f"systemd-analyze security --offline=yes --threshold=60 {unit}")


def unpack_postfix(directory: Path) -> None:
    """With the libraries that it needs. Installed, it would take over the mail."""
    directory.mkdir()
    plan = output(*"apt-get install --simulate --no-install-recommends postfix".split())
    libraries = re.findall(r"^Inst (lib\S+)", plan, re.M)
    download = "apt-get download -qq -oAPT::Sandbox::User=root postfix".split()
    subprocess.run([*download, *libraries], cwd=directory, check=True)
    for archive in directory.glob("*.deb"):
        output("dpkg-deb", "--extract", archive, directory)


@pytest.mark.full
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the guest is x86-64")
def test_the_units_run_under_systemd(package):
    need_plain_build()
    shutil.copy(_HERE / "under-systemd.sh", package.parent)
    unpack_postfix(package.parent / "postfix")
    boot = """
        mkdir /tmp/layers && cd "$1" &&
        unshare --mount --pid --fork "$2" /tmp/layers "$3" /mnt/under-systemd.sh boot"""
    arguments = (package.parent, _HERE / "enter-root.sh", REPOSITORY)

    printed = subprocess.run(
        [REPOSITORY / "scripts/ktls-vm", "sh", "-c", boot, "sh", *arguments],
        # Emulated, dpkg alone takes minutes when other tests run beside it.
        env=os.environ | {"KTLS_VM_TIMEOUT": "1800"},
        stdout=subprocess.PIPE,
        text=True,
    ).stdout

    print(printed)
    seen = dict(re.findall(r"^seen (\S+): (.*)", printed, re.M))
    assert json.loads(seen.pop("php")) == {
        "user": "www-data",
        "jit": True,
        "pcre": 1,
        "warm": 1,
        "site": True,
    }
    assert json.loads(seen.pop("habits")) == {
        "mail": True,
        "setuid": "root",
        "sandbox": "root",
        "others": True,
        "unwritable": ["/usr/lib/app"],
    }
    assert seen == {
        "rings": "1",
        "probe": "ebpf",
        "kernel-tls": "ok",
        "reload": "0",
        "bad-reload": "1",
        "after-bad-reload": "active 200",
        "template": "active 200",
        "mail": "Subject: From PHP",
        "tmp": "written",
        "own-restart": "1 active",
        "bad-start": "1",
        "upgrade": "restarted active 200",
        "remove": "inactive inactive success",
    }
