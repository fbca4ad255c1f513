"""Three servers pass on each message and each kind of purge."""

import json

import pytest

from tests.e2e.cluster.servers import flush, running_cluster, unique
from tests.e2e.push.mercure import Stream
from tests.harness import wait_until


@pytest.fixture(scope="module")
def three():
    with running_cluster() as cluster:
        cluster.start()
        cluster.start()
        cluster.start(
            {"cluster.ca": cluster.redis.ca_file},
            "rediss://{user}:{password}@localhost:{tls_port}",
        )
        cluster.settle()
        yield cluster


@pytest.mark.smoke
def test_each_message_arrives_everywhere_once_and_in_order(three):
    topic = unique("topic")
    streams = [Stream(member, topic) for member in three.members]
    sent = [[f"{place}:{n}" for n in range(200)] for place in range(3)]
    for start in range(0, 200, 50):
        for member, own in zip(three.members, sent):
            member.publish(topic, *own[start : start + 50])
    three.settle()
    three.members[0].publish(topic, "end")

    for stream in streams:
        got = stream.until("end")
        assert sorted(got, key=lambda data: data[0]) == sum(sent, [])


def test_large_messages_pass_through_tls(three):
    one, _, secure = three.members
    topic = unique("topic")
    for sender, receiver in ((one, secure), (secure, one)):
        stream = Stream(receiver, topic)
        sender.publish(topic, "a", "b", "c", padded_to=256 * 1024)
        assert [data.rstrip() for data in stream.take(3)] == ["a", "b", "c"]
        stream.close()


def test_a_subscriber_resumes_on_another_server(three):
    one, two, other = three.members
    topic = unique("topic")
    stream = Stream(two, topic)
    one.publish(topic, "had", "missed", "end")
    assert stream.take(1) == ["had"]
    resumed = Stream(other, topic, {"Last-Event-ID": stream.last_id})
    flush(one, other)
    assert resumed.until("end") == ["missed"]


PURGES = {
    "command": lambda m, page: m.command("cache:clear", f"--url=/{page}"),
    "admin": lambda m, page: m.post(
        "/Q/api/cache/purge", json.dumps({"prefix": f"/{page}"}), m.authorization
    ),
    "php": lambda m, page: m.publish("none", purge={"tag": page}),
    "PURGE": lambda m, page: m.request("PURGE", f"/{page}"),
    "BAN": lambda m, page: m.request("BAN", "/", None, {"X-Cache-Tags": page}),
    "POST": lambda m, page: m.post(f"/{page}", b""),
}


@pytest.mark.smoke
@pytest.mark.parametrize("way", PURGES)
def test_a_purge_reaches_every_cache_and_spares_other_pages(three, way):
    page = unique("page")
    for member in three.members:
        member.keep(f"/{page}", "/spared")
    PURGES[way](three.members[0], page)
    flush(three.members[0], *three.members)
    for member in three.members:
        assert (member.has(f"/{page}"), member.has("/spared")) == (False, True)


def test_a_purge_of_all_counts_once_on_each_server(three):
    def counts():
        caches = (m.get("/Q/api/cache", m.authorization) for m in three.members)
        return [cache.json()["purges"]["all"] for cache in caches]

    for member in three.members:
        member.keep("/page")
    before = counts()
    three.members[1].command("cache:clear")
    three.settle()
    assert counts() == [count + 1 for count in before]
    assert not any(member.has("/page") for member in three.members)


def test_status_and_the_metrics_show_the_hub_and_the_cluster(three):
    one, two, _ = three.members
    topic = unique("topic")
    before = two.overview()["push"]
    stream = Stream(two, topic)
    one.publish(topic, "a")
    two.publish(topic, "b")
    assert set(stream.take(2)) == {"a", "b"}
    delivered = before["delivered"] + 2
    wait_until(lambda: two.overview()["push"]["delivered"] == delivered, "the figure")

    status = json.loads(two.command("status", "--json"))
    assert status["push"]["published"] == before["published"] + 1
    assert status["push"]["subscribers"] >= 1
    assert status["applications"][0]["push"]["delivered"] == delivered
    redis = f"redis://127.0.0.1:{three.redis.port}/0"
    wanted = {"state": "connected", "redis": redis, "otherServers": 2}
    assert wanted.items() <= status["cluster"].items()
    assert status["cluster"]["sent"] > 0 and status["cluster"]["received"] > 0
    assert f" connected to {redis} as default" in two.command("status")

    assert {
        f'velocity_push_messages_delivered_total{{application="default"}} {delivered}',
        'velocity_push_subscribers_dropped_total{application="default"} 0',
        "velocity_cluster_connected 1",
        "velocity_cluster_other_servers 2",
    } <= set(two.get("/Q/metrics", two.authorization).text.splitlines())


def test_what_is_no_envelope_is_ignored_and_another_version_may_be_a_purge(three):
    one = three.members[0]
    one.keep("/page")
    dropped = one.cluster()["dropped"]
    three.redis.execute("PUBLISH", "velocity:0:default", "VC\x01 cut short")
    one.wait_for_cluster(dropped=dropped + 1)
    assert one.has("/page")
    three.redis.execute("PUBLISH", "velocity:0:default", "VC\x02 from the future")
    one.wait_for_log("has another format")
    assert not one.has("/page")
