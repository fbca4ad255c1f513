"""start, stop, reload, restart and status, with the pid file and the start record."""

import json
import os
import signal
import socket
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import sample_site
from tests.harness import WORKER_USER, processes, wait_until
from tests.harness.sample_site import needs_root
from tests.harness.service import service_of
from tests.harness.velocity import new_edge

REPORT = """echo json_encode([
    bin2hex(getenv('GREETING')), ini_get('precision'), umask(), getenv('LATER')]);"""


@pytest.fixture
def service(site):
    sample_site.install(site)
    site.php("report.php", REPORT)
    with service_of(site) as made:
        yield made


@pytest.fixture
def threads():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def hold(service, threads):
    """Starts a request that runs until the returned function is called."""
    answer = threads.submit(service.get, "/hold.php?gate=a")
    wait_until((service.site.scratch / "a.pid").exists, "the request to run")

    def release():
        (service.site.scratch / "a.open").touch()
        assert answer.result().text == "released"

    return release


def wait_for_state(service, state):
    wait_until(lambda: service.status()["state"] == state, f"the state {state}")


@pytest.mark.smoke
def test_start_status_and_stop(service):
    run = service.start()
    assert "Listening on http://" in run.stderr
    assert str(service.beside(".log")) in run.stdout
    assert service.beside(".log").read_text() == run.stderr
    assert service.get("/echo.php?say=hi").text == "hi"

    status = service.status()
    assert (status["running"], status["pid"]) == (True, service.pid)
    assert status["root"] == str(service.site.root)
    assert status["log"] == str(service.beside(".log"))
    assert "serving\n" in service.must("status").stdout

    supervisor = service.pid
    service.must("stop")
    assert set(service.pids) <= {supervisor}
    assert not service.pid_file.exists() and not service.beside(".sock").exists()
    assert service.run("status").returncode == 3
    assert service.status()["running"] is False


def test_stop_returns_only_once_the_supervisor_runs_no_more(service):
    for _ in range(5):
        service.start()
        supervisor = service.pid
        service.must("stop")
        assert not processes.memory_kb(supervisor)


def test_start_detaches(service):
    reader, writer = os.pipe()
    service.start(pass_fds=[writer])
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read() == b""
    assert os.getsid(service.pid) == service.pid


def test_start_works_with_closed_standard_input(service):
    service.start(preexec_fn=lambda: os.close(0))
    assert service.get("/echo.php?say=hi").text == "hi"


def test_a_failed_start_gives_the_reason_and_leaves_no_pid_file(service):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = f"--port={taken.getsockname()[1]}"
        refusal = service.refusal("start", f"--config={service.config}", port)
    assert "Address already in use" in refusal
    assert not service.pid_file.exists() and not service.beside(".json").exists()
    assert "already in use" not in service.start().stderr


def test_of_several_starts_one_wins(service, threads):
    words = ("start", f"--config={service.config}")
    runs = list(threads.map(lambda _: service.run(*words), range(4)))
    assert sorted(run.returncode for run in runs) == [0, 1, 1, 1]
    assert f"as pid {service.pid}" in service.refusal(*words)
    assert "already running" in service.refusal(words[1])
    assert service.status()["pid"] == service.pid


def test_a_foreground_server_takes_commands_too(service, serve):
    server = serve(f"--pid={service.pid_file}")
    assert service.pid == server.supervisor
    service.must("--reload")
    service.must("--stop")
    assert server.wait_for_exit() == 0
    assert not service.pid_file.exists()


def test_stop_waits_for_requests_and_a_second_does_not_cut_them(service, threads):
    service.start()
    release = hold(service, threads)
    stops = [threads.submit(service.must, "stop") for _ in range(2)]
    wait_for_state(service, "stopping")
    assert "the server is stopping" in service.refusal("reload")
    assert not any(stop.done() for stop in stops)
    release()
    assert "Stopped.\n" in [stop.result().stdout for stop in stops]


def test_commands_without_a_server(service):
    service.pid_file.parent.rmdir()
    assert service.run("status").returncode == 3
    assert "not running" in service.must("stop").stdout
    assert "not running" in service.refusal("reload")
    assert "No such file" in service.refusal("start")
    service.pid_file.parent.mkdir()
    assert "no start record" in service.refusal("restart")


@pytest.mark.parametrize("name", ["reload", "graceful", "server:reload", "--reload"])
def test_reload_returns_when_the_new_settings_serve(service, name):
    service.start()
    with service.client() as client:
        service.configure({"php.values": {"precision": 7}})
        service.config.write_text(service.config.read_text()[:-1] + ', "Shop": {}}')
        assert "ignored: Shop" in service.must(name).stderr
        assert client.request("GET", "/report.php").json()[1] == "7"
    assert service.status()["reloads"] == 1


def freeze_instance(service):
    """The next reload replaces it."""
    service.configure(new_edge())
    children = processes.children(service.pid)
    (instance,) = [pid for pid in children if processes.name(pid) == "velocity"]
    os.kill(instance, signal.SIGSTOP)
    return instance


