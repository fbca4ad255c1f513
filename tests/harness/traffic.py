"""Steady requests in the background, while a test changes the server."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.harness import Client, Server, wait_until


class Traffic:
    """Leaving the block raises if a request was refused, reset or not answered 200."""

    def __init__(self, server: Server, clients: int = 3) -> None:
        self._address = server.socket_path or server.port
        self._clients = clients
        self._stop = threading.Event()
        self._answered = 0

    def __enter__(self) -> "Traffic":
        self._pool = ThreadPoolExecutor(self._clients)
        self._runs = [self._pool.submit(self._run) for _ in range(self._clients)]
        self.let_flow()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown()
        for run in self._runs:
            run.result()

    def let_flow(self) -> None:
        goal = self._answered + 20
        wait_until(
            lambda: self._answered >= goal or any(run.done() for run in self._runs),
            "more answers",
        )

    def _run(self) -> None:
        while not self._stop.is_set():
            with Client(self._address) as client:
                for _ in range(2):
                    assert client.get("/hello.txt").text == "hello"
                    assert client.post("/echo.php", "posted").text == "posted"
                    self._answered += 2
