"""Runs a client program."""

import os
import shutil
import subprocess

import pytest

from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--ignore-certificate-errors",
    # Nothing may leave loopback.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]


def installed(name: str) -> str:
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def direct_environment() -> dict[str, str]:
    """Without the developer's proxies, so that nothing leaves loopback."""
    return {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}


def run(
    name: str,
    *arguments: object,
    given: bytes = b"",
    timeout: float = PATIENCE_SECONDS,
    check: bool = True,
) -> "subprocess.CompletedProcess[bytes]":
    done = subprocess.run(
        [installed(name), *map(str, arguments)],
        input=given,
        capture_output=True,
        timeout=timeout,
        env=direct_environment(),
    )
    assert not check or done.returncode == 0, done.stderr + done.stdout[-2000:]
    return done
