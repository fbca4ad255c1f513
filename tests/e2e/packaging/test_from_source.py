"""cmake --install, from this build and from a fresh clone."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.packaging.machine import INSTALLS, need_plain_build, output
from tests.harness import BUILD_DIR, REPOSITORY, Client, Site


def assert_serves(prefix: Path, site: Site) -> None:
    site.php("index.php", "echo readlink('/proc/self/exe');")
    velocity = (prefix / "bin/velocity", f"--pid={site.directory}/velocity.pid")
    flags = (f"--root={site.root}", "--host=127.0.0.1", "--port=0", "--workers=1")
    output(*velocity, "start", *flags)
    try:
        address = json.loads(output(*velocity, "status", "--json"))["address"]
        with Client(int(address.rpartition(":")[2])) as client:
            assert client.get("/").text == f"{prefix}/libexec/velocity/velocity-php"
    finally:
        output(*velocity, "stop")


@INSTALLS
def test_an_installed_tree_can_be_moved(site):
    install = ("cmake", "--install", BUILD_DIR, "--component", "Unspecified")
    output(*install, "--prefix", site.directory / "first")
    moved = (site.directory / "first").rename(site.directory / "with space")

    assert_serves(moved, site)


@pytest.mark.full
def test_a_clone_builds_installs_and_serves_once_it_is_gone(site, tmp_path):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is no git checkout")
    need_plain_build()
    clone = tmp_path / "clone"
    output("git", "clone", "--quiet", REPOSITORY.as_uri(), clone)
    output(clone / "scripts/build")
    output("cmake", "--install", clone / "build", "--prefix", site.directory / "prefix")
    shutil.rmtree(clone)

    assert_serves(site.directory / "prefix", site)