def test_reload_waits_until_no_old_instance_accepts(service, threads):
    service.start()
    old = freeze_instance(service)
    reload = threads.submit(service.must, "reload")
    wait_until(lambda: service.status()["reloads"], "the switch")
    assert service.status()["state"] == "reloading" and not reload.done()
    os.kill(old, signal.SIGCONT)
    reload.result()


def test_reload_fails_with_the_health_path(service):
    service.start()
    service.site.php("health.php", "http_response_code(500);")
    service.configure({"health.path": "/health.php"})
    refusal = service.refusal("reload")
    assert "/health.php" in refusal and "500" in refusal


def test_stop_waits_out_the_delay(service):
    service.configure({"stopDelay": 0.2})
    service.start()
    began = time.monotonic()
    service.must("stop")
    assert time.monotonic() - began >= 0.2
    assert not service.pid_file.exists()


def test_a_failed_reload_gives_the_reason(service):
    service.start()
    service.configure({"workers": "many"})
    assert '"many" is not a whole number' in service.refusal("reload")
    assert '"many"' in service.status()["lastReloadError"]
    assert service.get("/echo.php?say=hi").text == "hi"
    service.configure()
    service.must("reload")
    assert service.status()["lastReloadError"] == ""


@pytest.mark.parametrize("workers, exit_status", [(1, 0), ("many", 1)])
def test_waiting_reloads_get_a_true_answer(service, threads, workers, exit_status):
    service.start()
    old = freeze_instance(service)
    first = threads.submit(service.must, "reload")
    wait_until(lambda: service.status()["reloads"], "the switch")
    lines = [control_line(service) for _ in range(3)]
    for line in lines:
        line.send(b"1 reload")
        assert line.recv(100).startswith(b"wait ")
    assert service.status()["state"] == "reloading"
    service.configure({"workers": workers})
    os.kill(old, signal.SIGCONT)
    first.result()
    for line in lines:
        with line:
            while (answer := line.recv(1000)).startswith(b"wait "):
                pass
            assert answer.startswith(b"error " if exit_status else b"ok ")
    assert service.status()["reloads"] == 2 - exit_status


def control_line(service):
    line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    line.connect(str(service.beside(".sock")))
    line.settimeout(20)
    return line


@pytest.mark.parametrize("request_", [b"2 stop", b"1 dance", b"\xff" * 70000])
def test_an_unknown_request_is_refused(service, request_):
    service.start()
    with control_line(service), control_line(service) as line:
        line.send(request_)
        assert b"does not know this request" in line.recv(1000)
        assert service.status()["state"] == "serving"


def test_new_flags_are_not_dropped_in_silence(service):
    service.start("--workers=1")
    assert service.must("reload", "--workers=1").stderr == ""
    assert "--workers is ignored" in service.must("reload", "--workers=3").stderr


def test_the_pid_file_is_found_though_other_settings_are_wrong(service):
    service.start()
    service.configure({"pidFile": "run/server.pid", "root": "gone"})
    program = service.command()[0]
    by_file = subprocess.run([program, "status", f"--config={service.config}"], env={})
    by_variable = subprocess.run(
        [program, "status"], env={"VELOCITY_PID": str(service.pid_file)}
    )
    assert (by_file.returncode, by_variable.returncode) == (0, 0)
    service.config.write_text("{")
    assert service.must("stop", f"--config={service.config}").stdout == "Stopped.\n"


def test_restart_replays_flags_directory_environment_and_umask(service):
    root = os.fsdecode(b"r\xe9 %41")
    (service.site.directory / root).symlink_to("public")
    environment = {"GREETING": os.fsdecode(b'\xff%41"\n')}
    service.start(f"--root={root}", "-dprecision=5", env=environment, umask=0o027)
    before = service.pid
    service.must("restart", cwd="/", env={"LATER": "1", "VELOCITY_PORT": "x"}, umask=0)
    assert service.pid != before
    assert service.get("/report.php").json() == ["ff253431220a", "5", 0o027, False]

    record = service.beside(".json")
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    assert json.loads(record.read_text())["version"] == 1
    service.must("stop")
    service.must("restart")
    assert service.status()["running"]


def test_restart_checks_the_settings_before_it_stops(service):
    service.start()
    before = service.pid
    service.configure({"workers": "many"})
    assert '"many" is not a whole number' in service.refusal("restart")
    assert service.status()["pid"] == before


def test_a_version_1_record_is_replayed(service):
    text = (Path(__file__).parent / "fixtures/start_record_v1.json").read_text()
    record = service.beside(".json")
    record.touch(0o600)
    record.write_text("\ufeff" + text.replace("@SITE@", str(service.site.directory)))
    service.must("restart")
    greeting = b"caf\xe9 100%".hex()
    assert service.get("/report.php").json() == [greeting, "5", 0o027, False]


