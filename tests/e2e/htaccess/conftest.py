"""The servers that the tests of .htaccess files share."""

from collections.abc import Iterator

import pytest

pytest.register_assert_rewrite("tests.e2e.htaccess.comparison")

from tests.e2e.htaccess.comparison import Pair  # noqa: E402
from tests.harness import Protocol, Site, Velocity  # noqa: E402
from tests.harness.apache import Apache  # noqa: E402


@pytest.fixture(scope="package")
def both() -> Iterator[Pair]:
    """The root has no index.php, so a missing file gets 404 from both."""
    if not Apache.php_library().exists():
        pytest.skip("Apache has no module for this series of PHP")
    with Site() as site:
        velocity = Velocity(
            site.root, protocol=Protocol("http"), expected_errors=["500 for"]
        )
        with velocity, Apache(site.root) as apache:
            yield Pair(site, velocity, apache)
