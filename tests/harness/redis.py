"""A throw-away Redis, on a Unix socket, on TCP and on TLS."""

import contextlib
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.harness.certificates import Certificate
from tests.harness.client import HOST
from tests.harness.daemon import Daemon
from tests.harness.nginx_fpm import reserved_port


@dataclass(frozen=True)
class Redis:
    socket: Path
    daemon: Daemon
    port: int
    tls_port: int
    ca_file: Path

    def execute(self, *words: str) -> str:
        command = ["redis-cli", "-s", str(self.socket), *words]
        return subprocess.check_output(command, text=True).strip()


@contextlib.contextmanager
def running_redis(directory: Path, certificate: Certificate) -> Iterator[Redis]:
    """The certificate is self-signed."""
    directory.mkdir()
    socket = directory / "socket"
    cert, key = certificate.save(directory, "server")
    with reserved_port() as port, reserved_port() as tls_port:
        settings = {
            "bind": HOST,
            "port": port,
            "tls-port": tls_port,
            "tls-cert-file": cert,
            "tls-key-file": key,
            "tls-auth-clients": "no",
            "unixsocket": socket,
            "unixsocketperm": 666,
            "save": "",
        }
        command = ["redis-server"]
        for name, value in settings.items():
            command += [f"--{name}", str(value)]
        ready = "Ready to accept connections"
        with Daemon(command, directory / "log", ready, cwd=directory) as daemon:
            yield Redis(socket, daemon, port, tls_port, cert)
