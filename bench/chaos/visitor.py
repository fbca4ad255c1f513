"""A client that checks each response against its own request."""

import random
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from bench.chaos.questions import Question, make_question
from tests.harness import Http2Client, Protocol, Response, Server, Wire, request_bytes
from tests.harness.http2 import Http2Stream

RIGHT, CUT = "right", "cut"

_ROUNDS_A_CONNECTION_MAX = 60
_STREAMS_MAX = 12


@dataclass(frozen=True, slots=True)
class Visit:
    id: str
    method: str
    result: str  # RIGHT, CUT, a status, or what else went wrong.
    connected_at: float
    asked_at: float
    ended_at: float


def _compare(question: Question, response: Response) -> str:
    if response.status != question.status:
        return str(response.status)
    if response.body != question.answer:
        return f"a wrong body of {len(response.body)} bytes, {response.body[:80]!r}"
    return RIGHT


def _describe(error: Exception) -> str:
    is_cut = isinstance(error, EOFError | OSError) and not isinstance(
        error, TimeoutError | ConnectionRefusedError
    )
    return CUT if is_cut else repr(error)


class Visitor:
    """Sends a request each `interval` seconds, on average."""

    def __init__(
        self, server: Server, protocol: Protocol, name: str, seed: int, interval: float
    ) -> None:
        self.protocol = protocol
        self.visits: list[Visit] = []
        self._server = server
        self._name = name
        self._choice = random.Random(f"{seed} {name}")
        self._interval = interval
        self._asked = 0
        self.ports = 0, 0  # Of the connection in use: its own, and the server's.
        self._connected_at = 0.0
        self._is_in_handshake = False
        self._open: dict[str, tuple[Question, float]] = {}

    def run(self, done: threading.Event) -> None:
        """Leaves no connection open."""
        while not done.is_set():
            self._connected_at = time.monotonic()
            try:
                self._use_connection(done)
            except Exception as error:  # Whatever it is, it is judged.
                if not self._open:
                    self._next_question()  # Stands for the failed handshake.
                for question, _ in list(self._open.values()):
                    self._note(question, _describe(error))

    def waiting_since_before(self, moment: float) -> list[str]:
        """The ids of its open requests. Any thread may ask."""
        if self._is_in_handshake and self._connected_at < moment:
            return [f"{self._name}-{self._asked + 1}"]
        return [id for id, (_, at) in self._open.copy().items() if at < moment]

    def _use_connection(self, done: threading.Event) -> None:
        port, alpn = self._server.port, None
        if self.protocol.is_encrypted:
            port = self._server.https_port or 0
            alpn = "h2" if self.protocol.is_http2 else "http/1.1"
        with Wire(port) as wire:
            self.ports = wire.socket.getsockname()[1], port
            if alpn:
                self._shake_hands(wire, alpn)
            speak = self._speak_http2 if self.protocol.is_http2 else self._speak_http1
            rounds = range(self._choice.randint(1, _ROUNDS_A_CONNECTION_MAX))
            for _, requests in zip(rounds, speak(wire)):
                if done.wait(self._interval * requests):
                    return

    def _shake_hands(self, wire: Wire, alpn: str) -> None:
        self._is_in_handshake = True
        try:
            wire.start_tls(alpn)
        finally:
            self._is_in_handshake = False

    def _speak_http1(self, wire: Wire) -> Iterator[int]:
        while True:
            asked = self._next_question()
            response = wire.exchange(
                request_bytes(asked.target, asked.method, asked.headers, asked.body)
            )
            self._note(asked, _compare(asked, response))
            yield 1
            if response.header("Connection") == "close":
                return

    def _speak_http2(self, wire: Wire) -> Iterator[int]:
        client = Http2Client(wire)
        while not client.h2.is_ending:
            streams: list[tuple[Question, Http2Stream]] = []
            count = self._choice.randint(1, _STREAMS_MAX)
            while len(streams) < count and not client.h2.is_ending:
                q = self._next_question()
                streams.append((q, client.begin(q.target, q.method, q.body, q.headers)))
            for asked, stream in streams:
                try:
                    self._note(asked, _compare(asked, stream.read_response()))
                except EOFError:
                    self._note(asked, CUT)
            yield len(streams)

    def _next_question(self) -> Question:
        self._asked += 1
        question = make_question(f"{self._name}-{self._asked}", self._choice)
        self._open[question.id] = question, time.monotonic()
        return question

    def _note(self, question: Question, result: str) -> None:
        _, asked_at = self._open.pop(question.id)
        times = self._connected_at, asked_at, time.monotonic()
        self.visits.append(Visit(question.id, question.method, result, *times))
