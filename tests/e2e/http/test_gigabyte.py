"""A gigabyte passes either way without any process holding much of it."""

import subprocess
import zlib

import pytest

from tests.harness import IS_SANITIZED, Protocol, processes, wait_until
from tests.harness.sample_site import MIB, UNBUFFER, noise

pytestmark = pytest.mark.full

SIZE = 1024 * MIB
# The default spool.memory, and a little for a worker's ring and the program itself.
# AddressSanitizer adds its shadow memory and red zones.
GROWTH_KB_MAX = (100 if IS_SANITIZED else 72) * 1024


def checksum(stream):
    size = crc = 0
    while block := stream.read(MIB):
        size, crc = size + len(block), zlib.crc32(block, crc)
    return f"{size} {crc:08x}"


@pytest.fixture
def large(site):
    """Sparse, with marks that would show a part in the wrong place."""
    path = site.write("large.bin", b"")
    with path.open("r+b") as file:
        for offset in range(0, SIZE, MIB):
            file.seek(offset)
            file.write(noise(100) + offset.to_bytes(8, "big"))
        file.truncate(SIZE)
        file.seek(0)
        return path, checksum(file)


@pytest.fixture(params=[Protocol.HTTP, Protocol.HTTP2], ids=lambda each: each.value)
def server(serve, request):
    """Fails the test if the peak of any process has grown by too much."""
    server = serve(
        *("-d", "post_max_size=2G", "-d", "upload_max_filesize=2G"),
        protocol=request.param,
        settings={"requestTimeout": 0},
        # AddressSanitizer holds freed memory back.
        environment={"ASAN_OPTIONS": "quarantine_size_mb=0"},
    )

    def peak_kb(pid):
        return int(processes.status(pid)["VmHWM"].split()[0])

    before = {pid: peak_kb(pid) for pid in server.pids}
    yield server
    growth = max(peak_kb(pid) - kb for pid, kb in before.items())
    print(f"The greatest peak grew by {growth:,} kB.")
    assert growth < GROWTH_KB_MAX


def curl(server, target, *flags):
    command = ["curl", "-sSfk", "--noproxy", "*", "--max-time", "300", *flags]
    return subprocess.Popen([*command, server.url(target)], stdout=subprocess.PIPE)


@pytest.mark.parametrize("kind", ["form", "raw"])
def test_an_upload(server, site, large, kind):
    path, expected = large
    site.php(
        "sum.php",
        """
        $body = fopen($_FILES['file']['tmp_name'] ?? 'php://input', 'r');
        $sum = hash_init('crc32b');
        echo hash_update_stream($sum, $body), ' ', hash_final($sum);
        """,
    )
    flags = ("-F", f"file=@{path}") if kind == "form" else ("-T", path)
    with curl(server, "/sum.php", *flags) as client:
        assert client.stdout.read().decode() == expected


def test_a_file(server, large):
    with curl(server, "/large.bin") as client:
        assert checksum(client.stdout) == large[1]


def test_a_script_that_runs_far_ahead_of_its_reader(server, site, large):
    site.php(
        "send.php",
        UNBUFFER
        + """
        for ($file = fopen('large.bin', 'r'); !feof($file);) {
            echo fread($file, 1 << 20);
            if (ftell($file) == 512 << 20) touch('../scratch/half');
        }
        """,
    )
    with curl(server, "/send.php") as client:
        wait_until((site.scratch / "half").exists, "half to be spooled", timeout=120)
        assert checksum(client.stdout) == large[1]
