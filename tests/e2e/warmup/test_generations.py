"""What starts a new generation, what does not, and what a failed one leaves."""

import itertools
import re
import socket

import pytest

from tests.harness import wait_until
from tests.harness.generations import RENEWAL, Application
from tests.harness.laravel import VERSION, Laravel
from tests.harness.traffic import Traffic
from tests.harness.waiting import PATIENCE_SECONDS

in_every_mode = pytest.mark.parametrize(
    "mode", [{}, {"forkPerRequest": True}, {"zygote": False}], ids=str
)


@pytest.fixture
def app(site, serve):
    return Application(site, serve)


def causes(server):
    return re.findall(f"{RENEWAL}: (?:/.*/)?(.*)", server.log)


def renew_by(app, code):
    before = app.state()["id"]
    app.run(code)
    wait_until(lambda: app.state()["id"] != before, "a new generation")


@in_every_mode
def test_a_change_to_a_warm_file_fails_no_request(app, mode):
    server = app.start(mode)
    with Traffic(server, clients=2):
        app.set_version("2")
        app.wait_for("version", 2)
        app.site.write("../new", "second").replace(app.site.directory / ".env")
        app.wait_for("env", "second")
        app.add_to_warmup("$version = 3;")
        app.wait_for("version", 3)
    if mode.get("zygote", True):  # Otherwise each worker reports for itself.
        assert causes(server) == [
            "version.php changed",
            ".env changed",
            "warmup.php changed",
        ]


@pytest.mark.parametrize(
    "ini", [{"opcache.validate_timestamps": 0}, {"opcache.revalidate_freq": 3600}]
)
def test_files_are_checked_on_the_terms_of_opcache(app, ini):
    server = app.start(ini=ini)
    app.site.write("../.env", "second")
    app.set_version("2")
    renew_by(
        app,
        "opcache_invalidate('../warmup.php', true);"
        "opcache_invalidate('../version.php');",
    )
    assert causes(server) == ["version.php changed"]
    assert app.state()["version"] == 2


@in_every_mode
def test_opcache_reset_needs_no_api_for_the_zygote(app, mode):
    ini = {
        "opcache.restrict_api": app.site.root,
        "opcache.validate_timestamps": 0,
        "disable_functions": "opcache_get_status",
    }
    server = app.start(mode, ini)
    with Traffic(server, clients=2):
        app.set_version("2")
        app.run("opcache_reset();")
        app.wait_for("version", 2)
    assert causes(server) == ["OPcache was reset"]


FILL_OPCACHE = """
$path = __DIR__ . '/../scratch/large.php';
for ($i = 0; $i < 40; $i++) {
    file_put_contents($path, "<?php return '$i" . str_repeat('x', 500000) . "';");
    touch($path, time() - 100);
    opcache_invalidate($path, true);
    include $path;
}
"""
SMALL_OPCACHE = {"opcache.memory_consumption": 8, "opcache.interned_strings_buffer": 1}


def test_an_opcache_that_keeps_filling_up_slows_the_generations_down(app):
    server = app.start(ini=SMALL_OPCACHE)
    for _ in range(4):
        renew_by(app, FILL_OPCACHE)
    assert [cause[:23] for cause in causes(server)] == ["OPcache ran out of room"] * 3
    assert "in 1 s, since this keeps happening" in server.log


def test_a_warmup_that_outdates_itself_starts_no_generation(app):
    app.add_to_warmup(
        """
        $path = __DIR__ . '/scratch/count';
        file_put_contents("$path.new", @file_get_contents($path) . '.');
        rename("$path.new", $path);
        opcache_reset();
        """
    )
    server = app.start()
    app.set_version("2")
    app.wait_for("version", 2)
    assert causes(server) == ["version.php changed"]
    assert "during the warm-up opcache_reset() was called" in server.log


def test_a_file_that_requests_keep_rewriting_is_given_up(app):
    server = app.start()
    rewrite = "file_put_contents('../.env', '.', FILE_APPEND);"
    wait_until(
        lambda: app.run(rewrite) == "" and "no more generations" in server.log,
        "the server to give up",
    )
    app.set_version("2")
    app.wait_for("version", 2)
    assert causes(server).count(".env was rewritten") == 3


