"""What these tests ask of this machine and of its build."""

import subprocess
from pathlib import Path

import pytest

from tests.harness import BUILD_DIR, IS_ROOT, IS_SANITIZED, REPOSITORY

# Installing writes a list into the build directory, so such tests take turns.
INSTALLS = pytest.mark.xdist_group("installs")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).strip()


def make_packages(directory: Path) -> dict[str, Path]:
    """Each package's file, by its name."""
    script = REPOSITORY / "scripts/package"
    lines = output(script, f"--from={BUILD_DIR}", f"--to={directory}").splitlines()
    return {path.name.partition("_")[0]: path for path in map(Path, lines)}


def need_namespaces() -> None:
    trial = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "true"]
    if not IS_ROOT or subprocess.run(trial).returncode != 0:
        pytest.skip("needs root, and the right to make namespaces")


def need_plain_build() -> None:
    if IS_SANITIZED:
        pytest.skip("the plain build's run covers it")
