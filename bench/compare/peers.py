"""The servers that Velocity is compared with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.compare.apache import ApacheModPhp
from bench.compare.cases import Case
from bench.compare.preload import preloading_ini
from bench.compare.resident import Resident
from bench.compare.uwsgi import NginxUwsgi
from tests.harness import NginxFpm, Server, Site, Velocity


@dataclass(frozen=True)
class Peer:
    name: str  # On the command line.
    title: str
    make: Callable[[Site, Case], Server]
    # False where it cannot serve the case, or would only repeat the reference.
    suits: Callable[[Case], bool] = lambda _: True


def _velocity(site: Site, case: Case) -> Server:
    settings: dict[str, object] = {"workers": case.workers, **case.settings}
    return Velocity(site.root, settings=settings, protocol=case.protocol)


def _nginx_fpm(site: Site, case: Case, php_ini: Path | None = None) -> Server:
    return NginxFpm(
        site.root,
        workers=case.workers,
        tuned=True,
        caches=case.caches,
        php_ini=php_ini,
        protocol=case.protocol,
        directives=case.directives,
    )


def _preloaded(site: Site, case: Case) -> Server:
    return _nginx_fpm(site, case, preloading_ini(site, case.path))


def _apache(site: Site, case: Case) -> Server:
    return ApacheModPhp(site.root, case.workers, case.caches, case.protocol)


def _uwsgi(site: Site, case: Case) -> Server:
    return NginxUwsgi(site.root, case.workers, case.directives, case.protocol)


def _resident(site: Site, case: Case) -> Server:
    assert case.resident
    return Resident(site.root, case.resident, case.workers)


VELOCITY = Peer("velocity", "Velocity", _velocity)
REFERENCE = Peer("fpm", "nginx + php-fpm", _nginx_fpm)
LIMIT = Peer("resident", "resident limit", _resident, lambda case: bool(case.resident))
PRELOAD = Peer("preload", "php-fpm, preloaded", _preloaded, lambda case: case.is_route)
# Apache has no HTTP/2 with the prefork MPM.
APACHE = Peer(
    "apache", "Apache + mod_php", _apache, lambda case: not case.protocol.is_http2
)
UWSGI = Peer(
    "uwsgi", "nginx + uWSGI", _uwsgi, lambda case: not (case.caches or case.is_file)
)
PEERS = [REFERENCE, LIMIT, PRELOAD, APACHE, UWSGI]
