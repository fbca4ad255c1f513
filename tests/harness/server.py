"""What Velocity and its reference have in common."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

from tests.harness import processes, variant
from tests.harness.certificates import make_certificate
from tests.harness.client import (
    HOST,
    Body,
    Client,
    Headers,
    Requester,
    Response,
    header_pairs,
)
from tests.harness.http2 import Http2Client, Http2Stream
from tests.harness.protocol import Protocol
from tests.harness.waiting import wait_until
from tests.harness.wire import Wire, request_bytes

T = TypeVar("T")

_CERTIFICATE = make_certificate()


class Server(ABC):
    """A context manager: serves on loopback inside, and leaves nothing behind.

    Its clients speak `protocol`, which is the variant's unless a test names one, and
    which a test may change. If it starts as one over TLS, there is an `https_port`.
    """

    port: int
    https_port: int | None = None
    socket_path: Path | None = None  # In place of the port; a wire cannot use it.
    directory: Path  # For its configuration and its log.

    def __init__(
        self,
        root: Path,
        environment: Mapping[str, str] | None,
        protocol: Protocol | None = None,
    ) -> None:
        self.root = root
        self.protocol = protocol or Protocol(variant.current().protocol)
        # The developer's own settings must not change a test.
        foreign = ("VELOCITY_", "VC_RUN_", "QBIX_", "PHPRC", "PHP_INI_")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        self._environment = inherited | dict(environment or {})
        self._started: list[subprocess.Popen[bytes]] = []
        self._wires: list[Wire] = []
        self._final_log: str | None = None

    @abstractmethod
    def _start(self) -> None:
        """Returns when `port` is set and the server answers."""

    @abstractmethod
    def _finish(self) -> None:
        """Stops the server, and raises if it did not behave."""

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="velocity-server-"))
        self.directory.chmod(0o755)
        self.log_path.touch()
        try:
            if self.protocol.is_encrypted:
                _CERTIFICATE.save(self.directory, "server")
            self._start()
        except BaseException:
            self._clean_up(failed=True)
            raise
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        failed = True
        try:
            for wire in self._wires:
                wire.close()
            if error_type is None:
                self._finish()
                failed = False
        finally:
            self._clean_up(failed)

    @property
    def client_port(self) -> int:
        """The port for `protocol`."""
        if not self.protocol.is_encrypted:
            return self.port
        assert self.https_port, "the server was started without HTTPS"
        return self.https_port

    def url(self, target: str = "") -> str:
        return f"{self.protocol.scheme}://{HOST}:{self.client_port}{target}"

    def client(self) -> Requester:
        if self.protocol.is_http2:
            return self.http2()
        address = self.socket_path or self.client_port
        return Client(address, tls=self.protocol.is_encrypted)

    def connect(self, alpn: str, receive_buffer_bytes: int | None = None) -> Wire:
        """Closed before the server stops at the latest. Only TLS offers `alpn`."""
        offered = alpn if self.protocol.is_encrypted else None
        self._wires.append(Wire(self.client_port, receive_buffer_bytes, offered))
        return self._wires[-1]

    def wire(self, receive_buffer_bytes: int | None = None) -> Wire:
        """A raw HTTP/1 connection."""
        return self.connect("http/1.1", receive_buffer_bytes)

    def http2(self, receive_buffer_bytes: int | None = None) -> Http2Client:
        return Http2Client(self.connect("h2", receive_buffer_bytes))

    def begin(
        self,
        target: str,
        headers: Headers = (),
        receive_buffer_bytes: int | None = None,
    ) -> Wire | Http2Stream:
        """Sends a GET on a connection of its own, and leaves the answer to be read."""
        if self.protocol.is_http2:
            pairs = [("Host", "localhost"), *header_pairs(headers)]
            return self.http2(receive_buffer_bytes).begin(target, headers=pairs)
        wire = self.wire(receive_buffer_bytes)
        wire.send(request_bytes(target, headers=headers))
        return wire

    def request(
        self, method: str, target: str, body: Body = None, headers: Headers = ()
    ) -> Response:
        """One request on a connection of its own."""
        with self.client() as client:
            return client.request(method, target, body, headers)

    def get(self, target: str, headers: Headers = ()) -> Response:
        return self.request("GET", target, None, headers)

    def post(self, target: str, body: Body, headers: Headers = ()) -> Response:
        return self.request("POST", target, body, headers)

    @property
    def certificate_path(self) -> Path:
        return self.directory / "server.crt"

    @property
    def key_path(self) -> Path:
        return self.directory / "server.key"

    @property
    def log_path(self) -> Path:
        return self.directory / "server.log"

    @property
    def log(self) -> str:
        if self._final_log is not None:
            return self._final_log
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        return self._wait_while_running(
            lambda: re.search(pattern, self.log), f"the log to match {pattern!r}"
        )

    @property
    def pids(self) -> list[int]:
        """Every living process of the server, orphans included."""
        return [pid for p in self._started for pid in processes.in_session(p.pid)]

    def cpu_seconds(self) -> float:
        return processes.cpu_seconds(self.pids)

    def _spawn(self, command: Sequence[str | Path]) -> "subprocess.Popen[bytes]":
        with self.log_path.open("ab") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=self._environment,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    def _wait_while_running(self, condition: Callable[[], T | None], what: str) -> T:
        def check() -> T | None:
            ended = [p.returncode for p in self._started if p.poll() is not None]
            value = condition()
            if ended and not value:
                raise ChildProcessError(
                    f"the server ended with {ended[0]} while we waited for {what}:\n"
                    + self.log
                )
            return value

        return wait_until(check, what)

    def _clean_up(self, failed: bool) -> None:
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for process in self._started:
            process.wait()
        self._final_log = self.log
        shutil.rmtree(self.directory)
        if failed:
            print(f"Log of {type(self).__name__}:\n{self.log}", file=sys.stderr)
