"""APCu lasts until a restart or a reload, as under php-fpm."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import processes, wait_until
from tests.harness.generations import Application

STORED = "['empty' => [], 'x' => '', 'list' => [1, 'length'], 'object' => new stdClass]"
FETCHED = '{"empty":[],"x":"","list":[1,"length"],"object":{}}'


@pytest.fixture
def app(site, serve):
    return Application(site, serve)


def start(app, settings=None, ini=None):
    server = app.start(settings, ini)
    if not app.run("echo extension_loaded('apcu');"):
        pytest.skip("needs APCu")
    app.run(f"apcu_store('kept', {STORED});")
    return server


def is_kept(app):
    fetched = app.run("echo json_encode(apcu_fetch('kept'));")
    assert fetched in (FETCHED, "false")
    return fetched == FETCHED


def renew(app, cause):
    before = app.state()["id"]
    cause()
    wait_until(lambda: app.state()["id"] != before, "a new generation")


@pytest.mark.parametrize(
    "mode", [{}, {"forkPerRequest": True}, {"zygote": False}], ids=str
)
def test_it_outlasts_every_generation_but_not_a_reload(app, mode):
    app.define("Good")
    server = start(app, {"warmupLearn": True, **mode})
    app.teach("Good")
    assert is_kept(app)
    app.set_version("2")
    app.wait_for("version", 2)
    renew(app, lambda: app.run("opcache_reset();"))
    assert is_kept(app)
    server.reload()
    wait_until(lambda: not is_kept(app), "an empty APCu")


def test_it_outlasts_a_zygote_in_classic_mode(app):
    server = start(app, {"warmup": None})
    server.expected_errors.append("zygote .* has gone")
    old = server.wait_for_workers(2)
    os.kill(server.zygote, signal.SIGKILL)
    wait_until(lambda: not any(map(processes.exists, old)), "new workers")
    assert is_kept(app)


def test_generations_that_overlap_share_it(app):
    start(app, {"workers": 3})
    waits = """
        apcu_store('n', 1);
        while (apcu_fetch('n') < 2) usleep(1000);
        echo $version, ' ', apcu_inc('n');
    """
    with ThreadPoolExecutor() as pool:
        old = pool.submit(app.run, waits)
        wait_until(lambda: app.run("echo apcu_fetch('n');"), "the request to begin")
        app.set_version("2")
        app.wait_for("version", 2)
        assert app.run("echo $version, ' ', apcu_inc('n');") == "2 2"
        assert old.result() == "1 3"


def test_each_generation_preloads_and_compiles_for_itself(app):
    hot = "for ($i = $n = 0; $i < 100000; $i++) $n += preloaded(); echo $n;"
    app.replace("../preload.php", "function preloaded() { return 1; }")
    ini = {
        "opcache.preload": app.site.directory / "preload.php",
        "opcache.preload_user": "nobody",
        "opcache.file_update_protection": 0,
        "opcache.jit": "tracing",
        "opcache.jit_buffer_size": "8M",
    }
    start(app, ini=ini)
    assert app.run(hot) == "100000"
    app.replace("../preload.php", "function preloaded() { return 2; }")
    renew(app, lambda: app.run("opcache_reset();"))
    wait_until(lambda: app.run(hot) == "200000", "the new function")
    assert is_kept(app)


def test_a_master_that_dies_is_replaced_by_the_next_generation(app):
    server = start(app)
    server.expected_errors.append("the PHP master has gone")
    os.kill(server.master, signal.SIGKILL)
    server.wait_for_log("the PHP master has gone")
    assert is_kept(app)
    app.set_version("2")
    app.wait_for("version", 2)
    app.run(f"apcu_store('kept', {STORED});")
    app.set_version("3")
    app.wait_for("version", 3)
    assert is_kept(app)


@pytest.mark.parametrize("is_locked", [False, True])
def test_timeouts_empty_it_only_if_it_stays_locked(app, is_locked):
    server = start(app, {"workers": 1, "requestTimeout": 0.3})
    server.expected_errors += ["APCu stays locked", "worker", "timed out"]
    if is_locked:
        app.run("apcu_entry('entry', fn () => posix_kill(getmypid(), 9));")
    renew(app, lambda: app.run("apcu_fetch('kept'); sleep(60);"))
    assert is_kept(app) != is_locked
    assert ("APCu stays locked" in server.log) == is_locked
