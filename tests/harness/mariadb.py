"""A throw-away MariaDB that listens only on a Unix socket in its own directory."""

import contextlib
import getpass
import secrets
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.harness.waiting import wait_until


@dataclass(frozen=True)
class Database:
    """What an application needs to connect, whichever user it runs as."""

    socket: Path
    name: str
    user: str
    password: str

    def execute(self, sql: str) -> None:
        MariaDb(self.socket).execute(f"USE {self.name}; {sql}")


@dataclass(frozen=True)
class MariaDb:
    socket: Path

    def execute(self, sql: str) -> None:
        client = ["mariadb", "--no-defaults", f"--socket={self.socket}"]
        subprocess.run(
            [*client, f"--user={getpass.getuser()}", "--execute", sql], check=True
        )

    def create_database(self) -> Database:
        name, password = f"test{secrets.token_hex(4)}", secrets.token_hex(16)
        self.execute(
            f"CREATE DATABASE {name};"
            f"GRANT ALL ON {name}.* TO {name}@localhost IDENTIFIED BY '{password}'"
        )
        return Database(self.socket, name, name, password)


@contextlib.contextmanager
def running_mariadb(directory: Path) -> Iterator[MariaDb]:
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
        "--skip-networking",
        f"--socket={socket}",
    ]
    with log.open("w") as output:
        install = [
            "mariadb-install-db",
            *options,
            "--skip-test-db",
            "--skip-name-resolve",
        ]
        installed = subprocess.run(install, stdout=output, stderr=output)
        assert installed.returncode == 0, log.read_text()
        serve = ["/usr/sbin/mariadbd", *options]
        server = subprocess.Popen(serve, stdout=output, stderr=output)

    def is_ready() -> bool:
        assert server.poll() is None, log.read_text()
        return "ready for connections" in log.read_text()

    try:
        wait_until(is_ready, "MariaDB to start")
        yield MariaDb(socket)
    finally:
        server.kill()  # Its data is thrown away, so it needs no clean shutdown.
        server.wait()
