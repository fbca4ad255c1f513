"""Flags, variables and the --config file, as a user types them."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.e2e.application import needs_root
from tests.harness import BUILD_DIR, REPOSITORY, WORKER_USER
from tests.harness.waiting import PATIENCE_SECONDS


def velocity(*words, cwd=None, **environment):
    """For commands that end by themselves."""
    return subprocess.run(
        [BUILD_DIR / "velocity", *words],
        cwd=cwd,
        env=environment,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


def test_version():
    run = velocity("--version")
    assert run.returncode == 0
    assert re.fullmatch(r"velocity \d+\.\d+\.\d+\n", run.stdout)


@pytest.mark.smoke
def test_help_shows_flags_and_defaults_even_beside_a_wrong_value():
    run = velocity("--port=x", "--help")
    assert run.returncode == 0
    assert re.search(r"--port N .*\[8080\]", run.stdout)
    assert "-d,--define NAME=VALUE" in run.stdout


def test_the_reference_page_is_current():
    page = (REPOSITORY / "docs/settings.md").read_text()
    fix = "run: build/velocity --help-settings > docs/settings.md"
    assert page == velocity("--help-settings").stdout, fix


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["--prot=80"], "unknown flag --prot; the nearest is --port"),
        (["--reusePort"], "unknown flag --reusePort; the nearest is --reuse-port"),
        (["public"], 'unexpected argument "public"'),
        (["--port", "80", "81"], 'unexpected argument "81"'),
        (["--port"], "--port: 1 required N missing"),
        (["--user=", "--debug"], "--user= lacks its value"),
    ],
)
def test_a_wrong_command_line_ends_with_2(words, complaint):
    run = velocity(*words)
    assert (run.returncode, run.stdout) == (2, "")
    assert complaint in run.stderr


@pytest.mark.parametrize(
    "words, environment, complaint",
    [
        (["--port=http"], {}, '--port: "http" is not a whole number from 0 to 65535'),
        (["--debug=maybe"], {}, '--debug: "maybe" is not true or false'),
        (["--root=gone"], {}, '--root: "gone" is not an existing directory'),
        (["--config=gone"], {}, '--config: "gone" is not an existing file'),
        ([], {"VELOCITY_WORKERS": "0"}, 'VELOCITY_WORKERS: "0" is not a whole number'),
        (["--config=v.json"], {}, 'Q.webserver.port in {}/v.json: "-1" is not a whole'),
        ([], {}, "no document root: {} has no public or web directory"),
    ],
)
def test_a_wrong_setting_stops_the_start(tmp_path, words, environment, complaint):
    (tmp_path / "v.json").write_text(json.dumps({"Q": {"webserver": {"port": -1}}}))
    run = velocity(*words, cwd=tmp_path, **environment)
    assert run.returncode == 1
    assert complaint.format(tmp_path) in run.stderr


def test_each_source_reaches_php_and_the_flag_wins(serve, site):
    names = "'precision', 'memory_limit', 'date.timezone'"
    site.php("ini.php", f"echo json_encode(array_map('ini_get', [{names}]));")
    server = serve(
        *("-d", "precision=4", "-dprecision=5"),
        settings={"php.values": {"precision": 6, "memory_limit": "60M"}},
        environment={"VELOCITY_DEFINE": "memory_limit=70M\ndate.timezone=Asia/Tokyo"},
    )
    assert server.get("/ini.php").json() == ["5", "60M", "Asia/Tokyo"]


def test_an_unknown_key_is_only_a_warning(serve):
    server = serve(settings={"wokers": 1})
    server.wait_for_log(r"\[warning\] Q.webserver.wokers in .* Q.webserver.workers\n")
    assert server.get("/Q/health").status == 200


def test_auto_starts_an_instance_for_each_usable_core(serve):
    server = serve("--instances=auto", "--workers=1")
    assert len(server.instances) == len(os.sched_getaffinity(0))


@needs_root
@pytest.mark.parametrize(
    "flags, environment, line",
    [
        (["--user=daemon"], {}, "daemon:daemon (--user)"),
        (["--user=54321"], {}, "54321:www-data (--user)"),
        (
            ["--group=daemon"],
            {},
            "www-data:daemon (owner of the document root, --group)",
        ),
        ([], {"QBIX_RUN_USER": "daemon"}, "daemon:daemon (QBIX_RUN_USER)"),
    ],
)
def test_the_start_says_where_the_user_came_from(serve, flags, environment, line):
    serve(*flags, environment=environment).wait_for_log(re.escape(f"as: {line}"))


@needs_root
def test_roots_group_is_not_inherited_from_the_document_root(serve, site):
    os.chown(site.root, WORKER_USER.pw_uid, 0)
    serve().wait_for_log("Workers as: www-data:www-data")


@needs_root
@pytest.mark.parametrize(
    "flag, complaint",
    [
        ("--group=root", "--group: refusing to run PHP as root"),
        ("--user=4294967295", '--user: unknown user "4294967295"'),
    ],
)
def test_other_ways_to_stay_root_are_refused(serve, flag, complaint):
    with pytest.raises(ChildProcessError, match=complaint):
        serve(flag)


@pytest.mark.smoke
def test_the_example_application(serve, site):
    shutil.copytree(REPOSITORY / "examples/hello", site.directory, dirs_exist_ok=True)
    site.give_to_worker()
    server = serve()
    assert "Hello, &lt;Ada&gt;!" in server.get("/?name=%3CAda%3E").text
    assert server.get("/style.css").status == 200
    assert server.get("/elsewhere").status == 404
