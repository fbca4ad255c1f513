"""The signed HTTP API."""

import json
import time

from tests.e2e.pusher.clients import SETTINGS, Api, Subscriber, signed_target
from tests.harness import wait_until

EVENT = {"name": "news", "channel": "somewhere", "data": "{}"}


def test_only_a_request_that_is_signed_in_full_publishes(server, api, connect, name):
    client = connect()
    client.subscribe(name)
    body = json.dumps(EVENT | {"channel": name}).encode()
    now = int(time.time())

    def target(**changes):
        return signed_target("POST", "events", body, **changes)

    for wrong, cause in [
        ("/apps/7/events", "auth_key"),
        (target(auth_key="another"), "auth_key"),
        (target(auth_version="2.0"), "auth_version"),
        (target(secret="another"), "auth_signature"),
        (target()[:-1], "auth_signature"),
        (target() + "&unsigned=1", "auth_signature"),
        (signed_target("GET", "events", body), "auth_signature"),
        (target().replace("/events", "/batch_events"), "auth_signature"),
        (target(auth_timestamp=now - 700), "auth_timestamp"),
        (target(auth_timestamp=now + 700), "auth_timestamp"),
        (target(auth_timestamp=None), "auth_timestamp"),
        (target(body_md5=None), "body_md5"),
        (signed_target("POST", "events", body + b" "), "body_md5"),
    ]:
        response = server.post(wrong, body)
        assert (response.status, cause in response.text) == (401, True), wrong
    assert server.post(target() + "&body_md5=0", body).status == 400

    assert server.post(target(auth_timestamp=now - 500), body).status == 200
    api.trigger(name, "end")
    assert len(client.until("end")) == 1


BAD_CALLS = [
    ("events", b"{", 400, "JSON object"),
    ("events", [EVENT], 400, "JSON object"),
    ("events", EVENT | {"name": ""}, 400, "needs a name"),
    ("events", EVENT | {"name": "pusher_internal:member_added"}, 400, "needs a name"),
    ("events", EVENT | {"channel": None}, 400, "1 to 100 channels"),
    ("events", EVENT | {"channels": ["a"] * 100}, 400, "1 to 100 channels"),
    ("events", EVENT | {"channel": "a b"}, 400, "channel's name"),
    ("events", EVENT | {"channel": "a" * 201}, 400, "channel's name"),
    ("events", EVENT | {"channels": ["private-encrypted-a"]}, 400, "encrypted"),
    ("events", {"name": "news", "channel": "a"}, 400, "needs data"),
    ("events", EVENT | {"data": "x" * (256 * 1024 + 1)}, 413, "at most 262144 bytes"),
    ("events", EVENT | {"socket_id": "undefined"}, 400, "socket_id"),
    ("events", EVENT | {"info": "colour"}, 400, "info may list"),
    ("events", None, 405, "POST"),
    ("batch_events", EVENT, 400, "batch must be"),
    ("batch_events", {"batch": [EVENT] * 1001}, 400, "at most 1000 events"),
    ("channels", {}, 405, "GET"),
    ("channels/a b", None, 400, "channel's name"),
    ("channels/private-a/users", None, 400, "Only presence"),
    ("users", None, 404, "no such path"),
]


def test_a_bad_call_is_refused_with_its_cause(api):
    for resource, body, status, cause in BAD_CALLS:
        response = api.call(resource, body)
        assert (response.status, cause in response.text) == (status, True), cause
    assert api.call("channels", info="user_count").status == 400
    assert api.call("channels/news", info="user_count").status == 400
    assert api.call("channels/news", info="cache").status == 400
    assert api.call("channels", filter_by_prefix="cache-", info="cache").status == 400


def test_a_batch_arrives_in_order_or_not_at_all(api, connect, name):
    client = connect()
    client.subscribe(name)
    batch = [{"name": "n", "channel": name, "data": str(n)} for n in range(1000)]
    assert api.call("batch_events", {"batch": [*batch[:5], {}]}).status == 400
    batch[1] |= {"socket_id": client.socket_id}
    assert api.post("batch_events", {"batch": batch}) == {}
    api.trigger(name, "end")
    assert [int(event["data"]) for event in client.until("end")] == [0, *range(2, 1000)]


def test_queries_count_over_all_instances(api, connect, name):
    room, empty = f"presence-{name}", f"{name}empty"
    crowd = [connect() for _ in range(12)]
    for number, client in enumerate(crowd):
        client.subscribe(name)
        client.join(room, number % 3)
    both = "user_count,subscription_count"
    counts = {"user_count": 3, "subscription_count": 12}

    def check():
        assert api.get("channels", filter_by_prefix=name) == {"channels": {name: {}}}
        assert {name, room} <= api.get("channels")["channels"].keys()
        assert api.get("channels", filter_by_prefix=room, info="user_count") == {
            "channels": {room: {"user_count": 3}}
        }
        assert api.get(f"channels/{room}", info=both) == counts | {"occupied": True}
        assert api.get(f"channels/{empty}") == {"occupied": False}
        assert api.users(room) == {"0", "1", "2"}
        event = {"name": "n", "data": "{}", "info": both}
        assert api.post("events", event | {"channels": [name, room]}) == {
            "channels": {name: {"subscription_count": 12}, room: counts}
        }
        batch = [EVENT, event | {"channel": room}]
        assert api.post("batch_events", {"batch": batch}) == {"batch": [{}, counts]}

    # A whisper takes all its instance's changes along, should they have been gathered.
    for client in crowd:
        client.send("client-x", {}, channel=room)
        client.pending()
    for _ in range(4):
        check()

    for client in crowd:
        client.wire.reset()
    wait_until(
        lambda: api.get("channels", filter_by_prefix=room) == {"channels": {}},
        "the channel to be vacated",
    )


def test_publishing_needs_no_worker(serve, site):
    started, gate = site.scratch / "started", site.scratch / "gate"
    site.php(
        "held.php", f"touch('{started}'); while (!is_file('{gate}')) usleep(5000);"
    )
    server = serve("--instances=1", "--workers=1", settings=SETTINGS)
    held = server.begin("/held.php")
    wait_until(started.exists, "the only worker to be busy")
    client = Subscriber(server)
    client.subscribe("news")
    Api(server).trigger("news", "flash")
    client.expect("flash")
    gate.touch()
    assert held.read_response().status == 200


def test_php_publishes_without_a_request(server, connect, name):
    (server.root / "publish.php").write_text(
        f"""<?php
        velocity_publish('{name}', '{{"n": 1}}', 'news', except: $_GET['id']);
        velocity_publish('{name}', '{{}}', 'end');"""
    )
    sender, listener = connect(), connect()
    sender.subscribe(name)
    listener.subscribe(name)
    assert server.get(f"/publish.php?id={sender.socket_id}").text == ""
    assert listener.expect("news") == {"n": 1}
    assert sender.until("end") == []
