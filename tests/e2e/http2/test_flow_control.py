"""A closed window or a full socket acts as a slow reader does in HTTP/1."""

import random
import time
from pathlib import Path

import pytest

from tests.harness import wait_until
from tests.harness.frames import WIDE_WINDOW, Code, Peer, Type, frame, word
from tests.harness.sample_site import (
    MIB,
    SMALL_WINDOW_BYTES,
    flood,
    let_instance_catch_up,
    md5,
)

SMALL_SPOOL = {"spool.memory": 1, "spool.max": 2}

obstacles = pytest.mark.parametrize(
    "obstacle",
    [{"window": 1000}, {"receive_buffer_bytes": SMALL_WINDOW_BYTES}],
    ids=["window", "socket"],
)


def start_flood(peer, site):
    stream = peer.begin("/flood.php")
    wait_until((site.scratch / "flood.started").exists, "flood.php to start")
    return stream


def read_on(peer, stream):
    peer.widen(stream, WIDE_WINDOW // 2)
    return md5(peer.outcome(stream).body)


@obstacles
@pytest.mark.parametrize("memory_mb", [64, 1], ids=["memory", "file"])
def test_a_stalled_stream_holds_no_worker(serve, site, obstacle, memory_mb):
    server = serve("--workers=1", settings={"spool.memory": memory_mb})
    peer = Peer(server, **obstacle)
    stream = start_flood(peer, site)
    assert server.get("/echo.php?say=free").text == "free"
    assert read_on(peer, stream) == md5(flood())


@obstacles
def test_a_full_spool_pauses_the_worker_and_loses_nothing(serve, site, obstacle):
    peer = Peer(serve(settings=SMALL_SPOOL), **obstacle)
    stream = start_flood(peer, site)
    time.sleep(0.5)  # Many times what the script needs when nothing pauses it.
    assert not (site.scratch / "flood.ended").exists()
    assert read_on(peer, stream) == md5(flood())


def test_a_stalled_stream_starves_no_other(serve, site):
    peer = Peer(serve(settings=SMALL_SPOOL), window=1000)
    stalled = start_flood(peer, site)
    assert read_on(peer, peer.begin("/flood.php")) == md5(flood())
    assert len(peer.streams[stalled].body) == 1000


def test_a_small_response_overtakes_a_large_one(serve, site):
    site.write("large.bin", bytes(32 * MIB))
    peer = Peer(serve(), receive_buffer_bytes=SMALL_WINDOW_BYTES)
    large = peer.begin("/large.bin")
    assert peer.get("/hello.txt").body == b"hello"
    assert not peer.streams[large].ended


def test_tiny_windows_cannot_fill_the_queue_with_tiny_frames(serve, site):
    site.write("large.bin", bytes(32 * MIB))
    server = serve()
    step_bytes = 100_000
    # Linux doubles this. With room for a step, the socket could look full too early.
    peer = Peer(server, window=0, receive_buffer_bytes=step_bytes // 3)
    bulk, *others = [peer.begin("/large.bin") for _ in range(101)]
    peer.catch_up()
    ports = f":{server.port:04X} 0100007F:{peer.wire.socket.getsockname()[1]:04X} "

    def unsent_bytes():
        let_instance_catch_up(server)
        sockets = Path("/proc/net/tcp").read_text().splitlines()
        return next(line for line in sockets if ports in line).split()[4][:8]

    before = None
    while before != (before := unsent_bytes()):
        peer.widen(bulk, step_bytes)
    for _ in range(9):
        peer.send(
            b"".join(frame(Type.WINDOW_UPDATE, 0, one, word(1)) for one in others)
        )
        let_instance_catch_up(server)
    # The answer overtakes whatever was not yet framed, and reading makes room to frame.
    peer.catch_up(before_reading=lambda: let_instance_catch_up(server))
    assert sum(len(peer.streams[one].body) for one in others) <= 512


def test_streams_stay_intact_among_stalls_and_resets(serve, site):
    site.php("count.php", "for ($i = 0; $i < 200000; ++$i) echo $_GET['n'], $i;")
    server = serve("--workers=3", settings={"spool.memory": 1, "spool.max": 8})
    peer = Peer(server, window=50_000, receive_buffer_bytes=SMALL_WINDOW_BYTES)
    chance = random.Random(5)
    streams = [peer.begin(f"/count.php?n={n}") for n in range(12)]
    cancelled = chance.sample(streams, 4)
    for stream in chance.choices(streams, k=60):
        peer.widen(stream, chance.randrange(1, 200_000))
        peer.catch_up()
    for stream in streams:
        peer.cancel(stream) if stream in cancelled else peer.widen(stream, 8 * MIB)
    for n, stream in enumerate(streams):
        whole = "".join(f"{n}{i}" for i in range(200_000)).encode()
        if stream in cancelled:
            whole = whole[: len(peer.streams[stream].body)]
        else:
            peer.outcome(stream)
        assert md5(peer.streams[stream].body) == md5(whole)


def test_a_window_that_stays_shut_resets_the_stream(serve, site):
    server = serve("--workers=1", settings={"timeout.write": 0.3, **SMALL_SPOOL})
    peer = Peer(server, window=1000)
    assert peer.outcome(start_flood(peer, site)).reset == Code.CANCEL
    server.wait_for_log("was cut off: it read nothing .*timeout.write")
    assert peer.get("/echo.php?say=free").body == b"free"


def test_a_socket_that_stays_full_ends_the_connection(serve, site):
    server = serve("--workers=1", settings={"timeout.write": 0.3, **SMALL_SPOOL})
    peer = Peer(server, receive_buffer_bytes=SMALL_WINDOW_BYTES)
    stream = start_flood(peer, site)
    assert server.get("/echo.php?say=free").text == "free"
    with pytest.raises(ConnectionResetError):
        peer.outcome(stream)
