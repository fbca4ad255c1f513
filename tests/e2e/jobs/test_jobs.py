"""Q.jobs in the server: surroundings, output, reloads and stops."""

import json
import os
import re
import signal
import subprocess

import pytest

from tests.harness import BUILD_DIR, WORKER_USER, processes, wait_until
from tests.harness.service import service_of
from tests.harness.waiting import PATIENCE_SECONDS

# After SIGTERM it goes on until the file that its argument names exists.
GATED = """
pcntl_sigprocmask(SIG_BLOCK, [SIGTERM]);
echo 'began ', basename(__DIR__), ' ', getmypid(), "\\n";
pcntl_sigwaitinfo([SIGTERM]);
echo 'told ', getmypid(), "\\n";
while (!file_exists($argv[1])) usleep(5000);
echo 'finished ', getmypid(), "\\n";
"""


def job(script, **keys):
    return {"Q.jobs": {"mail": {"script": script, **keys}}}


def said(server, pattern):
    return re.findall(rf"\] job mail: {pattern}\n", server.log)


def wait_for_lines(server, pattern, count):
    wait_until(lambda: len(said(server, pattern)) >= count, f"{count} of {pattern}")
    return said(server, pattern)


def test_surroundings(site, serve):
    code = """
    echo json_encode([
        PHP_SAPI, PHP_VERSION, posix_getuid(), pcntl_getpriority(), getcwd(),
        array_slice($argv, 1), readlink('/proc/self/fd/0'), getenv('HOME'),
        getenv('USER'), getenv('COLOUR'), getenv('VELOCITY_TOKEN'),
        ini_get('user_agent'), error_reporting(), ini_get('memory_limit'),
        function_exists('exec'), function_exists('system'),
    ]), "\\n";
    exit(99);
    """
    site.php("version.php", "echo PHP_VERSION;")
    settings = {
        **job(site.php("../job.php", code), args=["a b", "-h"], nice=12),
        "env": {"COLOUR": "blue"},
        "php.values": {"user_agent": 'a; "b" ${c}', "error_reporting": "~E_NOTICE"},
        "php.adminValues": {"memory_limit": "77M", "disable_functions": "exec"},
    }
    ini = site.write("../php.ini", "disable_functions=system\n")
    server = serve(settings=settings, php_ini=ini, token="t" * 32)
    assert json.loads(wait_for_lines(server, "(.*)", 1)[0]) == [
        *("cli", server.get("/version.php").text, WORKER_USER.pw_uid, 12),
        *(str(site.directory), ["a b", "-h"], "/dev/null", WORKER_USER.pw_dir),
        *(WORKER_USER.pw_name, "blue", False, 'a; "b" ${c}', ~8, "77M", False, False),
    ]


def test_ini_values_are_not_on_the_command_line(site, serve):
    code = """
    echo json_encode([
        ini_get('session.save_path'), ini_get('user_agent'), ini_get('include_path'),
        file_get_contents('/proc/self/cmdline'),
    ]), "\\n";
    """
    store = "tcp://127.0.0.1?auth=secret"
    settings = {
        **job(site.php("../job.php", code)),
        "php.values": {"session.save_path": store, "user_agent": ""},
        "php.adminValues": {"include_path": '"secret"'},
    }
    server = serve(settings=settings)
    *values, command = json.loads(wait_for_lines(server, "(.*)", 1)[0])
    assert values == [store, "", "secret"]
    assert "job.php" in command and "secret" not in command


def test_values_for_requests_do_not_reach_a_job(site, serve):
    code = "echo ini_get('max_execution_time'), ' ', ob_get_level(), ' ', $argc;"
    settings = {
        **job(site.php("../job.php", code)),
        "php.values": {"output_buffering": 4096, "register_argc_argv": False},
        "php.adminValues": {"max_execution_time": 30},
    }
    assert wait_for_lines(serve(settings=settings), "(.*)", 1)[0] == "0 0 1"


def test_the_first_answer_shows_the_jobs(site, serve):
    script = site.php("../job.php", "exit(99);")
    jobs = {f"job{number}": {"script": script} for number in range(20)}
    server = serve(settings={"Q.jobs": jobs}, token="t" * 32)
    metrics = server.get("/Q/metrics", {"Authorization": f"Bearer {'t' * 32}"}).text
    assert all(f'"{name}"' in metrics for name in jobs)


