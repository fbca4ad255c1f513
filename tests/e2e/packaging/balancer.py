"""Debian's HAProxy, on the shipped configuration."""

import csv
import socket
from collections.abc import Mapping
from pathlib import Path

from tests.harness import REPOSITORY, Protocol, Server
from tests.harness.client import HOST
from tests.harness.nginx_fpm import reserved_port


class HaProxy(Server):
    """`servers` has the port and the admin port of "one" and of "two"."""

    def __init__(self, servers: Mapping[str, tuple[int, int]]) -> None:
        super().__init__(Path(), None, Protocol("http"))
        for name, (port, admin_port) in servers.items():
            self._environment[name.upper()] = f"{HOST}:{port}"
            self._environment[f"{name.upper()}_ADMIN_PORT"] = str(admin_port)

    def figures(self, server: str) -> dict[str, str]:
        """That server's row of `show stat`."""
        with socket.socket(socket.AF_UNIX) as stats:
            stats.connect(self._environment["STATS_SOCKET"])
            stats.sendall(b"show stat\n")
            with stats.makefile() as table:
                rows = list(csv.DictReader(table))
        return next(row for row in rows if row["svname"] == server)

    def wait_for_state(self, server: str, state: str) -> None:
        self._wait_while_running(
            lambda: self.figures(server)["status"] == state, f"{server} to be {state}"
        )

    def _listens(self) -> bool:
        with socket.socket() as front, socket.socket(socket.AF_UNIX) as stats:
            return (
                front.connect_ex((HOST, self.port)) == 0
                and stats.connect_ex(self._environment["STATS_SOCKET"]) == 0
            )

    def _start(self) -> None:
        with reserved_port() as self.port:
            self._environment["FRONT"] = f"{HOST}:{self.port}"
            self._environment["STATS_SOCKET"] = str(self.directory / "stats")
            config = REPOSITORY / "packaging/haproxy/haproxy.cfg"
            self._process = self._spawn(["/usr/sbin/haproxy", "-db", "-f", config])
            self._wait_while_running(self._listens, "HAProxy to listen")

    def _finish(self) -> None:
        assert self._process.poll() is None, "HAProxy has ended"
