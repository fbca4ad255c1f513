"""The Mercure protocol, on a server with several instances."""

import re
import time
from urllib.parse import quote

import pytest

from tests.e2e.cache.instances import each_instance
from tests.e2e.push.mercure import HUB, MERCURE, PUBLISHER_KEY, SUBSCRIBER_KEY
from tests.e2e.push.mercure import Event, Stream, base64url, bearer, figure
from tests.e2e.push.mercure import new_topic, post, publish, publisher_token, sign
from tests.e2e.push.mercure import subscriber_token, unsigned
from tests.harness import Site, Velocity, wait_until

pytestmark = pytest.mark.xdist_group("mercure")

FRIEND = "https://friend.test"


@pytest.fixture(scope="module")
def shared_site():
    with Site() as site:
        site.php("index.php", "echo 'the site';")
        yield site


@pytest.fixture(scope="module")
def hub(shared_site):
    settings = {
        **MERCURE,
        "push.mercure.origins": ["HTTPS://Friend.test:443/", "*"],
        "push.heartbeat": 1,
        "instances": 3,
        "workers": 1,
        "log.access": shared_site.scratch / "access.log",
    }
    with Velocity(shared_site.root, "--cache", settings=settings, token="t") as server:
        yield server


@pytest.mark.smoke
def test_updates_reach_every_subscriber_in_order_and_once(shared_site, hub):
    topic = new_topic()
    streams = [Stream(hub, [topic, topic, f"{topic}{{?x}}"]) for _ in range(12)]
    sent = [str(number) for number in range(60)]
    with each_instance(shared_site, hub) as clients:
        for number, data in enumerate(sent):
            publish(clients[number % len(clients)], [topic, f"{topic}?x=1"], data)
    publish(hub, topic, "end")
    assert [stream.until("end") for stream in streams] == [sent] * len(streams)


def test_the_answers_are_those_of_the_specification(hub):
    topic = new_topic()
    stream = Stream(hub, topic, {"Accept-Encoding": "gzip, br"})
    assert stream.head.status == 200
    assert stream.head.header("Content-Type") == "text/event-stream"
    assert stream.head.header("Cache-Control").startswith("private, no-cache")
    assert stream.head.header("Last-Event-ID") is None

    made = publish(hub, topic, "")
    uuid = r"urn:uuid:[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}"
    assert re.fullmatch(uuid, made)
    assert publish(hub, topic, "é", id="own:1", type="changed", retry=7) == "own:1"
    assert [stream.next(), stream.next()] == [
        Event("", made),
        Event("é", "own:1", "changed"),
    ]
    assert stream.retry_ms == 7

    assert hub.request("HEAD", f"{HUB}?topic=a").status == 200
    assert hub.request("PUT", HUB, b"").status == 405
    assert hub.get(HUB).status == 400
    assert hub.get(f"{HUB}/other").text == "the site"


def test_a_selector_gets_its_topics_and_no_others(hub):
    base = new_topic()
    topics = ["/books/1", "/books/1/reviews", "/books", "/books/{id}", "/film?y=2"]
    wanted = {
        "/books/1": ["/books/1"],
        "/books/{id}": ["/books/1", "/books/{id}"],
        "/books{/id,part}": ["/books/1", "/books/1/reviews", "/books"],
        "/{kind}{?y}": ["/books", "/film?y=2"],
        "/books/{id": [],
        "/books/{id:0}": [],
    }
    streams = {each: Stream(hub, [base + each, base]) for each in wanted}
    everything = Stream(hub, "*")
    for topic in topics:
        publish(hub, base + topic, topic)
    publish(hub, base, "end")
    assert {each: stream.until("end") for each, stream in streams.items()} == wanted
    assert everything.until("end") == topics
    everything.close()


@pytest.mark.parametrize("replays", [False, True])
def test_a_private_update_needs_a_token_for_one_of_its_topics(hub, replays):
    topic, users = new_topic(), new_topic()
    mine = subscriber_token(f"{users}/me{{?topic}}")
    other = subscriber_token(f"{users}/other{{?topic}}")
    query = {"lastEventID": publish(hub, topic, "before")} if replays else {}

    def cookie(token):
        return {"Cookie": f"a=b; mercureAuthorization={token}"}

    def subscribe():
        return [
            Stream(hub, topic, bearer(mine), **query),
            Stream(hub, topic, cookie(mine), **query),
            Stream(hub, topic, cookie(other), authorization=mine, **query),
            Stream(hub, topic, bearer(other), authorization=mine, **query),
            Stream(hub, topic, cookie(other), **query),
            Stream(hub, topic, **query),
        ]

    streams = [] if replays else subscribe()
    alternate = f"{users}/me?topic={quote(topic, safe='')}"
    publish(hub, [topic, alternate], "secret", private="")
    publish(hub, topic, "end")
    seen = [stream.until("end") for stream in streams or subscribe()]
    assert seen == [["secret"]] * 3 + [[]] * 3


