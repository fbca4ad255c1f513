"""A throw-away MariaDB, with a Unix socket in its own directory."""

import contextlib
import getpass
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.harness.certificates import Certificate
from tests.harness.client import HOST
from tests.harness.daemon import Daemon
from tests.harness.nginx_fpm import reserved_port


def _execute(socket: Path, sql: str) -> str:
    client = ["mariadb", "--no-defaults", f"--socket={socket}", "--skip-column-names"]
    command = [*client, f"--user={getpass.getuser()}", "--execute", sql]
    return subprocess.check_output(command, text=True).strip()


@dataclass(frozen=True)
class Database:
    """What an application needs to connect, whichever user it runs as."""

    socket: Path
    name: str
    user: str
    password: str

    def execute(self, sql: str) -> str:
        return _execute(self.socket, f"USE {self.name}; {sql}")


@dataclass(frozen=True)
class MariaDb:
    socket: Path
    daemon: Daemon
    port: int  # On HOST, or 0.
    ca_file: Path

    def execute(self, sql: str) -> str:
        return _execute(self.socket, sql)

    def create_database(self) -> Database:
        name, password = f"test{secrets.token_hex(4)}", secrets.token_hex(16)
        self.execute(
            f"CREATE DATABASE {name};"
            f"GRANT ALL ON {name}.* TO {name}@localhost IDENTIFIED BY '{password}'"
        )
        return Database(self.socket, name, name, password)


@contextlib.contextmanager
def running_mariadb(
    directory: Path, certificate: Certificate | None = None
) -> Iterator[MariaDb]:
    """With a self-signed certificate, it listens on TCP too, and offers TLS there."""
    directory.mkdir()
    socket, log = directory / "socket", directory / "log"
    options = [
        "--no-defaults",
        f"--datadir={directory / 'data'}",
        # A starting server deletes the temporary tables that it finds, others' too.
        f"--tmpdir={directory}",
        f"--user={getpass.getuser()}",
        "--innodb-log-file-size=8M",
        "--innodb-flush-log-at-trx-commit=0",
        f"--socket={socket}",
    ]
    install = ["mariadb-install-db", *options, "--skip-test-db", "--skip-name-resolve"]
    installed = subprocess.run(install, capture_output=True, text=True)
    assert installed.returncode == 0, installed.stdout + installed.stderr

    with reserved_port() as port:
        if certificate:
            cert, key = certificate.save(directory, "server")
            options += [f"--bind-address={HOST}", f"--port={port}"]
            options += [f"--ssl-cert={cert}", f"--ssl-key={key}"]
        else:
            options += ["--skip-networking"]
        command = ["/usr/sbin/mariadbd", *options]
        with Daemon(command, log, "ready for connections") as daemon:
            port = port if certificate else 0
            yield MariaDb(socket, daemon, port, directory / "server.crt")
