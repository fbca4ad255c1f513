"""Laravel with nothing reset between requests, which no isolating server can beat."""

from pathlib import Path

from tests.harness import REPOSITORY, Server, php


class Resident(Server):
    def __init__(self, root: Path, workers: int) -> None:
        super().__init__(root, None)
        self._workers = workers

    def _start(self) -> None:
        script = REPOSITORY / "bench/resident.php"
        command = [php.cli(), "-d", "opcache.enable_cli=1"]
        self._spawn([*command, script, self.root.parent, str(self._workers)])
        self.port = int(self.wait_for_log(r"Listening on port (\d+)\n")[1])

    def _finish(self) -> None:
        """It has nothing to save, so being killed afterwards is enough."""
