"""Subscriptions, events, client events and users. Crowds spread over both instances."""

import json

import pytest

from tests.e2e.pusher.clients import KEY, SUCCEEDED, sign
from tests.harness import wait_until

CROWD = 12


@pytest.mark.smoke
def test_events_reach_all_subscribers_once_and_in_order(api, connect, name):
    crowd, other = [connect() for _ in range(CROWD)], connect()
    for client in crowd:
        assert client.subscribe(name) == {}
    crowd[0].subscribe(name)  # A second time.
    other.subscribe(f"{name}other")

    texts = ['{"n": 1}', "", 'plain "text"\n\\ \0 € 😀', *map(str, range(10))]
    for text in texts:
        assert api.trigger(name, "App\\Events\\News", text) == {}
    channels = [name, f"{name}other", name]
    api.post("events", {"name": "end", "channels": channels, "data": "{}"})

    for client in crowd:
        assert client.until("end") == [
            {"event": "App\\Events\\News", "channel": name, "data": text}
            for text in texts
        ]
        assert client.pending() == []
    assert other.until("end") == []


def test_an_event_spares_the_socket_it_names_and_those_who_left(api, connect, name):
    sender, leaver, listener = crowd = [connect() for _ in range(3)]
    for client in crowd:
        client.subscribe(name)
        client.subscribe(f"{name}end")
    leaver.send("pusher:unsubscribe", {"channel": name})
    leaver.send("pusher:unsubscribe", {"channel": "never-subscribed"})
    assert leaver.pending() == []
    api.trigger(name, "news", socket_id=sender.socket_id)
    api.trigger(f"{name}end", "end")
    assert [len(client.until("end")) for client in crowd] == [0, 0, 1]


@pytest.mark.parametrize("prefix", ["private-", "private-encrypted-", "presence-"])
def test_a_guarded_channel_needs_its_own_signature(api, connect, name, prefix):
    client, other = connect(), connect()
    channel = prefix + name
    member = '{"user_id": "1"}' if prefix == "presence-" else ""
    right = client.authorization(channel, member)
    signed = ":".join(filter(None, [client.socket_id, channel, member]))
    for wrong in (
        right | {"auth": ""},
        right | {"auth": right["auth"][:-1]},
        right | {"auth": f"another-key:{sign(signed)}"},
        right | {"auth": f"{KEY}:{sign(signed, 'another secret')}"},
        right | {"channel": f"{channel}2"},
        right | {"channel_data": '{"user_id": "2"}'},
        other.authorization(channel, member),
    ):
        assert client.refusal(wrong)["code"] == 4009
    api.trigger(channel, "early")
    assert api.subscriptions(channel) == 0

    client.send("pusher:subscribe", json.dumps(right))  # Some clients encode it twice.
    client.expect(SUCCEEDED)
    api.trigger(channel, "late")
    assert client.until("late") == []


def test_a_connection_has_a_limit_of_subscriptions(connect, name):
    client = connect()
    for number in range(1000):
        client.send("pusher:subscribe", {"channel": f"{name}{number}"})
    assert [event["event"] for event in client.pending()] == [SUCCEEDED] * 1000
    assert "1000 subscriptions" in client.refusal({"channel": name})["message"]
    client.send("pusher:unsubscribe", {"channel": f"{name}0"})
    client.subscribe(name)


def test_a_client_event_reaches_the_others_as_it_was_written(api, connect, name):
    channel = f"private-{name}"
    sender, *others = crowd = [connect() for _ in range(CROWD)]
    for client in crowd:
        client.subscribe(channel)
    data = '{"b": [12345678901234567890123, 1.0], "a": "}\\""}'
    sender.send_text(
        f'{{"user_id":"forged","event":"client-x","data":{data},"channel":"{channel}"}}'
    )
    for client in others:
        expected = f'{{"event":"client-x","channel":"{channel}","data":{data}}}'
        assert client.next_text() == expected
    api.trigger(channel, "end")
    assert sender.until("end") == []


def test_a_client_event_needs_a_guarded_subscription(api, connect, name):
    sender, listener = connect(), connect()
    sender.subscribe(name)
    for channel in (name, f"private-{name}"):
        listener.subscribe(channel)
        sender.send("client-x", {}, channel=channel)
        assert "subscription" in sender.expect("pusher:error")["message"]
        api.trigger(channel, "end", socket_id=sender.socket_id)
        assert listener.until("end") == []


def test_client_events_beyond_the_rate_are_refused(api, connect, name):
    channel = f"private-{name}"
    sender, listener = connect(), connect()
    sender.subscribe(channel)
    listener.subscribe(channel)
    for number in range(1000):
        event = {"event": "client-x", "channel": channel, "data": number}
        sender.protocol.send_text(json.dumps(event).encode())
    errors = sender.pending()
    assert {event["data"]["code"] for event in errors} == {4301}
    api.trigger(channel, "end")
    heard = [event["data"] for event in listener.until("end")]
    assert heard[:100] == list(range(100))
    assert len(heard) + len(errors) == 1000


def test_a_cache_channel_gives_a_newcomer_its_last_event(api, connect, name):
    channel = f"private-cache-{name}"
    first = connect()
    first.subscribe(channel)
    first.expect("pusher:cache_miss")
    assert api.get(f"channels/{channel}", info="cache")["cache"] is None
    api.trigger(channel, "position", '{"x": 1}')
    api.trigger(channel, "position", '{"x": 2}')
    first.send("client-x", {}, channel=channel)
    first.pending()
    for client in (connect() for _ in range(CROWD)):
        client.subscribe(channel)
        assert client.expect("position") == {"x": 2}
    cache = api.get(f"channels/{channel}", info="cache")["cache"]
    assert cache["data"] == '{"x": 2}' and 0 < cache["ttl"] <= 1800


def test_only_a_user_who_has_signed_in_gets_that_users_events(api, connect, name):
    client = connect()
    own = {"channel": f"#server-to-user-{name}"}
    assert client.refusal(own)["code"] == 4009
    assert client.sign_in(name, secret="another")["data"]["code"] == 4009
    assert client.sign_in("")["data"]["code"] == 4009

    success = client.sign_in(name)
    assert success["event"] == "pusher:signin_success"
    assert json.loads(success["data"]["user_data"])["id"] == name
    assert client.sign_in("another")["data"]["code"] == 4009
    assert client.refusal({"channel": "#server-to-user-another"})["code"] == 4009

    client.subscribe(own["channel"])
    api.trigger(own["channel"], "notice", '"for you"')
    assert client.expect("notice") == "for you"
    assert own["channel"] not in api.get("channels")["channels"]
    members = client.subscribe(f"presence-{name}")["presence"]["hash"]
    assert members == {name: {"signed": "in"}}


def test_a_users_connections_can_be_ended(api, connect, name):
    user, room = f"{name} ü@example.test", f"presence-{name}"
    signed_in = [connect() for _ in range(CROWD)]
    for client in signed_in:
        client.sign_in(user)
    member, bystander = connect(), connect()
    member.join(room, user)
    bystander.sign_in("somebody else")
    bystander.join(room, "somebody else")

    assert api.post(f"users/{user}/terminate_connections", {}) == {}
    assert {client.close_code() for client in (*signed_in, member)} == {4009}
    wait_until(lambda: api.users(room) == {"somebody else"}, "the member to leave")
    bystander.pending()