@pytest.mark.skipif(VERSION not in (8, 10), reason="needs Laravel 8 or 10")
def test_a_ready_warmup_leaves_such_a_file_to_each_request(site, serve):
    Laravel(site)
    count = site.write("../scratch/count", "0")
    with (site.directory / "routes/web.php").open("a") as routes:
        routes.write(
            f"""$count = file_get_contents('{count}');
            Route::get('/count', fn () => $count);
            Route::get('/count/{{new}}', fn ($new) =>
                file_put_contents('{count}', $new));"""
        )
    ini = {"opcache.revalidate_freq": "0"}
    server = serve(
        "--warmup=laravel", settings={"php.values": ini, "warmupLearn": False}
    )
    numbers = map(str, itertools.count(1))

    def rewrite():
        number = next(numbers)
        server.get(f"/count/{number}")
        assert server.get("/count").text == number

    wait_until(lambda: rewrite() or "warm up to" in server.log, "the boot to be cut")
    assert server.log.count(" again, so until a reload") == 1
    # Others come between these two reports if the file changes during a warm-up.
    whole, *_, cut = re.findall("Warm-up: (.*)", server.log)
    assert "the whole boot is warm" in whole and str(count) in cut
    generations = len(causes(server))
    rewrite()
    assert len(causes(server)) == generations >= 4

    server.replace()
    assert "the whole boot is warm" in re.findall("Warm-up: (.*)", server.log)[-1]


def test_the_old_generation_serves_until_a_fix_in_any_file(app):
    tries = app.site.write("../scratch/tries", "")
    server = app.start()
    server.expected_errors.append("cannot start a new generation: .*added.php:2: oops")
    app.replace(
        "../added.php", f"error_log('.', 3, '{tries}'); trigger_error('oops', 256);"
    )
    with Traffic(server, clients=1):
        app.set_version("require __DIR__ . '/added.php'")
        wait_until(lambda: len(tries.read_text()) >= 3, "three tries")
        assert app.state()["version"] == 1
        app.replace("../added.php", "return 2;")
        app.wait_for("version", 2)
    assert server.log.count("oops") == 1


def test_a_preload_alone_does_not_replace_the_front_controller(app, serve):
    app.add_to_warmup("return fn () => print 'callable';")
    server = serve(settings={"preload": app.warmup})
    assert '"version":1' in server.get("/index.php").text


def test_the_start_names_the_mode_and_the_warm_state(app):
    log = app.start().log
    assert re.search(r"Mode: rewind, warm-up /\S+ \(3 files, 1 class, \d+ ms\)\n", log)


def test_a_failed_warmup_stops_the_start(app):
    app.set_version("throw new Error('oops')")
    reason = r"\[error\] the warm-up \S+ threw Error in \S+/version.php:2: oops"
    with pytest.raises(ChildProcessError, match=reason):
        app.start()


def test_a_late_warmup_fails_a_reload_unless_the_limit_is_lifted(app):
    server = app.start(ini={"opcache.validate_timestamps": 0})
    app.set_version("usleep(400000) ?? 2")
    reason = server.reload({"warmupTimeout": 0.1})
    assert re.match(r"the warm-up was still running after 0.1 s.*version.php:2", reason)
    assert app.state()["version"] == 1
    server.replace({"warmupTimeout": 0})
    assert app.state()["version"] == 2


@pytest.mark.parametrize("timeout, least", [(2000, 2000), (0, 3600)])
def test_the_reload_command_is_told_to_wait_for_a_long_warmup(app, timeout, least):
    pid_file = app.site.directory / "server.pid"
    app.start({"pidFile": pid_file, "warmupTimeout": timeout})
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
        line.settimeout(PATIENCE_SECONDS)
        line.connect(f"{pid_file}.sock")
        line.send(b"1 reload")
        # The second comes once the settings have been read.
        waits = [int(line.recv(100).removeprefix(b"wait ")) for _ in range(2)]
        assert waits[-1] > least
