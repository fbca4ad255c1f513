"""The servers that all of the differential tests share."""

from collections.abc import Iterator

import pytest

pytest.register_assert_rewrite("tests.e2e.differential.pair")

from tests.e2e.differential import pair as pairs  # noqa: E402


@pytest.fixture(scope="package")
def both() -> Iterator[pairs.Pair]:
    ini_text = (pairs.HERE / "php.ini").read_text()
    with pairs.copied_site() as site, pairs.started_pair(site, ini_text) as pair:
        yield pair
