"""Where the access log goes, and what happens when it cannot."""

import contextlib
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import Velocity, wait_until
from tests.harness.protocol import Protocol
from tests.harness.site import IS_ROOT

TOKEN = "a-token-for-the-tests"
LINE = re.compile(r'127\.0\.0\.1 - - \[[^]]+\] "GET /\S* HTTP/..." \d+ \d+ "-" "[^"]*"')


@pytest.fixture
def log(site):
    return site.scratch / "access.log"


def wait_for_line(path, target):
    wait_until(
        lambda: path.exists() and target in path.read_text(), f"{target} in {path}"
    )


def lost_lines(server):
    metrics = server.get("/Q/metrics", server.authorization).text
    return int(
        re.search(r"^velocity_access_log_lost_lines_total (\d+)", metrics, re.M)[1]
    )


def send_many(server, count, agent):
    with server.client() as client:
        for _ in range(count):
            assert client.get("/many", {"User-Agent": agent}).status == 404


@pytest.mark.parametrize(
    "flag", ["--access-log", "--access-log=-", "--access-log=/dev/stdout"]
)
def test_standard_output(serve, flag):
    server = serve(flag)
    server.get("/out")
    server.wait_for_log('"GET /out ')


def test_the_directory_is_made_and_switches_the_log_on(site):
    directory = site.directory / "var" / "log"
    with Velocity(site.root, settings={"log.dir": directory}) as server:
        server.get("/one")
        server.replace({"log.access": False})
        assert "/one" in (directory / "access.log").read_text()
        server.get("/two")
        server.replace({"log.access": True})
        server.get("/three")
    assert re.findall(r"GET (\S+)", (directory / "access.log").read_text()) == [
        "/one",
        "/three",
    ]
    assert "GET" not in server.log


def test_php_does_not_hold_the_log(serve, log):
    server = serve(f"--access-log={log}")
    server.replace()

    def holds(pid):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if link.readlink() == log:
                    return True
        return False

    assert holds(server.supervisor)
    if IS_ROOT:  # Nobody else may look into them.
        assert not any(map(holds, [server.zygote, *server.wait_for_workers(2)]))
        assert (log.stat().st_uid, log.stat().st_mode & 0o027) == (0, 0)


def test_rotation_loses_no_line(site, log):
    old = log.with_suffix(".1")
    with Velocity(site.root, f"--access-log={log}", "--instances=2") as server:
        send_many(server, 20, "before")
        log.rename(old)
        server.send_signal(signal.SIGUSR1)
        sent = 20

        def has_switched():
            nonlocal sent
            sent += 1
            server.get("/after")
            return log.exists() and log.read_text()

        wait_until(has_switched, "a line in the new file")
    assert "before" not in log.read_text()
    assert (old.read_text() + log.read_text()).count("\n") == sent


@pytest.mark.parametrize("protocol", ["http", "http2"])
def test_a_request_that_a_stop_cuts_off_is_logged(site, serve, log, protocol):
    began = site.scratch / "began"
    site.php("index.php", f"touch('{began}'); sleep(60);")
    server = serve(
        settings={"log.access": log, "stopTimeout": 0.1},
        protocol=Protocol(protocol),
        expected_errors=["stopTimeout"],
    )
    with ThreadPoolExecutor(1) as pool:
        pool.submit(server.get, "/endless")
        wait_until(began.exists, "the script")
        server.send_signal(signal.SIGTERM)
        assert server.wait_for_exit() == 0
    assert re.findall(r'"GET (\S+) \S+" (\d+)', log.read_text()) == [
        ("/endless", "499")
    ]


@pytest.mark.parametrize("mode", ["classic", "rewind"])
def test_sigusr1_ends_no_process(site, serve, mode):
    site.php("index.php", "echo getmypid();")
    warm = {"warmup": site.php("../warmup.php", "")} if mode == "rewind" else {}
    server = serve(settings=warm)
    server.wait_for_workers(2)
    server.get("/")
    before = set(server.pids)
    for pid in before:
        os.kill(pid, signal.SIGUSR1)
    assert all(int(server.get("/").text) in before for _ in range(10))
    assert set(server.pids) == before


