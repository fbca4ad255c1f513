"""Here every site holds the application, and tests may share a server."""

from collections.abc import Iterator

import pytest

from tests.e2e import application
from tests.harness import Site, Velocity


@pytest.fixture
def site(site: Site) -> Site:
    application.install(site)
    return site


@pytest.fixture(scope="module")
def shared_site() -> Iterator[Site]:
    with Site() as site:
        application.install(site)
        yield site


@pytest.fixture(scope="module")
def server(shared_site: Site) -> Iterator[Velocity]:
    """Default settings, on `shared_site`, for tests that leave it as they found it."""
    with Velocity(shared_site.root) as started:
        yield started
