"""io_uring where it is allowed, and epoll where it is not."""

import ctypes
import os
import re
import sys
from pathlib import Path

import pytest

from tests.harness import REPOSITORY, processes, wait_until
from tests.harness.sample_site import needs_root


def denying(error):
    return [sys.executable, "-I", REPOSITORY / "tests/harness/deny_io_uring.py", error]


def lines_on_epoll(server):
    return re.findall(r"running on epoll.*", server.log)


@pytest.mark.smoke
@pytest.mark.parametrize(
    "error, cause", [("EPERM", "not permitted"), ("EINVAL", "Linux 6.1")]
)
def test_without_io_uring_it_serves_and_says_so_once(serve, error, cause):
    server = serve("--event-loop=auto", "--instances=3", launcher=denying(error))
    assert processes.status(server.instances[0])["Seccomp"] == "2"
    assert server.post("/echo.php", "from PHP").text == "from PHP"
    server.replace()
    assert server.get("/hello.txt").text == "hello"
    (line,) = lines_on_epoll(server)
    assert cause in line


def test_asking_for_io_uring_without_it_stops_the_start(serve):
    with pytest.raises(ChildProcessError, match="(?s)with 1.*io_uring.*--event-loop"):
        serve("--event-loop=io_uring", launcher=denying("EPERM"))


def test_asking_for_epoll_needs_no_remark(serve):
    server = serve("--event-loop=epoll", launcher=denying("EPERM"))
    assert server.get("/hello.txt").text == "hello"
    assert lines_on_epoll(server) == []


@needs_root
def test_a_reload_changes_the_loop(serve):
    def has_ring():
        return any(
            "io_uring" in name for name in processes.descriptors(*server.instances)
        )

    server = serve(settings={"eventLoop": "auto"})
    if lines_on_epoll(server):
        pytest.skip("this machine denies io_uring")
    assert has_ring()
    server.replace({"eventLoop": "epoll"})
    assert not has_ring()
    assert server.get("/hello.txt").text == "hello"


def can_wait_without_iowait():
    io_uring_setup, features, no_iowait = 425, 5, 1 << 17
    parameters = (ctypes.c_uint32 * 30)()
    if (ring := ctypes.CDLL(None).syscall(io_uring_setup, 1, parameters)) >= 0:
        os.close(ring)
    return bool(parameters[features] & no_iowait)


def test_idle_instances_do_not_count_as_waiting_for_a_disk(serve):
    def tasks_in_iowait():
        return int(re.search(r"procs_blocked (\d+)", Path("/proc/stat").read_text())[1])

    def mostly_below(count):
        return sorted(tasks_in_iowait() for _ in range(500))[250] < count

    if not can_wait_without_iowait():
        pytest.skip("this kernel has no io_uring with IORING_FEAT_NO_IOWAIT")
    if not mostly_below(2):
        pytest.skip("other tasks of this machine are waiting for a disk")
    server = serve("--event-loop=io_uring", "--instances=8", "--workers=1")
    assert server.get("/hello.txt").text == "hello"
    # The figure is the whole machine's, so others may add to it.
    wait_until(lambda: mostly_below(4), "the instances to leave iowait")
