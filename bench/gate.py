"""Makes every worker of a pool busy at the same moment, on either server."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from bench.load import BenchmarkError
from tests.harness import Site, Wire, request_bytes, wait_until

_PATIENCE_SECONDS = 60

# Opening a FIFO to read sleeps until it has a writer, and costs no CPU meanwhile.
_SCRIPT = """
file_put_contents(__DIR__ . '/../scratch/arrivals', getmypid() . "\\n", FILE_APPEND);
fclose(fopen(__DIR__ . '/../scratch/gate', 'r'));
require __DIR__ . '%s';
"""


class Gate:
    """A page that waits until it is let through, and then runs the script `then`."""

    def __init__(self, site: Site, then: str) -> None:
        self._site = site
        self._fifo = site.scratch / "gate"
        os.mkfifo(self._fifo)
        site.php("gate.php", _SCRIPT % then)

    def hold(self, clients: Sequence[Wire], workers: int) -> set[int]:
        """Has every client ask, and returns the workers' pids once all are waiting."""
        arrivals = self._site.write("../scratch/arrivals", "")
        for client in clients:
            client.send(request_bytes("/gate.php"))
        with contextlib.suppress(TimeoutError):
            wait_until(
                lambda: arrivals.read_bytes().count(b"\n") >= workers,
                "every worker to be busy",
                _PATIENCE_SECONDS,
            )
        pids = set(map(int, arrivals.read_bytes().split()))
        if len(pids) != workers:
            raise BenchmarkError(f"{len(pids)} workers were busy, not {workers}")
        return pids

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with self._fifo.open("r+b", buffering=0):
            yield
