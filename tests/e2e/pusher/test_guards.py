"""What strangers cannot use up, and what an error does not show."""

import json
import subprocess
import time

import pytest

from tests.e2e.pusher.clients import ADDED, PING, SETTINGS, SUCCEEDED, Subscriber, frame
from tests.harness import BUILD_DIR, wait_until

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


def subscribe_until_refused(client, subscription, leaves):
    """Returns how often that has succeeded."""
    for succeeded in range(0, 2600, 10):
        for _ in range(10):
            client.send("pusher:subscribe", subscription)
            if leaves:
                client.send("pusher:unsubscribe", subscription)
        answers = client.pending()
        names = [answer["event"] for answer in answers]
        if "pusher:subscription_error" in names:
            refusal = answers[names.index("pusher:subscription_error")]["data"]
            assert refusal["status"] == 429 and "a second" in refusal["error"]
            return succeeded + names.count(SUCCEEDED)
    pytest.fail("there is no limit")


def test_subscriptions_have_a_rate(connect, name):
    client = connect()
    assert subscribe_until_refused(client, {"channel": name}, leaves=False) >= 2000

    def is_taken():
        time.sleep(0.02)  # Or this would pass the rate of messages.
        client.send("pusher:subscribe", {"channel": name})
        return client.pending()[0]["event"] == SUCCEEDED

    wait_until(is_taken, "the rate to allow another")


@pytest.mark.parametrize("info_bytes, burst", [(900, 300), (10_000, 30)])
def test_joining_has_a_rate_that_spares_the_members(serve, info_bytes, burst):
    server = serve("--instances=1", settings=SETTINGS)
    watcher, client = Subscriber(server), Subscriber(server)
    watcher.join("presence-room", "ann")
    member = json.dumps({"user_id": "bob", "user_info": "x" * info_bytes})
    subscription = client.authorization("presence-room", member)
    joins = subscribe_until_refused(client, subscription, leaves=True)
    assert burst <= joins < 2 * burst
    assert [event["event"] for event in watcher.pending()].count(ADDED) == joins
    client.subscribe("private-inbox")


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
