"""The visitors, and a form of their answers that two servers can have in common."""

import re
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

from tests.harness import Server


@dataclass(frozen=True)
class Visitor:
    target: str
    host: str = "one.test"
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: str | None = None

    def __str__(self) -> str:
        return f"{self.method} {self.host}{self.target}"


UNWELCOME = Visitor("/", "unwelcome.test")
PLAIN = Visitor("/")
GERMAN = Visitor(
    "/?lang=de",
    "two.test:8080",
    headers={"Accept-Language": "de", "Cookie": "theme=dark", "X-Beta": "1"},
)
VISITORS = [
    PLAIN,
    Visitor("/de/about", "two.test"),
    UNWELCOME,
    Visitor(
        "/",
        "two.test",
        "POST",
        {"Content-Type": "application/x-www-form-urlencoded", "X-Beta": "2"},
        "lang=fr&text=hello",
    ),
    Visitor("/about", headers={"X-Forwarded-Proto": "https", "Accept-Language": "fr"}),
    Visitor("/?lang=en", "app.test", headers={"X-Forwarded-Proto": "https"}),
    Visitor("/", method="HEAD", headers={"Cookie": "theme=light"}),
]

STALE = "STALE"
# Random marks, Laravel's encrypted cookies and PHP's session ids.
_RANDOM = re.compile(r"random:\w+|eyJpdiI6[\w%]+|PHPSESSID=[\w%-]+")
_CLOCK = re.compile(r"(clock|seconds):([\d.]+)")
_EXPIRES = re.compile(r"(?i)expires: ?(.*GMT)|expires=(.*?GMT); Max-Age=(\d+)")
_ROUNDING_SECONDS = 0.002
# PHP's time() reads a clock that is up to one tick of the kernel behind.
TICK_SECONDS = 0.05


class Observer:
    """Replaces each value of the clock or of chance by whether it is as it must be."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._drawn: set[str] = set()

    def visit(self, visitor: Visitor, name: str) -> list[str]:
        headers = {"Host": visitor.host, "X-Visit": name, **visitor.headers}
        began = time.time()
        answer = self._server.request(
            visitor.method, visitor.target, visitor.body, headers
        )
        ended = time.time()

        def judge_clock(found: re.Match[str]) -> str:
            earliest = int(began - TICK_SECONDS) if found[1] == "seconds" else began
            is_now = earliest - _ROUNDING_SECONDS <= float(found[2]) <= ended
            return f"{found[1]}:{'now' if is_now else STALE}"

        def judge_expiry(found: re.Match[str]) -> str:
            expiry = parsedate_to_datetime(found[1] or found[2]).timestamp()
            minutes = round((expiry - began) / 60)
            return f"expires in {minutes} minutes" if minutes >= 0 else "has expired"

        def judge_chance(found: re.Match[str]) -> str:
            return f"random:{STALE if found[0] in self._drawn else 'new'}"

        # The length goes with that of the random values, and the client has checked it.
        lines = [
            f"{key}: {value}"
            for key, value in answer.headers
            if key.lower() not in ("date", "content-length")
        ]
        raw = "\n".join([f"status {answer.status}", *lines, answer.text])
        text = _EXPIRES.sub(judge_expiry, _CLOCK.sub(judge_clock, raw))
        text = _RANDOM.sub(judge_chance, text)
        self._drawn.update(_RANDOM.findall(raw))
        return text.splitlines()
