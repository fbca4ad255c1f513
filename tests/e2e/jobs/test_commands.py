"""Jobs and tasks that are any command, and running a task at once."""

import json
import os
import subprocess

import pytest

from tests.harness import BUILD_DIR, WORKER_USER, wait_until

TOKEN = "a-token-for-the-commands"
DAY = 86400


@pytest.fixture
def start(serve, tmp_path):
    def start(**settings):
        named = {key.replace("_", "."): value for key, value in settings.items()}
        return serve(
            settings={"pidFile": tmp_path / "velocity.pid", **named}, token=TOKEN
        )

    return start


@pytest.fixture
def run_task(tmp_path):
    def run(*words):
        command = [
            BUILD_DIR / "velocity",
            "task:run",
            *words,
            f"--pid={tmp_path}/velocity.pid",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_a_command_runs_as_the_worker_and_needs_no_php(site, start):
    code = 'echo "$(id -un) in $PWD with $1 and $GREETING"; exec sleep 600'
    job = {"command": ["sh", "-c", code, "sh"], "args": ["a  $b"], "dir": site.scratch}
    server = start(Q_jobs={"side": job}, env={"GREETING": "hi"}, php_cli="/no/such/php")

    server.wait_for_log("job side: .* with")
    user = WORKER_USER.pw_name
    assert f"job side: {user} in {site.scratch} with a  $b and hi" in server.log


def test_a_command_is_found_in_the_applications_path_or_from_its_directory(site, start):
    site.write(
        "../bin/greet", '#!/bin/sh\necho "got $# words"; exec sleep 600\n'
    ).chmod(0o755)
    jobs = {
        "named": {"command": " greet  one --two=2 "},
        "near": {"command": "bin/greet", "dir": site.directory},
    }
    server = start(Q_jobs=jobs, env={"PATH": f"{site.directory}/bin:{os.defpath}"})

    server.wait_for_log("job named: got 2 words")
    server.wait_for_log("job near: got 0 words")


def test_a_command_that_cannot_run_fails_the_reload(site, start):
    server = start()
    script = site.php("../task.php", "")
    for job, cause in (
        ({"command": ["no-such-program"]}, "no such program is in PATH"),
        ({"command": ["./task.php"], "dir": site.directory}, "not executable"),
        ({"command": ["true"], "dir": "/no/such/folder"}, "cannot enter"),
        ({"command": ["true"], "script": script}, "both script and command"),
        ({"command": "echo 'a b' > c"}, '["sh", "-c"'),
        ({"command": "PORT=1 node a.js"}, '["sh", "-c"'),
        ({"command": []}, "a program with its arguments"),
    ):
        assert cause in server.reload({"Q.jobs": {"side": job}}), job


def test_a_command_with_a_faulty_first_line_fails_the_reload(site, start):
    server = start()
    for text, cause in (
        ("sleep 600\n", "no first line such as #!/bin/sh"),
        ("#!/bin/sh\r\nsleep 600\r\n", "ends in CRLF"),
        ("#!/usr/bin/env php\r\n<?php sleep(600);\r\n", "ends in CRLF"),
        ("\ufeff#!/bin/sh\nsleep 600\n", "a byte order mark"),
        ("#!/no/such/shell\nsleep 600\n", "its interpreter /no/such/shell"),
    ):
        program = site.write("../side", text.encode())
        program.chmod(0o755)
        assert cause in server.reload({"Q.jobs": {"side": {"command": [str(program)]}}})


def test_a_task_runs_now_once_at_a_time_and_keeps_its_schedule(site, start, run_task):
    code = "echo begun; until [ -e go ]; do sleep 0.01; done"
    task = {"command": ["sh", "-c", code], "dir": site.scratch, "every": DAY}
    server = start(Q_scheduler={"status": task})

    def facts():
        return server.get("/Q/api/overview", server.authorization).json()["tasks"][0]

    def ask(body, headers=server.authorization):
        return server.post("/Q/api/tasks/run", json.dumps(body), headers)

    due = wait_until(lambda: facts()["nextRun"], "the task to be scheduled")
    assert run_task("status") == (0, "Started status. Its output goes to the log.\n")
    server.wait_for_log("task status: begun")
    exit_code, text = run_task("status")
    assert exit_code == 1 and "is running already" in text
    assert ask({"task": "status"}).status == 400
    assert "the nearest is status" in run_task("statsu")[1]
    assert "has no application" in run_task("status", "--app=other")[1]

    (site.scratch / "go").touch()
    wait_until(lambda: facts()["lastExit"], "the run to end")
    assert ask({"task": "status"}, {}).status == 401
    assert ask({"task": "status"}).json() == {"started": "status"}
    assert facts()["runs"] == 2
    assert abs(facts()["nextRun"] - due) <= 1


def test_a_server_without_tasks_says_so(start, run_task):
    start()
    assert "runs no task on this server" in run_task("tidy")[1]
