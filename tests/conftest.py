"""Fixtures and options for every end-to-end test."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from tests.harness import Serve, Site, Velocity, variant


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def pytest_report_header() -> str:
    return f"velocity variant: {variant.current().name}"


def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> None:
    if config.getoption("--full"):
        return
    for item in items:
        if item.get_closest_marker("full") or variant.current().has_all_extensions:
            item.add_marker(pytest.mark.skip(reason="slow: runs with --full"))


@pytest.fixture
def site() -> Iterator[Site]:
    with Site() as made:
        yield made


@pytest.fixture
def serve(site: Site) -> Iterator[Serve]:
    """Starts Velocity on `site`, with the arguments of `Velocity` after its root."""
    with ExitStack() as servers:

        def start(*flags: str, **options: Any) -> Velocity:
            return servers.enter_context(Velocity(site.root, *flags, **options))

        yield start
