"""Logs and archives that a warm-up leaves open."""

import subprocess
from pathlib import Path

import pytest

from tests.e2e.warmup.warmed import MODES, Warmed, warmed
from tests.harness import php, wait_until
from tests.harness.sample_site import md5, noise

LOG = "umask(0027); $log = fopen(SCRATCH . '/log', '%s');"


def write(server, text):
    return server.value(f"@fwrite($log, '{text}')")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("opened_with", ["a", "a+", "w"])
def test_a_log_follows_rotation(mode, opened_with):
    with warmed(LOG % opened_with, MODES[mode]) as server:
        log = server.site.scratch / "log"
        write(server, "one")
        first = log.rename(log.with_suffix(".1"))
        write(server, "two")
        second = log.rename(log.with_suffix(".2"))
        server.site.write("../scratch/log", "")
        write(server, "three")
        assert [f.read_text() for f in (first, second, log)] == ["one", "two", "three"]
        assert second.stat().st_mode & 0o777 == 0o640


def test_a_log_follows_its_link(site):
    link = site.scratch / "log"
    link.symlink_to("monday")
    with Warmed(site, LOG % "a") as server:
        link.unlink()
        link.symlink_to("tuesday")
        write(server, "late")
    assert (site.scratch / "tuesday").read_text() == "late"


def test_no_process_holds_a_log_between_requests():
    with warmed(LOG % "a") as server:
        write(server, "one")

        def is_free():
            tables = [
                Path(f"/proc/{pid}/fd") for pid in (server.zygote, *server.workers)
            ]
            held = {link.resolve() for table in tables for link in table.iterdir()}
            return server.site.scratch / "log" not in held

        wait_until(is_free, "the log to be closed")


def test_a_log_that_cannot_be_opened_fails_writes_until_it_can():
    with warmed(LOG % "a") as server:
        log = server.site.scratch / "log"
        log.chmod(0o400)
        assert write(server, "lost") is False
        server.wait_for_log(
            f"cannot open {log}, which the warm-up left open: Permission"
        )
        log.chmod(0o600)
        write(server, "kept")
        assert log.read_text() == "kept"


PACKINGS = {
    "whole": ("$phar->compress(Phar::GZ);", "a.phar.gz"),
    "each file": ("$phar->compressFiles(Phar::GZ);", "a.phar"),
    "tar": ("$phar->convertToExecutable(Phar::TAR, Phar::GZ);", "a.phar.tar.gz"),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("packing", PACKINGS)
def test_a_gzipped_phar(site, mode, packing):
    compress, archive = PACKINGS[packing]
    files = {name: name.encode() + noise(100_000) for name in "abc"}
    for name, content in files.items():
        site.write(f"../files/{name}", content)
    build = (
        f"$phar = new Phar('a.phar'); $phar->buildFromDirectory('files'); {compress}"
    )
    command = [php.cli(), "-dphar.readonly=0", "-r", build]
    subprocess.run(command, cwd=site.directory, check=True)
    warmup = f"""
    function sum($name) {{
        return md5_file("phar://{site.directory}/{archive}/$name");
    }}
    sum('a');
    """
    settings = MODES[mode] | {"workers": 2, "maxRequests": 3}
    with Warmed(site, warmup, settings, {"sys_temp_dir": str(site.scratch)}) as server:
        for names in ["abc", "cba", "b", "ca"] * 3:
            sums = server.value(f"array_map('sum', str_split('{names}'))")
            assert sums == [md5(files[name]) for name in names]
    assert not list(site.scratch.iterdir())
