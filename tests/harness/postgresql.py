"""A throw-away PostgreSQL, on a Unix socket and on TCP, where it offers TLS."""

import contextlib
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.harness.certificates import Certificate
from tests.harness.client import HOST
from tests.harness.daemon import Daemon
from tests.harness.nginx_fpm import reserved_port
from tests.harness.site import IS_ROOT, WORKER_USER

_ACCESS = """
local all admin trust
local all all scram-sha-256
host all all samehost scram-sha-256
"""


def _program(name: str) -> str:
    return str(max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).with_name(name))


@dataclass(frozen=True)
class PostgresDatabase:
    server: "Postgres"
    name: str
    user: str
    password: str

    def execute(self, sql: str) -> str:
        return self.server.execute(f"SET ROLE {self.user}; {sql}", self.name)


@dataclass(frozen=True)
class Postgres:
    directory: Path  # Which holds its socket.
    daemon: Daemon
    port: int
    ca_file: Path

    def execute(self, sql: str, database: str = "postgres") -> str:
        where = [f"--host={self.directory}", f"--port={self.port}", "--username=admin"]
        command = [_program("psql"), "-XqtA", *where, "--command", sql, database]
        return subprocess.check_output(command, text=True).strip()

    def create_database(self) -> PostgresDatabase:
        name, password = f"test{secrets.token_hex(4)}", secrets.token_hex(16)
        self.execute(f"CREATE USER {name} PASSWORD '{password}'")
        self.execute(f"CREATE DATABASE {name} OWNER {name}")
        return PostgresDatabase(self, name, name, password)


@contextlib.contextmanager
def running_postgres(directory: Path, certificate: Certificate) -> Iterator[Postgres]:
    """The certificate is self-signed. WORKER_USER must be able to reach `directory`."""
    directory.mkdir()
    cert, key = certificate.save(directory, "server")
    how: dict[str, Any] = {"cwd": directory}
    if IS_ROOT:  # As which it refuses to run.
        how |= {"user": WORKER_USER.pw_uid, "group": WORKER_USER.pw_gid}
        for path in (directory, key):
            shutil.chown(path, WORKER_USER.pw_uid)
    data = directory / "data"
    options = ["--username=admin", "--no-sync", "--encoding=UTF8", "--locale=C"]
    made = subprocess.run(
        [_program("initdb"), *options, data], capture_output=True, text=True, **how
    )
    assert made.returncode == 0, made.stdout + made.stderr
    (data / "pg_hba.conf").write_text(_ACCESS)

    with reserved_port() as port:
        settings = {
            "listen_addresses": HOST,
            "port": port,
            "unix_socket_directories": directory,
            "ssl": "on",
            "ssl_cert_file": cert,
            "ssl_key_file": key,
            "fsync": "off",
            # Files in its own directory, since a killed server leaves them behind.
            "dynamic_shared_memory_type": "mmap",
        }
        command = [_program("postgres"), "-D", str(data)]
        command += [f"--{name}={value}" for name, value in settings.items()]
        ready = "ready to accept connections"
        with Daemon(command, directory / "log", ready, **how) as daemon:
            try:
                yield Postgres(directory, daemon, port, cert)
            finally:
                daemon.kill()
                _remove_shared_memory(data)


def _remove_shared_memory(data: Path) -> None:
    """The seventh line of a killed server's pid file names its System V segment."""
    segment = (data / "postmaster.pid").read_text().splitlines()[6].split()[1]
    subprocess.run(["ipcrm", "--shmem-id", segment], check=True)
