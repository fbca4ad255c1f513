"""Fixtures for the applications' tests."""

from collections.abc import Iterator

import pytest

from tests.harness import Site
from tests.harness.mariadb import Database, running_mariadb


@pytest.fixture
def database(site: Site) -> Iterator[Database]:
    with running_mariadb(site.directory / "mariadb") as mariadb:
        yield mariadb.create_database()