@pytest.mark.parametrize(
    "text, complaint",
    [
        ('{"version": 2}', "format version 2, and this release reads up to 1"),
        ('{"version": 1}', "damaged: key 'directory' not found"),
        ('{"version": 1, "a": "secr', "damaged: not valid JSON"),
    ],
)
def test_a_record_that_cannot_be_read_stops_nothing(service, text, complaint):
    service.start()
    service.beside(".json").write_text(text)
    assert complaint in service.refusal("restart")
    assert service.status()["state"] == "serving"


@needs_root
def test_a_record_that_workers_could_have_written_is_refused(service):
    service.start()
    record = service.beside(".json")
    record.chmod(0o666)
    assert "other users can write it" in service.refusal("restart")
    record.chmod(0o600)
    os.chown(record, WORKER_USER.pw_uid, -1)
    assert f"belongs to user {WORKER_USER.pw_uid}" in service.refusal("restart")


@pytest.mark.parametrize(
    "content, note",
    [
        ("{}\n", "pid {} is not its server"),
        ("\ufeff{}\r\n\r\n", "pid {} is not its server"),
        ("-1", "no process number"),
        ("\0junk", "no process number"),
        ("", "no process number"),
    ],
)
def test_a_stale_pid_file_gets_nobody_signalled(service, content, note):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        service.pid_file.write_text(content.format(stranger.pid))
        note = note.format(stranger.pid)
        status = service.run("status")
        assert status.returncode == 3 and note in status.stdout
        assert note in service.must("stop").stdout
        assert note in service.refusal("reload")
        assert note in service.start().stderr
        service.pid_file.write_text(content.format(stranger.pid))
        assert service.must("stop").stdout == "Stopped.\n"
    assert stranger.returncode == 0


def test_a_start_after_a_crash(service):
    service.start()
    os.kill(service.pid, signal.SIGKILL)
    wait_until(lambda: not service.pids, "every process to end")
    assert "is stale" in service.status()["note"]
    service.start()
    assert service.get("/echo.php?say=hi").text == "hi"


def test_no_other_file_is_taken_for_the_pid_file(service):
    service.pid_file.write_text("precious " * 20)
    assert "too long to be a pid file" in service.refusal("start")
    assert service.pid_file.read_text() == "precious " * 20
    service.pid_file.unlink()
    os.mkfifo(service.pid_file)
    assert "not a regular file" in service.refusal("start")

    service.pid_file.unlink()
    service.beside(".sock").write_text("precious")
    assert "cannot listen on" in service.refusal("start")
    assert service.beside(".sock").read_text() == "precious"

    service.pid_file = service.config.with_suffix("")
    refusal = service.refusal("start", f"--config={service.config}")
    assert "would overwrite the settings" in refusal


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("suffix", ["", ".lock", ".log", ".json", ".json.tmp", ".sock"])
def test_no_link_beside_the_pid_file_is_followed(service, link, suffix):
    target = service.site.directory / "target"
    target.write_text("precious")
    link(target, service.beside(suffix))
    run = service.run("start", f"--config={service.config}")
    assert run.returncode == 0 or str(service.beside(suffix)) in run.stderr
    assert target.read_text() == "precious"


@needs_root
def test_root_follows_only_its_own_links_to_the_directory(service):
    run_directory = service.pid_file.parent
    (service.site.scratch / "link").symlink_to(run_directory)
    service.pid_file = service.site.scratch / "link/server.pid"
    assert "a link that another user can change" in service.refusal("start")
    assert not list(run_directory.iterdir())

    deep = run_directory / ("d" * 200)
    deep.mkdir()
    run_directory.chmod(0o755)
    (run_directory / "link").symlink_to(deep.name)
    service.pid_file = run_directory / "link/server.pid"
    service.start()
    assert service.status()["running"]


def test_php_cannot_command_the_server_even_as_its_user(service):
    command = " ".join(service.command("stop"))
    service.site.php("stop.php", f"passthru('{command} 2>&1');")
    as_root = ["--user=root", "--allow-root-workers"] if os.geteuid() == 0 else []
    service.start(*as_root)
    assert "own processes may not command it" in service.get("/stop.php").text
    assert service.status()["state"] == "serving"
    assert stat.S_IMODE(service.beside(".sock").stat().st_mode) == 0o600


@needs_root
def test_a_worker_holds_none_of_the_supervisors_files(service):
    service.start()
    service.must("reload")
    own = set(processes.descriptors(service.pid))
    assert str(service.beside(".lock")) in own
    table = Path("/proc/net/unix").read_text().splitlines()
    sockets = {
        f"socket:[{row.split()[6]}]" for row in table if "server.pid.sock" in row
    }
    private = {str(service.beside(".lock")), str(service.pid_file.parent), *sockets}
    assert sockets & own
    worker = int(service.get("/pid.php").text)
    assert not private & set(processes.descriptors(worker))
