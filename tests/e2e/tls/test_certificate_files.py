"""Certificate files: their faults, their renewal, and who can reach the key."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from tests.e2e.tls.visit import ask, connect, visit
from tests.harness import IS_ROOT, Protocol, processes, wait_until
from tests.harness.certificates import DAY, make_authority, make_certificate
from tests.harness.service import service_of

needs_root = pytest.mark.skipif(not IS_ROOT, reason="needs root")
BOM = b"\xef\xbb\xbf"
out_of_date = pytest.mark.parametrize(
    "begins_in, ends_in, fault",
    [(-2 * DAY, -DAY, "expired on"), (DAY, 2 * DAY, "is not yet valid")],
    ids=["expired", "early"],
)


def test_each_fault_is_named_with_its_file(site, tmp_path):
    good, weak = make_certificate(), make_certificate(rsa_bits=1024)
    other = make_certificate()
    cert, key = good.save(tmp_path)
    faults = [
        (None, good.key_pem(), f"{cert}: No such file"),
        (good.pem, None, f"{key}: No such file"),
        (b"", good.key_pem(), f"{cert} is empty"),
        (good.der + b"\0", good.key_pem(), f"{cert} is binary"),
        (good.pem + weak.pem[:200], good.key_pem(), f"{cert} is damaged"),
        (good.pem + weak.pem[:12], good.key_pem(), f"{cert} is damaged"),
        (good.key_pem(), good.pem, f"{cert} holds no certificate"),
        (good.pem, good.pem, f"{key} holds no private key"),
        (good.pem, good.key_pem()[:100], f"{key} is damaged"),
        (good.pem, other.key_pem(), f"{key} does not match the certificate in {cert}"),
        (good.pem, good.key_pem(b"secret"), f"{key} is encrypted"),
        (good.pem, good.key_pem(b"secret", traditional=True), f"{key} is encrypted"),
        (weak.pem, weak.key_pem(), f"{key} is too weak"),
    ]
    with service_of(site) as service:
        flags = [f"--config={service.config}", *good.flags(tmp_path)]
        for cert_bytes, key_bytes, message in faults:
            for path, content in ((cert, cert_bytes), (key, key_bytes)):
                path.unlink() if content is None else path.write_bytes(content)
            assert message in service.refusal("check", *flags)
            assert message in service.refusal("start", *flags)
        key.unlink()
        os.mkfifo(key)
        assert f"{key}: it is not a regular file" in service.refusal("check", *flags)


def test_a_chain_and_its_key_in_one_file_as_windows_joins_them(serve, tmp_path):
    issuer = make_authority("Test issuer", make_authority())
    leaf = make_certificate(issuer=issuer)
    blocks = [leaf.key_pem(traditional=True), leaf.pem, issuer.pem]
    joined = b"".join(BOM + block.strip().replace(b"\n", b"\r\n") for block in blocks)
    (tmp_path / "all.pem").write_bytes(joined)
    server = serve("--https-port=0", f"--cert={tmp_path}/all.pem")
    assert visit(server, "localhost", leaf.client_context()).certificate == leaf.der


def test_a_certbot_renewal_needs_no_reload(serve, tmp_path):
    live = tmp_path / "live"
    live.mkdir()

    def issue(name):
        certificate = make_certificate()
        for file in certificate.save(tmp_path / "archive", name):
            (live / "next").symlink_to(f"../archive/{file.name}")
            (live / "next").rename(live / f"site{file.suffix}")
        return certificate.der

    old = issue("1")
    server = serve(
        "--https-port=0", f"--cert={live}/site.crt", f"--key={live}/site.key"
    )
    assert visit(server).certificate == old
    with connect(server) as held:
        new = issue("2")
        wait_until(lambda: visit(server).certificate == new, "the new certificate")
        ask(held)

    server.expected_errors.append("instance 0 has gone")
    os.kill(server.instances[0], signal.SIGKILL)
    server.wait_for_log("instance 0 has gone")
    assert visit(server).certificate == new


def test_a_broken_renewal_leaves_the_old_certificate(serve, tmp_path):
    old, new = make_certificate(), make_certificate()
    server = serve(*old.flags(tmp_path), expected_errors=["old certificate stays"])
    (tmp_path / "site.crt").write_bytes(new.pem[:300])
    server.wait_for_log("old certificate stays in use: .*site.crt is damaged")
    assert "site.crt is damaged" in server.reload()
    assert visit(server).certificate == old.der
    new.save(tmp_path)
    wait_until(lambda: visit(server).certificate == new.der, "the new certificate")
    assert server.log.count("old certificate stays") == 1


@out_of_date
def test_a_host_out_of_date_stops_neither_start_nor_reload(
    serve, tmp_path, begins_in, ends_in, fault
):
    good, new = make_certificate(), make_certificate()
    stale = make_certificate(begins_in=begins_in, ends_in=ends_in)
    cert, key = stale.save(tmp_path, "stale")
    hosts = {"stale.test": {"cert": cert, "key": key}}
    server = serve(*good.flags(tmp_path), settings={"hosts": hosts})
    assert f"{cert} {fault}" in server.log
    server.replace()
    assert visit(server).certificate == good.der
    assert visit(server, "stale.test").certificate == stale.der
    new.save(tmp_path, "stale")
    wait_until(lambda: visit(server, "stale.test").certificate == new.der, "renewal")


@out_of_date
def test_a_certificate_out_of_date_replaces_none(
    serve, tmp_path, begins_in, ends_in, fault
):
    old = make_certificate()
    server = serve(*old.flags(tmp_path), expected_errors=["old certificate stays"])
    make_certificate(begins_in=begins_in, ends_in=ends_in).save(tmp_path)
    assert f"site.crt {fault}" in server.reload()
    server.wait_for_log(f"old certificate stays in use: .*site.crt {fault}")
    assert visit(server).certificate == old.der


@needs_root
def test_root_follows_no_link_that_php_could_have_planted(site, tmp_path):
    cert, key = make_certificate().save(tmp_path)
    (site.scratch / "soft.key").symlink_to(key)
    (site.scratch / "folder").symlink_to(tmp_path)
    os.link(key, site.scratch / "hard.key")
    with service_of(site) as service:
        for name in ("soft.key", "hard.key", "folder/site.key"):
            flags = ["--https-port=0", f"--cert={cert}", f"--key={site.scratch / name}"]
            assert " is a link" in service.refusal("check", *flags)


@needs_root
def test_a_key_that_php_can_read_gets_a_warning(site, serve):
    server = serve(*make_certificate().flags(site.scratch))
    assert "can read the private key" not in server.log
    (site.scratch / "site.key").chmod(0o644)
    server.replace()
    assert f"can read the private key in {site.scratch}/site.key" in server.log


def memory_holds(pid: int, needles: list[bytes]) -> bool:
    """Reads the writable mappings, but for the vast ones that a sanitizer reserves."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if not permissions.startswith("rw") or end - start > 2**30:
                continue
            with contextlib.suppress(OSError):
                content = os.pread(memory.fileno(), end - start, start)
                if any(needle in content for needle in needles):
                    return True
    return False


@needs_root
def test_no_php_process_holds_the_key(site, serve, tmp_path):
    site.php("index.php", "echo 'ok';")
    certificate = make_certificate()
    server = serve(
        *certificate.flags(tmp_path), "--workers=1", "-dopcache.memory_consumption=32"
    )
    server.replace()  # This zygote comes from a supervisor that has long held the key.
    server.protocol = Protocol.HTTP
    assert (
        server.get("/").body == b"ok" and visit(server).certificate == certificate.der
    )

    secret = certificate.key.private_numbers().private_value.to_bytes(32, "big")
    needles = [secret, secret[::-1], certificate.key_pem().splitlines()[2]]
    assert memory_holds(server.instances[0], needles)
    for pid in (server.zygote, *server.workers):
        assert not memory_holds(pid, needles)
        targets = " ".join(processes.descriptors(pid))
        assert "velocity-keys" not in targets and "site.key" not in targets
