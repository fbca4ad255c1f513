"""Which PHP the build embeds, so that the reference and the tools are the same one."""

import functools
import re
import subprocess
from pathlib import Path

from tests.harness.velocity import BUILD_DIR


@functools.cache
def series() -> str:
    """Such as "8.2", which Debian puts in the names of PHP's files."""
    libraries = subprocess.check_output(["ldd", BUILD_DIR / "velocity-php"], text=True)
    loaded = re.search(r"libphp\S* => (/\S+)", libraries)
    named = loaded and re.search(r"\d+\.\d+", Path(loaded[1]).resolve().name)
    assert named, f"velocity-php does not load Debian's libphp:\n{libraries}"
    return named[0]


def is_before(major: int, minor: int) -> bool:
    return tuple(map(int, series().split("."))) < (major, minor)


def cli() -> str:
    return f"php{series()}"


def ini_path() -> Path:
    """The php.ini that libphp finds by itself."""
    return Path(f"/etc/php/{series()}/embed/php.ini")


def ini_scan_environment() -> dict[str, str]:
    """Makes another program's PHP load the same extensions as libphp."""
    return {"PHP_INI_SCAN_DIR": str(ini_path().with_name("conf.d"))}


def has_extension(name: str) -> bool:
    return name in subprocess.check_output([cli(), "-m"], text=True).lower().split()
