"""A framework that boots once and isolates no request, which shows the limit."""

from pathlib import Path

from tests.harness import REPOSITORY, Server, php


class Resident(Server):
    """`framework` names a script in bench/resident."""

    def __init__(self, root: Path, framework: str, workers: int) -> None:
        super().__init__(root, php.ini_scan_environment())
        self._script = REPOSITORY / f"bench/resident/{framework}.php"
        self._workers = workers

    def _start(self) -> None:
        command = [php.cli(), "-c", str(php.ini_path()), "-d", "opcache.enable_cli=1"]
        self._spawn([*command, self._script, self.root.parent, str(self._workers)])
        self.port = int(self.wait_for_log(r"Listening on port (\d+)\n")[1])

    def _finish(self) -> None:
        """It has nothing to save, so being killed afterwards is enough."""
