from contextlib import ExitStack

import pytest

from tests.e2e.applications.hosting import Hosting


@pytest.fixture
def hosting(site, tmp_path):
    with ExitStack() as stack:
        yield Hosting(site, tmp_path / "velocity.pid", stack)
