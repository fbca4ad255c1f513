"""nghttp and h2load."""

import hashlib
import json
import re

import pytest

from tests.harness import Protocol
from tests.harness.programs import run

pytestmark = pytest.mark.parametrize(
    "server", [Protocol.HTTP2, Protocol.HTTP2_PLAIN], indirect=True
)


def test_nghttp_gets_hints_a_page_and_its_assets(server):
    said = run("nghttp", "--verbose", "--null-out", "--get-assets", server.url("/"))
    frames = said.stdout.decode()
    assert {"/style.css", "/square.svg", "/visit.js"} < set(
        re.findall(r":path: (\S+)", frames)
    )
    assert re.findall(r":status: (\d+)", frames) == ["103", "200", "200", "200", "200"]


@pytest.mark.parametrize("target", ["/large.bin", "/large.php"])
def test_nghttp_downloads_through_a_small_window(server, target):
    body = run("nghttp", "--window-bits=12", server.url(target)).stdout
    large = (server.root / "large.bin").read_bytes()
    assert hashlib.md5(body).digest() == hashlib.md5(large).digest()


def test_nghttp_uploads_with_padding_and_a_trailer(server):
    large = server.root / "large.bin"
    flags = [f"--data={large}", "--padding=100", "--trailer=x-end: 1", "--continuation"]
    found = json.loads(run("nghttp", *flags, server.url("/describe.php")).stdout)
    assert found["md5"] == hashlib.md5(large.read_bytes()).hexdigest()


@pytest.mark.smoke
@pytest.mark.parametrize(
    "target, count", [("/describe.php", 1000), ("/style.css", 1000), ("/large.php", 12)]
)
def test_h2load_gets_every_byte_of_many_streams(server, target, count):
    flags = [f"--requests={count}", "--clients=4", "--max-concurrent-streams=25"]
    said = run("h2load", *flags, server.url(target)).stdout.decode()
    assert "Application protocol: h2" in said
    assert f"{count} succeeded, 0 failed, 0 errored" in said
    assert f"{count} 2xx" in said
    assert f"({count * len(server.get(target).body)}) data" in said
