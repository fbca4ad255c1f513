"""The first certificate, where it is kept, and what plain HTTP gets."""

import json
import os
import socket
import ssl
import stat

import pytest

from tests.e2e.acme.domains import FAILED, NAME, Certified
from tests.harness import BUILD_DIR, processes, wait_until
from tests.harness.certificates import make_certificate
from tests.harness.client import HOST
from tests.harness.programs import run
from tests.harness.tls import client_context

DOMAIN = f"--domain={NAME}"


@pytest.mark.smoke
def test_a_certificate_comes_by_http_and_outlasts_a_restart(site, pebble):
    site.php("index.php", "echo 'HTTPS is ', $_SERVER['HTTPS'];")
    # No rule of the site can come between the authority and its answer.
    settings = {"instances": 2, "rules": [{"path": "^/\\.", "status": 403}]}
    with Certified(site, pebble, "--domain=Blog.Test.", settings=settings) as server:
        first = server.wait_for_certificate()
        with server.connect_as() as connection:
            connection.sendall(f"GET / HTTP/1.0\r\nHost: {NAME}\r\n\r\n".encode())
            assert connection.makefile("rb").read().endswith(b"HTTPS is on")
        assert server.facts()["state"] == "valid"
        assert f"certificate {NAME}: valid, expires " in server.command("status")
        account = (server.store / "account.key").read_bytes()

    with Certified(site, pebble, DOMAIN) as server:
        assert server.certificate() == first
        assert server.reload_edge() is None
        assert server.certificate() == first
        assert (server.store / "account.key").read_bytes() == account
        assert (server.store / "version").read_text() == "1\n"
    assert "Ordering" not in server.log


def test_tls_alpn_takes_over_where_the_plain_port_is_closed(site, pebble):
    settings = {"port": 0, "Q.web.https.port": pebble.tls_port, "instances": 2}
    with Certified(
        site, pebble, DOMAIN, settings=settings, expected_errors=["http-01 challenge"]
    ) as server:
        server.wait_for_certificate()
        assert server.log.count(FAILED) == 1
        assert server.schedule()["challenge"] == "tls-alpn-01"
        assert server.facts()["failures"] == 0

        with socket.create_connection((HOST, pebble.tls_port)) as raw:
            with pytest.raises(ssl.SSLError, match="no application protocol|1120"):
                client_context("acme-tls/1").wrap_socket(raw, server_hostname=NAME)


def test_hosts_get_theirs_and_a_reload_adds_and_removes_names(site, pebble):
    cert, key = make_certificate("own.test").save(site.directory)
    hosts = {
        NAME: {"aliases": [f"www.{NAME}", "localhost", f"*.{NAME}"]},
        "own.test": {"cert": cert, "key": key},
    }
    settings = {"hosts": hosts, "acme.email": "admin@blog.test"}
    with Certified(site, pebble, settings=settings) as server:
        first = server.wait_for_certificate()
        server.wait_for_certificate(f"www.{NAME}")
        names = {path.stem for path in server.store.glob("*.pem")}
        assert names == {NAME, f"www.{NAME}"}

        changes = {
            "acme.domains": ["new.test", f"www.{NAME}"],
            "acme.email": "a@b.test",
        }
        assert server.reload(changes) is None
        server.wait_for_certificate("new.test")
        assert server.certificate(f"www.{NAME}")
        assert not server.certificate()

        assert server.reload({"acme.domains": [NAME]}) is None
        wait_until(lambda: server.certificate() == first, "the stored certificate")
        assert server.log.count("Ordering") == 3


