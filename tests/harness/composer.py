"""Gives a project Composer's autoloader, with Debian's packages as its libraries."""

import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from tests.harness.site import Site

DEBIAN_LIBRARIES = Path("/usr/share/php")
_REQUIREMENT = re.compile(
    r"^require_once (__DIR__ ?\. ?)?['\"](.+)['\"];", re.MULTILINE
)


def major_version(package: str) -> int | None:
    """Of a Debian package, if it is installed."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}"]
    shown = subprocess.run([*query, package], capture_output=True, text=True).stdout
    installed = re.match(r"installed (\d+)\.", shown)
    return int(installed[1]) if installed else None


def require_libraries(
    site: Site, *libraries: str, copies: Mapping[Path, Path] = {}
) -> None:
    """Adds libraries such as "Twig", and all that they require, to composer.json.

    Debian's own autoloaders are a chain of a hundred functions, which would cost a cold
    request far more than Composer's one does. `copies` says which directories have a
    copy that is to be loaded in their place.
    """
    required: list[Path] = []
    for library in libraries:
        _follow(DEBIAN_LIBRARIES / library / "autoload.php", required)
    for original, copy in copies.items():
        required = [
            copy / path.relative_to(original) if path.is_relative_to(original) else path
            for path in required
        ]
    directories = {path.parent for path in required if path.name == "autoload.php"}
    outermost = [each for each in directories if directories.isdisjoint(each.parents)]

    manifest = site.directory / "composer.json"
    project = json.loads(manifest.read_text())
    project["autoload"] |= {
        "classmap": sorted(outermost),
        "files": [path for path in required if path.name != "autoload.php"],
    }
    manifest.write_text(json.dumps(project, default=os.fspath))


def _follow(path: Path, required: list[Path]) -> None:
    if path in required:
        return
    required.append(path)
    if path.name == "autoload.php":
        for is_beside, name in _REQUIREMENT.findall(path.read_text()):
            found = f"{path.parent}{name}" if is_beside else DEBIAN_LIBRARIES / name
            _follow(Path(found).resolve(), required)


def composer_install(site: Site) -> None:
    """Has Composer write vendor/ for the composer.json beside the root, offline."""
    done = subprocess.run(
        ["composer", "install", "--optimize-autoloader", "--no-interaction"],
        cwd=site.directory,
        env={
            "PATH": os.environ["PATH"],
            "COMPOSER_HOME": str(site.scratch / "composer"),
            "COMPOSER_ALLOW_SUPERUSER": "1",
            "COMPOSER_DISABLE_NETWORK": "1",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    site.give_to_worker()
