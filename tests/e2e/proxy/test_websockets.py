"""Python's websockets on both sides of the proxy."""

# Debian's websockets has no annotations.
# mypy: disable-error-code="import"

import asyncio
import contextlib
import os
import threading

import pytest
import websockets

from tests.e2e.proxy.upstream import answer
from tests.harness import Site, Velocity, request_bytes, wait_until
from tests.harness.client import HOST
from tests.harness.pairings import pairings
from tests.harness.tls import client_context
from tests.harness.waiting import PATIENCE_SECONDS

UPGRADE = {
    "Connection": "keep-alive, Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}
SWITCH = b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"


async def echo(peer):
    with contextlib.suppress(websockets.ConnectionClosed):
        async for message in peer:
            if message == "ping me":
                await (await peer.ping(b"there?"))
            await peer.send(message)


@pytest.fixture(scope="module")
def rules(upstream):
    async def start():
        return await websockets.serve(
            echo, HOST, 0, max_size=None, subprotocols=["chat"]
        )

    async def stop():
        service.close()
        await service.wait_closed()

    loop = asyncio.new_event_loop()
    service = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    port = next(iter(service.sockets)).getsockname()[1]
    yield [
        {"path": "^/up/hasty/", "timeout": 1},
        {"path": "^/up/", "proxy": upstream.url},
        {"path": "^/ws", "proxy": f"http://{HOST}:{port}"},
    ]
    asyncio.run_coroutine_threadsafe(stop(), loop).result(PATIENCE_SECONDS)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(scope="module", params=pairings())
def pairing(request):
    return request.param


@pytest.fixture(scope="module")
def settings(rules, pairing):
    return {
        "instances": 2,
        "workers": 1,
        "rules": rules,
        "eventLoop": pairing.event_loop,
    }


@pytest.fixture(scope="module")
def server(settings, pairing):
    with Site() as site:
        with Velocity(
            site.root,
            settings=settings | {"headers": {"X-A": "b"}},
            expected_errors=["upstream"],
            protocol=pairing.protocol,
        ) as made:
            yield made


def connect(server, **options):
    tls = client_context("http/1.1") if server.protocol.is_encrypted else None
    return websockets.connect(
        server.url("/ws").replace("http", "ws", 1),
        ssl=tls,
        max_size=None,
        subprotocols=["chat"],
        open_timeout=PATIENCE_SECONDS,
        **options,
    )


def run(conversation):
    asyncio.run(asyncio.wait_for(conversation, 3 * PATIENCE_SECONDS))


def frame(first_byte, payload=b""):
    """A short one, with a mask that changes nothing."""
    return bytes([first_byte, 0x80 | len(payload), 0, 0, 0, 0]) + payload


def open_tunnel(server, target="/ws", early=b""):
    wire = server.wire()
    head = wire.exchange(request_bytes(target, headers=UPGRADE) + early)
    assert head.status == 101
    return wire


@pytest.mark.smoke
@pytest.mark.parametrize("compression", [None, "deflate"])
def test_messages_fragments_pings_and_the_close(server, compression):
    async def converse():
        async with connect(server, compression=compression) as client:
            assert client.subprotocol == "chat"
            for message in ("héllo", b"\0\xff", "", "ping me"):
                await client.send(message)
                assert await client.recv() == message
            await client.send(["in ", "three ", "parts"])
            assert await client.recv() == "in three parts"
            await (await client.ping(b"here?"))
            await client.close(4001, "done")
            assert client.close_code == 4001

    run(converse())


def test_large_messages_of_several_clients_stay_apart(server):
    async def converse():
        message = os.urandom(4 << 20)
        async with connect(server, compression=None) as client:
            await client.send(message)
            assert await client.recv() == message

    async def several():
        await asyncio.gather(*(converse() for _ in range(4)))

    run(several())


@pytest.mark.parametrize(
    "bad, code",
    [
        (b"\x81\x02hi", 1002),
        (frame(0x83), 1002),
        (frame(0x80, b"continues nothing"), 1002),
        (frame(0x81, b"\xff"), 1007),
    ],
    ids=["unmasked", "opcode", "continuation", "utf-8"],
)
def test_the_upstream_gets_a_bad_frame_and_the_client_its_verdict(server, bad, code):
    wire = open_tunnel(server)
    wire.send(bad)
    close = wire.read_to_end()
    assert (close[0], int.from_bytes(close[2:4], "big")) == (0x88, code)


def test_bytes_right_behind_either_head_are_not_lost(server, upstream):
    def greet(peer):
        peer.send(SWITCH + b"hello ")
        peer.send(peer.read(5))
        peer.wait_for_close()
        peer.send(b" and bye")
        peer.hang_up()

    wire = open_tunnel(server, upstream.script(greet), early=b"early")
    assert wire.read(11) == b"hello early"
    wire.half_close()
    assert wire.read_to_end() == b" and bye"


def test_a_refused_upgrade_opens_no_tunnel(server, upstream):
    target = upstream.says(answer(b"No", status="403 Forbidden"))
    wire = server.wire()
    assert wire.exchange(request_bytes(target, headers=UPGRADE)).status == 403
    assert wire.exchange(request_bytes("/not-proxied")).status == 404
    assert upstream.times_asked("/not-proxied") == 0


def test_a_switch_that_nobody_asked_for_gives_502(server, upstream):
    assert server.get(upstream.says(SWITCH)).status == 502
    other = upstream.says(SWITCH.replace(b"websocket", b"h2c"))
    assert server.wire().exchange(request_bytes(other, headers=UPGRADE)).status == 502


def test_a_silent_tunnel_is_closed(server, upstream):
    target = upstream.says(SWITCH).replace("/up/", "/up/hasty/")
    assert open_tunnel(server, target).read_to_end() == b""


def test_tunnels_outlast_a_deploy_and_end_with_their_instances(
    serve, settings, pairing
):
    server = serve(settings=settings | {"maxConnections": 4}, protocol=pairing.protocol)
    # More than maxConnections, which they do not count against.
    wires = [open_tunnel(server) for _ in range(12)]
    server.replace()
    for wire in wires:
        wire.send(frame(0x81, b"hi"))
        assert wire.read(4) == b"\x81\x02hi"

    old = set(server.instances)
    assert server.reload_edge() is None
    for wire in wires:
        assert wire.read_to_end() == b""
        wire.close()
    wait_until(lambda: not old & set(server.pids), "the old instances to end")
    open_tunnel(server)