def test_keys_and_the_conversation_are_out_of_reach_of_php(site, pebble, front):
    site.php(
        "index.php",
        "echo json_encode([posix_getuid(), @scandir($_GET['in']),"
        " @file_get_contents($_GET['in'] . '/account.key')]);",
    )
    front.is_open.clear()
    settings = {"acme.directory": front.directory}
    with Certified(site, pebble, DOMAIN, settings=settings) as server:

        def user_of_conversation():
            for pid in processes.children(server.supervisor):
                if processes.name(pid) == "velocity-acme":
                    return int(processes.status(pid)["Uid"].split()[0])

        user = wait_until(user_of_conversation, "velocity-acme to give up root")
        assert server.facts()["state"] == "pending"
        assert server.reload_edge() is None  # Which must not interrupt the order.
        front.is_open.set()
        server.wait_for_certificate()
        assert server.log.count("Ordering") == 1

        php_user, *seen = server.get(f"/?in={server.store}").json()
        assert seen == [False, False]
        assert user != php_user
        for path in (server.store, *server.store.iterdir()):
            assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_plain_http_is_redirected(site, pebble, front):
    site.php("index.php", "echo 'served';")
    front.is_open.clear()
    settings = {
        "acme.directory": front.directory,
        "proxy.trusted": [HOST],
        "rules": [{"path": "^/closed", "status": 403}],
    }
    with Certified(site, pebble, DOMAIN, settings=settings) as server:

        def outcome(host, method="GET", target="/a?b=c", **fields):
            response = server.request(method, target, None, {"Host": host, **fields})
            return response.status, response.header("Location")

        direct = f"{NAME}:{server.port}"
        secure = f"https://{NAME}:{server.https_port}"
        assert outcome(direct) == (301, f"{secure}/a?b=c")
        assert outcome(direct, "POST") == (308, f"{secure}/a?b=c")
        assert outcome(direct, target="//x.test") == (301, f"{secure}//x.test")
        assert outcome("BLOG.test.") == (301, f"https://{NAME}/a?b=c")
        assert outcome(NAME, target="/.well-known/acme-challenge/")[0] == 301
        assert outcome(NAME, **{"X-Forwarded-Proto": "https"}) == (200, None)
        for method in ("PURGE", "BAN", "URIBAN", "PURGETAGS", "PURGEKEYS"):
            assert outcome(NAME, method) == (200, None), method
        assert outcome("other.test") == (200, None)
        # The site has no say at the head of a large upload either.
        assert server.post("/closed", bytes(100_000), {"Host": NAME}).status == 308


def refusal_of(site, pebble, **settings):
    with pytest.raises(ChildProcessError) as refused:
        with Certified(site, pebble, DOMAIN, settings=settings):
            pass
    assert "Ordering" not in str(refused.value)
    return str(refused.value)


def test_a_store_that_is_unsafe_or_unknown_stops_the_start(site, pebble):
    def refusal(name, value):
        return refusal_of(site, pebble, **{name: value})

    assert "would lie within" in refusal("acme.dir", site.root / "keys")
    assert "would lie within" in refusal("writable", [site.directory / "acme"])
    assert "cannot be read as certificates" in refusal("acme.ca", pebble.log)

    store = site.directory / f"acme/{HOST}_{pebble.api_port}_dir"
    store.mkdir(parents=True)
    (store / "version").write_text("2\n")
    assert "another version of Velocity" in refusal_of(site, pebble)
    (store / "version").write_text("1\r\n")
    (store / "account.key").write_text("")
    assert "account.key is empty" in refusal_of(site, pebble)
    os.chown(store, 12345, 12345)
    assert "belongs to another user" in refusal_of(site, pebble)


def test_no_key_is_made_for_a_server_whose_php_could_read_it(site, pebble):
    flags = [DOMAIN, "--user=root", "--allow-root-workers"]
    with pytest.raises(ChildProcessError, match="could read the private keys"):
        with Certified(site, pebble, *flags):
            pass
    assert not (site.directory / "acme").exists()


def test_check_and_doctor_neither_order_nor_write(site, pebble, front):
    site.php("index.php", "echo 'served';")
    store = site.directory / "acme"
    acme = {
        "directory": front.directory,
        "ca": str(pebble.api_roots),
        "dir": str(store),
    }
    config = site.directory / "velocity.json"
    config.write_text(json.dumps({"W": {"root": str(site.root), "acme": acme}}))

    def output_of(*words):
        program = str(BUILD_DIR / "velocity")
        flags = (DOMAIN, f"--config={config}")
        return run(program, *words, *flags, check=False).stdout.decode()

    assert "TLS: ACME for 1 name" in output_of("check")
    assert "redirect to HTTPS" in output_of("check", f"--route=http://{NAME}/")
    assert "index.php" in output_of("check", f"--route=https://{NAME}/")
    findings = output_of("doctor")
    assert str(store) in findings and "self-signed" not in findings
    as_ourselves = ["--user=root", "--allow-root-workers"]
    assert "could read the private keys" in output_of("doctor", *as_ourselves)
    assert not store.exists() and not front.orders
