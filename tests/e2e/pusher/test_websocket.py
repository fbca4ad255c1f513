"""The handshake, frames, and the ways in which a connection ends."""

import json
import re
import struct

import pytest
from websockets.frames import Opcode

from tests.e2e.pusher.clients import (
    KEY,
    PING,
    SETTINGS,
    Api,
    Subscriber,
    WebSocket,
    frame,
)
from tests.harness import request_bytes, wait_until

HANDSHAKE = {
    "Connection": "keep-alive, Upgrade",
    "Upgrade": "WebSocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def test_a_frame_may_come_along_with_the_handshake(server):
    with server.wire() as wire:
        wire.send(request_bytes(f"/app/{KEY}", headers=HANDSHAKE) + frame(0x81, PING))
        head = wire.read_head()
        assert head.status == 101
        assert head.header("Sec-WebSocket-Accept") == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
        assert b"connection_established" in wire.read_until(b"pusher:pong")


@pytest.mark.parametrize(
    "change, status",
    [
        ({"Upgrade": "h2c"}, 426),
        ({"Connection": "keep-alive"}, 426),
        ({"Sec-WebSocket-Version": "8"}, 426),
        ({"Sec-WebSocket-Key": "c2hvcnQ="}, 400),
    ],
)
def test_a_bad_handshake_is_refused(server, change, status):
    with server.wire() as wire:
        answer = wire.exchange(request_bytes(f"/app/{KEY}", headers=HANDSHAKE | change))
    assert answer.status == status
    assert status != 426 or answer.header("Sec-WebSocket-Version") == "13"


def test_other_keys_and_ids_belong_to_the_site(server):
    assert server.get(f"/app/{KEY}").status == 426
    assert server.get("/app/another").status == 404
    assert server.get("/apps/another/channels").status == 404


@pytest.mark.parametrize(
    "options, code",
    [
        ({"origin": "https://stranger.test"}, 4009),
        ({"origin": "https://friend.test.stranger.test"}, 4009),
        ({"origin": "null"}, 4009),
        ({"query": "protocol=seven"}, 4006),
        ({"query": "protocol=3"}, 4007),
        ({"query": "protocol=8"}, 4007),
    ],
)
def test_the_protocols_refusals_are_close_codes(server, options, code):
    refused = WebSocket(server, **options)
    assert refused.next_frame().opcode == Opcode.CLOSE
    assert refused.protocol.close_rcvd.code == code
    refused.wire.close()


def test_version_5_gets_an_error_before_a_close(server, connect):
    refused = WebSocket(server, query="protocol=5", origin="https://stranger.test")
    assert json.loads(refused.next_text())["data"]["code"] == 4009
    assert refused.close_code() == 4009

    client = connect(query="protocol=5")
    client.wire.send(frame(0x82, b"{}"))
    assert client.expect("pusher:error")["code"] == 1003
    assert client.close_code() == 1003


def test_its_own_and_listed_origins_get_socket_ids_that_differ(server, connect):
    origins = [server.url(), "https://friend.test", None] * 4
    ids = {connect(origin=origin).socket_id for origin in origins}
    assert len(ids) == len(origins)
    assert all(re.fullmatch(r"\d+\.\d+", one) for one in ids)


def test_a_message_may_come_in_fragments_around_a_ping(connect):
    client = connect()
    text = '{"event": "pusher:ping", "data": "€"}'.encode()
    client.protocol.send_text(text[:-3], fin=False)  # Within the last character.
    client.protocol.send_ping(b"still there?")
    client.protocol.send_continuation(b"", fin=False)
    client.protocol.send_continuation(text[-3:], fin=True)
    for byte in b"".join(client.protocol.data_to_send()):
        client.wire.send(bytes([byte]))
    pong = client.next_frame()
    assert (pong.opcode, pong.data) == (Opcode.PONG, b"still there?")
    client.expect("pusher:pong")


def test_a_message_may_be_as_large_as_the_limit(connect):
    client = connect()
    client.send_text(PING.decode().ljust(65536))
    client.expect("pusher:pong")
    client.send_text(PING.decode().ljust(65537))
    assert client.close_code() == 1009


BAD_FRAMES = {
    "no mask": (b"\x81\x02{}", 1002),
    "reserved bit": (frame(0xC1, b"{}"), 1002),
    "unknown opcode": (frame(0x83), 1002),
    "unknown control opcode": (frame(0x8B), 1002),
    "continuation of nothing": (frame(0x80, b"{}"), 1002),
    "message within a message": (frame(0x01, b"{") + frame(0x81, b"{}"), 1002),
    "fragmented ping": (frame(0x09), 1002),
    "long ping": (frame(0x89, bytes(126)), 1002),
    "padded length": (b"\x81\xfe\x00\x02\0\0\0\0{}", 1002),
    "half a close code": (frame(0x88, b"\x03"), 1002),
    "reserved close code": (frame(0x88, struct.pack("!H", 1005)), 1002),
    "binary": (frame(0x82, b"{}"), 1003),
    "surrogate": (frame(0x81, b"\xed\xa0\x80"), 1007),
    "bad reason": (frame(0x88, struct.pack("!H", 1000) + b"\xff"), 1007),
    "endless length": (b"\x81\xff\x7f" + b"\xff" * 7 + b"\0\0\0\0{", 1009),
    "too many fragments": (frame(0x01, b" " * 40000) + frame(0, b" " * 40000), 1009),
    "flood": (frame(0x8A) * 20_000, 4100),
}


@pytest.mark.parametrize("sent, code", BAD_FRAMES.values(), ids=BAD_FRAMES)
def test_a_bad_frame_ends_the_connection(connect, sent, code):
    client = connect()
    client.wire.send(sent)
    assert client.close_code() == code


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "[]",
        '{"event": 5}',
        '{"event": "news"}',
        '{"event": "pusher:subscribe"}',
        '{"event": "pusher:subscribe", "data": {"channel": "private-a:b"}}',
        '{"event": "pusher:ping"}\0',
        pytest.param("[" * 30_000 + "]" * 30_000, id="deep"),
    ],
)
def test_a_bad_message_gets_an_error_and_no_more(connect, text):
    client = connect()
    client.send_text(text)
    assert client.expect("pusher:error")["message"]
    assert client.pending() == []


