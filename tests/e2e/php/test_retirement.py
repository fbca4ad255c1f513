"""When a worker gives up its place after a response."""

import os
import re

import pytest

from tests.harness import php, request_bytes, variant

LEAK = """
    $libc = FFI::cdef('void *malloc(size_t);', 'libc.so.6');
    $bytes = $_GET['mb'] << 20;
    FFI::memset($libc->malloc($bytes), 1, $bytes);
    usleep(11000);
    echo getmypid();
"""


def replacement(server, pid, requests):
    return server.wait_for_log(
        rf"worker {pid} replaced after {requests} requests: (.*) \[request \w+\]\n"
    )[1]


@pytest.fixture(autouse=True)
def pid_page(site):
    site.php("pid.php", "echo getmypid();")


@pytest.mark.parametrize(
    "place",
    ["%s;", "register_shutdown_function(fn () => %s);", "fastcgi_finish_request();%s;"],
)
def test_a_script_retires_its_worker(serve, site, place):
    call = "Q_WebServer_Pool::retireAfterResponse('tired')"
    site.php("retire.php", "echo getmypid();" + place % call)
    server = serve("--workers=1")
    pid = server.get("/pid.php").text
    assert server.get("/retire.php").text == pid
    assert replacement(server, pid, 2) == "tired"
    assert server.post("/pid.php", "").text != pid


@pytest.mark.parametrize(
    "given, logged",
    [
        ('"a\\n{} %s\\e"', r"a\n{} %s\x1b"),
        ("''", "the script asked for it"),
        ("str_repeat('x', 9999)", "x" * 512),
    ],
    ids=["controls", "empty", "long"],
)
def test_the_reason_stays_text(serve, site, given, logged):
    site.php(
        "retire.php",
        f"echo getmypid(); Q_WebServer_Pool::retireAfterResponse({given});",
    )
    server = serve("--workers=1")
    assert replacement(server, server.get("/retire.php").text, 1) == logged


def test_retiring_loses_no_request(serve, site):
    site.php("retire.php", "echo 'ok'; Q_WebServer_Pool::retireAfterResponse('done');")
    wire = serve("--workers=1").wire()
    wire.send(request_bytes("/retire.php", "POST") * 20)
    assert [wire.read_response().text for _ in range(20)] == ["ok"] * 20


@pytest.mark.skipif(variant.current().warms_up, reason="a rewind undoes every leak")
@pytest.mark.parametrize(
    "flags, settings",
    [([], {"workerMemoryCeiling": 12}), (["-d", "memory_limit=16M"], {})],
)
def test_leaks_add_up_to_the_ceiling(serve, site, flags, settings):
    site.php("leak.php", LEAK)
    server = serve("--workers=1", "-d", "ffi.enable=1", *flags, settings=settings)
    pids = [server.post("/leak.php?mb=5", "").text for _ in range(4)]
    assert pids[0] == pids[1] == pids[2] != pids[3]
    reason = replacement(server, pids[0], 3)
    assert re.match(r"its heap holds 15\.\d MB .* ceiling of 12 MB", reason)


def test_zero_lifts_the_ceiling(serve, site):
    site.php("leak.php", LEAK)
    flags = ["-d", "ffi.enable=1", "-d", "memory_limit=8M"]
    server = serve("--workers=1", *flags, settings={"workerMemoryCeiling": 0})
    assert server.get("/leak.php?mb=10").text == server.get("/pid.php").text


def test_a_peak_is_not_held_against_the_worker(serve, site):
    site.php(
        "peak.php",
        """
        for ($i = 0; $i < 400; ++$i) $pieces[] = str_repeat('x', 100000);
        echo getmypid();
        """,
    )
    server = serve("--workers=1", settings={"workerMemoryCeiling": 4})
    assert len({server.get("/peak.php").text for _ in range(4)}) == 1


@pytest.mark.parametrize(
    "change, reason",
    [
        ("proc_nice(1)", r"priority from -?\d+ to -?\d+"),
        ("pcntl_setpriority(19)", r"priority from -?\d+ to 19"),
        ("posix_setrlimit(POSIX_RLIMIT_NOFILE, 70, 80)", r"RLIMIT_NOFILE .* to 70/80"),
        ("posix_setpgid(0, posix_getpgid(posix_getppid()))", r"process group from \d+"),
    ],
)
def test_a_changed_process_is_replaced(serve, site, change, reason):
    site.php("change.php", f"{change}; echo getmypid();")
    server = serve("--workers=1")
    pid = server.get("/change.php").text
    assert re.match(
        "/change.php changed the worker's " + reason, replacement(server, pid, 1)
    )
    assert server.get("/pid.php").text != pid


def test_a_worker_that_a_script_pinned_is_replaced(serve, site):
    cpus = os.sched_getaffinity(0)
    if php.is_before(8, 4) or len(cpus) < 2:
        pytest.skip("needs PHP 8.4 and two CPUs")
    site.php("pin.php", f"pcntl_setcpuaffinity(null, [{min(cpus)}]); echo getmypid();")
    server = serve("--workers=1")
    reason = replacement(server, server.get("/pin.php").text, 1)
    assert re.search(rf"CPUs from \[.*\] to \[{min(cpus)}\]", reason)


def test_a_call_that_changes_nothing_costs_no_worker(serve, site):
    site.php("try.php", "proc_nice(0); posix_setuid(0); echo getmypid();")
    server = serve("--workers=1")
    assert server.get("/try.php").text == server.get("/pid.php").text
