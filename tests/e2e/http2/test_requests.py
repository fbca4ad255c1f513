"""What a stream's request becomes, and which requests are refused."""

import json

import pytest

from tests.harness import request_bytes
from tests.harness.frames import PREFACE, Code, Peer, Type, frame
from tests.harness.sample_site import MIB, let_instance_catch_up, md5, noise


@pytest.mark.smoke
def test_a_script_sees_an_ordinary_request(server):
    fields = [("cookie", "a=1"), ("x-note", " padded "), ("cookie", "b=2")]
    seen = json.loads(Peer(server).get("/describe.php?q=1", fields).body)
    assert seen["SERVER_PROTOCOL"] == "HTTP/2.0"
    assert seen["REQUEST_URI"] == "/describe.php?q=1"
    assert seen["HTTP_HOST"] == seen["SERVER_NAME"] == "localhost"
    assert seen["HTTP_COOKIE"] == "a=1; b=2"
    assert seen["HTTP_X_NOTE"] == "padded"
    assert seen["CONTENT_LENGTH"] == ""


@pytest.mark.parametrize("cut", [1, 15, 16, 20])
def test_the_preface_may_come_in_pieces(server, cut):
    peer = Peer(server, greet=False)
    peer.send(PREFACE[:cut])
    let_instance_catch_up(server)
    peer.send(PREFACE[cut:] + frame(Type.SETTINGS))
    assert peer.get("/hello.txt").body == b"hello"


def test_http1_may_begin_like_the_preface(server):
    wire, request = server.wire(), request_bytes("/echo.php", "PRINT", body=b"one")
    wire.send(request[:3])
    let_instance_catch_up(server)
    assert wire.exchange(request[3:]).text == "one"
    assert wire.exchange(PREFACE).status == 505


def test_a_spoilt_preface_ends_the_connection(server):
    peer = Peer(server, greet=False)
    peer.send(PREFACE.replace(b"SM", b"XX"))
    assert peer.farewell().code == Code.PROTOCOL_ERROR


def test_it_can_be_turned_off(serve):
    server = serve(settings={"Q.web.http2.enabled": False})
    assert server.wire().exchange(PREFACE).status == 505


@pytest.mark.parametrize("authority", [None, "Example.test"])
def test_host_may_replace_or_repeat_the_authority(server, authority):
    peer, host = Peer(server), [("host", "example.test")]
    stream = peer.begin("/describe.php", fields=host, authority=authority)
    assert json.loads(peer.outcome(stream).body)["HTTP_HOST"] == "example.test"


