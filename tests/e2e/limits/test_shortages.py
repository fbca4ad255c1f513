"""When something runs out, the error names it, and the server recovers by itself."""

import contextlib
import os
import subprocess

import pytest

from tests.harness import IS_SANITIZED, WORKER_USER, request_bytes, wait_until
from tests.harness.sample_site import (
    DEATHS,
    MIB,
    flood,
    kill,
    md5,
    needs_root,
    noise,
    start_flood,
)

NO_DESCRIPTOR = "Too many open files"
NO_SPACE = "No space left on device"
NO_PROCESS = "Resource temporarily unavailable"
DESCRIPTORS_MAX = 300
PROCESSES_MAX = 100
LOW_LIMITS = {"nproc": 1, "nofile": 4}


def assert_recovered(server):
    server.wait_for_workers(2)
    body = noise(2 * MIB)
    assert server.get("/hello.txt").text == "hello"
    assert server.post("/describe.php", body).json()["md5"] == md5(body)


@contextlib.contextmanager
def limited(pid, kind):
    """Lowers a soft limit as the process's own user, who needs no capability."""

    def prlimit(*flags):
        command = ["prlimit", f"--pid={pid}", *flags]
        user = {"user": WORKER_USER.pw_uid, "group": WORKER_USER.pw_gid}
        return subprocess.check_output(command, text=True, **user).strip()

    before = prlimit(f"--{kind}", "--output=SOFT", "--noheadings")
    prlimit(f"--{kind}={LOW_LIMITS[kind]}:")
    yield
    prlimit(f"--{kind}={before}:")


def test_slow_senders_that_take_every_connection_are_sent_away(serve):
    server = serve(settings={"maxConnections": 20, "timeout.read": 1})
    upload = request_bytes("/echo.php", "POST", body=bytes(100_000))
    slow = [server.wire() for _ in range(20)]
    for number, wire in enumerate(slow):
        wire.send(upload[: 20 if number % 2 else -1])
    for wire in slow:
        with wire:
            refusal = wire.read_response()
        assert refusal.status == 408 and "timeout.read" in refusal.text
    assert_recovered(server)


def test_slow_readers_that_take_every_worker_are_sent_away(serve, site):
    settings = {"timeout.write": 0.3, "spool.memory": 1, "spool.max": 3}
    server = serve(settings=settings)
    for wire in [start_flood(server, site) for _ in range(4)]:
        wait_until(wire.was_reset, "the server to give up")
    server.wait_for_log("was cut off: it read nothing for 0.3 s .*timeout.write")
    assert_recovered(server)


@pytest.mark.skipif(IS_SANITIZED, reason="UBSan needs a pipe to check a virtual call")
@pytest.mark.parametrize("victim", ["worker", "zygote"])
def test_an_instance_without_descriptors(serve, site, victim):
    site.write("unseen.txt", "unseen")
    server = serve(
        launcher=["prlimit", f"--nofile={DESCRIPTORS_MAX}"],
        settings={"maxConnections": 0},
        expected_errors=[NO_DESCRIPTOR, "no descriptor", "has gone", *DEATHS],
    )
    instances, early = server.instances, server.wire()
    crowd = [server.wire() for _ in range(DESCRIPTORS_MAX)]
    server.wait_for_log(f"cannot accept a connection: {NO_DESCRIPTOR}")
    assert early.exchange(request_bytes("/unseen.txt")).status == 503
    server.wait_for_log(f"503 for .*unseen.txt: .*{NO_DESCRIPTOR}")
    kill(server.zygote if victim == "zygote" else server.workers[0])
    server.wait_for_log("cannot start a worker|no descriptor")

    waiting = crowd.pop()
    waiting.send(request_bytes("/hello.txt"))
    for wire in crowd:
        wire.close()
    assert waiting.read_response().status in (200, 503)
    assert_recovered(server)
    assert server.get("/unseen.txt").text == "unseen"
    assert victim == "zygote" or server.instances == instances


