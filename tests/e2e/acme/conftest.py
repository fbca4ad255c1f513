from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.e2e.acme.front import Front, front_of
from tests.e2e.acme.pebble import Pebble, running_pebble


@pytest.fixture(scope="package")
def pebble(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Pebble]:
    with running_pebble(tmp_path_factory.mktemp("pebble")) as running:
        yield running


@pytest.fixture
def front(pebble: Pebble, tmp_path: Path) -> Iterator[Front]:
    with front_of(pebble, tmp_path) as running:
        yield running
