""".htaccess files, where the instances run as none of the applications' users."""

from tests.harness.passwords import basic, htpasswd
from tests.harness.sample_site import needs_root

pytestmark = needs_root

PASSWORD = "AuthType Basic\nAuthName A\nAuthUserFile {}\nRequire valid-user"


def test_each_site_has_only_its_own_files_and_passwords(hosting):
    ada, bob, eve = hosting.customers
    users = ada.write("../users", htpasswd("ann", "secret"))
    ada.write(".htaccess", PASSWORD.format(users), 0o640)
    bob.write(".htaccess", "Require all granted", 0o600)
    eve.write(".htaccess", PASSWORD.format(users))
    server = hosting.start(expected_errors=["it lies with another application"])

    ann = basic("ann", "secret")
    assert [c.get("/name.txt", ann).status for c in (ada, bob, eve)] == [200, 403, 500]
    assert ada.fetch("/name.txt") == 401
    server.wait_for_log(r"\.htaccess: the server's own user needs chmod g\+r")
