"""Sites that hold the sample. A topic's conftest.py imports these to use them."""

from collections.abc import Iterator

import pytest

from tests.harness import sample_site
from tests.harness import Site, Velocity


@pytest.fixture
def site(site: Site) -> Site:
    sample_site.install(site)
    return site


@pytest.fixture(scope="module")
def shared_site() -> Iterator[Site]:
    with Site() as site:
        sample_site.install(site)
        yield site


@pytest.fixture(scope="module")
def server(shared_site: Site) -> Iterator[Velocity]:
    """Default settings, on `shared_site`, for tests that leave it as they found it."""
    with Velocity(shared_site.root) as started:
        yield started
