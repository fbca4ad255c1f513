"""A job or a task that is not PHP runs as a program, or is refused."""

import os
import shutil
import subprocess

import pytest

from tests.harness import BUILD_DIR, WORKER_USER
from tests.harness.waiting import PATIENCE_SECONDS


def install(site, text, mode=0o755):
    script = site.write("../script", text)
    script.chmod(mode)
    return script


def task(script, **keys):
    return {"Q.scheduler": {"tidy": {"script": script, "every": 1, **keys}}}


def supervise(script, *arguments):
    command = [BUILD_DIR / "velocity", "supervise", script, "--", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def test_a_shell_script_runs_as_a_task(site, serve):
    script = install(site, '#!/bin/sh\necho "$1 as $(id -u)"\nexit 3\n')
    server = serve(settings=task(script, args=["a b"]))
    server.wait_for_log(f"task tidy: a b as {WORKER_USER.pw_uid}\n")
    server.wait_for_log("task tidy exited with code 3")

    script.write_text("echo replaced\n")
    server.wait_for_log("task tidy: cannot run the script .*neither")
    server.wait_for_log("task tidy exited with code 127")


def test_a_binary_runs():
    shell = os.path.realpath(shutil.which("sh"))
    assert supervise(shell, "-c", "echo ran; exit 99").stdout == "ran\n"


@pytest.mark.parametrize(
    "start",
    [
        "#!/usr/bin/env php\r\n<?php",
        "#! /opt/bin/php8.2 -q\n<?php",
        "#!/usr/bin/env composer-run\n<?php",
        "#!/usr/local/bin/lsphp\r\n\r\n<?php",
        "\ufeff\n<?PHP",
        "A heading\n<?php",
    ],
)
def test_php_runs_as_php_however_it_begins(site, start):
    script = install(site, f"{start} echo PHP_SAPI; exit(99);", 0o644)
    assert supervise(script).stdout.endswith("cli")


@pytest.mark.parametrize(
    "text, mode, cause",
    [
        ("#!/bin/sh\necho\n", 0o644, "not executable; use chmod +x"),
        ("#!/bin/sh\r\necho\r\n", 0o755, "ends in CRLF"),
        ("\ufeff#!/bin/sh\necho\n", 0o755, "byte order mark"),
        ("#!/srv/php/bin/gone -e\n", 0o755, "interpreter /srv/php/bin/gone: No such"),
        ("echo '<?xml' > feed\n", 0o755, "neither <?php nor a first line"),
    ],
)
def test_what_cannot_run_is_refused(site, serve, text, mode, cause):
    script = install(site, text, mode)
    assert cause in serve().reload(task(script))
    assert cause in supervise(script).stderr