def test_nothing_of_the_supervisor_is_inherited(site, serve):
    # PHP itself opens the script and ignores SIGPIPE, so another program looks.
    script = "#!/bin/sh\necho began $$\nexec sleep 60\n"
    stand_in = site.write("../php", script)
    stand_in.chmod(0o755)
    server = serve(settings={**job(site.php("../job.php", "")), "php.cli": stand_in})
    pid = int(wait_for_lines(server, r"began (\d+)", 1)[0])
    wait_until(lambda: processes.name(pid) == "sleep", "the exec")
    wait_until(lambda: processes.descriptor_count(pid) == 3, "only descriptors 0 to 2")
    status = processes.status(pid)
    assert int(status["SigBlk"], 16) == int(status["SigIgn"], 16) & 0x7FFFFFFF == 0


def test_output_reaches_the_log_under_its_name(site, serve):
    code = r"""
    echo "plain\r\n\n", str_repeat('x', 10000), "\n";
    fwrite(STDERR, "a\x1b[2Jb\n");
    exec('echo reopened > /dev/stderr');
    echo 'unfinished';
    exit(99);
    """
    server = serve(settings=job(site.php("../job.php", code)))
    server.wait_for_log("job mail .* planned stop")
    assert said(server, "(.*)") == [
        *("plain", "x" * 8192, "x" * 1808, r"a\x1b[2Jb", "reopened", "unfinished")
    ]


def test_a_flood_stalls_nothing(site, serve):
    code = 'for (;;) echo str_repeat("flood\\n", 1000);'
    server = serve(settings=job(site.php("../job.php", code)))
    server.wait_for_log("job mail: flood")
    server.replace({"Q.jobs": {}})
    server.wait_for_log("told to stop, not restarting")


def test_a_reload_follows_the_link_and_never_exceeds_the_count(site, serve):
    gate, current = site.scratch / "gate", site.directory / "current"
    for release in ("one", "two"):
        site.php(f"../{release}/job.php", GATED)
    current.symlink_to("one")
    server = serve(settings=job(current / "job.php", args=[gate], count=3))
    wait_for_lines(server, r"began one \d+", 3)

    current.unlink()
    current.symlink_to("two")
    server.replace()
    server.replace(job(current / "job.php", args=[gate], count=2))
    wait_for_lines(server, r"told \d+", 3)
    gate.touch()
    wait_for_lines(server, r"began two \d+", 2)
    wait_for_lines(server, r"finished \d+", 3)

    events = said(server, r"(began|finished) .*")
    assert events[:5] == ["began"] * 3 + ["finished"] * 2
    assert events.count("began") == 5


def test_a_stopped_job_stays_stopped_until_its_settings_change(site, serve):
    script = site.php("../job.php", "echo 'ran ', $argv[1]; exit(99);")
    server = serve(settings=job(script, args=["first"]))
    server.wait_for_log("planned stop")
    server.replace()
    server.wait_for_log("exited with code 99, and is not started again")
    server.replace(job(script, args=["second"]))
    wait_for_lines(server, "ran second", 1)
    assert said(server, r"ran (\w+)") == ["first", "second"]


def test_a_job_that_answers_a_reload_with_99_is_replaced(site, serve):
    script = site.php("../job.php", GATED + "exit(99);")
    server = serve(settings=job(script, args=[site.scratch]))
    wait_for_lines(server, "began .*", 1)
    server.replace()
    wait_for_lines(server, "began .*", 2)


def test_a_failed_reload_leaves_them_alone(site, serve):
    script = site.php("../job.php", GATED)
    server = serve(settings=job(script, args=[site.scratch]))
    (pid,) = wait_for_lines(server, r"began \S+ (\d+)", 1)
    assert "command-line PHP gone-php" in server.reload({"php.cli": "gone-php"})
    assert "gone.php" in server.reload(
        {"php.cli": "php", **job(f"{script}/../gone.php")}
    )
    broken = site.php("../warmup.php", "throw new Exception('broken');")
    assert "broken" in server.reload({**job(script), "warmup": broken})
    assert int(pid) in server.pids and not said(server, "told .*")


def test_php_cli_is_a_name_in_path_or_a_path_from_the_settings(site, serve):
    script = site.php("../job.php", "echo 'under ', PHP_SAPI; exit(99);")
    server = serve(settings={**job(script), "php.cli": "php"})
    wait_for_lines(server, "under cli", 1)
    assert re.search(r"PHP /\S+/bin/php is", server.reload({"php.cli": "bin/php"}))


