"""Every extension that Debian offers for the build's PHP, unpacked and not installed.

Installing one would enable it for every PHP on the machine. The first use fetches them,
with the libraries that the machine lacks; delete the directory to get newer ones.
"""

import fcntl
import functools
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tests.harness import php

_SAPIS = re.compile(r"libapache|libphp|uwsgi|php[\d.]+(-(cgi|cli|dev|fpm|phpdbg))?$")
# Debian forbids it beside APCu, so apt will not plan for it. It needs no library.
_UNPLANNED = re.compile(r".*-yac$")
# It declares what Imagick does, and PHP cannot load both.
_RIVALS = re.compile(r".*-gmagick$")
_SETTINGS = {
    "uopz": "uopz.exit=1",  # Or exit does nothing.
    # It follows each call in this mode too. In the develop mode of Xdebug 3.2, php-fpm
    # crashes at a warning about a request's input.
    "xdebug": "xdebug.mode=trace",
}


def _lines(*command: str) -> list[str]:
    return subprocess.check_output(command, text=True).splitlines()


def _offered() -> set[str]:
    api = _lines(f"php-config{php.series()}", "--phpapi")[0]
    bases = f"phpapi-{api}", f"php{php.series()}-common"
    # rdepends would pass over the first, which is a virtual package.
    listing = "\n".join(_lines("apt-cache", "showpkg", *bases))
    names = re.findall(rf"^  (\S+),(?:{'|'.join(bases)})\b", listing, re.MULTILINE)
    return {name for name in names if not (_SAPIS.match(name) or _RIVALS.match(name))}


def _unpack(directory: Path) -> None:
    offered = _offered()
    unplanned = set(filter(_UNPLANNED.match, offered))
    simulate = "apt-get install --simulate --no-install-recommends --no-upgrade"
    plan = _lines(*simulate.split(), *offered - unplanned)
    lacking = {line.split()[1] for line in plan if line.startswith("Inst ")}
    download = "apt-get download -qq -oAPT::Sandbox::User=root"
    subprocess.run([*download.split(), *offered | lacking], cwd=directory, check=True)
    for package in directory.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, directory], check=True)
        package.unlink()


@functools.cache
def _unpacked() -> Path:
    cache = Path.home() / ".cache/velocity/extensions"
    cache.mkdir(parents=True, exist_ok=True)
    unpacked = cache / php.series()
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not unpacked.exists():
            partial = cache / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            _unpack(partial)
            partial.rename(unpacked)
    return unpacked


def libraries() -> dict[str, Path]:
    """By the file's stem, such as "xdebug"."""
    return {path.stem: path for path in _unpacked().glob("usr/lib/php/*/*.so")}


def _priority(name: str) -> str:
    """Debian's, which puts an extension after those that it needs."""
    for ini in _unpacked().glob(f"etc/php/*/mods-available/{name}.ini"):
        if found := re.search(r"priority=(\d+)", ini.read_text()):
            return found[1]
    return "20"


def environment(directory: Path, names: Iterable[str]) -> dict[str, str]:
    """Makes PHP load these beside the machine's own. It fills the new `directory`."""
    shutil.copytree(f"/etc/php/{php.series()}/embed/conf.d", directory)
    for name in names:
        if not any(directory.glob(f"??-{name}.ini")):
            kind = "zend_extension" if name == "xdebug" else "extension"
            ini = directory / f"{_priority(name)}-{name}.ini"
            ini.write_text(f"{kind}={libraries()[name]}\n{_SETTINGS.get(name, '')}")
    folders = ["lib/*-linux-gnu", "usr/lib/*-linux-gnu", "usr/lib"]
    # Some libraries are found there by a link or a path that only installing makes.
    folders += ["usr/lib/*-linux-gnu/*/"]
    paths = [str(path) for folder in folders for path in _unpacked().glob(folder)]
    return {
        "PHP_INI_SCAN_DIR": str(directory),
        "LD_LIBRARY_PATH": ":".join(paths),
        # Or SNMP's library looks for its data, and writes to /var/lib.
        "MIBS": "",
        "SNMP_PERSISTENT_DIR": str(directory / "snmp"),
    }
