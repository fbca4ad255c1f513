"""What is compared. To add a case, add it to _CASES."""

import contextlib
import functools
import os
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from bench.compare import databases
from bench.compare.tls_load import run_ab, run_h2load
from bench.load import BenchmarkError, Figures, Load, run_wrk
from tests.harness import NginxFpm, Protocol, Server, Site
from tests.harness.laravel import VERSION as LARAVEL_VERSION
from tests.harness.laravel import Laravel, StockLaravel
from tests.harness.symfony import deploy_symfony
from tests.harness.wordpress import deployed_wordpress, install_wordpress

_Database = Callable[[Site], contextlib.AbstractContextManager[Mapping[str, str]]]


@dataclass(frozen=True)
class Case:
    name: str
    # Fills the site, and keeps what it needs running while the servers serve it.
    deploy: Callable[[Site], contextlib.AbstractContextManager[object]]
    path: str
    # Velocity's requests a second over the reference's must be at least this.
    target_ratio: float = 1
    # Its CPU a request over the reference's must be at most this.
    cpu_ratio_max: float | None = None
    # The script in bench/resident that shows the limit, which is a target too.
    resident: str | None = None
    workers: int = 4
    connections: int = 64
    # Velocity's, named as in tests.harness.Velocity.
    settings: Mapping[str, object] = field(default_factory=dict)
    # Matches the one part of the body that must differ for each visitor.
    token: bytes | None = None
    # Multiplies the length of a round, which must hold enough requests to repeat.
    round_scale: int = 1
    protocol: Protocol = Protocol.HTTP
    run: Callable[[Server, Load], Figures] = run_wrk
    # For nginx's server block.
    directives: str = ""

    def load(self, seconds: int) -> Load:
        return Load(self.path, self.connections, seconds * self.round_scale)

    @property
    def needs_sid(self) -> bool:
        return self.name.startswith("laravel-13")

    @property
    def caches(self) -> bool:
        return bool(self.settings.get("Q.web.cache.enabled"))

    @property
    def is_file(self) -> bool:
        return PurePath(self.path).suffix not in ("", ".php")

    @property
    def is_route(self) -> bool:
        """Its path names no file or script, so an application answers it."""
        return not PurePath(self.path).suffix


def age_files(site: Site) -> None:
    """OPcache does not keep a file until it is two seconds old."""
    for path in site.directory.rglob("*.php"):
        if not path.is_symlink():
            past = path.stat().st_mtime - 60
            os.utime(path, (past, past))


@contextlib.contextmanager
def small_files(site: Site) -> Iterator[None]:
    site.php("hello.php", 'echo "Hello, world\\n";')
    site.php(
        "public.php",
        "header('Cache-Control: max-age=3600');"
        "echo str_repeat('<p>Hello</p> ', 1024);",
    )
    site.write("site.css", "p { margin: 0 }\n" * (13 * 1024 // 16))
    site.write("hello.txt", "Hello, world\n")
    yield


@contextlib.contextmanager
def large_files(site: Site) -> Iterator[None]:
    site.php(
        "large.php",
        "for ($n = 0; $n < 64; $n++) echo str_repeat(sprintf('%015d ', $n), 1024);",
    )
    site.write("large.bin", random.Random(1).randbytes(1 << 20))
    yield


@contextlib.contextmanager
def wordpress(site: Site) -> Iterator[None]:
    with deployed_wordpress(site):
        with NginxFpm(site.root) as installer:
            install_wordpress(installer)
        yield


@contextlib.contextmanager
def laravel(site: Site) -> Iterator[None]:
    application = Laravel(site)
    # Each request is a new visitor, so sweeping their files would be all that is timed.
    application.add_variables(SESSION_SWEEPS="0")
    for cache in ("config", "route", "view"):
        application.artisan(f"{cache}:cache")
    yield


@contextlib.contextmanager
def laravel_13(
    site: Site,
    database: _Database = databases.mariadb,
    layer: Path | None = None,
    impure: bool = False,
) -> Iterator[None]:
    if LARAVEL_VERSION != 13:
        raise BenchmarkError("it needs Laravel 13: run it through scripts/debian sid")
    with database(site) as variables:
        application = StockLaravel(site, variables, layer)
        if impure:
            application.add_settings_provider()
        application.artisan("optimize")
        yield


@contextlib.contextmanager
def symfony(site: Site) -> Iterator[None]:
    deploy_symfony(site)
    with NginxFpm(site.root) as first:
        first.get("/")  # Compiles the container, the routes and the template.
    yield


GREETING = "/api/greetings/world"
LARAVEL = {"warmup": "laravel"}
_SYMFONY = {"warmup": "symfony"}
_CACHED = {"Q.web.cache.enabled": True}
_ENDLESS = 1_000_000_000
_TOKEN = rb'(?<=name="_token" value=")[^"]+'


def _wordpress_case(name: str, ratio: float, **settings: object) -> Case:
    # Few connections, since their queue must empty between rounds.
    return Case(
        name, wordpress, "/", ratio, connections=8, settings=settings, round_scale=2
    )


def _article_case(name: str, database: _Database) -> Case:
    articles = Path(__file__).with_name("articles")
    return Case(
        f"laravel-13-{name}",
        functools.partial(laravel_13, database=database, layer=articles),
        "/articles/1",
        resident="laravel",
        settings={**LARAVEL, "keepConnections": True},
        token=_TOKEN,
    )


_CASES = [
    Case("php", small_files, "/hello.php", target_ratio=4.5),
    # The reference never replaces a worker.
    Case("static", small_files, "/site.css", target_ratio=1.1, cpu_ratio_max=0.65),
    Case("cached", small_files, "/public.php", 1.2, settings=_CACHED),
    Case("https", small_files, "/hello.php", 2.5, protocol=Protocol.HTTPS),
    Case(
        "http2",
        small_files,
        "/hello.php",
        2.5,
        protocol=Protocol.HTTP2,
        run=run_h2load,
        # h2load does not connect again after a GOAWAY.
        settings={"keepAlive.max": _ENDLESS},
        directives=f"keepalive_requests {_ENDLESS};",
    ),
    Case(
        "handshakes",
        small_files,
        "/hello.txt",
        protocol=Protocol.HTTPS,
        run=run_ab,
    ),
    Case("large-php", large_files, "/large.php", 3),
    Case("large-file", large_files, "/large.bin"),
    _wordpress_case("wordpress", 1.05),
    _wordpress_case("wordpress-warm", 1, warmup="wordpress"),
    Case("laravel-json", laravel, GREETING, 12, resident="laravel", settings=LARAVEL),
    Case("laravel-page", laravel, "/", 4, settings=LARAVEL, token=_TOKEN),
    Case("symfony", symfony, GREETING, 3, resident="symfony", settings=_SYMFONY),
    Case("laravel-13-json", laravel_13, GREETING, settings=LARAVEL),
    Case("laravel-13-page", laravel_13, "/", settings=LARAVEL, token=_TOKEN),
    Case(
        "laravel-13-impure",
        functools.partial(laravel_13, impure=True),
        "/",
        1.5,
        settings=LARAVEL,
        token=_TOKEN,
    ),
    _article_case("mariadb", databases.mariadb),
    _article_case("tls", databases.mariadb_over_tls),
    _article_case("postgresql", databases.postgresql),
]
CASES = {case.name: case for case in _CASES}
