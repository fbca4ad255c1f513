"""The hubs of applications that run as different users."""

from tests.e2e.users.customers import Hosting
from tests.harness.sample_site import needs_root

pytestmark = needs_root


def keys(secret):
    return {"push": {"mercure": {"publisherKey": secret, "subscriberKey": secret}}}


def test_a_key_that_two_users_inherit_is_refused():
    with Hosting() as hosting:
        for number, customer in enumerate(hosting.customers):
            customer.settings = keys(f"own {number}")
        server = hosting.start(keys("s3cret"))

        hosting.ada.settings = hosting.bob.settings = {}
        assert "run as different users but share a key" in hosting.reload()
        assert "s3cret" not in server.log