@pytest.mark.parametrize(
    "kind, cause", [("nproc", NO_PROCESS), ("nofile", NO_DESCRIPTOR)], ids=LOW_LIMITS
)
def test_a_zygote_that_cannot_fork(serve, kind, cause):
    server = serve(settings={"queueTimeout": 1}, expected_errors=[cause, *DEATHS])
    first, second = server.wait_for_workers(2)
    with limited(server.zygote, kind):
        kill(first)
        server.wait_for_log(f"cannot start a worker: the zygote cannot fork: {cause}")
        assert server.get("/pid.php").text == str(second)
        kill(second)
        refusal = server.get("/pid.php")
        assert refusal.status == 503 and "no worker" in refusal.text
        assert server.get("/hello.txt").text == "hello"
    assert_recovered(server)


@contextlib.contextmanager
def crowded(uid):
    """Other programs take all the processes that the user may have."""
    with contextlib.ExitStack() as programs:
        for _ in range(PROCESSES_MAX):
            programs.enter_context(
                subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=uid)
            )
        yield


@needs_root
@pytest.mark.parametrize("victim", ["instance", "zygote"])
def test_a_supervisor_that_cannot_fork(serve, victim):
    # Root has no limit on processes. No other test counts against this user's.
    uid = 60_000 + os.getpid() % 4000
    user = [f"--reuid={uid}", f"--regid={WORKER_USER.pw_gid}", "--clear-groups"]
    reach = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    server = serve(
        launcher=["prlimit", f"--nproc={PROCESSES_MAX}", "setpriv", *user, *reach],
        expected_errors=[NO_PROCESS, *DEATHS],
    )
    with crowded(uid):
        assert f"cannot fork: {NO_PROCESS}" in server.reload()
        assert_recovered(server)
        seen = server.log.count(NO_PROCESS)
        kill(server.zygote if victim == "zygote" else server.instances[0])
        wait_until(lambda: server.log.count(NO_PROCESS) > seen, "the restart to fail")
    assert_recovered(server)
    assert server.reload() is None


@pytest.fixture
def cramped(serve, site):
    """A server whose temporary directory holds 32 MB, and is full."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    directory = site.directory / "tmp"
    directory.mkdir()
    mount = 'mount -t tmpfs -o size=32m tmp "$0" && fallocate -l 32m "$0/filler"'
    site.php("clear.php", f"unlink('{directory}/filler');")
    return serve(
        *("-d", f"sys_temp_dir={directory}"),
        launcher=["unshare", "--mount", "sh", "-c"]
        + [f'{mount} && chmod -t "$0" && exec "$@"', directory],
        settings={"spool.dir": directory, "spool.memory": 1},
        expected_errors=[NO_SPACE],
    )


def test_a_full_directory_refuses_a_large_upload(cramped):
    refusal = cramped.post("/describe.php", bytes(2 * MIB))
    assert refusal.status == 503 and "no room" in refusal.text
    cramped.wait_for_log(f"an upload was refused: cannot write to .*/tmp: .*{NO_SPACE}")
    assert cramped.post("/echo.php", "small").text == "small"
    cramped.get("/clear.php")
    assert_recovered(cramped)


def test_a_full_directory_pauses_a_script_and_loses_nothing(cramped, site):
    slow = start_flood(cramped, site)
    cramped.wait_for_log(f"a slow client holds its worker: .*{NO_SPACE}")
    assert md5(slow.read_response().body) == md5(flood())

    cramped.get("/clear.php")
    (site.scratch / "flood.ended").unlink()
    slow.send(request_bytes("/flood.php"))
    wait_until((site.scratch / "flood.ended").exists, "the spool to take the response")
    assert md5(slow.read_response().body) == md5(flood())


def test_a_full_directory_is_reported_to_a_script_that_takes_a_file(cramped, site):
    site.php("take.php", "echo $_FILES['file']['error'];")
    form = {"Content-Type": "multipart/form-data; boundary=cut"}
    part = 'Content-Disposition: form-data; name="file"; filename="a"\r\n\r\ncontent'
    body = f"--cut\r\n{part}\r\n--cut--\r\n"
    assert cramped.post("/take.php", body, form).text == "7"  # UPLOAD_ERR_CANT_WRITE
    cramped.get("/clear.php")
    assert cramped.post("/take.php", body, form).text == "0"
