"""Presence over several instances, while they die, stall and are replaced."""

import contextlib
import json
import os
import signal

import pytest

from tests.e2e.pusher.clients import (
    ADDED,
    REMOVED,
    SETTINGS,
    SUCCEEDED,
    Api,
    Closed,
    Subscriber,
    signed_target,
)
from tests.harness import Wire, processes, request_bytes, wait_until

ROOM = "presence-room"
# So many that each of two instances has some, in all but one run of eight million.
CROWD = 24


def changes(events):
    return [(event["event"], json.loads(event["data"])["user_id"]) for event in events]


def fill_room(server, size=CROWD):
    """Returns the members by their ids, when each has heard of all the others."""
    crowd = {str(number): Subscriber(server) for number in range(size)}
    known = {user: set(client.join(ROOM, user)) for user, client in crowd.items()}
    for user, client in crowd.items():
        while known[user] != crowd.keys():
            known[user].add(client.expect(ADDED)["user_id"])
    return crowd


def kill_an_instance(server):
    os.kill(server.instances[0], signal.SIGKILL)
    server.wait_for_log("has gone")


@contextlib.contextmanager
def stopped(instance):
    os.kill(instance, signal.SIGSTOP)
    try:
        wait_until(lambda: "stopped" in processes.status(instance)["State"], "the stop")
        yield
    finally:
        os.kill(instance, signal.SIGCONT)


def pending_if_connected(client):
    try:
        return client.pending()
    except (OSError, EOFError):
        return None


@pytest.mark.smoke
def test_a_user_joins_with_the_first_connection_and_leaves_with_the_last(
    api, connect, name
):
    room = f"presence-{name}"
    watcher = connect()
    assert watcher.join(room, "ann") == {"ann": {"name": "user ann"}}

    def news_after(client):
        client.send("client-mark", {}, channel=room)
        return changes(watcher.until("client-mark"))

    last, *others = tabs = [connect() for _ in range(CROWD)]
    for tab in tabs:
        assert "7" in tab.join(room, 7)
    assert news_after(last) == [(ADDED, "7")]

    for number, tab in enumerate(others):
        if number % 2:
            tab.wire.reset()
        else:
            tab.send("pusher:unsubscribe", {"channel": room})
    wait_until(lambda: api.subscriptions(room) == 2, "all tabs but one to leave")
    assert news_after(last) == []

    last.send("client-typing", {"on": True}, channel=room)
    assert watcher.receive()["user_id"] == "7"
    last.wire.close()
    assert watcher.expect(REMOVED) == {"user_id": "7"}
    wait_until(lambda: api.users(room) == {"ann"}, "every instance to know")


def test_members_have_limits(api, connect, name):
    room = f"presence-{name}"
    client = connect()
    large = json.dumps({"user_id": "1", "user_info": "x" * 10240})
    for member in ("", "[]", '{"user_id": ""}', '{"user_id": {}}', large):
        refusal = client.refusal(client.authorization(room, member))
        assert "channel_data" in refusal["message"]

    for user in range(30):
        member = connect()
        member.join(room, user)
        member.send("client-x", {}, channel=room)  # No change is held back after it.
        member.pending()
    refusal = client.refusal(client.authorization(room, '{"user_id": "new"}'))
    assert "at most 30 members" in refusal["message"]
    assert len(client.join(room, 0)) == 30


def test_a_dead_instances_members_leave_and_its_successor_knows_the_rest(serve):
    server = serve("--instances=2", settings=SETTINGS, expected_errors=["has gone"])
    crowd = fill_room(server)
    kill_an_instance(server)
    # Half of these wait in its listener, and are the first that its successor hears.
    queries = []
    for _ in range(CROWD):
        queries.append(server.wire())
        queries[-1].send(request_bytes(signed_target("GET", f"channels/{ROOM}/users")))

    news = {user: pending_if_connected(client) for user, client in crowd.items()}
    survivors = {user: crowd[user] for user in crowd if news[user] is not None}
    dead = crowd.keys() - survivors.keys()
    assert dead and survivors
    for user, client in survivors.items():
        news[user] += [client.receive() for _ in range(len(dead) - len(news[user]))]
        assert sorted(changes(news[user])) == [(REMOVED, one) for one in sorted(dead)]

    for wire in queries:
        users = wire.read_response().json()["users"]
        assert {user["id"] for user in users} >= survivors.keys()
    for _ in range(CROWD):
        assert Subscriber(server).join(ROOM, "new").keys() == survivors.keys() | {"new"}


