"""A static file under WordPress's .htaccess: against none, and against Apache."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from bench.checks import Outcome, format_range, paired_ratios
from bench.load import BenchmarkError, Load, run_wrk
from tests.harness import Server, Site, Velocity, htaccess
from tests.harness.apache import Apache

_FILE = "wp-content/themes/plain/style.css"
_SHARE_MIN = 0.95
_TIMES_APACHE_MIN = 3


@contextmanager
def _blog(has_htaccess: bool) -> Iterator[Site]:
    with Site() as site:
        site.php("index.php", "echo 'Hello';")
        site.write(_FILE, "x" * 1024)
        if has_htaccess:
            site.write(".htaccess", htaccess.WORDPRESS)
        yield site


def _rate(server: Server, seconds: int) -> float:
    with server:
        figures = run_wrk(server, Load(f"/{_FILE}", connections=64, seconds=seconds))
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures.requests_a_second


def _outcome(ratios: list[float], of_what: str, least: float) -> Outcome:
    ratio = statistics.median(ratios)
    spread = format_range(ratios)
    return Outcome(
        f"{ratio:.3f} {of_what} {spread}", f"at least {least}", ratio >= least
    )


def check_cost(rounds: int, seconds: int) -> Outcome:
    """The control does not even look for such files."""
    with _blog(has_htaccess=True) as ruled, _blog(has_htaccess=False) as plain:
        ratios = paired_ratios(
            lambda: _rate(Velocity(ruled.root), seconds),
            lambda: _rate(Velocity(plain.root, settings={"htaccess": False}), seconds),
            rounds,
        )
    return _outcome(ratios, "of the rate without .htaccess", _SHARE_MIN)


def check_against_apache(rounds: int, seconds: int) -> Outcome:
    with _blog(has_htaccess=True) as site:
        ratios = paired_ratios(
            lambda: _rate(Velocity(site.root), seconds),
            lambda: _rate(Apache(site.root, runs_php=False), seconds),
            rounds,
        )
    return _outcome(ratios, "times Apache with the event MPM", _TIMES_APACHE_MIN)
