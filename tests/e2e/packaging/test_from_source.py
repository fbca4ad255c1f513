"""cmake --install, from this build and from a fresh clone."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.packaging.machine import INSTALLS, need_plain_build, output
from tests.harness import BUILD_DIR, REPOSITORY, Client, Site, php


def assert_serves(prefix: Path, site: Site) -> None:
    site.php("index.php", "echo readlink('/proc/self/exe');")
    velocity = (prefix / "bin/velocity", f"--pid={site.directory}/velocity.pid")
    flags = (f"--root={site.root}", "--host=127.0.0.1", "--port=0", "--workers=1")
    output(*velocity, "start", *flags)
    try:
        address = json.loads(output(*velocity, "status", "--json"))["address"]
        with Client(int(address.rpartition(":")[2])) as client:
            program = prefix / f"libexec/velocity/velocity-php{php.series()}"
            assert client.get("/").text == str(program)
    finally:
        output(*velocity, "stop")


def install(prefix: Path, *components: str) -> None:
    for component in components:
        flags = ("--prefix", prefix, "--component", component)
        output("cmake", "--install", BUILD_DIR, *flags)


@INSTALLS
def test_a_series_installs_alone_and_serves_without_being_the_default(site):
    prefix = site.directory / "prefix"
    install(prefix, "php")
    files = [path.name for path in prefix.rglob("*") if not path.is_dir()]
    program = f"velocity-php{php.series()}"
    assert sorted(files) == [program, f"{program}.so"]

    install(prefix, "server")
    assert_serves(prefix, site)


@INSTALLS
def test_an_installation_replaces_the_program_that_had_no_series_in_its_name(site):
    site.write("../prefix/libexec/velocity/velocity-php", "of release 0.1.0")
    install(site.directory / "prefix", "server", "php", "php-default")

    assert_serves(site.directory / "prefix", site)


@INSTALLS
def test_an_installed_tree_can_be_moved(site):
    install(site.directory / "first", "server", "php", "php-default")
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