ALL = {"mercure": {"publish": ["*"], "subscribe": ["*"]}}


@pytest.mark.parametrize(
    "make",
    [
        lambda key: unsigned("none", ALL) + ".",
        lambda key: unsigned("HS256", ALL) + ".",
        lambda key: sign(ALL, ""),
        lambda key: sign(ALL, key)[:-4],
        lambda key: sign(ALL, ({PUBLISHER_KEY, SUBSCRIBER_KEY} - {key}).pop()),
        lambda key: sign(ALL | {"exp": 1}, key),
        lambda key: sign(ALL | {"exp": "soon"}, key),
        lambda key: sign(ALL | {"nbf": 7e9}, key),
        lambda key: sign({"mercure": {"publish": "*", "subscribe": "*"}}, key),
        lambda key: sign([], key),
        lambda key: base64url(b"[" * 5000) + "..",
        lambda key: "x",
    ],
)
def test_a_bad_token_is_refused_even_where_none_is_needed(hub, make):
    refused = post(hub, bearer(make(PUBLISHER_KEY)), topic="a")
    assert (refused.status, refused.header("WWW-Authenticate")) == (401, "Bearer")
    assert hub.get(f"{HUB}?topic=a", bearer(make(SUBSCRIBER_KEY))).status == 401


def test_a_publisher_needs_every_topic_in_its_token(hub):
    def status(token, *topics):
        return post(hub, bearer(token), topic=topics).status

    books = publisher_token("/books/{id}")
    assert status(books, "/books/1", "/books/2") == 200
    assert status(books, "/books/1", "/films/2") == 403
    assert status(sign({"mercure": {"publish": []}}, PUBLISHER_KEY), "a") == 403
    assert status(sign({}, PUBLISHER_KEY), "a") == 403
    assert post(hub, {}, topic="a").status == 401
    claims = {"https://mercure.rocks/": ALL["mercure"], "exp": "7000000000.25"}
    assert status(sign(claims, PUBLISHER_KEY, 512), "a") == 200


def test_a_cookie_publishes_only_for_a_known_page(hub):
    def status(**headers):
        cookie = {"Cookie": f"mercureAuthorization={publisher_token()}"}
        return post(hub, {**cookie, **headers, "Host": "a.test"}, topic="a").status

    assert status(Origin=FRIEND) == status(Referer=f"{FRIEND}/page") == 200
    assert status(Origin="https://a.test") == 200
    strangers = ["https://evil.test", "null", "*", f"{FRIEND}.evil.test"]
    for origin in [*strangers, "https://a.test:8443"]:
        assert status(Origin=origin, Referer=FRIEND) == 403, origin
    assert status() == status(Referer=f"https://evil.test/{FRIEND}") == 403


def test_only_a_named_origin_may_send_credentials(hub):
    def allowed(head):
        names = ("Origin", "Credentials")
        return [head.header(f"Access-Control-Allow-{name}") for name in names]

    assert allowed(Stream(hub, "a", {"Origin": FRIEND}).head) == [FRIEND, "true"]
    assert allowed(Stream(hub, "a", {"Origin": "https://b.test"}).head) == ["*", None]
    assert allowed(post(hub, {"Origin": FRIEND}, topic="a")) == [FRIEND, "true"]
    preflight = hub.request("OPTIONS", HUB, None, {"Origin": FRIEND})
    assert (preflight.status, preflight.header("Vary")) == (204, "Origin")
    assert "Last-Event-ID" in preflight.header("Access-Control-Allow-Headers")


def test_text_cannot_forge_a_field(hub):
    topic = new_topic()
    stream = Stream(hub, topic)
    made = publish(hub, topic, " a\r\rid: 1\r\n\nevent: b\ndata: c\n")
    assert stream.next() == Event(" a\n\nid: 1\n\nevent: b\ndata: c\n", made)
    for field in ("id", "type", "retry"):
        for value in ("1\ndata: x", "1\rdata: x", "1\0"):
            answer = post(hub, bearer(publisher_token()), topic=topic, **{field: value})
            assert answer.status == 400
    head = Stream(hub, topic, lastEventID="a\r\nSet-Cookie: b").head
    assert head.header("Last-Event-ID") == "earliest"


