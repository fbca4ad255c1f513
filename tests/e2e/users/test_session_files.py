"""Debian's sessionclean removes the files whose ctime is 24 minutes old."""

import os
import time

import pytest

from tests.harness import processes, wait_until
from tests.harness.sample_site import needs_root

pytestmark = pytest.mark.skipif(
    not os.path.exists("/usr/lib/php/sessionclean"),
    reason="needs Debian's sessionclean",
)

HOUR = 3600


def session(site, name, idle_seconds):
    path = site.write(f"../scratch/{name}", 'user|s:3:"ada";')
    os.utime(path, (time.time() - idle_seconds,) * 2)
    return path, path.stat()


def wait_for_later_ctimes(site):
    probe = site.write("probe", "")
    first = probe.stat().st_ctime_ns
    wait_until(lambda: probe.touch() or probe.stat().st_ctime_ns > first, "the clock")


@needs_root
@pytest.mark.parametrize("source", ["php.ini", "php.values"])
def test_a_session_is_renewed_for_as_long_as_it_is_to_last(serve, site, source):
    live, before = session(site, "sess_live", 7 * HOUR)
    others = [session(site, "sess_over", 8 * HOUR), session(site, "notes", 0)]
    # As with Debian's directory, only root can list it.
    os.chown(site.scratch, 0, 0)
    site.scratch.chmod(0o1733)
    wait_for_later_ctimes(site)
    values = {"session.save_path": site.scratch, "session.gc_maxlifetime": 8 * HOUR}

    if source == "php.ini":
        lines = "".join(f"{name}={value}\n" for name, value in values.items())
        server = serve(php_ini=site.write("../php.ini", lines))
    else:
        server = serve(settings={"php.values": values})

    wait_until(lambda: live.stat().st_ctime_ns > before.st_ctime_ns, "the renewal")
    wait_until(
        lambda: "velocity-renew" not in map(processes.name, server.pids), "its end"
    )
    assert live.stat().st_mtime_ns == before.st_mtime_ns
    for path, status in others:
        assert path.stat().st_ctime_ns == status.st_ctime_ns
