"""Here every site holds the sample, and tests may share a server."""

from tests.e2e.users.customers import hosting
from tests.harness.sample_fixtures import server, shared_site, site

__all__ = ["hosting", "server", "shared_site", "site"]
