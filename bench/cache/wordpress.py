"""WordPress's front page for anonymous visitors, while somebody edits a post on it."""

import enum
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.checks import Outcome
from bench.load import HOST_HEADER, BenchmarkError, Load, run_wrk
from bench.rounds import Rounds, alternate
from tests.harness import NginxFpm, Server, Site, Velocity
from tests.harness.wordpress import deployed_wordpress, install_wordpress

_WORKERS = 4
_EDIT_INTERVAL_SECONDS = 5
_EDIT = """
require __DIR__ . '/wp-load.php';
wp_update_post(['ID' => 1, 'post_title' => $_GET['title']]);
"""
_edit_numbers = itertools.count()


class Peer(enum.Enum):
    FPM = "nginx-fpm"
    FASTCGI_CACHE = "fastcgi-cache"


_RATIOS_MIN = {Peer.FPM: 300, Peer.FASTCGI_CACHE: 1.5}


def _edit(server: Server) -> None:
    """Fails unless the next visitor sees the edit."""
    title = f"Edit{next(_edit_numbers)}x"
    server.post(f"/edit.php?title={title}", b"", HOST_HEADER)
    if isinstance(server, NginxFpm):
        # As WordPress's plugins for nginx do.
        for page in (server.directory / "cache").glob("*"):
            page.unlink(missing_ok=True)
    if title not in server.get("/", HOST_HEADER).text:
        raise BenchmarkError(f"{type(server).__name__} did not show an edit")


def _rate(server: Server, load: Load) -> float:
    has_ended = threading.Event()

    def keep_editing() -> None:
        while not has_ended.wait(_EDIT_INTERVAL_SECONDS):
            _edit(server)

    _edit(server)
    with ThreadPoolExecutor() as threads:
        editor = threads.submit(keep_editing)
        try:
            figures = run_wrk(server, load)
        finally:
            has_ended.set()
        editor.result()
    if figures.failures:
        raise BenchmarkError(f"{figures.failures} requests failed")
    return figures.requests_a_second


def _start_peer(site: Site, peer: Peer) -> NginxFpm:
    if peer is Peer.FPM:
        return NginxFpm(site.root, workers=_WORKERS, tuned=True)
    # With open_file_cache, nginx would go on sending a page whose file is gone.
    directives = "fastcgi_cache_valid 200 10h; open_file_cache off;"
    return NginxFpm(
        site.root, workers=_WORKERS, tuned=True, caches=True, directives=directives
    )


def check_front_page(peer: Peer, rounds: int, seconds: int) -> Outcome:
    load = Load("/", connections=64, seconds=seconds)
    flags = ["--preset=wordpress", "--cache", f"--workers={_WORKERS}"]
    with Site() as site, deployed_wordpress(site):
        site.php("edit.php", _EDIT)
        with Velocity(site.root, *flags) as ours, _start_peer(site, peer) as theirs:
            install_wordpress(ours)
            servers = {"velocity": ours, peer.value: theirs}
            trials = {name: partial(_rate, one, load) for name, one in servers.items()}
            our_rate, their_rate = map(Rounds, alternate(trials, rounds).values())
    ratio = our_rate / their_rate
    return Outcome(
        f"{ratio} times its rate: {our_rate} against {their_rate} a second",
        f"at least {_RATIOS_MIN[peer]}",
        ratio.median >= _RATIOS_MIN[peer],
    )
