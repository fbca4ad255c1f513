"""The application and the shared server of the end-to-end tests serve here too."""

from tests.e2e.conftest import server, shared_site, site

__all__ = ["server", "shared_site", "site"]