def test_a_close_is_answered_with_its_code(connect):
    client = connect()
    client.protocol.send_close(3210, "so long")
    client.flush()
    assert client.wire.read_to_end() == b"\x88\x02" + struct.pack("!H", 3210)


def test_one_that_does_not_read_is_dropped_and_slows_nobody(server, api, connect, name):
    stalled, reader = connect(receive_buffer_bytes=4096), connect()
    stalled.subscribe(name)
    reader.subscribe(name)
    wait_until(lambda: api.subscriptions(name) == 2, "both to be counted")
    data = json.dumps("x" * 250_000)

    def is_dropped():
        api.trigger(name, "large", data)
        assert len(reader.expect("large")) == 250_000
        return api.subscriptions(name) == 1

    wait_until(is_dropped, "the drop")
    server.wait_for_log("a subscriber is dropped, because it does not read")


def test_heartbeats_and_the_limit_on_subscribers(serve):
    limits = {"push.heartbeat": 1, "maxSubscribers": 2, "push.pusher.clientEvents": 0}
    server = serve("--instances=1", settings=SETTINGS | limits)
    silent, alive = Subscriber(server), Subscriber(server)
    assert WebSocket(server).close_code() == 4100
    silent.subscribe("news")
    while Api(server).subscriptions("news") == 1:
        assert alive.next_frame().opcode == Opcode.PING
    pings_and_close = rb"(?s)(\x89\0)+\x88." + struct.pack("!H", 4201)
    assert re.match(pings_and_close, silent.wire.read_to_end())

    alive.subscribe("private-room")
    alive.send("client-typing", {}, channel="private-room")
    assert "clientEvents" in alive.expect("pusher:error")["message"]
