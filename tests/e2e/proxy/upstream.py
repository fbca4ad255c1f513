"""An upstream that says what it was asked, or answers as a test scripts it."""

import contextlib
import hashlib
import itertools
import json
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tests.harness import Server
from tests.harness.client import HOST
from tests.harness.waiting import PATIENCE_SECONDS


def digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


def answer(body: bytes = b"", *fields: str, status: str = "200 OK") -> bytes:
    lines = [f"HTTP/1.1 {status}", *fields, f"Content-Length: {len(body)}", "", ""]
    return "\r\n".join(lines).encode() + body


@dataclass
class Request:
    method: str
    target: str
    headers: list[tuple[str, str]]  # With names in lower case.
    body: bytes | None = None  # Once it is whole.


class Peer(socketserver.StreamRequestHandler):
    """The upstream's end of one connection."""

    server: "Upstream"
    timeout = 3 * PATIENCE_SECONDS

    def handle(self) -> None:
        self.number = next(self.server.numbers)
        self.server.peers.append(self)
        with contextlib.suppress(OSError, EOFError):
            while True:
                self._read_head()
                name = self.asked.target.rpartition("/")[2]
                self.server.scripts.get(name, Peer.echo)(self)

    def send(self, data: bytes) -> None:
        self.connection.sendall(data)

    def read(self, count: int) -> bytes:
        if len(data := self.rfile.read(count)) < count:
            raise EOFError
        return data

    def pieces(self) -> Iterator[bytes]:
        """The request's body, as it comes."""
        fields = dict(self.asked.headers)
        if "transfer-encoding" not in fields:
            yield self.read(int(fields.get("content-length", 0)))
            return
        while size := int(self._read_line(), 16):
            yield self.read(size)
            self._read_line()
        self._read_line()

    def echo(self) -> None:
        body = self.asked.body = b"".join(self.pieces())
        said = {**vars(self.asked), "body": digest(body), "connection": self.number}
        self.send(answer(json.dumps(said).encode()))

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def wait_for_close(self) -> None:
        with contextlib.suppress(ConnectionResetError):
            self.rfile.read()

    def _read_line(self) -> str:
        if not (line := self.rfile.readline()).endswith(b"\r\n"):
            raise EOFError
        return line[:-2].decode("latin-1")

    def _read_head(self) -> None:
        method, target, _ = self._read_line().split(" ")
        fields = (line.split(":", 1) for line in iter(self._read_line, ""))
        self.asked = Request(
            method, target, [(name.lower(), value.strip()) for name, value in fields]
        )
        self.server.requests.append(self.asked)


class Upstream(socketserver.ThreadingTCPServer):
    """On a port of loopback, or on a Unix socket that anybody may use."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 512

    def __init__(self, address: tuple[str, int] | Path = (HOST, 0)) -> None:
        self.numbers = itertools.count()
        self.peers: list[Peer] = []
        self.requests: list[Request] = []
        self.scripts: dict[str, Callable[[Peer], object]] = {}
        if isinstance(address, Path):
            self.address_family = socket.AF_UNIX
            super().__init__(str(address), Peer)  # type: ignore[arg-type]
            address.chmod(0o666)
            self.name = self.url = f"unix:{address}"
            return
        if ":" in address[0]:
            self.address_family = socket.AF_INET6
        super().__init__(address, Peer)
        self.name = f"{address[0]}:{self.server_address[1]}"
        self.url = f"http://{self.name}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        for peer in self.peers:
            peer.hang_up()

    def script(self, run: Callable[[Peer], object]) -> str:
        """Returns the path for which it runs, once the request's head has come."""
        name = f"script{len(self.scripts)}"
        self.scripts[name] = run
        return f"/up/{name}"

    def says(self, data: bytes, then_closes: bool = False) -> str:
        def run(peer: Peer) -> None:
            peer.send(data)
            if then_closes:
                peer.hang_up()

        return self.script(run)

    def times_asked(self, target: str) -> int:
        return sum(request.target == target for request in self.requests)


def metric(server: Server, name: str) -> float:
    """0 if there is no such sample. The server's token must be "secret"."""
    page = server.get("/Q/metrics", {"Authorization": "Bearer secret"}).text
    samples = dict(line.rpartition(" ")[::2] for line in page.splitlines())
    return float(samples.get(f"velocity_{name}", 0))
