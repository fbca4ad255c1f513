"""Velocity and nginx plus php-fpm on one root, and how their answers are compared."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from tests.harness import (
    NginxFpm,
    Response,
    Server,
    Site,
    Velocity,
    extensions,
    variant,
    wait_until,
)
from tests.harness.client import Body, Headers, header_pairs

T = TypeVar("T")

HERE = Path(__file__).parent
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# Only one of the two has each.
OWN_EXTENSIONS = {"cgi-fcgi", "pcntl", "velocity"}

# These describe the server and the connection, not the answer.
_OWN_HEADERS = {"server", "date", "connection", "keep-alive", "transfer-encoding"}

_ENVIRONMENT = {"FROM_PARENT": "inherited", "OVERRIDDEN": "inherited"}
_ENV = {"FROM_SETTINGS": "two words", "OVERRIDDEN": "configured"}
_PHP_VALUES = {"user_agent": "configured"}
_PHP_ADMIN_VALUES = {"default_socket_timeout": "17", "disable_functions": "levenshtein"}


def target(path: str, query: Mapping[str, object]) -> str:
    return f"{path}?{urlencode(query, doseq=True)}"


def page(body: object, *headers: str, **query: object) -> str:
    return target("/respond.php", {"body": body, "header[]": headers, **query})


def comparable(response: Response) -> dict[str, object]:
    """Order counts only among headers of one name, and not in a JSON object."""
    headers: dict[str, list[str]] = {}
    for name, value in response.headers:
        if name.lower() not in _OWN_HEADERS:
            headers.setdefault(name.lower(), []).append(value)
    # Only Velocity compresses by default, which tests/e2e/compression checks.
    if vary := headers.pop("vary", None):
        names = [name for line in vary for name in line.split(", ")]
        if others := [name for name in names if name != "Accept-Encoding"]:
            headers["vary"] = others
    # A length that fits the body is framing: the other server may use chunks.
    if headers.get("content-length") == [str(len(response.body))]:
        del headers["content-length"]
    is_json = response.body and headers.get("content-type") == ["application/json"]
    body = response.json() if is_json else response.body
    return {"status": response.status, "headers": headers, "body": body}


@dataclass
class Scratch:
    """A directory through which a test and a running script signal each other."""

    path: Path

    @classmethod
    def beside(cls, root: Path) -> "Scratch":
        path = Path(tempfile.mkdtemp(dir=root.parent))
        path.chmod(0o777)
        return cls(path)

    def target(self, script: str, **query: object) -> str:
        return target(script, {"scratch": self.path, **query})

    def signal(self, name: str) -> None:
        (self.path / name).touch()

    def note(self, name: str) -> Any:
        wait_until((self.path / name).exists, f"the script's note {name!r}")
        return json.loads((self.path / name).read_text())


@dataclass
class Pair:
    """Each method asks both servers, fails if they differ, and returns the answer."""

    site: Site
    velocity: Velocity
    reference: NginxFpm

    def same(self, observe: Callable[[Server], T]) -> T:
        expected = observe(self.reference)
        actual = observe(self.velocity)
        assert actual == expected, "Velocity (left) differs from nginx plus php-fpm"
        return actual

    def same_response(self, ask: Callable[[Server], Response]) -> Response:
        responses: dict[Server, Response] = {}

        def observe(server: Server) -> dict[str, object]:
            responses[server] = ask(server)
            return comparable(responses[server])

        self.same(observe)
        return responses[self.velocity]

    def request(
        self, method: str, target: str, body: Body = None, headers: Headers = ()
    ) -> Response:
        # The client's own Host would name each server's port.
        pairs = [("Host", "example.test"), *header_pairs(headers)]
        return self.same_response(lambda s: s.request(method, target, body, pairs))

    def get(self, target: str, headers: Headers = ()) -> Response:
        return self.request("GET", target, None, headers)

    def post(self, target: str, body: Body, headers: Headers = ()) -> Response:
        return self.request("POST", target, body, headers)

    def status(self, target: str, method: str = "GET", headers: Headers = ()) -> int:
        """For answers whose page each server words for itself."""
        return self.same(lambda s: s.request(method, target, None, headers).status)

    def scratch(self) -> Scratch:
        return Scratch.beside(self.site.root)


@contextmanager
def copied_site() -> Iterator[Site]:
    with Site() as site:
        shutil.copytree(HERE / "root", site.root, dirs_exist_ok=True)
        site.give_to_worker()
        yield site


@contextmanager
def started_pair(site: Site, ini_text: str) -> Iterator[Pair]:
    """Each has one worker, so that a request meets whatever the one before it left."""
    php_ini = site.write("../php.ini", ini_text)
    environment = dict(_ENVIRONMENT)
    if variant.current().has_all_extensions:
        scanned = site.directory / "conf.d"
        environment |= extensions.environment(scanned, extensions.libraries())
    reference = NginxFpm(
        site.root,
        workers=1,
        php_ini=php_ini,
        php_values=_PHP_VALUES,
        php_admin_values=_PHP_ADMIN_VALUES,
        env=_ENV,
        environment=environment,
    )
    velocity = Velocity(
        site.root,
        php_ini=php_ini,
        settings={
            "workers": 1,
            "maxRequests": 0,
            "php.values": _PHP_VALUES,
            "php.adminValues": _PHP_ADMIN_VALUES,
            "env": _ENV,
        },
        environment=environment,
        expected_errors=["PHP "],
    )
    with reference, velocity:
        yield Pair(site, velocity, reference)
