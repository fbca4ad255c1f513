"""What strangers cannot use up, and what an error does not show."""

import json
import subprocess

import pytest

from tests.e2e.pusher.clients import PING, SETTINGS, Subscriber, frame
from tests.harness import BUILD_DIR

SUBSCRIBE = b'{"event":"pusher:subscribe","data":{"channel":"%d.%d"}}'


@pytest.mark.full
def test_hoarders_of_public_channels_lock_no_page_out(serve):
    server = serve("--instances=1", settings=SETTINGS | {"push.heartbeat": 3600})
    hoarders = [Subscriber(server) for _ in range(250)]
    for index, hoarder in enumerate(hoarders):
        frames = (frame(0x81, SUBSCRIBE % (index, number)) for number in range(1000))
        hoarder.wire.send(b"".join(frames) + frame(0x81, PING))
        assert b"error" not in hoarder.wire.read_until(b"pusher:pong")

    page = Subscriber(server)
    page.subscribe("private-inbox")
    for number in range(10):
        page.subscribe(f"order.{number}")
    assert "250000 public" in page.refusal({"channel": "one-more"})["message"]
    page.subscribe("0.0")


@pytest.mark.parametrize(
    "settings",
    [
        {"hosts": {"a.test": {"push": {"pusher": [{"secret": "hunter2"}]}}}},
        {"hosts": [{"push.mercure.publisherKey": "hunter2"}]},
        [{"cluster": {"redis": "redis://:hunter2@a.test"}}],
    ],
)
def test_a_misplaced_map_is_refused_without_its_secret(site, settings):
    config = site.write("../velocity.json", json.dumps({"W": settings}))
    flags = [f"--root={site.root}", f"--config={config}"]
    check = subprocess.run(
        [BUILD_DIR / "velocity", "check", *flags], capture_output=True, text=True
    )
    assert check.returncode == 1 and "is not a map" in check.stderr
    assert "hunter2" not in check.stdout + check.stderr
