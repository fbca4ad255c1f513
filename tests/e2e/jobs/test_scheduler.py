"""Scheduled tasks in a real server. The calendar itself is tested on a fake clock."""

import json
import re
import signal
import subprocess
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.harness import BUILD_DIR, WORKER_USER, wait_until

TOKEN = "a-token-for-the-scheduler"
DAY = 86400

# Notes its start, and lasts until the file "go" exists.
HELD = """
file_put_contents('runs', getmypid() . "\\n", FILE_APPEND);
echo "holding\\n";
while (!file_exists('go')) { usleep(5000); clearstatcache(); }
echo "released\\n";
"""


@pytest.fixture
def script(site):
    return lambda code, name="task": site.php(f"../scratch/{name}.php", code)


@pytest.fixture
def start(serve, tmp_path_factory):
    def start(tasks, *flags, zone="UTC", **settings):
        pid_file = tmp_path_factory.mktemp("run") / "velocity.pid"
        return serve(
            *flags,
            settings={"Q.scheduler": tasks, "pidFile": pid_file, **settings},
            environment={"TZ": zone},
            token=TOKEN,
        )

    return start


def status(server, *flags):
    config = f"--config={server.directory}/velocity.json"
    command = [BUILD_DIR / "velocity", "status", config, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def tasks_of(server):
    """From the supervisor: an instance can answer before a start is complete."""
    tasks = json.loads(status(server, "--json"))["tasks"]
    return {task["name"]: task for task in tasks}


def wait_for_task(server, name, condition):
    def find():
        task = tasks_of(server)[name]
        return task if condition(task) else None

    return wait_until(find, f"the figures of task {name}")


def soon(zone="UTC"):
    """A whole second that the server's start will not miss."""
    return datetime.now(ZoneInfo(zone)).replace(microsecond=0) + timedelta(seconds=3)


@pytest.mark.smoke
def test_a_task_runs_as_the_worker_with_its_arguments(start, script):
    path = script(
        """
        $user = fileowner('/proc/self');
        $facts = [$user, pcntl_getpriority(), getenv('COLOUR'), array_slice($argv, 1)];
        echo json_encode($facts), "\\n";
        """
    )
    task = {"script": path, "every": 1, "args": [" two words", 7], "nice": 19}
    server = start({"tidy": task}, env={"COLOUR": "teal"})
    facts = json.loads(server.wait_for_log(r"task tidy\W+?(\[\d.*)\n")[1])
    assert facts == [WORKER_USER.pw_uid, 19, "teal", [" two words", "7"]]
    server.wait_for_log(r"\[info\] task tidy exited with code 0 after")


def test_times_are_local_and_run_once_through_instances_and_reloads(
    start, script, site
):
    zone = "Asia/Kathmandu"
    first = soon(zone)
    times = [first, first + timedelta(seconds=1)]
    path = script("file_put_contents('runs', time() . ' ', FILE_APPEND);")
    task = {"script": path, "times": [f"{each:%T}" for each in times]}
    other_day = {**task, "weekdays": [f"{first + timedelta(days=3):%a}"]}
    server = start({"daily": task, "other": other_day}, zone=zone, instances=3)
    if time.time() > first.timestamp():
        pytest.skip("the machine was too busy to start the server in time")
    while time.time() < first.timestamp() + 1.5:
        server.replace()

    tomorrow = (first.timestamp() + DAY) * 1000
    daily = wait_for_task(
        server, "daily", lambda it: it["nextRun"] == tomorrow and not it["running"]
    )
    assert daily["runs"] + daily["skipped"] == 2
    began = [int(each) for each in (site.scratch / "runs").read_text().split()]
    assert len(began) == daily["runs"] and min(began) >= first.timestamp()
    assert tasks_of(server)["other"]["runs"] == 0


def test_a_reload_keeps_the_phase_of_an_interval(start, script):
    task = {"script": script(""), "every": 3600}
    server = start({"hourly": task})
    due = tasks_of(server)["hourly"]["nextRun"]
    server.replace({"Q.scheduler": {"added": task, "hourly": task}})
    assert tasks_of(server)["hourly"]["nextRun"] == pytest.approx(due, abs=20)
    assert tasks_of(server)["added"]["nextRun"] > due

    server.replace({"Q.scheduler": {"hourly": {**task, "every": 60}}})
    [hourly] = tasks_of(server).values()
    assert hourly["nextRun"] == pytest.approx(due - 3540_000, abs=20)
    assert hourly["runs"] == 0


def test_a_run_is_never_overlapped_and_outlasts_reloads(start, script, site):
    tasks = {"slow": {"script": script(HELD), "every": 1}}
    server = start(tasks)
    server.wait_for_log("holding")
    server.replace()
    server.replace({"Q.scheduler": {}})
    removed = tasks_of(server)["slow"]
    assert (removed["running"], removed["nextRun"]) == (1, None)
    server.replace({"Q.scheduler": tasks})
    slow = wait_for_task(server, "slow", lambda it: it["skipped"] >= 2)
    assert slow["runs"] == len((site.scratch / "runs").read_text().split()) == 1
    assert server.log.count("task slow is due but still runs") == 1

    script("echo 'new code';")
    (site.scratch / "go").touch()
    server.wait_for_log(r"(?s)released.*task slow exited with code 0.*new code")


def test_a_removed_task_finishes_its_run_and_goes(start, script, site):
    server = start({"slow": {"script": script(HELD), "every": 1}})
    server.wait_for_log("holding")
    server.replace({"Q.scheduler": {}})
    (site.scratch / "go").touch()
    wait_until(lambda: not tasks_of(server), "the task to go")
    assert "task slow exited with code 0" in server.log


def test_the_time_limit_sends_sigterm_and_then_sigkill(start, script, site):
    # The shell that it replaces makes it deaf from its first instruction.
    deaf_php = site.write("../php", '#!/bin/sh\ntrap "" TERM\nexec php "$@"\n')
    deaf_php.chmod(0o755)
    task = {"script": script("while (1) sleep(60);"), "every": 1, "timeout": 0.5}
    meek = start({"stuck": task})
    deaf = start({"stuck": {**task, "grace": 0.2}}, **{"php.cli": deaf_php})
    for server, number in ((meek, signal.SIGTERM), (deaf, signal.SIGKILL)):
        stuck = wait_for_task(server, "stuck", lambda it: it["lastExit"])
        assert stuck["lastExit"]["signal"] == number
        assert stuck["lastExit"]["code"] == 128 + number
        assert stuck["timeouts"] >= stuck["failures"] >= 1
        assert "task stuck has run for more than 0.5 s" in server.log


def test_a_stop_lets_a_run_tidy_up(start, script):
    path = script(
        """
        pcntl_sigprocmask(SIG_BLOCK, [SIGTERM]);
        echo "waiting\\n";
        pcntl_sigwaitinfo([SIGTERM]);
        usleep(300000);
        echo "tidied\\n";
        """
    )
    server = start({"polite": {"script": path, "every": 1}})
    server.wait_for_log("waiting")
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert re.search(r"(?s)tidied.*task polite exited with code 0", server.log)


def test_no_jobs_skips_the_tasks(start, script):
    server = start({"tidy": {"script": script(""), "every": 1}}, "--no-jobs")
    assert tasks_of(server) == {}


def test_a_bad_schedule_stops_a_reload_and_a_start(start, script):
    task = {"script": script(""), "times": ["03:30"]}
    server = start({"tidy": task})
    before = tasks_of(server)
    reason = server.reload({"Q.scheduler": {"tidy": {**task, "times": ["25:00"]}}})
    assert 'tidy: times: "25:00" is not a time' in reason
    assert tasks_of(server) == before
    with pytest.raises(ChildProcessError, match='tidy: weekdays: "mo" is not mon'):
        start({"tidy": {**task, "weekdays": ["mo"]}})


def test_status_and_metrics_show_jobs_and_tasks(start, script):
    monthly = {"script": script(""), "times": ["00:00"], "monthdays": [1]}
    tasks = {
        "fails": {"script": script("exit(3);", "fails"), "every": 1},
        "rare": monthly,
    }
    job = "if (@mkdir('once')) exit(98); sleep(60);"
    jobs = {"mail": {"script": script(job, "mail"), "count": 2}}
    server = start(tasks, zone="Asia/Tokyo", **{"Q.jobs": jobs})
    wait_for_task(server, "fails", lambda it: it["lastExit"])
    wait_until(lambda: "running 2 of 2, restarts 1" in status(server), "the restart")

    facts = json.loads(status(server, "--json"))
    [mail], [fails, rare] = facts["jobs"], facts["tasks"]
    assert (mail["name"], mail["failures"], mail["lastExit"]["code"]) == ("mail", 0, 98)
    assert (fails["lastExit"]["code"], fails["lastExit"]["signal"]) == (3, 0)
    assert (rare["runs"], rare["lastExit"]) == (0, None)
    due_seconds = rare["nextRun"] // 1000
    due = datetime.fromtimestamp(due_seconds, ZoneInfo("Asia/Tokyo"))
    assert f"{due:%d %T}" == "01 00:00:00"

    text = status(server)
    assert re.search(r"job mail: .* failures 0, last exit code 98 at 20.* JST\n", text)
    assert re.search(rf"task rare: .* exit none, next run {due:%F %T} JST\n", text)

    metrics = server.get("/Q/metrics", server.authorization)
    assert {
        'velocity_job_processes{name="mail"} 2',
        'velocity_job_restarts_total{name="mail"} 1',
        'velocity_job_last_exit_code{name="mail"} 98',
        'velocity_task_last_exit_code{name="fails"} 3',
        'velocity_task_runs_total{name="rare"} 0',
        f'velocity_task_next_run_timestamp_seconds{{name="rare"}} {due_seconds}',
    } <= set(metrics.text.splitlines())
    assert 'task_last_exit_code{name="rare"}' not in metrics.text
    command = ["promtool", "check", "metrics"]
    checked = subprocess.run(command, input=metrics.body, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")


def test_status_has_room_for_the_most_entries(start, script, site):
    quick_php = site.write("../php", "#!/bin/sh\nexit 99\n")
    quick_php.chmod(0o755)
    names = [f"{number:064}" for number in range(256)]
    entry = {"script": script("")}
    server = start(
        {name: {**entry, "every": DAY} for name in names},
        **{"Q.jobs": dict.fromkeys(names, entry), "php.cli": quick_php},
    )
    facts = json.loads(status(server, "--json"))
    for kind in ("jobs", "tasks"):
        assert [each["name"] for each in facts[kind]] == names
    assert f"task {names[-1]}: waiting" in status(server)
