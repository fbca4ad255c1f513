"""The HTTPS listener, and what its handshakes allow."""

import json
import ssl

import pytest

from tests.e2e.tls.visit import trusting_context, visit
from tests.harness import Protocol
from tests.harness.certificates import make_certificate
from tests.harness.service import service_of

VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


@pytest.mark.smoke
def test_php_sees_the_scheme_and_the_port(site, serve):
    site.php("index.php", "echo json_encode($_SERVER);")
    server = serve(protocol=Protocol.HTTPS)

    def facts():
        seen = json.loads(server.get("/").body)
        return seen.get("HTTPS"), seen["REQUEST_SCHEME"], int(seen["SERVER_PORT"])

    assert facts() == ("on", "https", server.https_port)
    server.protocol = Protocol.HTTP
    assert facts() == (None, "http", server.port)


def test_a_self_signed_certificate_is_announced_and_outlasts_a_reload(serve):
    server = serve("--https-port=0")
    lines = server.log.splitlines()
    assert "TLS: a self-signed certificate" in lines[-3] and " encrypts" in lines[-3]
    assert "Listening on https://" in lines[-2] and "Listening on http://" in lines[-1]
    port, certificate = server.https_port, visit(server).certificate
    server.replace({"instances": 2})
    assert server.https_port == port
    pinned = ssl.create_default_context(cadata=certificate)
    for name in ("localhost", "127.0.0.1"):
        assert visit(server, name, pinned).certificate == certificate


def test_the_self_signed_certificate_covers_a_host_that_a_reload_adds(serve):
    server = serve("--https-port=0")
    server.replace({"hosts": {"new.test": {}}})
    certificate = visit(server).certificate
    pinned = ssl.create_default_context(cadata=certificate)
    assert visit(server, "new.test", pinned).certificate == certificate


def test_a_reload_opens_and_closes_the_port(serve):
    server = serve()
    server.replace({"Q.web.https.port": 0})
    port = server.https_port
    assert visit(server).certificate
    assert "plain port" in server.reload({"port": port, "Q.web.https.port": port})
    server.replace({"port": 0, "Q.web.https.port": None})
    assert server.https_port is None


def test_ktls_on_needs_the_kernel_and_off_says_so(serve):
    server = serve("--https-port=0")
    has_kernel = "the kernel encrypts" in server.log
    refusal = server.reload({"Q.web.https.ktls": "on"})
    assert refusal is None if has_kernel else "Q.web.https.ktls" in refusal
    assert server.reload({"Q.web.https.ktls": "off"}) is None
    server.wait_for_log("userspace encrypts, because Q.web.https.ktls .* is off")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_session_resumes_on_any_instance_and_after_a_reload(serve, version):
    server = serve("--https-port=0", "--instances=2")
    context = trusting_context(version)
    first = visit(server, context=context)
    assert not first.resumed
    assert all(visit(server, None, context, first.session).resumed for _ in range(20))
    server.replace()
    assert visit(server, None, context, first.session).resumed
    assert not visit(serve("--https-port=0"), None, context, first.session).resumed


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_only_modern_ciphers_in_the_order_of_the_server(serve, tmp_path):
    server = serve(*make_certificate(rsa_bits=2048).flags(tmp_path))

    def chosen(offer, newest=ssl.TLSVersion.TLSv1_2):
        context = trusting_context(newest)
        context.minimum_version = ssl.TLSVersion.TLSv1
        context.set_ciphers(f"{offer}:@SECLEVEL=0")
        return visit(server, context=context).cipher

    assert chosen("ECDHE+AES256:ECDHE+AES128") == "ECDHE-RSA-AES128-GCM-SHA256"
    assert chosen("ECDHE+CHACHA20:ECDHE+AES128") == "ECDHE-RSA-CHACHA20-POLY1305"
    assert chosen("ALL", ssl.TLSVersion.TLSv1_3) == "TLS_AES_128_GCM_SHA256"
    for old in ("ALL:!AESGCM:!CHACHA20", "ALL:!ECDHE"):
        with pytest.raises(ssl.SSLError, match="HANDSHAKE_FAILURE"):
            chosen(old)
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        chosen("ALL", ssl.TLSVersion.TLSv1_1)


def test_alpn_offers_h2_only_when_it_is_enabled(serve):
    server = serve("--https-port=0")
    context = trusting_context()
    context.set_alpn_protocols(["http/1.1", "h2"])
    assert visit(server, context=context).protocol == "h2"
    server.replace({"Q.web.http2.enabled": False})
    assert visit(server, context=context).protocol == "http/1.1"
    context.set_alpn_protocols(["h2"])
    with pytest.raises(ssl.SSLError, match="(?i)application.protocol"):
        visit(server, context=context)


def test_the_name_picks_the_certificate(serve, tmp_path):
    default, shop = make_certificate(), make_certificate(rsa_bits=2048)
    wide, narrow = make_certificate(), make_certificate()
    hosts = {"plain.wide.test": {}}
    for name, own in {
        "Shop.test": shop,
        "*.wide.test": wide,
        "*.a.wide.test": narrow,
    }.items():
        cert, key = own.save(tmp_path, name)
        hosts[name] = {"cert": cert, "key": key}
    hosts["Shop.test"]["aliases"] = ["SHOP.wide.test."]
    server = serve(*default.flags(tmp_path), settings={"hosts": hosts})
    expected = {
        None: default,
        "other.test": default,
        "wide.test": default,
        "plain.wide.test": default,
        "sHOP.TEST": shop,
        "shop.wide.test": shop,
        "a.wide.test": wide,
        "b.a.wide.test": narrow,
    }
    for version in VERSIONS:
        for asked, own in expected.items():
            assert (
                visit(server, asked, trusting_context(version)).certificate == own.der
            ), asked


def test_hosts_that_cannot_be_served_are_refused(site):
    faults = {
        "[a.test] cannot use /no/such/directory": {
            "a.test": {"root": "/no/such/directory"}
        },
        "a.test: certs: unknown": {"a.test": {"certs": "a.pem"}},
        "a key but no cert": {"a.test": {"key": "a.pem"}},
        "a.test is named twice": {"a.test": {}, "b.test": {"aliases": ["A.test"]}},
        "is not a host name": {"a.test:443": {}},
    }
    with service_of(site) as service:
        for message, hosts in faults.items():
            service.configure({"hosts": hosts})
            assert message in service.refusal("check", f"--config={service.config}")


def test_status_shows_the_address_and_the_counters(site):
    with service_of(site) as service:
        service.start("--https-port=0")
        status, text = service.status(), service.must("status").stdout
        assert status["httpsAddress"].startswith("https://127.0.0.1:")
        assert status["httpsAddress"] in text
        for path in ("Userspace", "KernelSend", "KernelBoth", "HandshakeFailures"):
            assert status[f"tls{path}"] == 0 and f"tls{path}: " in text
