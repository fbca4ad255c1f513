"""A server with a warm-up, which runs the PHP code that a test posts to it."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from tests.harness import Response, Site, Velocity

MODES = {"rewind": {}, "fork": {"forkPerRequest": True}}
# Or OPcache would pass over scripts as new as a test's.
CACHE_AT_ONCE = {"opcache.file_update_protection": "0"}


class Warmed(Velocity):
    """One worker, unless the settings say otherwise. PHP knows SCRATCH."""

    def __init__(
        self,
        site: Site,
        warmup: str,
        settings: Mapping[str, object] | None = None,
        ini: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self.site = site
        site.php("run.php", "eval(file_get_contents('php://input'));")
        script = site.php("../warm.php", f"const SCRATCH = '{site.scratch}'; {warmup}")
        own = {
            "workers": 1,
            "warmup": script,
            "php.values": CACHE_AT_ONCE | dict(ini or {}),
        }
        super().__init__(site.root, settings=own | dict(settings or {}), **options)

    def run(self, code: str) -> Response:
        return self.post("/run.php", code, {"Content-Type": "text/plain"})

    def value(self, expression: str, after: str = "") -> Any:
        response = self.run(f"{after}; echo json_encode({expression});")
        assert response.status == 200, self.log
        return response.json()


@contextlib.contextmanager
def warmed(warmup: str, *arguments: Any, **options: Any) -> Iterator[Warmed]:
    """On a site of its own."""
    with Site() as site, Warmed(site, warmup, *arguments, **options) as server:
        yield server
