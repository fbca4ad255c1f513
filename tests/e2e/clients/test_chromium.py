"""Headless Chromium, which runs root/visit.js."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess

import pytest

from tests.harness import wait_until
from tests.harness.programs import CHROMIUM_FLAGS, direct_environment, installed

FLAGS = [
    *CHROMIUM_FLAGS,
    "--no-sandbox",  # It cannot have one as root, and opens only this test's page.
    "--no-first-run",
]


@contextlib.contextmanager
def chromium(url, home):
    command = [installed("chromium"), *FLAGS, f"--user-data-dir={home}/profile", url]
    environment = direct_environment() | {"HOME": str(home)}
    with subprocess.Popen(command, env=environment, start_new_session=True) as browser:
        try:
            yield
        finally:
            os.killpg(browser.pid, signal.SIGKILL)


@pytest.mark.full
def test_a_page_with_subresources_a_post_and_a_stream(server, tmp_path):
    note = server.root.parent / "scratch/report"
    with chromium(server.url("/"), tmp_path):
        wait_until(note.exists, "the page's report", timeout=60)
    report = json.loads(note.read_text())

    protocols = report.pop("protocols", {})
    assert report == {
        "width": 12,
        "margin": "7px",
        "posted": {
            "protocol": "HTTP/2.0",
            "scheme": "https",
            "cookies": {"first": "1", "second": "2"},
            "md5": hashlib.md5((server.root / "large.bin").read_bytes()).hexdigest(),
        },
        "events": ["1", "2", "3"],
    }
    assert protocols.keys() >= {"/", "/style.css", "/square.svg", "/visit.js"}
    assert set(protocols.values()) == {"h2"}
