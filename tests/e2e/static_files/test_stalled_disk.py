"""A disk that stands still delays only the requests that need it."""

import contextlib
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import IS_SANITIZED, Protocol, processes, request_bytes, wait_until
from tests.harness.frames import Peer
from tests.harness.sample_site import MIB, SMALL_WINDOW_BYTES, flood, md5, noise

each_protocol = pytest.mark.parametrize(
    "protocol", [Protocol.HTTP, Protocol.HTTP2], ids=lambda each: each.value
)


@pytest.fixture
def serve_on_disk(serve, site):
    """Starts a server whose spool has a file system of its own."""
    image, directory = site.directory / "disk.img", site.directory / "spool"
    directory.mkdir()
    mount = 'mount -o loop "$0" "$1" && chmod 777 "$1" && shift && exec "$@"'
    launcher = ["unshare", "--mount", "sh", "-c", mount, image, directory]
    subprocess.run(["/sbin/mkfs.ext4", "-q", image, "128M"], check=True)
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount a loop device")

    def start(*flags, settings=(), **options):
        spool = {"spool.dir": directory, "spool.memory": 1, **dict(settings)}
        return serve(*flags, launcher=launcher, settings=spool, **options)

    return start


@contextlib.contextmanager
def frozen_spool(server, site):
    """It thaws when the pipe closes, and so even if this process is killed."""
    (instance,) = server.instances
    disk = Path(f"/proc/{instance}/root{site.directory}/spool")
    assert disk.stat().st_dev != site.directory.stat().st_dev
    script = '/sbin/fsfreeze -f "$0" && echo frozen && cat; /sbin/fsfreeze -u "$0"'
    with subprocess.Popen(
        ["sh", "-c", script, disk],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as freezer:
        assert freezer.stdout.readline() == b"frozen\n"
        yield


def wait_for_a_stuck_write(server):
    (instance,) = server.instances

    def is_stuck():
        threads = Path(f"/proc/{instance}/task").glob("*/status")
        return any("disk sleep" in thread.read_text() for thread in threads)

    wait_until(is_stuck, "a write to wait for the disk")


def assert_others_are_served(server):
    assert server.get("/hello.txt").text == "hello"
    assert server.post("/echo.php", "small").text == "small"


@pytest.mark.smoke
@each_protocol
def test_a_slow_readers_response_waits_alone(serve_on_disk, site, protocol):
    server = serve_on_disk("--workers=2", protocol=protocol)
    with frozen_spool(server, site):
        slow = server.begin("/flood.php", (), SMALL_WINDOW_BYTES)
        wait_for_a_stuck_write(server)
        assert_others_are_served(server)
    wait_until((site.scratch / "flood.ended").exists, "the spool to take the response")
    assert md5(slow.read_response().body) == md5(flood())


def test_a_client_that_reads_on_or_leaves_needs_no_disk(serve_on_disk, site):
    server = serve_on_disk("--workers=1")
    with frozen_spool(server, site):
        slow = server.begin("/flood.php", (), SMALL_WINDOW_BYTES)
        wait_for_a_stuck_write(server)
        slow.reset()
        assert md5(server.get("/flood.php").body) == md5(flood())


@pytest.mark.smoke
@each_protocol
@pytest.mark.parametrize(
    "frame", [bytes, lambda body: [body]], ids=["sized", "chunked"]
)
def test_an_upload_waits_alone(serve_on_disk, site, protocol, frame):
    server = serve_on_disk(protocol=protocol)
    body = noise(6 * MIB)
    with ThreadPoolExecutor() as client, frozen_spool(server, site):
        upload = client.submit(server.post, "/describe.php", frame(body))
        wait_for_a_stuck_write(server)
        assert_others_are_served(server)
    assert upload.result().json()["md5"] == md5(body)


@pytest.mark.parametrize("way", ["reset", "cancel", "close-http2", "stop"])
def test_a_whole_upload_runs_though_its_client_leaves_before_it_is_stored(
    serve_on_disk, site, way
):
    site.php(
        "keep.php",
        """$seen = "$_SERVER[REMOTE_ADDR] " . md5_file('php://input');
        file_put_contents(__DIR__ . '/../scratch/seen', $seen);""",
    )
    seen = site.write("../scratch/seen", "")
    server = serve_on_disk()
    # It fills the spool's memory, so that a body of one write goes to the disk.
    slow = server.begin("/flood.php", (), SMALL_WINDOW_BYTES)
    wait_until((site.scratch / "flood.ended").exists, "the spool to take the response")
    body = noise(100_000)
    with frozen_spool(server, site):
        if way in ("reset", "stop"):
            wire = server.wire()
            wire.send(request_bytes("/keep.php", "POST", (), body))
            wait_for_a_stuck_write(server)
            assert_others_are_served(server)
            wire.reset()
        else:
            peer = Peer(server)
            stream = peer.begin("/keep.php", "POST", end=False)
            peer.send_body(stream, body)
            peer.catch_up()
            wait_for_a_stuck_write(server)
            peer.cancel(stream) if way == "cancel" else peer.wire.close()
        slow.reset()
        assert_others_are_served(server)
        if way == "stop":
            server.send_signal(signal.SIGTERM)
    assert wait_until(seen.read_text, "it to run") == f"127.0.0.1 {md5(body)}"


@each_protocol
def test_an_upload_is_not_read_ahead_of_the_disk_and_gets_503_in_time(
    serve_on_disk, site, protocol
):
    cause = "an upload was refused: a write to .* outlasted .*timeout.read"
    server = serve_on_disk(
        *("-d", "post_max_size=100M"),
        protocol=protocol,
        settings={"timeout.read": 1},
        expected_errors=[cause],
    )
    (instance,) = server.instances

    def peak_kb():
        return int(processes.status(instance)["VmHWM"].split()[0])

    before_kb = peak_kb()
    with frozen_spool(server, site):
        assert server.post("/describe.php", bytes(64 * MIB)).status == 503
    server.wait_for_log(cause)
    if not IS_SANITIZED:  # AddressSanitizer holds freed memory back.
        assert peak_kb() - before_kb < 32 * 1024
