"""An alias or a password file gives a site nothing that its own user could not read."""

from tests.harness.passwords import basic, htpasswd
from tests.harness.sample_site import needs_root

pytestmark = needs_root


def test_each_user_reaches_only_its_own(hosting):
    ada, bob, eve = hosting.customers
    users = ada.write("../users", htpasswd("ann", "secret"), 0o640)
    ada.write("../media/open.txt", "open")
    ada.write("../media/private.txt", "private", 0o640)
    bob.write("../media/open.txt", "behind a closed home")
    bobs_users = bob.write("../users", htpasswd("ann", "secret"))
    bob.home.chmod(0o700)
    for customer in hosting.customers:
        customer.settings["rules"] = [
            {"path": "^/ada/", "alias": ada.project / "media"},
            {"path": "^/bob/", "alias": bob.project / "media"},
            {
                "path": "^/name",
                "auth": {"file": bobs_users if customer is bob else users},
            },
        ]
    hosting.start(expected_errors=["cannot use the password file .* may not read it"])

    def all_get(target):
        return [customer.fetch(target) for customer in hosting.customers]

    assert all_get("/ada/open.txt") == ["open"] * 3
    assert all_get("/ada/private.txt") == ["private", 403, 403]
    assert all_get("/bob/open.txt") == [403, "behind a closed home", 403]
    ann = basic("ann", "secret")
    assert [c.get("/name.txt", ann).status for c in (ada, bob, eve)] == [200, 200, 500]
