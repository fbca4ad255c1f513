"""openssl s_client."""

import ssl

import pytest

from tests.harness import request_bytes
from tests.harness.client import HOST
from tests.harness.programs import run

VERSIONS = pytest.mark.parametrize("version", ["1.2", "1.3"])


def s_client(server, version, *flags, check=True):
    """It stays until the server closes, and fails if close_notify is missing."""
    return run(
        "openssl",
        "s_client",
        *("-connect", f"{HOST}:{server.https_port}", "-servername", "localhost"),
        *("-CAfile", server.certificate_path, "-verify_return_error", "-ign_eof"),
        f"-tls{version.replace('.', '_')}",
        *flags,
        given=request_bytes("/describe.php", headers={"Connection": "close"}),
        check=check,
    )


@VERSIONS
def test_a_verified_request(server, version):
    said = s_client(server, version, "-alpn", "http/1.1").stdout.decode()
    for part in (
        f"New, TLSv{version}",
        "Verification: OK",
        "ALPN protocol: http/1.1",
        '"scheme":"https"',
    ):
        assert part in said


@VERSIONS
def test_a_saved_session_is_resumed(server, version, tmp_path):
    s_client(server, version, "-sess_out", tmp_path / "session")
    said = s_client(server, version, "-sess_in", tmp_path / "session").stdout.decode()
    assert f"Reused, TLSv{version}" in said
    assert '"scheme":"https"' in said


@pytest.mark.parametrize(
    "version, ciphers, alert",
    [
        ("1.1", "ALL:@SECLEVEL=0", b"alert protocol version"),
        ("1.2", "ECDHE-ECDSA-AES128-SHA256", b"alert handshake failure"),
    ],
)
def test_an_old_client_is_told_why_it_is_refused(server, version, ciphers, alert):
    assert alert in s_client(server, version, "-cipher", ciphers, check=False).stderr


@pytest.mark.smoke
@pytest.mark.skipif(ssl.OPENSSL_VERSION_INFO < (3, 5), reason="needs OpenSSL 3.5")
@pytest.mark.parametrize("groups", ["DEFAULT", "X25519:X25519MLKEM768"])
def test_a_post_quantum_key_exchange_is_preferred(server, groups):
    said = s_client(server, "1.3", "-groups", groups).stdout.decode()
    assert "Negotiated TLS1.3 group: X25519MLKEM768" in said


@pytest.mark.smoke
@pytest.mark.parametrize(
    "group, accepted", [("X25519", True), ("P-256", True), ("ffdhe8192", False)]
)
def test_the_common_groups_are_accepted_and_no_costly_one(server, group, accepted):
    done = s_client(server, "1.3", "-groups", group, check=False)
    assert (b'"scheme":"https"' in done.stdout) == accepted
    assert (b"alert handshake failure" in done.stderr) != accepted
