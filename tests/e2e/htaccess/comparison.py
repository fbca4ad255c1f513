"""Velocity and Apache on one root, and how their answers are compared."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urljoin

from tests.harness import Response, Site, Velocity
from tests.harness.apache import Apache

HOST = "example.test"

# It shows the variables that a .htaccess can have a say in.
PROBE = r"""<?php
$names = '/^(SCRIPT_NAME|REQUEST_(URI|METHOD)|QUERY_STRING|PATH_INFO|AUTH_TYPE|BASE'
    . '|REDIRECT_(URL|STATUS|QUERY_STRING|REQUEST_METHOD|BASE)'
    . '|(REDIRECT_|HTTP_)*T_\w+)$/';
$shown = array_filter($_SERVER, fn ($value, $name) => preg_match($names, $name)
    && ($value !== '' || str_contains("_$name", '_T_')), ARRAY_FILTER_USE_BOTH);
$shown += ['REDIRECT_STATUS' => '200', 'precision' => ini_get('precision'),
    'errors' => ini_get('html_errors'), 'agent' => (string) ini_get('user_agent')];
ksort($shown);
header('Content-Type: application/json');
foreach ((array) ($_GET['header'] ?? []) as $line) header($line, false);
if (isset($_GET['status'])) http_response_code((int) $_GET['status']);
echo json_encode($shown, JSON_UNESCAPED_SLASHES | JSON_INVALID_UTF8_SUBSTITUTE);
"""

_OWN_HEADERS = """
accept-ranges connection content-length date keep-alive last-modified server
transfer-encoding x-powered-by
""".split()


@dataclass(frozen=True)
class Ask:
    """A request, and the status that both servers must give it."""

    target: str
    status: int
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None


def _is_servers_own_page(response: Response) -> bool:
    plain = response.body.startswith(b"%d " % response.status)
    return plain or response.body.startswith(b"<!DOCTYPE HTML")


def comparable(response: Response, is_head: bool = False) -> dict[str, object]:
    headers: dict[str, list[str]] = {}
    for name, value in response.headers:
        if name.lower() not in _OWN_HEADERS:
            headers.setdefault(name.lower(), []).append(value)
    # Their values hold the clock, or each server's own form.
    for name in {"etag", "expires"} & set(headers):
        headers[name] = ["present"]
    if "location" in headers:
        headers["location"] = [urljoin(f"http://{HOST}", headers["location"][0])]
    vary = ",".join(headers.pop("vary", [])).lower().replace(" ", "").split(",")
    headers["vary"] = sorted(set(vary) - {"", "accept-encoding"})
    body = response.body
    if _is_servers_own_page(response) or (is_head and response.status != 200):
        body = b""
        if response.status >= 500:
            headers.pop("cache-control", None)
        for name in ("content-type", "x-content-type-options", "vary", "allow"):
            headers.pop(name, None)
    elif response.status >= 400:
        # Apache's error documents lose Vary, and ours have no validators.
        for name in ("etag", "vary"):
            headers.pop(name, None)
        headers["content-type"] = [headers["content-type"][0].split(";")[0]]
    return {"status": response.status, "headers": headers, "body": body}


class Pair:
    def __init__(self, site: Site, velocity: Velocity, apache: Apache) -> None:
        self.site, self.velocity, self.apache = site, velocity, apache
        self._numbers = itertools.count()

    def new_directory(self, files: Mapping[str, str]) -> str:
        """Returns its path, which "@" stands for in the files. Scripts are probes."""
        path = f"/d{next(self._numbers)}"
        for name, text in files.items():
            if name.endswith(".php"):
                content = PROBE
            else:
                content = text.replace("@", path).replace("<root>", str(self.site.root))
            self.site.write(f"{path[1:]}/{name}", content)
        return path

    def answers(self, directory: str, ask: Ask) -> list[Response]:
        """Velocity's, and then Apache's."""
        target = f"{directory}/{ask.target}" if ask.target != "@" else directory
        headers = {"Host": HOST, **ask.headers}
        return [
            server.request(ask.method, target, ask.body, headers)
            for server in (self.velocity, self.apache)
        ]

    def check(self, directory: str, ask: Ask) -> None:
        ours, theirs = self.answers(directory, ask)
        assert (
            theirs.status == ask.status
        ), f"Apache, for {ask}: {self.apache.log[-500:]}"
        is_head = ask.method == "HEAD"
        assert comparable(ours, is_head) == comparable(theirs, is_head), ask
