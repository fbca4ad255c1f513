"""Renewals, the authority's say in them, and failures."""

import base64
import http.client
import json
import time

import pytest
from cryptography import x509

from tests.e2e.acme.domains import FAILED, NAME, TOKEN, Certified
from tests.e2e.acme.front import problem
from tests.e2e.acme.pebble import running_pebble
from tests.e2e.admin.panel_page import NO_KEEP_ALIVE, PanelPage, chromium
from tests.harness import wait_until
from tests.harness.certificates import make_authority

DOMAIN = f"--domain={NAME}"
PAST = {"start": "2020-01-01T00:00:00.5Z", "end": "2020-01-01T03:00:00+02:00"}


def identifier_of(certificate):
    """RFC 9773, section 4.1."""
    extension = certificate.extensions.get_extension_for_class(
        x509.AuthorityKeyIdentifier
    )
    serial = certificate.serial_number
    parts = (
        extension.value.key_identifier,
        serial.to_bytes(serial.bit_length() // 8 + 1, "big"),
    )
    return ".".join(base64.urlsafe_b64encode(p).decode().rstrip("=") for p in parts)


def certify(site, pebble, front):
    """Leaves a certificate about which the next server asks at once."""
    settings = {"acme.directory": front.directory}
    with Certified(site, pebble, DOMAIN, settings=settings) as server:
        first = server.wait_for_certificate()
        wait_until(lambda: server.schedule()["picked"], "the authority's window")
        assert server.facts()["nextOrder"] < server.facts()["expires"]
    (server.store / f"{NAME}.json").unlink()
    return first, settings


def test_a_renewal_comes_in_time_and_closes_no_connection(site, tmp_path):
    site.php("index.php", "echo 'served';")
    settings = {"keepAlive.timeout": 0}
    with (
        running_pebble(tmp_path, lifetime_seconds=9) as pebble,
        Certified(site, pebble, DOMAIN, settings=settings) as server,
    ):
        server.wait_for_count("Got a certificate")
        pebble.issued_context.verify_flags |= 0x200000  # X509_V_FLAG_NO_CHECK_TIME
        first = server.wait_for_certificate()
        instances = server.instances
        connection = http.client.HTTPConnection(NAME)
        connection.sock = server.connect_as()
        connection.auto_open = 0

        def get():
            connection.request("GET", "/")
            return connection.getresponse().read()

        assert get() == b"served"
        server.wait_for_count("Got a certificate", 2)
        second = server.wait_for_certificate(after=first)
        assert get() == b"served"
        connection.close()
        assert server.instances == instances
        numbers = [each.public_key().public_numbers() for each in (first, second)]
        assert numbers[0] != numbers[1]


def test_the_authority_can_call_for_an_early_renewal(site, pebble, front):
    first, settings = certify(site, pebble, front)
    assert front.questions == [identifier_of(first)]
    assert not any("replaces" in order for order in front.orders)

    front.orders.clear()
    front.window = PAST
    front.refusals = [problem(409, "alreadyReplaced", "there is an order for it")]
    with Certified(site, pebble, DOMAIN, settings=settings) as server:
        second = server.wait_for_certificate(after=first)
        assert front.orders[0]["replaces"] == identifier_of(first)
        assert "replaces" not in front.orders[-1]

        # The new one is called due as well, which must not begin a loop.
        wait_until(lambda: server.schedule()["picked"], "the authority's window")
        assert front.questions[-1] == identifier_of(second)
        assert server.schedule()["window_end"] == 1577840400
        assert server.facts()["nextOrder"] / 1000 > time.time() + 3000


def test_a_limit_is_obeyed_and_the_old_certificate_stays(site, pebble, front):
    first, settings = certify(site, pebble, front)
    front.window = PAST
    reason = "too many <b>certificates</b>\nalready"
    front.refusals = [problem(429, "rateLimited", reason, **{"Retry-After": "90000"})]
    options = {"settings": settings, "expected_errors": ["the old one stays in use"]}
    with Certified(site, pebble, DOMAIN, **options) as server:
        server.wait_for_count(FAILED)
        assert server.certificate() == first

    with Certified(site, pebble, DOMAIN, settings=settings) as server:
        assert server.reload() is None
        facts = server.facts()
        assert (facts["state"], facts["failures"]) == ("failing", 1)
        assert facts["lastError"].endswith(f"429: {reason} (rateLimited)")
        assert facts["nextOrder"] / 1000 > time.time() + 89000
        assert json.loads(server.command("status", "--json"))["certificates"] == [facts]
        assert "failures 1, last error: https://" in server.command("status")

        metrics = server.get("/Q/metrics", server.authorization).body.decode()
        assert f'velocity_certificate_failures{{name="{NAME}"}} 1\n' in metrics
        expiry = (
            f'_expiry_timestamp_seconds{{name="{NAME}"}} {facts["expires"] // 1000}'
        )
        assert expiry in metrics
        assert server.certificate() == first
    assert "Ordering" not in server.log


def test_a_name_that_does_not_lead_here_backs_off(site, pebble):
    options = {"settings": {"port": 0}, "expected_errors": ["challenge failed"]}
    with Certified(site, pebble, DOMAIN, **options) as server:
        server.wait_for_count(FAILED, 2)
        assert "the http-01 challenge failed" in server.log
        assert "the tls-alpn-01 challenge failed" in server.facts()["lastError"]
        schedule = server.schedule()
        assert schedule["paused_until"] - schedule["failed_at"] == 120
        assert server.facts()["expires"] is None


def test_an_authority_that_no_root_vouches_for_gets_nothing(site, pebble, front):
    roots = site.directory / "roots.pem"
    roots.write_bytes(make_authority("Another root").pem)
    settings = {"acme.directory": front.directory, "acme.ca": roots}
    options = {"settings": settings, "expected_errors": ["cannot reach .*certificate"]}
    with Certified(site, pebble, DOMAIN, **options) as server:
        server.wait_for_count(FAILED)
    assert not front.orders


def test_a_damaged_certificate_is_replaced(site, pebble):
    with Certified(site, pebble, DOMAIN) as server:
        first = server.wait_for_certificate()
    stored = server.store / f"{NAME}.pem"
    stored.write_bytes(stored.read_bytes()[:400])
    with Certified(site, pebble, DOMAIN) as server:
        server.wait_for_certificate(after=first)
        assert f"{stored} is damaged or cut short; a new certificate" in server.log


@pytest.mark.full
def test_the_panel_shows_a_failure_as_text(site, pebble, front, tmp_path):
    front.refusals = [
        problem(429, "rateLimited", "<b>no</b>", **{"Retry-After": "999"})
    ]
    settings = {"acme.directory": front.directory, **NO_KEEP_ALIVE}
    options = {"settings": settings, "expected_errors": ["rateLimited"]}
    with (
        Certified(site, pebble, DOMAIN, "--domain=shop.test", **options) as server,
        chromium(tmp_path) as driver,
    ):
        server.wait_for_certificate("shop.test")
        page = PanelPage(driver)
        driver.get(server.url("/Q/panel"))
        page.log_in(TOKEN)
        page.open_tab("certificates")
        page.wait_for("#link", "Certificate failing")
        page.wait_for("#trouble p", f"No new certificate for {NAME}")
        page.wait_for("#certificate-rows tr:first-child", "<b>no</b>")
        page.wait_for("#certificate-rows tr:last-child", "valid")
