from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.e2e.acme.front import Front, front_of
from tests.e2e.acme.pebble import Pebble, running_pebble
from tests.harness import IS_ROOT


@pytest.fixture(scope="package")
def pebble(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Pebble]:
    if not IS_ROOT:
        pytest.skip("automatic certificates need root")
    with running_pebble(tmp_path_factory.mktemp("pebble")) as running:
        yield running


@pytest.fixture
def front(pebble: Pebble, tmp_path: Path) -> Iterator[Front]:
    with front_of(pebble, tmp_path) as running:
        yield running