@pytest.mark.skipif(os.geteuid() != 0, reason="the workers are of the server's user")
@pytest.mark.parametrize("key", ["php.cli", "php.ini"])
def test_what_only_root_can_use_stops_a_reload(site, serve, key):
    server = serve(settings=job(site.php("../job.php", "exit(99);")))
    private = site.write("../private", "")
    os.chown(private, 0, 0)
    private.chmod(0o700)
    refusal = f"{private} as {WORKER_USER.pw_name}: Permission denied"
    assert refusal in server.reload({key: private})


def test_a_stop_waits_for_the_job(site, serve):
    gate = site.scratch / "gate"
    server = serve(settings=job(site.php("../job.php", GATED), args=[gate]))
    wait_for_lines(server, "began .*", 1)
    server.send_signal(signal.SIGTERM)
    wait_until(lambda: not server.instances, "the drain")
    gate.touch()
    assert server.wait_for_exit() == 0
    assert said(server, r"finished \d+")


def test_what_a_job_started_ends_with_it_and_with_the_server(site, serve):
    code = """
    if (pcntl_fork() === 0) { echo 'child ', getmypid(), "\\n"; for (;;) sleep(60); }
    for (;;) sleep(60);
    """
    server = serve(settings=job(site.php("../job.php", code)))
    (first,) = wait_for_lines(server, r"child (\d+)", 1)
    server.replace()
    wait_until(lambda: int(first) not in server.pids, "the first child to end")
    wait_for_lines(server, r"child \d+", 2)
    server.send_signal(signal.SIGKILL)
    wait_until(lambda: not server.pids, "every process to end")


def start_with(service, **entry):
    config = json.loads(service.config.read_text())
    config["Q"] = {"jobs": {"mail": entry}}
    service.config.write_text(json.dumps(config, default=str))
    service.start()


def test_status_counts_restarts_and_failures(site):
    code = """
    file_put_contents('runs', '.', FILE_APPEND);
    exit([1 => 98, 2 => 3][filesize('runs')] ?? sleep(60));
    """
    with service_of(site) as service:
        start_with(service, script=site.php("../scratch/job.php", code))

        def third_run():
            (row,) = service.status()["jobs"]
            return row if (row["restarts"], row["running"]) == (2, 1) else None

        row = wait_until(third_run, "the third run")
        assert (row["failures"], row["lastExit"]["code"]) == (1, 3)


@pytest.mark.full
def test_the_stop_command_allows_for_the_grace(site):
    code = 'pcntl_signal(SIGTERM, SIG_IGN); echo "began\\n"; sleep(600);'
    with service_of(site) as service:
        service.configure({"stopTimeout": 0.1})  # Alone, this makes it wait 20 s.
        start_with(service, script=site.php("../job.php", code), grace=23)
        log = service.beside(".log")
        wait_until(lambda: "job mail: began" in log.read_text(), "the job")
        supervisor = service.pid
        subprocess.run(service.command("stop"), check=True, timeout=60)
        assert "still runs after its grace of 23 s" in log.read_text()
        assert set(service.pids) <= {supervisor}  # The kernel may still be ending it.


def test_no_jobs(site, serve):
    settings = {**job(site.php("../job.php", "sleep(60);")), "php.cli": "gone-php"}
    server = serve("--no-jobs", settings=settings)
    server.replace()
    assert "job mail" not in server.log


@pytest.mark.parametrize("command", [[], ["check"]])
@pytest.mark.parametrize("fault", ["script", "php", "unreadable"])
def test_what_cannot_run_stops_the_start(site, command, fault):
    script, php = site.php("../job.php", ""), {}
    if fault == "script":
        script.unlink()
    elif fault == "php":
        php = {"cli": "/gone/php"}
    else:
        script.chmod(0)
    config = {"jobs": {"mail": {"script": str(script)}}, "webserver": {"php": php}}
    path = site.write("../velocity.json", json.dumps({"Q": config}))
    flags = [f"--root={site.root}", f"--config={path}", "--host=127.0.0.1", "--port=0"]
    done = subprocess.run(
        [BUILD_DIR / "velocity", *command, *flags],
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == 1
    expected = "command-line PHP /gone/php" if php else r"mail: .*job\.php"
    assert re.search(expected, done.stderr)
