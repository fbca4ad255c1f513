"""curl, which checks the certificate here."""

import hashlib
import json

import pytest

from tests.harness import Protocol
from tests.harness.programs import run

pytestmark = pytest.mark.parametrize("server", Protocol, indirect=True)

VERSION_FLAGS = {
    Protocol.HTTP: "--http1.1",
    Protocol.HTTPS: "--http1.1",
    Protocol.HTTP2: "--http2",
    Protocol.HTTP2_PLAIN: "--http2-prior-knowledge",
}


def curl(server, target, *flags, given=b""):
    common = ["--disable", "--silent", "--show-error", "--fail"]
    common += ["--cacert", server.certificate_path, VERSION_FLAGS[server.protocol]]
    return run("curl", *common, *flags, server.url(target), given=given).stdout


@pytest.fixture
def large(server):
    return (server.root / "large.bin").read_bytes()


@pytest.mark.smoke
@pytest.mark.parametrize("tls", ["1.2", "1.3"])
def test_a_page(server, tls):
    found = json.loads(curl(server, "/describe.php", f"--tlsv{tls}", "--tls-max", tls))
    assert found["scheme"] == server.protocol.scheme
    assert found["protocol"] == ("HTTP/2.0" if server.protocol.is_http2 else "HTTP/1.1")


@pytest.mark.parametrize("target", ["/large.bin", "/large.php"])
def test_a_download(server, large, target):
    assert hashlib.md5(curl(server, target)).digest() == hashlib.md5(large).digest()


def test_a_range(server, large):
    assert curl(server, "/large.bin", "--range", "70000-99999") == large[70000:100000]


@pytest.mark.parametrize("flags", [["--data-binary", "@-"], ["--upload-file", "-"]])
def test_an_upload_with_a_length_and_without(server, large, flags):
    kind = ["--header", "Content-Type: application/octet-stream"]
    found = json.loads(curl(server, "/describe.php", *kind, *flags, given=large))
    assert found["md5"] == hashlib.md5(large).hexdigest()
