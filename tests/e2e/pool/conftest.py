"""Here every site holds the sample, and tests may share a server."""

from tests.harness.sample_fixtures import server, shared_site, site

__all__ = ["server", "shared_site", "site"]
