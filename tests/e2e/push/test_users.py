"""The hubs of applications that run as different users."""

from tests.e2e.users.customers import Hosting
from tests.harness.sample_site import needs_root

pytestmark = needs_root

WARNING = "run as different users but share a key"


def keys(secret):
    return {"push": {"mercure": {"publisherKey": secret, "subscriberKey": secret}}}


def test_a_key_that_two_users_inherit_gets_a_warning():
    with Hosting() as hosting:
        for number, customer in enumerate(hosting.customers):
            customer.settings = keys(f"own {number}")
        server = hosting.start(keys("s3cret"))
        assert WARNING not in server.log

        hosting.ada.settings = hosting.bob.settings = {}
        assert hosting.reload() is None
        server.wait_for_log(WARNING)
        assert "s3cret" not in server.log
