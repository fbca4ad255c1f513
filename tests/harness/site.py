"""A temporary application that the workers' user can reach."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

IS_ROOT = os.geteuid() == 0
WORKER_USER = pwd.getpwnam("www-data") if IS_ROOT else pwd.getpwuid(os.geteuid())


class Site:
    """`directory` holds the document root, `root`, and beside it `scratch`.

    All of it belongs to WORKER_USER, so both servers run PHP as that user. pytest's
    tmp_path would not do: only its owner can enter it.
    """

    def __init__(self) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="velocity-site-")).resolve()
        self.directory.chmod(0o755)
        self.root = self.directory / "public"
        self.scratch = self.directory / "scratch"
        self.root.mkdir()
        self.scratch.mkdir()
        self.give_to_worker()

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.directory)

    def write(self, name: str, content: str | bytes) -> Path:
        """Writes a file and its directories. `name` counts from the root."""
        path = Path(os.path.normpath(self.root / name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        for made in (path, *path.parents):
            if made.is_relative_to(self.directory):
                _give_to_worker(made)
        return path

    def php(self, name: str, code: str) -> Path:
        return self.write(name, f"<?php\n{code}\n")

    def give_to_worker(self) -> None:
        """For files that were made in some other way than by `write`."""
        for path in (self.directory, *self.directory.rglob("*")):
            _give_to_worker(path)


def _give_to_worker(path: Path) -> None:
    if IS_ROOT:
        os.lchown(path, WORKER_USER.pw_uid, WORKER_USER.pw_gid)
