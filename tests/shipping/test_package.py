"""The Debian package, installed by dpkg in a root of the test's own."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.harness import BUILD_DIR, REPOSITORY, Client, php
from tests.shipping.machine import (
    INSTALLS,
    make_package,
    need_namespaces,
    need_plain_build,
    output,
)

pytestmark = INSTALLS

_HERE = Path(__file__).parent
_ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

Shell = Callable[[str], str]


@pytest.fixture(scope="module")
def package() -> Iterator[Path]:
    # The virtual machine sees the build directory, but has a /tmp of its own.
    with tempfile.TemporaryDirectory(dir=BUILD_DIR) as directory:
        yield make_package(Path(directory))


@pytest.fixture
def installed(package: Path, tmp_path: Path) -> Iterator[Shell]:
    """Runs commands where the package is installed. Their processes end with it."""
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
        shell("dpkg --no-triggers --force-unsafe-io --install /mnt/*.deb")
        yield shell


def linked_packages() -> list[set[str]]:
    """For each package with a library that is linked, the names that it answers to."""
    files = set()
    for program in (BUILD_DIR / "velocity", BUILD_DIR / "velocity-php"):
        paths = dict(re.findall(r"(\S+) => (\S+)", output("ldd", program)))
        for name in re.findall(r"NEEDED +(\S+)", output("objdump", "-p", program)):
            # dpkg knows some by /lib and some by /usr/lib, and complains of the other.
            real = os.path.realpath(paths[name])
            files |= {real, real.removeprefix("/usr")}
    search = ["dpkg-query", "--search", *files]
    found = subprocess.run(search, capture_output=True, text=True).stdout
    owners = set(re.findall(r"^(\S+): ", found, re.M))
    names = output("dpkg-query", "-Wf", "${Package}, ${Provides}\n", *owners)
    return [package_names(line) for line in names.splitlines()]


def package_names(field: str) -> set[str]:
    return set(re.findall(r"(?:^|, )([^\s,]+)", field))


def test_it_depends_on_the_run_list_and_the_libraries_and_no_more(package):
    listed = (REPOSITORY / "scripts/packages/run").read_text()
    names = re.findall(r"^\w.*", listed.replace("php8.2", php.cli()), re.M)
    needs = [{name} for name in names if name != "php8.5-opcache"] + linked_packages()

    depends = package_names(output("dpkg-deb", "--field", package, "Depends"))

    assert [names for names in needs if not names & depends] == []
    assert depends - set().union(*needs) == set()


def test_it_serves_without_the_checkout(installed):
    installed("echo '<?php echo posix_geteuid();' >/var/www/html/index.php")
    log = installed(
        "velocity start --config=/etc/velocity/velocity.json --pid=/run/velocity.pid"
        " --host=127.0.0.1 --port=0 --workers=1 --user=www-data 2>&1"
    )
    address = re.search(r"Listening on http://\S+:(\d+)", log)
    assert address, log

    with Client(int(address[1])) as client:
        assert client.get("/").text == installed("id -u www-data")
    assert installed("velocity stop --pid=/run/velocity.pid") == "Stopped."


def test_changed_settings_outlive_an_upgrade_and_go_with_a_purge(installed):
    installed("echo '{}' >/etc/velocity/velocity.json; systemctl -q enable velocity@a")

    installed("dpkg --no-triggers --force-unsafe-io --install /mnt/*.deb")
    assert installed("cat /etc/velocity/velocity.json") == "{}"

    installed("dpkg --no-triggers --purge velocity")
    places = "/etc /usr/bin /usr/libexec /usr/lib/systemd"
    assert installed(f"find {places} -name 'velocity*'") == ""


def test_systemd_accepts_the_units_and_finds_them_confined(installed):
    for unit in ("velocity.service", "velocity@shop.service"):
        assert installed(f"systemd-analyze verify --man=no {unit} 2>&1") == ""
        installed(f"systemd-analyze security --offline=yes --threshold=40 {unit}")


@pytest.mark.full
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the guest is x86-64")
def test_the_units_run_under_systemd(package):
    need_plain_build()
    shutil.copy(_HERE / "under-systemd.sh", package.parent)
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
        "elsewhere": False,
    }
    assert seen == {
        "rings": "1",
        "probe": "ebpf",
        "kernel-tls": "ok",
        "reload": "0",
        "bad-reload": "1",
        "after-bad-reload": "active 200",
        "template": "active 200",
        "setgid": "www-data mail",
        "bad-start": "1",
        "upgrade": "restarted active 200",
        "remove": "inactive inactive success",
    }
