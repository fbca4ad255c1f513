"""Three users with a site each, on one server. Their ids need no accounts."""

import errno
import itertools
import os
import shutil
import struct
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import pytest

from tests.harness import Response, Velocity

ADA, BOB, EVE, DEPLOYER = 61001, 61002, 61003, 61004
WEB_GROUP = 61000  # In the role of www-data.

_script_numbers = itertools.count()


class Customer:
    """Its root is `home`/site/public until a test names another."""

    def __init__(self, hosting: "Hosting", name: str, uid: int) -> None:
        self.hosting = hosting
        self.name = name
        self.uid = uid
        self.host = f"{name}.test"
        self.home = hosting.directory / name
        self.project = self.home / "site"
        self.root = self.project / "public"
        self.settings: dict[str, object] = {}
        self.write("name.txt", name)

    def mkdir(self, path: Path) -> Path:
        for step in (*reversed(path.parents), path):
            if not step.exists():
                step.mkdir()
                step.chmod(0o755)
                os.chown(step, self.uid, self.uid)
        return path

    def write(self, name: str | Path, content: str | bytes, mode: int = 0o644) -> Path:
        """A relative name counts from the root."""
        path = Path(os.path.normpath(self.root / name))
        self.mkdir(path.parent)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.chown(path, self.uid, self.uid)
        path.chmod(mode)
        return path

    def link(self, name: str | Path, target: str | Path) -> Path:
        path = self.root / name
        self.mkdir(path.parent)
        path.unlink(missing_ok=True)
        path.symlink_to(target)
        os.lchown(path, self.uid, self.uid)
        return path

    def script(self, code: str) -> str:
        """Returns the target of a new script, whose answer is what `code` returns."""
        name = f"script{next(_script_numbers)}.php"
        self.write(name, f"<?php echo json_encode((function () {{ {code} }})());")
        return f"/{name}"

    def get(self, target: str, headers: Mapping[str, str] | None = None) -> Response:
        return self.hosting.server.get(target, {"Host": self.host, **(headers or {})})

    def fetch(self, target: str) -> str | int:
        """The body, or the status if that is not 200."""
        response = self.get(target)
        return response.text if response.status == 200 else response.status

    def run(self, code: str) -> Any:
        response = self.get(self.script(code))
        assert response.status == 200, response.text
        return response.json()

    def runs_as(self) -> Any:
        return self.run("return posix_geteuid();")

    def reads(self, path: Path | str) -> Any:
        return self.run(f"return @file_get_contents('{path}');")


class Hosting(ExitStack):
    """Sessions and uploads go to `temporary`, which is as open as /tmp."""

    server: Velocity

    def __enter__(self) -> Self:
        self.directory = Path(tempfile.mkdtemp(prefix="velocity-hosting-")).resolve()
        self.callback(shutil.rmtree, self.directory)
        self.directory.chmod(0o755)
        self.temporary = self.directory / "tmp"
        self.temporary.mkdir()
        self.temporary.chmod(0o1777)
        self.ada = Customer(self, "ada", ADA)
        self.bob = Customer(self, "bob", BOB)
        self.eve = Customer(self, "eve", EVE)
        self.customers = [self.ada, self.bob, self.eve]
        return self

    def hosts(self) -> dict[str, object]:
        return {c.host: dict(c.settings, root=c.root) for c in self.customers}

    def start(
        self, settings: Mapping[str, object] | None = None, **options: Any
    ) -> Velocity:
        """Starts a server for `customers`, in place of any earlier one."""
        if not hasattr(self, "_running"):
            self._running = self.enter_context(ExitStack())
        self._running.close()
        common = {
            "hosts": self.hosts(),
            "instances": 1,
            "php.adminValues": {"session.save_path": self.temporary},
        }
        server = Velocity(
            None,
            settings={**common, **(settings or {})},
            environment={"TMPDIR": str(self.temporary)},
            **options,
        )
        self.server = self._running.enter_context(server)
        return server

    def reload(self, settings: Mapping[str, object] | None = None) -> str | None:
        return self.server.reload({"hosts": self.hosts(), **(settings or {})})


def give_tree(
    top: Path, uid: int, gid: int, modes: tuple[int, int] | None = None
) -> None:
    """`modes` are those of directories and of files."""
    for path in (top, *top.rglob("*")):
        os.lchown(path, uid, gid)
        if modes and not path.is_symlink():
            path.chmod(modes[0] if path.is_dir() else modes[1])


def set_acl(
    path: Path,
    users: Iterable[tuple[int, int]] = (),
    groups: Iterable[tuple[int, int]] = (),
) -> None:
    """Adds pairs of an id and its permissions, as setfacl -m does."""
    mode, no_id = path.stat().st_mode, 0xFFFFFFFF
    entries = [
        (0x01, mode >> 6 & 7, no_id),
        *((0x02, permissions, uid) for uid, permissions in users),
        (0x04, mode >> 3 & 7, no_id),
        *((0x08, permissions, gid) for gid, permissions in groups),
        (0x10, 7, no_id),
        (0x20, mode & 7, no_id),
    ]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *e) for e in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", value)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip("the temporary directory has no ACLs")


@pytest.fixture
def hosting() -> Iterable[Hosting]:
    with Hosting() as made:
        yield made