@pytest.mark.skipif(not IS_ROOT, reason="only root has more rights than its workers")
@pytest.mark.parametrize("kind", ["symbolic", "dangling", "hard", "directory"])
def test_a_planted_link_is_not_followed(site, serve, kind):
    log = site.scratch / "logs" / "access.log"
    victim = site.write("../other/access.log", "precious")
    server = serve(f"--access-log={log}", expected_errors=["is a link"])
    site.give_to_worker()
    old = log.rename(site.scratch / "old")
    if kind == "directory":
        log.parent.rmdir()
        log.parent.symlink_to(victim.parent)
    elif kind == "hard":
        log.hardlink_to(victim)
    else:
        log.symlink_to(victim if kind == "symbolic" else victim.with_name("new"))
    server.send_signal(signal.SIGUSR1)
    server.wait_for_log("is a link.*the old file stays in use")
    assert "cannot open the access log" in server.reload()
    server.get("/still")
    wait_for_line(old, "/still")
    assert [path.read_text() for path in victim.parent.iterdir()] == ["precious"]


def test_lines_of_all_instances_stay_whole_on_a_pipe(site, log):
    os.mkfifo(log)
    agents = ["a" * 100, "b" * 3000, "c" * 9000, '"' * 2000] * 2
    with ThreadPoolExecutor(len(agents) + 1) as pool:
        with Velocity(site.root, f"--access-log={log}", "--instances=3") as server:
            text = pool.submit(log.read_text)
            list(pool.map(lambda agent: send_many(server, 60, agent), agents))
        lines = text.result().splitlines()
    assert len(lines) == 60 * len(agents)
    assert all(LINE.fullmatch(line) and len(line) < 4096 for line in lines)
    assert sum(line.endswith('..."') for line in lines) == len(lines) // 2


def test_a_blocked_pipe_costs_lines_and_no_request(serve, log):
    os.mkfifo(log)
    server = serve(f"--access-log={log}", token=TOKEN)
    send_many(server, 2400, "x" * 3900)
    wait_until(lambda: lost_lines(server) > 0, "the count")
    server.wait_for_log(r"has lost \d+ lines?: its disk or its reader")
    assert server.log.count("has lost") < 4


def test_a_blocked_pipe_that_is_also_the_error_log(site, serve, log):
    os.mkfifo(log)
    with os.fdopen(os.open(log, os.O_RDWR), "rb", buffering=0) as pipe:
        # Until it listens, the harness needs the lines.
        script = f'(sed "/Listening on http:/q" <{log} &); exec "$@" >{log} 2>&1'
        server = serve("--access-log", token=TOKEN, launcher=["sh", "-c", script, "-"])
        send_many(server, 2400, "x" * 3900)
        wait_until(lambda: lost_lines(server) > 0, "the count")
        send_many(server, 10, "x")
        seen = b""
        while b"has lost" not in seen:
            seen = seen[-20:] + pipe.read(65536)
        os.set_blocking(pipe.fileno(), False)
        server.send_signal(signal.SIGTERM)
        wait_until(lambda: (pipe.read(1 << 20), not server.pids)[1], "the stop")


def test_a_full_disk_leaves_no_half_line(serve, log):
    size_max = 1 << 30  # The limit also holds for the server's shared memory.
    with log.open("wb") as file:
        start = file.truncate(size_max - 20_000)
    launcher = ["prlimit", f"--fsize={size_max}"]
    server = serve(
        f"--access-log={log}", "--instances=2", token=TOKEN, launcher=launcher
    )

    def written():
        with log.open() as file:
            file.seek(start)
            return file.read()

    for _ in range(10):
        send_many(server, 10, "x" * 600)
    server.wait_for_log(r"has lost \d+ lines?: File too large")
    wait_until(lambda: lost_lines(server) >= 100 - written().count("/many"), "all")
    server.replace()
    assert written().endswith("\n")
    assert all(map(LINE.fullmatch, written().splitlines()))

    os.truncate(log, 0)
    server.get("/again")
    wait_for_line(log, "/again")
