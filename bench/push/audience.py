"""Many subscribers of one server, held by processes of velocity-subscribers."""

import contextlib
import itertools
import subprocess
import time
from collections.abc import Iterator

from bench.load import BenchmarkError
from bench.push.faces import Face
from tests.harness import BUILD_DIR, Wire

PROGRAM = BUILD_DIR / "velocity-subscribers"
# Each process has a source address of its own, and so ports and descriptors enough.
_SUBSCRIBERS_A_PROCESS = 10_000


def _read_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout and process.stderr
    if line := process.stdout.readline():
        return line
    raise BenchmarkError(process.stderr.read().strip())


class Audience:
    def __init__(
        self, port: int, face: Face, processes: list["subprocess.Popen[str]"]
    ) -> None:
        self._port, self._face, self._processes = port, face, processes
        self._numbers = itertools.count()

    def milliseconds_to_reach_all(self) -> float:
        """From the publisher's send. It fails unless each subscriber gets the text."""
        text = f"message-{next(self._numbers)}-".ljust(100, "x")
        request = self._face.publication(text)
        for process in self._processes:
            print(text, file=process.stdin, flush=True)
            _read_line(process)
        with Wire(self._port) as publisher:
            began_ns = time.monotonic_ns()
            response = publisher.exchange(request)
        if response.status != 200:
            raise BenchmarkError(f"publishing got {response.status}: {response.text}")
        ended_ns = max(int(_read_line(process)) for process in self._processes)
        return (ended_ns - began_ns) / 1e6


@contextlib.contextmanager
def audience(port: int, face: Face, count: int) -> Iterator[Audience]:
    processes = []
    with contextlib.ExitStack() as stack:
        for index, first in enumerate(range(0, count, _SUBSCRIBERS_A_PROCESS)):
            share = min(_SUBSCRIBERS_A_PROCESS, count - first)
            source = f"127.0.0.{2 + index}"
            process = subprocess.Popen(
                [PROGRAM, str(port), source, str(share), *face.steps],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            _read_line(process)
            processes.append(process)
        yield Audience(port, face, processes)
