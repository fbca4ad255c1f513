"""A crowd that reads slowly costs neither workers nor memory, in any protocol."""

import contextlib
import os
import resource
from pathlib import Path

import pytest

from tests.harness import (
    IS_SANITIZED,
    Http2Client,
    Protocol,
    Wire,
    processes,
    request_bytes,
    wait_until,
)
from tests.harness.sample_site import MIB, md5, needs_root, noise, start_flood

SPOOL_MEMORY_MB = 8
# For a connection's own state, which includes one TLS record on its way out.
MOST_KB_A_CLIENT = 112
ALLOCATOR_MB = 12 if IS_SANITIZED else 6  # What it keeps of freed buffers.
WINDOW_BYTES = 32 << 10
# With loopback's own huge segments, the kernel's buffers would take a whole response.
SEGMENT_BYTES = 1400

PAGE = """
readfile(__DIR__ . '/page.bin');
file_put_contents(__DIR__ . '/../scratch/ended', '.', FILE_APPEND);
"""


@pytest.fixture(autouse=True)
def many_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def wires(serve):
    """They close before the server stops."""
    with contextlib.ExitStack() as stack:
        yield stack


def memory_kb(instance):
    """With the spool's memory files, which are in no mapping."""
    spooled = {}
    for link in Path(f"/proc/{instance}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link).startswith("/memfd:velocity-body"):
                spooled[link.stat().st_ino] = link.stat().st_blocks // 2
    return processes.anonymous_kb(instance) + sum(spooled.values())


def begin(server, wires, by_flow_control):
    """Either the socket holds the response back, or the stream's window does."""
    alpn = {Protocol.HTTPS: "http/1.1", Protocol.HTTP2: "h2"}.get(server.protocol)
    wire = Wire(server.client_port, WINDOW_BYTES, alpn, SEGMENT_BYTES)
    wires.enter_context(wire)
    if not server.protocol.is_http2:
        wire.send(request_bytes("/page.php"))
        return wire
    window_bytes = WINDOW_BYTES if by_flow_control else 2 * MIB
    return Http2Client(wire, window_bytes).begin("/page.php")


@needs_root
@pytest.mark.parametrize("count", [40, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "protocol, by_flow_control",
    [
        pytest.param(Protocol.HTTP, False, id="http"),
        pytest.param(Protocol.HTTPS, False, id="https"),
        pytest.param(Protocol.HTTP2, False, id="http2-socket"),
        pytest.param(Protocol.HTTP2, True, id="http2-window"),
    ],
)
def test_slow_readers_of_a_large_page(
    site, serve, wires, protocol, by_flow_control, count
):
    page = noise(MIB)
    site.write("page.bin", page)
    site.php("page.php", PAGE)
    ended = site.write("../scratch/ended", "")
    server = serve(
        "--workers=2",
        protocol=protocol,
        settings={"spool.memory": SPOOL_MEMORY_MB, "timeout.write": 600},
        # AddressSanitizer holds freed memory back.
        environment={"ASAN_OPTIONS": "quarantine_size_mb=1"},
    )
    (instance,) = server.instances
    assert md5(server.get("/page.php").body) == md5(page)
    shared_kb = (SPOOL_MEMORY_MB + ALLOCATOR_MB) * 1024
    allowed_kb = memory_kb(instance) + shared_kb + count * MOST_KB_A_CLIENT

    readers = [begin(server, wires, by_flow_control) for _ in range(count)]
    wait_until(lambda: ended.stat().st_size == count + 1, "every script to end", 120)

    assert server.get("/echo.php?say=free").text == "free"
    assert memory_kb(instance) < allowed_kb
    heads = [reader.read_head() for reader in readers]
    chunks = [reader.read_chunks() for reader in readers]
    beginnings = [next(each) for each in chunks]
    assert memory_kb(instance) < allowed_kb
    assert {head.status for head in heads} == {200}
    for reader, beginning, rest in zip(readers, beginnings, chunks):
        assert md5(beginning + b"".join(rest)) == md5(page)
        reader.close()


@needs_root
@pytest.mark.skipif(IS_SANITIZED, reason="AddressSanitizer pads each allocation")
@pytest.mark.parametrize("protocol", [Protocol.HTTP, Protocol.HTTPS, Protocol.HTTP2])
def test_one_slow_reader_stays_within_the_default_memory(site, serve, wires, protocol):
    site.write("page.bin", noise(MIB))
    site.php(
        "page.php", "for ($mib = 1; $mib < 100; ++$mib) readfile('page.bin');" + PAGE
    )
    ended = site.write("../scratch/ended", "")
    server = serve(protocol=protocol)
    (instance,) = server.instances
    before_kb = memory_kb(instance)
    begin(server, wires, by_flow_control=False)
    wait_until(lambda: ended.stat().st_size == 1, "the script to end", 60)
    assert memory_kb(instance) - before_kb < 64 * 1024


DRIP = """
while (ob_get_level()) ob_end_clean();
file_put_contents(__DIR__ . '/../scratch/pid', getmypid());
echo str_repeat('-', 3 << 19); // More than the socket takes, and less than the ring.
for ($count = 0; $count < 5000; ++$count) {
    echo $count % 10;
    flush();
}
file_put_contents(__DIR__ . '/../scratch/ended', '.');
"""


@needs_root
@pytest.mark.parametrize("protocol", [Protocol.HTTP, Protocol.HTTP2])
def test_flushes_that_find_no_room_pause_their_script(site, serve, wires, protocol):
    site.php("page.php", DRIP)
    pid, ended = (site.write(f"../scratch/{name}", "") for name in ("pid", "ended"))
    server = serve(
        "--workers=2", protocol=protocol, settings={"spool.memory": 1, "spool.max": 1}
    )

    def is_paused(worker):
        return "futex" in Path(f"/proc/{worker}/wchan").read_text()

    with start_flood(server, site):
        wait_until(lambda: any(map(is_paused, server.workers)), "the spool to fill")
        slow = begin(server, wires, by_flow_control=True)
        worker = wait_until(pid.read_text, "the script to begin")
        wait_until(lambda: ended.read_text() or is_paused(worker), "the script to stop")
        assert not ended.read_text()
    assert slow.read_response().text == "-" * (3 << 19) + "0123456789" * 500
