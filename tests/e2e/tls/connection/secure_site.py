"""The site that these tests share, and the figures that show who encrypted."""

import functools
import json
import os
import random
import select
import socket
import ssl
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tests.e2e.tls.connection.peer import Peer, client_context
from tests.harness import BUILD_DIR, Protocol, Site, Velocity, wait_until
from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS

NOISE = random.Random(5).randbytes(300_007)
_TCP_ULP = 31
_COUNTERS = ("Userspace", "KernelSend", "KernelBoth", "HandshakeFailures")


@functools.cache
def kernel_has_tls() -> bool:
    with socket.create_server((HOST, 0)) as listener:
        with socket.create_connection(listener.getsockname()) as client:
            try:
                client.setsockopt(socket.IPPROTO_TCP, _TCP_ULP, b"tls")
            except OSError:
                if os.environ.get("VELOCITY_TEST_KTLS"):
                    raise
                return False
    return True


def kernel_figures() -> Counter[str]:
    lines = Path("/proc/net/tls_stat").read_text().splitlines()
    return Counter({name: int(value) for name, value in map(str.split, lines)})


class SecureSite:
    def __init__(self, site: Site, server: Velocity) -> None:
        self.site, self.server = site, server
        self.port = server.client_port

    def connect(
        self, version: ssl.TLSVersion, receive_buffer_bytes: int | None = None
    ) -> Peer:
        return Peer(self.port, client_context(version), None, receive_buffer_bytes)

    def counters(self) -> Counter[str]:
        pid_file = f"--pid={self.site.directory / 'run' / 'velocity.pid'}"
        command = [str(BUILD_DIR / "velocity"), "status", "--json", pid_file]
        status = json.loads(subprocess.check_output(command))
        return Counter({name: status[f"tls{name}"] for name in _COUNTERS})

    @contextmanager
    def counting(self, **expected: int) -> Iterator[None]:
        before = self.counters()
        yield
        wait_until(
            lambda: (self.counters() - before).total() >= sum(expected.values()),
            "the connections to be counted",
        )
        assert self.counters() - before == Counter(expected)


@contextmanager
def secure_site(settings: Mapping[str, object]) -> Iterator[SecureSite]:
    with Site() as site:
        site.write("hello.txt", "hello")
        site.write("noise.bin", NOISE)
        site.php("say.php", "echo $_GET['word'];")
        site.php("sum.php", "echo md5(file_get_contents('php://input')), '.';")
        site.php(
            "noise.php",
            "$noise = file_get_contents('noise.bin');"
            "for ($i = 0; $i < $_GET['times']; $i++) echo $noise;",
        )
        site.php("short.php", "header('Content-Length: 100'); echo 'begun';")
        site.php(
            "die.php",
            "while (ob_get_level()) ob_end_flush(); echo 'begun'; flush();"
            f"while (!@unlink('{site.scratch}/die')) usleep(2000);"
            "posix_kill(getmypid(), 9);",
        )
        (site.directory / "run").mkdir()
        with Velocity(
            site.root,
            "--workers=1",
            "--instances=1",
            f"--pid={site.directory / 'run' / 'velocity.pid'}",
            settings=settings,
            protocol=Protocol.HTTPS,
            expected_errors=["signal|killed"],
        ) as server:
            yield SecureSite(site, server)


class OpensslClient:
    """`openssl s_client`, for what Python's ssl cannot ask for."""

    def __init__(self, port: int, *options: str) -> None:
        self._process = subprocess.Popen(
            ["openssl", "s_client", "-connect", f"{HOST}:{port}", "-crlf", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self._unread = b""

    def __enter__(self) -> "OpensslClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def type(self, text: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(text.encode())

    def read_until(self, end: bytes) -> bytes:
        output = self._process.stdout
        assert output
        while end not in self._unread:
            ready = select.select([output], [], [], PATIENCE_SECONDS)[0]
            piece = os.read(output.fileno(), 1 << 20) if ready else b""
            assert piece, f"no {end!r} after {self._unread[-600:]!r}"
            self._unread += piece
        data, _, self._unread = self._unread.partition(end)
        return data

    def wait_for_exit(self) -> int:
        return self._process.wait(PATIENCE_SECONDS)

    def get(self, target: str, end: bytes) -> bytes:
        self.type(f"GET {target} HTTP/1.1\nHost: localhost\n\n")
        return self.read_until(end)