@pytest.mark.parametrize(
    "fields, status, cause",
    [
        ({}, 400, "no topic"),
        ({"topic": ["a"] * 101}, 400, "more than 100 topics"),
        ({"topic": "a", "id": "#1"}, 400, "reserved"),
        ({"topic": "a" * 2049}, 413, "more than 2 KB"),
        ({"topic": "a", "data": "x" * (256 * 1024 + 1)}, 413, "more than 256 KB"),
        ({"topic": "a", "x": [""] * 5000, "private": "on"}, 400, "too many fields"),
    ],
)
def test_a_refusal_names_its_cause(hub, fields, status, cause):
    answer = post(hub, bearer(publisher_token()), **fields)
    assert answer.status == status and cause in answer.text


def test_the_largest_update_and_the_most_topics_get_through(hub):
    assert Stream(hub, [str(n) for n in range(1001)]).head.status == 400
    assert Stream(hub, "{a}" * 257).head.status == 400
    stream = Stream(hub, [str(n) for n in range(1000)])
    publish(hub, "999", "{" * 256 * 1024)
    assert stream.take(1) == ["{" * 256 * 1024]


def test_a_client_goes_on_after_its_last_id(hub):
    topic = new_topic()
    with hub.client() as client:
        ids = [publish(client, topic, str(number)) for number in range(200)]
    sent = [str(number) for number in range(200)]
    own = publish(hub, topic, "own", id=f"{topic}/own")
    cases = [
        (Stream(hub, topic, {"Last-Event-ID": ids[9]}), ids[9], sent[10:] + ["own"]),
        (Stream(hub, topic, lastEventID=ids[-1]), ids[-1], ["own"]),
        (Stream(hub, topic, {"Last-Event-ID": own}, lastEventID=ids[0]), own, []),
        (Stream(hub, topic, lastEventID="earliest"), "earliest", sent + ["own"]),
        (Stream(hub, topic, lastEventID="unknown"), "earliest", []),
        (Stream(hub, topic, lastEventID=""), "earliest", []),
    ]
    publish(hub, topic, "end")
    for stream, answered, events in cases:
        assert stream.head.header("Last-Event-ID") == answered
        assert stream.until("end") == events


def test_a_replay_that_is_cut_short_by_costly_templates_skips_nothing(hub):
    topic, sent = new_topic(), [str(number) for number in range(20)]
    first = publish(hub, topic, "before")
    for data in [*sent, "end"]:
        publish(hub, f"{topic}/{'x' * 500}", data)
    stream = Stream(hub, f"{topic}/" + "{a}" * 240, lastEventID=first)
    assert stream.until("end") == sent


def test_a_subscription_ends_with_its_token_and_loses_nothing(hub):
    topic = new_topic()

    def subscribe():
        token = subscriber_token("*", exp=time.time() + 0.5)
        stream = Stream(hub, topic, bearer(token))
        return stream if stream.head.status == 200 else None

    stream = wait_until(subscribe, "a token to arrive in time")
    assert stream.rest() == []
    publish(hub, topic, "later", private="on")
    headers = {"Last-Event-ID": stream.last_id, **bearer(subscriber_token("*"))}
    assert Stream(hub, topic, headers).take(1) == ["later"]


def test_a_quiet_stream_gets_heartbeats(hub):
    stream = Stream(hub, new_topic())
    assert [stream.read_line(), stream.read_line()] == [":", ":"]


def test_a_subscriber_that_does_not_read_is_dropped_alone(hub):
    topic, data = new_topic(), "x" * 200_000
    before = figure(hub, "subscribers_dropped_total")
    stalled = Stream(hub, topic, receive_buffer_bytes=4096)
    reader = Stream(hub, topic)
    count = 0
    with hub.client() as client:
        while figure(hub, "subscribers_dropped_total") == before:
            assert count < 150, "30 MB wait for one subscriber"
            publish(client, topic, data)
            assert reader.take(1) == [data]
            count += 1
    assert count > 5 and figure(hub, "subscribers_dropped_total") == before + 1
    hub.wait_for_log("a subscriber is dropped, because it does not read")
    stalled.close()

    # A replay of more than the backlog waits for its client.
    assert Stream(hub, topic, lastEventID="earliest").take(count) == [data] * count


def test_a_token_in_the_query_stays_out_of_the_access_log(shared_site, hub):
    token, log = subscriber_token("logged"), shared_site.scratch / "access.log"
    Stream(hub, "logged", authorization=token, last="1")
    line = "?topic=logged&authorization=hidden&last=1 "
    wait_until(lambda: line in log.read_text(), "the line")
    assert token not in log.read_text()
