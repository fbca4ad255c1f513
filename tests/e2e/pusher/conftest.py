import itertools
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from tests.e2e.pusher.clients import SETTINGS, Api, Subscriber
from tests.harness import Site, Velocity

_NUMBERS = itertools.count(1)


@pytest.fixture(scope="package")
def server() -> Iterator[Velocity]:
    """One for all tests that leave it as it is."""
    settings = SETTINGS | {
        "push.pusher.origins": ["https://friend.test"],
        "push.pusher.maxMembers": 30,
    }
    with Site() as site, Velocity(
        site.root, "--instances=2", settings=settings
    ) as made:
        yield made


@pytest.fixture
def api(server: Velocity) -> Api:
    return Api(server)


@pytest.fixture
def connect(server: Velocity) -> Iterator[Callable[..., Subscriber]]:
    opened: list[Subscriber] = []

    def one_more(**options: Any) -> Subscriber:
        opened.append(Subscriber(server, **options))
        return opened[-1]

    yield one_more
    for subscriber in opened:
        subscriber.wire.close()


@pytest.fixture
def name() -> str:
    """For channels and users that no other test has."""
    return f"test{next(_NUMBERS)}."
