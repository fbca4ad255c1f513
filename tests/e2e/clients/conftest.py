"""The site in root/, served over TLS and without."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.harness import Protocol, Site, Velocity


@pytest.fixture(scope="package")
def running() -> Iterator[Velocity]:
    with Site() as site:
        shutil.copytree(Path(__file__).with_name("root"), site.root, dirs_exist_ok=True)
        site.write("large.bin", random.Random(1).randbytes(3 << 20))
        site.give_to_worker()
        settings = {"workers": 4, "php.adminValues": {"upload_max_filesize": "4M"}}
        with Velocity(site.root, settings=settings, protocol=Protocol.HTTPS) as server:
            yield server


@pytest.fixture
def server(running: Velocity, request: pytest.FixtureRequest) -> Velocity:
    """Its `url` is for HTTPS, or for the Protocol that is given as a parameter."""
    running.protocol = getattr(request, "param", Protocol.HTTPS)
    return running
