"""A warm-up that fails, or leaves what cannot be restored, never serves."""

import re

import pytest

from tests.e2e.warmup.warmed import Warmed, warmed
from tests.harness import wait_until

HERE = r"\S+/bad\.php"
LIBC = "FFI::cdef('int pthread_create(long*, void*, void*, void*); int pause();')"

# The script, whose first line is line 2, and the reason.
FAILURES = {
    "throw": (
        "set_exception_handler(fn () => exit);\nthrow new LogicException('why');",
        f"threw LogicException in {HERE}:3: why",
    ),
    "exit": ("\ndie('why');", r"exited, after printing: why \(by way of line 3\)"),
    "fatal": ("function strlen() {}", f"failed in {HERE}:2: Cannot redeclare"),
    "memory": ("str_repeat('m', 1 << 30);", f"failed in {HERE}:2: Allowed memory"),
    "heap": ("for (;;) $a[] = [rand()];", f"failed in {HERE}:2: Allowed memory"),
    "syntax": ("\n}", f"threw ParseError in {HERE}:3: Unmatched"),
    "missing": ("require 'absent.php';", f"{HERE}:2: Failed opening required 'absent"),
    "destructor": (
        "class A { public $a; function __destruct() { throw new Error('why'); } }\n"
        "$a = new A(); $a->a = $a; unset($a);",
        f"threw Error in {HERE}:2: why",
    ),
    "loop": ("for (;;);", f"still running after 0.3 s .* in {HERE}:2"),
    "sleep": ("sleep(100);", rf"still running after 0.3 s .* in sleep\(\) in {HERE}:2"),
    "program": (
        "exec('sleep 100; true');",
        rf"still running .* in exec\(\) in {HERE}:2",
    ),
    "socket": (
        "$l = stream_socket_server('tcp://127.0.0.1:0');\n"
        "$c = stream_socket_client(stream_socket_get_name($l, false));\n"
        "$a = stream_socket_accept($l); fclose($l);",
        r"left a socket connected to 127\.0\.0\.1:\d+ open",
    ),
    "datagram socket": (
        "$u = stream_socket_server('udp://127.0.0.1:0', flags: STREAM_SERVER_BIND);",
        "left a socket open",
    ),
    "pipe": (
        "posix_mkfifo($p = __DIR__ . '/pipe', 0600); $f = fopen($p, 'r+');",
        r"left \S+/pipe open",
    ),
    "thread": (
        f"(function () {{ $c = {LIBC}; $id = FFI::new('long');"
        "$c->pthread_create(FFI::addr($id), null, $c->pause, null); })();",
        "left a thread",
    ),
    "child": ("$p = proc_open(['sleep', '100'], [], $pipes);", "left a child process"),
    "alarm": ("pcntl_alarm(100);", "left an alarm"),
    "SIGCHLD": ("pcntl_signal(SIGCHLD, SIG_IGN);", "ignores SIGCHLD"),
    "lock": ("flock($f = fopen(__FILE__, 'r'), LOCK_SH);", f"left a lock on {HERE}"),
    "transaction": (
        "($d = new SQLite3(__DIR__ . '/held'))->exec('begin immediate');",
        r"left a lock on \S+/held",
    ),
    "temporary file": ("$f = tmpfile();", "left the temporary file"),
    "php://temp": (
        "fwrite($f = fopen('php://temp', 'r+'), str_repeat('t', 3 << 20));",
        "left the temporary file",
    ),
    "WAL": (
        "$d = new SQLite3(__DIR__ . '/data');"
        "$d->exec('pragma journal_mode=wal; create table t (a)');",
        r"left the SQLite database \S+/data open in WAL mode",
    ),
    "FFI": ("$z = FFI::cdef('', 'libz.so.1');", "left an FFI library"),
}


@pytest.fixture(scope="module")
def server():
    ini = {"ffi.enable": "1", "memory_limit": "64M", "log_errors": "0"}
    with warmed("$state = 'good';", ini=ini) as started:
        yield started


@pytest.mark.parametrize("name", FAILURES)
def test_a_reload_says_why_and_keeps_the_old_generation(server, name):
    code, expected = FAILURES[name]
    pids = set(server.pids)
    seconds = 0.3 if "still running" in expected else 20
    script = server.site.php("../bad.php", code)
    reason = server.reload({"warmup": script, "warmupTimeout": seconds})
    assert re.search(f"the warm-up .*{expected}", reason or "")
    assert server.value("$state") == "good"
    wait_until(lambda: set(server.pids) <= pids, "the warm-up's processes to end")


@pytest.mark.parametrize("name", ["throw", "socket"])
def test_a_start_stops(site, name):
    code, expected = FAILURES[name]
    script = site.php("../bad.php", code)
    with pytest.raises(ChildProcessError, match=f"(?s)ended with 1.*{expected}"):
        Warmed(site, "", {"warmup": script}).__enter__()


@pytest.mark.parametrize(
    "code, reason",
    [
        (FAILURES["thread"][0], "left a thread running"),
        (
            "$c = FFI::cdef('long syscall(long, long, long);');"
            "$munmap = php_uname('m') === 'x86_64' ? 11 : 215;"
            "preg_match_all('/^(\\w+)-(\\w+) rw-p.*velocity-snapshot/m',"
            " file_get_contents('/proc/self/maps'), $all, PREG_SET_ORDER);"
            "foreach ($all as [, $begin, $end])"
            " for ($at = hexdec($begin); $at < hexdec($end); $at += 4096)"
            "  if (FFI::string(FFI::cast('char*', $at), 64) === str_repeat('~', 64))"
            "   exit($c->syscall($munmap, $at + 4096, 4096));",
            "unmapped memory",
        ),
    ],
    ids=["thread", "unmap"],
)
def test_a_request_that_cannot_be_undone_retires_its_worker(code, reason):
    warmup = "$large = str_repeat('~', 3 << 20);"
    with warmed(warmup, ini={"ffi.enable": "1"}) as server:
        worker = server.value("getmypid()")
        assert server.run(code).status == 200
        server.wait_for_log(f"worker {worker} replaced after 2 requests: .*{reason}")
        assert server.value("substr_count($large, '~')") == 3 << 20
