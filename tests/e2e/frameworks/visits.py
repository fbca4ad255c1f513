"""The same visits to a stock application, whose answers two servers must agree on."""

import re

from tests.e2e.frameworks.browser import Browser, Page
from tests.harness import Server

Answer = tuple[int, list[tuple[str, str]], str]

_TOKEN = re.compile(r'(?<=name="_token" value=")[^"]+')
_COOKIE_VALUE = re.compile(r"(^[^=]+|; expires|; Max-Age)=[^;]+")
_CHANGING_HEADERS = (
    "content-length",  # Symfony's tokens are of random length.
    "date",
    "expires",
    "x-ratelimit-remaining",  # It counts both servers' requests.
)


def visit(server: Server) -> dict[str, Answer]:
    """Three visitors take turns, so that what one leaves behind meets the next."""
    visitors = {name: Browser(server) for name in ("Ann", "Bo", "Cy")}
    tokens = {name: each.get("/").field("_token") for name, each in visitors.items()}
    pages: dict[str, Page] = {}
    for name, visitor in visitors.items():
        form = {"_token": tokens[name], "message": f"{name} was here"}
        stolen = form | {"_token": tokens["Bo" if name == "Ann" else "Ann"]}
        pages |= {
            f"{name} is greeted": visitor.get(f"/api/greetings/{name}?word=Hi"),
            f"{name} returns": visitor.get("/"),
            f"{name} signs": visitor.submit("/entries", form),
            f"{name} forges": visitor.submit("/entries", stolen),
            f"{name} gets lost": visitor.get("/missing"),
            f"{name} meets a fault": visitor.get("/broken"),
        }
    return {step: _comparable(page, server) for step, page in pages.items()}


def assert_each_has_a_session(answers: dict[str, Answer], refusal: int) -> None:
    """Two servers would also agree if both were broken."""
    statuses = [status for status, _, _ in answers.values()]
    assert statuses == [200, 200, 200, refusal, 404, 500] * 3
    for name in ("Ann", "Bo", "Cy"):
        assert f"Hi, {name}" in answers[f"{name} is greeted"][2]
        signed = answers[f"{name} signs"][2]
        assert "Visit 3<" in signed
        assert re.findall("<blockquote>(.*)<", signed) == [f"{name} was here"]


def assert_wholly_warm(server: Server) -> None:
    assert "the whole boot is warm" in server.log
    assert "[warning]" not in server.log


def _comparable(page: Page, server: Server) -> Answer:
    headers = [
        (name, _COOKIE_VALUE.sub(r"\1", value) if name == "set-cookie" else value)
        for name, value in ((k.lower(), v) for k, v in page.headers.items())
        if name not in _CHANGING_HEADERS
    ]
    return page.status, headers, _TOKEN.sub("", page.text).replace(server.url(), "")
