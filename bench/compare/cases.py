"""What is compared. To add a case, add it to CASES."""

import contextlib
import functools
import os
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from bench.compare.tls_load import run_ab, run_h2load
from bench.load import BenchmarkError, Figures, Load, run_wrk
from tests.harness import NginxFpm, Protocol, Server, Site
from tests.harness.laravel import VERSION as LARAVEL_VERSION
from tests.harness.laravel import Laravel, StockLaravel
from tests.harness.mariadb import running_mariadb
from tests.harness.symfony import deploy_symfony
from tests.harness.wordpress import deployed_wordpress, install_wordpress


@dataclass(frozen=True)
class Case:
    name: str
    # Fills the site, and keeps what it needs running while both servers serve it.
    deploy: Callable[[Site], contextlib.AbstractContextManager[object]]
    path: str
    # Velocity's requests a second over the reference's must be at least this.
    target_ratio: float | None
    # Its CPU a request over the reference's must be at most this.
    cpu_ratio_max: float | None = None
    workers: int = 4
    connections: int = 64
    # Velocity's, named as in tests.harness.Velocity.
    settings: Mapping[str, object] = field(default_factory=dict)
    # Matches the one part of the body that must differ for each visitor.
    token: bytes | None = None
    # Measures bench/resident.php in Velocity's place.
    resident: bool = False
    protocol: Protocol = Protocol.HTTP
    run: Callable[[Server, Load], Figures] = run_wrk
    # For nginx's server block.
    directives: str = ""

    @property
    def caches(self) -> bool:
        return bool(self.settings.get("Q.web.cache.enabled"))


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
def laravel_13(site: Site, impure: bool = False) -> Iterator[None]:
    if LARAVEL_VERSION != 13:
        raise BenchmarkError("it needs Laravel 13: run it through scripts/debian sid")
    with running_mariadb(site.directory / "mariadb") as mariadb:
        application = StockLaravel(site, mariadb.create_database())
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
_CACHED = {"Q.web.cache.enabled": True}
_ENDLESS = 1_000_000_000
_TOKEN = rb'(?<=name="_token" value=")[^"]+'

CASES = [
    Case("php", small_files, "/hello.php", target_ratio=4.0),
    # The reference never replaces a worker.
    Case("php-lasting", small_files, "/hello.php", None, settings={"maxRequests": 0}),
    Case("static", small_files, "/site.css", target_ratio=1.1, cpu_ratio_max=0.7),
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
        1.0,
        protocol=Protocol.HTTPS,
        run=run_ab,
    ),
    Case("large-php", large_files, "/large.php", 2.5),
    Case("large-file", large_files, "/large.bin", 1.0),
    Case("wordpress", wordpress, "/", target_ratio=1.0),
    Case("wordpress-warm", wordpress, "/", 1.0, settings={"warmup": "wordpress"}),
    Case("laravel-json", laravel, GREETING, 10.0, settings=LARAVEL),
    Case("laravel-limit", laravel, GREETING, None, resident=True),
    Case("laravel-page", laravel, "/", 4.0, settings=LARAVEL, token=_TOKEN),
    Case("symfony", symfony, GREETING, 3.0, settings={"warmup": "symfony"}),
]
LARAVEL_13_CASES = [
    Case("laravel-13-json", laravel_13, GREETING, None, settings=LARAVEL),
    Case("laravel-13-page", laravel_13, "/", None, settings=LARAVEL, token=_TOKEN),
    Case(
        "laravel-13-impure",
        functools.partial(laravel_13, impure=True),
        "/",
        1.5,
        settings=LARAVEL,
        token=_TOKEN,
    ),
]