REFUSALS = {
    "another host": (400, {"fields": [("host", "other.test")]}),
    "bad authority": (400, {"authority": "a..b"}),
    "line break": (400, {"fields": [("x-note", "a\r\nb: c")]}),
    "NUL": (400, {"fields": [("x-note", "a\0b")]}),
    "above the root": (400, {"path": "/../secret"}),
    "trace": (405, {"method": "TRACE"}),
    "long target": (414, {"path": "/" + "a" * 65_500}),
    "expectation": (417, {"fields": [("expect", "miracles")]}),
    "large head": (431, {"fields": [("x-large", "a" * 40_000)] * 2}),
    "many fields": (431, {"fields": [("x", "y")] * 1001}),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_costs_only_its_stream(server, case):
    status, request = REFUSALS[case]
    peer = Peer(server)
    refused = peer.outcome(peer.begin(**{"path": "/echo.php", **request}))
    assert refused.status == status
    assert refused.body.startswith(b"%d " % status)
    assert peer.get("/hello.txt").body == b"hello"


def test_a_user_in_the_authority_is_refused(server):
    peer = Peer(server)
    refused = peer.outcome(peer.begin("/echo.php", authority="user@localhost"))
    # A newer nghttp2 resets the stream before Velocity sees it.
    assert refused.reset == Code.PROTOCOL_ERROR or refused.status == 400
    assert peer.get("/hello.txt").body == b"hello"


def test_connect_is_not_implemented(server):
    peer = Peer(server)
    peer.send_fields(1, [(":method", "CONNECT"), (":authority", "localhost:1")])
    assert peer.outcome(1).status == 501


MALFORMED = {
    "no host": {"authority": None},
    "no slash": {"path": "echo.php"},
    "space in path": {"path": "/a b"},
    "space in method": {"method": "G T"},
    "upper case": {"fields": [("X-Note", "a")]},
    "connection field": {"fields": [("transfer-encoding", "chunked")]},
    "missing body": {"fields": [("content-length", "5")]},
}


@pytest.mark.parametrize("case", MALFORMED)
def test_what_http2_forbids_resets_the_stream(server, case):
    peer = Peer(server)
    stream = peer.begin(**{"path": "/echo.php", **MALFORMED[case]})
    assert peer.outcome(stream).reset == Code.PROTOCOL_ERROR
    assert peer.get("/hello.txt").body == b"hello"


@pytest.mark.parametrize("declared", [True, False], ids=["sized", "unsized"])
@pytest.mark.parametrize("size", [0, 10, 3 * MIB])
def test_a_body_arrives_whole(server, size, declared):
    body, fields = noise(size), [("content-length", str(size))] * declared
    seen = json.loads(Peer(server).post("/describe.php", body, fields).body)
    assert (seen["md5"], seen["CONTENT_LENGTH"]) == (md5(body), str(size))


@pytest.mark.parametrize("declared", ["3", "5"])
def test_a_body_of_the_wrong_length_reaches_no_script(server, declared):
    answer = Peer(server).post("/echo.php", b"four", [("content-length", declared)])
    assert (answer.reset, answer.heads) == (Code.PROTOCOL_ERROR, [])


def test_continue_comes_before_the_body(server):
    peer = Peer(server)
    stream = peer.begin("/echo.php", "POST", [("expect", "100-continue")], end=False)
    peer.read_until(lambda: peer.streams[stream].heads)
    assert peer.streams[stream].status == 100
    peer.send_body(stream, b"now")
    assert peer.outcome(stream).body == b"now"


@pytest.mark.parametrize("size, status", [(1, 200), (40_000, 431)])
def test_trailers_are_bounded_and_dropped(server, size, status):
    peer = Peer(server)
    stream = peer.begin("/describe.php", "POST", end=False)
    peer.send_body(stream, b"body", end=False)
    peer.send_fields(stream, [("x-late", "a" * size)] * 2)
    assert peer.outcome(stream).status == status
    assert b"HTTP_X_LATE" not in peer.streams[stream].body


def test_a_body_over_the_limit_gets_413_and_is_stopped(serve):
    peer = Peer(serve(settings={"maxBodySize": 1}))
    fields = [("content-length", str(MIB + 1)), ("expect", "100-continue")]
    declared = peer.outcome(peer.begin("/echo.php", "POST", fields, end=False))
    peer.read_until(lambda: declared.reset is not None)
    assert (len(declared.heads), declared.status) == (1, 413)
    assert declared.reset == Code.NO_ERROR
    assert peer.post("/echo.php", bytes(2 * MIB)).status == 413
    assert peer.post("/describe.php", bytes(MIB)).status == 200


def test_a_body_beyond_the_spool_gets_503(serve):
    settings = {"spool.memory": 1, "spool.max": 2}
    peer = Peer(serve(settings=settings, expected_errors=["spool.max"]))
    assert peer.post("/describe.php", bytes(3 * MIB)).status == 503
    assert peer.post("/describe.php", bytes(2 * MIB)).status == 200


def test_a_request_that_stalls_gets_408(serve):
    peer = Peer(serve(settings={"timeout.read": 0.3}))
    assert peer.outcome(peer.begin("/echo.php", "POST", end=False)).status == 408
    unfinished = peer.new_stream()
    peer.send(frame(Type.HEADERS, 0, unfinished, peer.encode([(":method", "GET")])))
    assert peer.outcome(unfinished).status == 408
