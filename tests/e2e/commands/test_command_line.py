"""Flags, variables and the --config file, as a user types them."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.harness import BUILD_DIR, REPOSITORY, WORKER_USER
from tests.harness.sample_site import needs_root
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
    assert re.search(r"-d, *--define NAME=VALUE", run.stdout)
    assert re.search(r"^  stop {2,}Let its requests finish", run.stdout, re.M)


def test_the_reference_page_is_current():
    page = (REPOSITORY / "docs/reference/settings.md").read_text()
    fix = "run: build/velocity --help-settings > docs/reference/settings.md"
    assert page == velocity("--help-settings").stdout, fix


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["--prot=80"], "unknown flag --prot; the nearest is --port"),
        (["--reusePort"], "unknown flag --reusePort; the nearest is --reuse-port"),
        (["public"], 'unexpected argument "public"'),
        (["--port", "80", "81"], 'unexpected argument "81"'),
        (["start", "--stop"], "start and --stop are two commands"),
        (["stop", "--json"], "--json goes with status"),
        (["--route=/"], "--route goes with check"),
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
        (["check", "--port=http"], {}, '--port: "http" is not a whole number'),
        (["-t", "--root=.", "--user=no-one"], {}, '--user: unknown user "no-one"'),
        (["status"], {}, "name the server's pid file with --pid=FILE"),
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


@pytest.mark.parametrize("name", ["check", "-t"])
def test_check_shows_each_value_with_its_origin(site, name):
    config = site.directory / "v.json"
    settings = {"workers": 3, "port": 1, "env": {"KEY": "s3cr3t"}, "writable": ["new"]}
    config.write_text(json.dumps({"W": settings}))
    before = sorted(site.directory.rglob("*"))
    run = velocity(
        *(name, "--config=v.json", "--port=81", "--pid=v.pid"),
        cwd=site.directory,
        VELOCITY_WORKERS="9",
        VELOCITY_HOST="::1",
    )
    assert run.returncode == 0
    assert {
        "Q.webserver.port = 81 (--port)",
        f"Q.webserver.workers = 3 (Q.webserver.workers in {config})",
        "Q.webserver.host = ::1 (VELOCITY_HOST)",
        "Q.webserver.idleWorkerTimeout = 60 (default)",
        f"Q.webserver.root = {site.root} (default)",
    } <= set(run.stdout.splitlines())
    assert "KEY" in run.stdout and "s3cr3t" not in run.stdout + run.stderr
    assert sorted(site.directory.rglob("*")) == before


@pytest.mark.parametrize(
    "url, route",
    [
        ("/a.css", "file {}/a.css"),
        ("https://example.com/a.css?v=1#top", "file {}/a.css"),
        ("http://example.com", "script {}/index.php"),
        ("/index.php/b", "script {}/index.php with PATH_INFO /b"),
        ("/docs?a", "redirect to /docs/?a"),
        ("/.env", "status 403"),
        ("/gone.php", "status 404"),
        ("/../a", "status 400"),
        ("/Q/health", "the server's own route"),
        pytest.param("/roots.txt", "status 403", marks=needs_root),
    ],
)
def test_check_shows_a_route(site, url, route):
    for name in ("a.css", "index.php", "docs/index.html"):
        site.write(name, "")
    (site.root / "roots.txt").touch(0o600)
    run = velocity("check", f"--route={url}", cwd=site.directory)
    assert run.stdout.endswith(f": {route.format(site.root)}\n")


def test_the_environment_alone_configures_a_server(serve, site):
    site.php("throw.php", "throw new Exception('shown');")
    environment = {"VELOCITY_INSTANCES": "2", "VELOCITY_DEBUG": "on\r"}
    server = serve(environment=environment, expected_errors=["shown"])
    assert len(server.instances) == 2
    assert "shown" in server.get("/throw.php").text


@needs_root
def test_the_envvars_file_names_the_user_and_is_never_run(serve, site):
    lines = [
        "\ufeff# Who",
        f"touch {site.scratch}/ran",
        "export VC_RUN_USER='daemon' # a",
    ]
    envvars = site.write("../envvars", "\r\n".join(lines))
    site.php("uid.php", "echo posix_getpwuid(posix_geteuid())['name'];")
    server = serve(f"--conf-dir={site.directory}")
    server.wait_for_log(re.escape(f"(VC_RUN_USER in {envvars})"))
    assert server.get("/uid.php").text == "daemon"
    assert not (site.scratch / "ran").exists()


@pytest.mark.parametrize(
    "flags, settings, environment, user",
    [
        (["--user=1001"], {"user": 1002}, {}, "1001 (--user)"),
        ([], {"user": 1002}, {"VC_RUN_USER": "1003"}, "1002 (Q.webserver.user in"),
        ([], {}, {"VC_RUN_USER": "1003", "QBIX_RUN_USER": "1"}, "1003 (VC_RUN_USER)"),
        ([], {}, {"QBIX_RUN_USER": "1004"}, "1004 (QBIX_RUN_USER)"),
        ([], {}, {}, "1005 (VC_RUN_USER in"),
    ],
)
def test_the_order_of_the_users_sources(site, flags, settings, environment, user):
    site.write("../envvars", "QBIX_RUN_USER=1006\nVC_RUN_USER=1005\n")
    site.write("../v.json", json.dumps({"W": settings}))
    run = velocity("-t", "--config=v.json", *flags, cwd=site.directory, **environment)
    assert f"Q.webserver.user = {user}" in run.stdout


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
