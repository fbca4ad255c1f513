"""Ordinary requests, through a client that shares no code with the server."""

import http.client
import json
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from tests.harness.tls import client_context
from tests.harness.waiting import PATIENCE_SECONDS

HOST = "127.0.0.1"

Address = int | Path  # A port on HOST, or a Unix socket.
Headers = Mapping[str, str] | Iterable[tuple[str, str]]
Body = bytes | str | Iterable[bytes] | None


def header_pairs(headers: Headers) -> list[tuple[str, str]]:
    return list(headers.items() if isinstance(headers, Mapping) else headers)


@dataclass
class Response:
    status: int
    reason: str
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""

    def header_values(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name.lower()]

    def header(self, name: str) -> str | None:
        """The value of a header that may stand only once."""
        values = self.header_values(name)
        assert len(values) <= 1, f"{name} is repeated: {values}"
        return values[0] if values else None

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(str(self._path))


class Requester(ABC):
    """One lasting connection. It sends targets as given and follows no redirect."""

    @abstractmethod
    def request(
        self, method: str, target: str, body: Body = None, headers: Headers = ()
    ) -> Response:
        """Returns the final answer."""

    @abstractmethod
    def close(self) -> None:
        """Ends the connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get(self, target: str, headers: Headers = ()) -> Response:
        return self.request("GET", target, None, headers)

    def post(self, target: str, body: Body, headers: Headers = ()) -> Response:
        return self.request("POST", target, body, headers)


class Client(Requester):
    """HTTP/1.1, on Python's own client."""

    def __init__(
        self, address: Address, timeout: float = PATIENCE_SECONDS, tls: bool = False
    ) -> None:
        self._connection: http.client.HTTPConnection
        if isinstance(address, Path):
            self._connection = _UnixConnection(address, timeout)
        elif tls:
            self._connection = http.client.HTTPSConnection(
                HOST, address, timeout=timeout, context=client_context("http/1.1")
            )
        else:
            self._connection = http.client.HTTPConnection(
                HOST, address, timeout=timeout
            )

    def close(self) -> None:
        self._connection.close()

    def request(
        self, method: str, target: str, body: Body = None, headers: Headers = ()
    ) -> Response:
        """A body that is an iterable of pieces is sent chunked."""
        pairs = header_pairs(headers)
        names = {name.lower() for name, _ in pairs}
        content = body.encode() if isinstance(body, str) else body
        chunked = content is not None and not isinstance(content, bytes)
        if chunked:
            pairs.append(("Transfer-Encoding", "chunked"))
        elif isinstance(content, bytes) and "content-length" not in names:
            pairs.append(("Content-Length", str(len(content))))

        self._connection.putrequest(
            method, target, skip_host="host" in names, skip_accept_encoding=True
        )
        for name, value in pairs:
            self._connection.putheader(name, value)
        self._connection.endheaders(content, encode_chunked=chunked)
        answer = self._connection.getresponse()
        return Response(
            answer.status, answer.reason, answer.getheaders(), answer.read()
        )