def test_a_deploy_keeps_members_and_new_instances_tell_them_to_reconnect(serve):
    server = serve("--instances=2", settings=SETTINGS)
    api, crowd = Api(server), fill_room(server)
    server.replace()
    api.trigger(ROOM, "deployed")
    assert all(client.until("deployed") == [] for client in crowd.values())

    old = set(server.instances)
    assert server.reload_edge() is None
    assert {client.close_code() for client in crowd.values()} == {4200}
    back = Subscriber(server)
    known = set(back.join(ROOM, "back"))
    while known != {"back"}:
        known.remove(back.expect(REMOVED)["user_id"])
    wait_until(lambda: old.isdisjoint(server.instances), "the old instances to end")
    assert all(api.users(ROOM) == {"back"} for _ in range(8))


def test_a_crowd_of_channels_outlasts_an_instance(serve):
    """Their announcement takes several records."""
    server = serve("--instances=2", settings=SETTINGS, expected_errors=["has gone"])
    api, crowd = Api(server), [Subscriber(server) for _ in range(CROWD)]
    for index, client in enumerate(crowd):
        for number in range(100):
            client.send(
                "pusher:subscribe", {"channel": f"{index}.{number}.".ljust(200, "x")}
            )
        assert [event["event"] for event in client.pending()] == [SUCCEEDED] * 100

    kill_an_instance(server)
    alive = sum(pending_if_connected(client) is not None for client in crowd)
    for _ in range(12):
        assert len(api.get("channels")["channels"]) == 100 * alive


@pytest.mark.full
def test_an_instance_that_has_missed_records_learns_again(serve):
    server = serve("--instances=2", settings=SETTINGS)
    crowd = fill_room(server)
    wires = [server.wire() for _ in range(CROWD)]
    with stopped(server.instances[0]):
        for wire in wires:
            wire.send(request_bytes(signed_target("GET", "channels")))
        wire = wait_until(lambda: next(filter(Wire.readable, wires), None), "an answer")
        assert wire.read_response().status == 200
        for client in crowd.values():
            client.send("pusher:ping", {})

        def find_running():
            return next((u for u, c in crowd.items() if c.wire.readable()), None)

        leaver = wait_until(find_running, "a member of the other instance")
        crowd.pop(leaver).wire.reset()
        body = json.dumps({"name": "n", "channel": "c", "data": "x" * 250_000}).encode()
        target = signed_target("POST", "events", body)
        for _ in range(150):
            request = request_bytes(target, method="POST", body=body)
            assert wire.exchange(request).status == 200

    server.wait_for_log("has missed messages")
    Api(server).trigger(ROOM, "end")
    remaining = set()
    for user, client in crowd.items():
        try:
            client.until("end")
            remaining.add(user)
        except Closed as closed:
            assert closed.code == 4100
    assert 0 < len(remaining) < len(crowd)
    wait_until(
        lambda: all(Api(server).users(ROOM) == remaining for _ in range(CROWD)),
        "both instances to agree",
    )


@pytest.mark.full
def test_the_members_of_a_silent_instance_leave_until_it_answers(serve):
    server = serve("--instances=3", settings=SETTINGS, expected_errors=["has gone"])
    crowd = fill_room(server, 2 * CROWD)

    def find_watcher():
        """One of the third instance. It has had the news of the dead one."""
        stirred = [client for client in crowd.values() if client.wire.readable()]
        return next(filter(pending_if_connected, stirred), None)

    with stopped(server.instances[1]):
        kill_an_instance(server)  # Its successor calls for announcements.
        watcher = wait_until(find_watcher, "a member who hears of that")
        while not (news := watcher.pending()):
            assert watcher.wire.readable(within_seconds=60), "nobody else has left"
        gone = {user for change, user in changes(news) if change == REMOVED}
    assert {watcher.expect(ADDED)["user_id"] for _ in gone} == gone
    assert all(pending_if_connected(crowd[user]) is not None for user in gone)
