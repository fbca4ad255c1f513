"""One directory that holds one application after another, and what lies outside PHP."""

import contextlib
import itertools
import os
import shutil
import socketserver
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from tests.e2e.generated.behaviour import Files
from tests.e2e.generated.framework import Framework
from tests.harness import Site

# A directory has None for its content.
Contents = dict[Path, tuple[bytes | None, float]]

_LONG_AGO = 1_600_000_000
_AGED_BEFORE = _LONG_AGO + 1_000_000


class Project:
    def __init__(self, site: Site, framework: Framework, socket: Path) -> None:
        self._site = site
        self._names = {
            "PROJECT": site.directory,
            "STORAGE": site.directory / framework.storage,
            "SOCKET": socket,
        }
        self._times = itertools.count(_LONG_AGO)
        framework.install(site)
        with (site.directory / framework.autoloader).open("a") as autoloader:
            autoloader.write(self._expand("\nrequire 'PROJECT/helpers.php';\n"))
        self.write({"STORAGE/journal": "", "database/app.sqlite": ""})
        self._execute("CREATE TABLE settings (value); CREATE TABLE boots (mark)")

    def write(self, files: Files) -> None:
        for name, content in files.items():
            self._site.write(str(self._path(name)), self._expand(content))

    def save(self) -> Contents:
        """Also dates new files back, each time to another second.

        OPcache leaves out a file that is new, and tells versions apart by the second.
        """
        saved: Contents = {}
        aged = next(self._times)
        for path in self._paths():
            if path.stat().st_mtime > _AGED_BEFORE:
                os.utime(path, (aged, aged))
            content = path.read_bytes() if path.is_file() else None
            saved[path] = content, path.stat().st_mtime
        return saved

    def restore(self, saved: Contents) -> None:
        for path in reversed(self._paths()):
            if path not in saved:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path, (content, modified) in saved.items():
            if content is not None and not (
                path.exists() and path.stat().st_mtime == modified
            ):
                self._site.write(str(path), content)
                os.utime(path, (modified, modified))

    def change_state(self, number: int) -> None:
        """The database, a file that only a child process reads, and the socket."""
        self._execute(
            f"""DELETE FROM settings; INSERT INTO settings VALUES ('value {number}');
            DROP TABLE IF EXISTS t2; {"CREATE TABLE t2 (x)" * (number % 2)}"""
        )
        self.write({"database/value": f"value {number}"})

    def take_effects(self) -> list[str]:
        """What boots have written since the last call."""
        with self._database() as database:
            rows = database.execute("DELETE FROM boots").rowcount
        return [f"rows inserted: {rows}", *self.take_lines("STORAGE/journal")]

    def take_lines(self, name: str) -> list[str]:
        path = self._path(name)
        if not path.exists() or not (lines := path.read_text().splitlines()):
            return []
        os.truncate(path, 0)
        return [f"{path.name}: {line}" for line in lines]

    def _paths(self) -> list[Path]:
        return sorted(p for p in self._site.directory.rglob("*") if not p.is_symlink())

    def _path(self, name: str) -> Path:
        return self._site.directory / self._expand(name)

    def _expand(self, text: str) -> str:
        for name, path in self._names.items():
            text = text.replace(name, str(path))
        return text

    def _execute(self, sql: str) -> None:
        with self._database() as database:
            database.executescript(sql)

    def _database(self) -> contextlib.closing[sqlite3.Connection]:
        path = self._path("database/app.sqlite")
        database = sqlite3.connect(path, isolation_level=None)
        database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        return contextlib.closing(database)


@contextlib.contextmanager
def running_service(socket: Path, project: Path, storage: str) -> Iterator[None]:
    """Answers each connection with the current value, and notes it in the journal."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            with (project / storage / "journal").open("a") as journal:
                journal.write("asked the service\n")
            self.wfile.write((project / "database/value").read_bytes())

    with socketserver.UnixStreamServer(str(socket), Handler) as service:
        socket.chmod(0o666)
        threading.Thread(target=service.serve_forever, args=[0.05]).start()
        try:
            yield
        finally:
            service.shutdown()
