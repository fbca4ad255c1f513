"""testssl.sh's verdict on the default TLS settings."""

import json

import pytest

from tests.harness import Protocol
from tests.harness.client import HOST
from tests.harness.programs import run

# Nobody vouches for a test's certificate, and so nobody can revoke it.
TRUST = {"cert_chain_of_trust", "cert_revocation"}
# All but the simulation of old clients, which only informs and takes a minute.
CHECKS = ["--protocols", "--standard", "--pfs", "--server-preference"]
CHECKS += ["--server-defaults", "--headers", "--vulnerable"]


@pytest.mark.full
def test_nothing_is_above_low(site, serve, tmp_path):
    # It rates a page with no security header "medium". Those are the application's.
    site.php("index.php", "header('X-Frame-Options: DENY'); echo 'Hello';")
    server = serve(protocol=Protocol.HTTPS)
    report = tmp_path / "report.json"

    run(
        "testssl",
        *("--nodns", "none", "--ip", HOST, "--warnings", "off", "--color", "0"),
        *("--jsonfile", report, *CHECKS, f"localhost:{server.https_port}"),
        timeout=600,
        check=False,  # Its status counts the checks that the local OpenSSL cannot make.
    )

    findings = json.loads(report.read_text())
    said = {each["id"]: each["finding"] for each in findings}
    assert said["TLS1_2"].startswith("offered") and said["TLS1_3"].startswith("offered")
    assert said["ALPN_HTTP2"] == "h2"
    assert {"heartbleed", "RC4"} <= said.keys(), "the scan did not reach its end"
    grave = ("MEDIUM", "HIGH", "CRITICAL", "FATAL")
    assert [
        f for f in findings if f["severity"] in grave and f["id"] not in TRUST
    ] == []
    assert server.get("/").text == "Hello"
