from contextlib import ExitStack

import pytest

from tests.e2e.connections.application import Application, Databases
from tests.harness import Site


@pytest.fixture(scope="session")
def databases():
    with Site() as site, ExitStack() as stack:
        yield Databases(site, stack)


@pytest.fixture
def start(site, databases):
    """Takes the arguments of Application from its mode on."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            Application(site, databases, *arguments, **options)
        )


@pytest.fixture
def keeping(start):
    return start("rewind", "--keep-connections")
