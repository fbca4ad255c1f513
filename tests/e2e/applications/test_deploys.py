"""`reload --app` replaces one application's release, and touches nothing else."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.applications.hosting import footprint, outcome, wait_until_gone
from tests.harness import IS_ROOT, IS_SANITIZED, processes, variant, wait_until
from tests.harness.sample_site import MIB

HEALTH = {"path": "/up.php"}
SICK = {"up.php": "http_response_code(500);"}


@pytest.fixture
def shop(hosting):
    return hosting.add("shop", health=HEALTH)


@pytest.fixture
def blog(hosting):
    return hosting.add("blog")


class SlowDeploy:
    """Its health check has begun, and lasts until `go_on`."""

    def __init__(self, hosting, application):
        self._gate = hosting.new_gate()
        code = f"""touch('{self._gate}.asked');
            while (!file_exists('{self._gate}')) usleep(5000);"""
        application.upload({"up.php": code})
        self.command = application.begin_deploy()
        wait_until(self._gate.with_suffix(".asked").exists, "the health check")

    def go_on(self):
        self._gate.touch()

    def finish(self):
        self.go_on()
        return outcome(self.command)


@pytest.mark.smoke
def test_health_decides_whether_the_new_release_serves(hosting, shop, blog):
    hosting.start(expected_errors=["answered 500"])
    old, (_, zygote) = shop.version, shop.pids()
    blog_version = blog.version
    blog.upload()

    shop.upload(SICK)
    assert "/up.php (Q.webserver.health.path) answered 500" in shop.deploy()
    assert [shop.get().text, shop.get("/version.txt").text] == [old, old]
    assert shop.pids()[1] == zygote

    deploy = SlowDeploy(hosting, shop)
    assert [shop.get().text, shop.get("/version.txt").text] == [old, old]
    assert deploy.finish() is None
    assert [shop.get().text, shop.get("/version.txt").text] == [shop.version] * 2
    assert blog.get().text == blog_version
    wait_until_gone(zygote)


def test_failed_deploys_leave_no_process(hosting, site, shop, blog):
    hosting.start({"idleTimeout": 0.05}, expected_errors=["deploy of shop.test failed"])
    old = shop.version
    shop.upload(SICK)
    assert "answered 500" in shop.deploy()
    shop.configure(
        {"warmup": site.php("../warmup.php", "throw new Error('no database');")}
    )
    assert "no database" in shop.deploy()
    shop.root.unlink()
    assert str(shop.root) in shop.deploy()
    assert shop.get().text == old
    hosting.wait_until_all_sleep()


def test_what_a_deploy_refuses(hosting, shop, blog):
    hosting.start(expected_errors=["takes new instances"])
    assert "the nearest is shop.test" in outcome(
        hosting.begin("reload", "--app=shop.tst")
    )
    shop.configure({"aliases": ["store.test"]})
    assert "run velocity reload without --app" in shop.deploy()


def number_of(version):
    return int(version.split()[0].partition("/")[2])


@pytest.mark.parametrize("count", [20, pytest.param(100, marks=pytest.mark.full)])
def test_deploys_under_load(hosting, count):
    cache = {"enabled": True}
    shop = hosting.add("shop", health={"path": "/"}, cache=cache)
    blog = hosting.add("blog", cache=cache, workers=1, maxRequests=0)
    both = """usleep(500); echo require 'version.php', ' ',
        file_get_contents("$_SERVER[DOCUMENT_ROOT]/version.txt"), ' ',
        file_get_contents(__DIR__ . '/version.txt');"""
    shop.php("index.php", both)
    settings = {"instances": 2, "keepAlive.max": 0, "keepAlive.timeout": 60}
    server = hosting.start(settings)
    own = [server.supervisor, *server.instances]
    done = threading.Event()
    deployed = 1

    # A wire never connects again, and so stays with one instance.
    def ask(wire, application, target):
        answer = wire.exchange(application.request(target))
        assert answer.status == 200 and answer.header("Connection") != "close"
        return answer.text

    def visit_shop(wire):
        newest = 1
        while not done.wait(0.002):
            for target in ("/", "/version.txt", "/cached.php"):
                newest = max(newest, deployed)
                text = ask(wire, shop, target)
                assert target != "/" or len(set(text.split())) == 1
                assert number_of(text) >= newest, target
                newest = number_of(text)

    def visit_blog(wire):
        first = [ask(wire, blog, target) for target in ("/pids.php", "/cached.php")]
        while not done.wait(0.002):
            assert [
                ask(wire, blog, target) for target in ("/pids.php", "/cached.php")
            ] == first

    def deploy(times):
        nonlocal deployed
        for _ in range(times):
            shop.upload({"index.php": both})
            assert shop.deploy() is None
            deployed = number_of(shop.version)

    with ThreadPoolExecutor(4) as pool:
        visits = [
            pool.submit(each, server.wire()) for each in [visit_shop, visit_blog] * 2
        ]
        try:
            deploy(5)
            memory = [processes.anonymous_kb(pid) for pid in own]
            before = [footprint(pid) for pid in own if IS_ROOT]
            deploy(count - 5)
        finally:
            done.set()
        for visit in visits:
            visit.result()

    assert [server.supervisor, *server.instances] == own
    # Each application has a master, a zygote and its workers.
    wait_until(lambda: len(hosting.php_processes()) <= 4 + 2 * 3, "old releases to end")
    for pid, (descriptors, mappings) in zip(own, before):
        wait_until(lambda: footprint(pid)[0] <= descriptors + 6, "descriptors to close")
        wait_until(lambda: footprint(pid)[1] <= mappings + 4, "rings to be unmapped")
    # With io_uring, an instance comes to touch all of its 4 MB of receive buffers.
    buffers_kb = 0 if variant.current().name == "epoll" else 4096
    for pid, kb in zip(own, memory):
        room_kb = 1024 + buffers_kb * (pid != server.supervisor)
        assert IS_SANITIZED or processes.anonymous_kb(pid) < kb + room_kb


def test_deploys_of_different_applications_overlap(hosting, shop):
    blog = hosting.add("blog", health=HEALTH)
    hosting.start()
    first, second = SlowDeploy(hosting, shop), SlowDeploy(hosting, blog)
    assert second.finish() is None
    assert blog.get().text == blog.version and shop.get().text != shop.version
    assert first.finish() is None
    assert shop.get().text == shop.version


def test_a_deploy_and_a_reload_wait_for_one_under_way(hosting, shop, blog):
    hosting.start()
    first = SlowDeploy(hosting, shop)
    shop.upload({"up.php": ""})
    later = [shop.begin_deploy(), hosting.begin("reload")]
    assert first.finish() is None
    assert [outcome(each) for each in later] == [None, None]
    assert shop.get().text == shop.version


def test_later_deploys_do_not_overtake_a_reload(hosting, shop, blog):
    server = hosting.start()
    first = SlowDeploy(hosting, shop)
    server.send_signal(signal.SIGHUP)
    later = blog.begin_deploy()
    with pytest.raises(subprocess.TimeoutExpired):
        later.wait(0.5)
    assert [first.finish(), outcome(later)] == [None, None]
    assert server.log.index("Reloading") < server.log.index("Deploying blog.test")


def test_only_its_own_deploy_clears_a_failure(hosting, shop, blog):
    hosting.start(expected_errors=["answered 500"])

    def last_error():
        return hosting.status()["lastReloadError"]

    shop.upload(SICK)
    assert shop.deploy() and blog.deploy() is None
    assert last_error().startswith("shop.test: ")
    shop.upload({"up.php": ""})
    assert shop.deploy() is None and not last_error()


@pytest.mark.parametrize("flags", [[], ["--app=shop.test"]])
def test_a_failed_deploy_gives_its_descriptors_back(hosting, shop, blog, flags):
    server = hosting.start(
        {"instances": 1, "keepAlive.timeout": 60},
        launcher=["prlimit", "--nofile=1024:1024"],
        expected_errors=["answered 500"],
    )
    shop.upload(SICK)
    shop.configure({"workers": 90, "health": HEALTH})
    assert "answered 500" in outcome(hosting.begin("reload", *flags))
    wires = [server.wire() for _ in range(700)]
    for wire in (wires[-1], wires[0]):
        assert wire.exchange(blog.request("/version.txt")).status == 200


def test_what_has_begun_ends_on_the_old_release(hosting, site, blog):
    shop = hosting.add("shop", workers=1)
    site.write(f"{shop.root.resolve()}/large.bin", b"x" * 8 * MIB)
    server = hosting.start()
    old, (_, zygote) = shop.version, shop.pids()
    running, waiting = shop.hold().wait(), shop.hold()
    download = server.wire(64 << 10)
    download.send(shop.request("/large.bin"))
    head = download.read_head()

    shop.upload()
    assert shop.deploy() is None
    assert shop.get().text == shop.version
    assert [running.finish().text, waiting.finish().text] == [old, old]
    wait_until_gone(zygote)
    assert download.read_body(head).count(b"x") == 8 * MIB


def test_an_old_page_is_never_cached_for_the_new_release(hosting, blog):
    shop = hosting.add("shop", cache={"enabled": True})
    hosting.start()
    old = shop.version
    assert shop.get("/cached.php").text.startswith(old)
    late = shop.hold("cached").wait()
    waiter = shop.hold("cached")
    assert shop.get("/version.txt").text == old

    shop.upload()
    assert shop.deploy() is None
    assert [late.finish().text, waiter.finish().text] == [old, old]
    assert shop.hold("cached").finish().text == shop.version
    assert shop.get("/cached.php").text.startswith(shop.version)


def test_at_most_16_releases_drain(hosting, blog):
    shop = hosting.add("shop")
    server = hosting.start()
    neighbour = blog.hold().wait()
    held = {}
    for _ in range(17):
        assert "cutting" not in server.log
        held[shop.version] = shop.hold().wait()
        shop.upload()
        assert shop.deploy() is None

    oldest = held.pop("shop.test/1")
    assert oldest.wire.read_response().status == 503
    assert "at most 16 may drain" in server.log
    wait_until_gone(oldest.worker)
    assert [each.finish().text for each in held.values()] == list(held)
    assert neighbour.finish().status == 200


def test_a_stop_timeout_ends_the_old_release_alone(hosting, blog):
    shop = hosting.add("shop")
    server = hosting.start({"stopTimeout": 0.3})
    held, neighbour = shop.hold().wait(), blog.hold().wait()
    assert shop.deploy() is None
    assert held.wire.read_response().status == 503
    assert "stopTimeout has passed" in server.log
    wait_until_gone(held.worker)
    assert held.wire.exchange(shop.request()).text == shop.version
    assert neighbour.finish().status == 200


@pytest.mark.parametrize("instances", [1, 2])
def test_an_instance_dies_during_a_deploy(hosting, shop, blog, instances):
    server = hosting.start({"instances": instances}, expected_errors=["has gone"])
    deploy = SlowDeploy(hosting, shop)
    os.kill(server.instances[0], signal.SIGKILL)
    server.wait_for_log("has gone")
    assert deploy.finish() is None
    assert {shop.get().text for _ in range(8)} == {shop.version}


def test_a_deploy_waits_for_an_instance_that_is_stopped(hosting, shop, blog):
    server = hosting.start({"instances": 2})
    stopped = server.instances[0]
    os.kill(stopped, signal.SIGSTOP)
    deploy = SlowDeploy(hosting, shop)
    deploy.go_on()
    assert deploy.command.poll() is None
    os.kill(stopped, signal.SIGCONT)
    assert deploy.finish() is None
    assert {shop.get().text for _ in range(8)} == {shop.version}


@pytest.mark.full
def test_an_instance_that_stays_stopped_is_replaced(hosting, shop, blog):
    server = hosting.start({"instances": 2}, expected_errors=["it was stuck"])
    stopped = server.instances[0]
    os.kill(stopped, signal.SIGSTOP)
    assert SlowDeploy(hosting, shop).finish() is None
    assert not processes.exists(stopped)
    assert {shop.get().text for _ in range(8)} == {shop.version}


def test_a_stop_during_a_deploy(hosting, shop, blog):
    server = hosting.start()
    old, held = shop.version, shop.hold().wait()
    deploy = SlowDeploy(hosting, shop)
    server.send_signal(signal.SIGTERM)
    assert "the server is stopping" in outcome(deploy.command)
    assert held.finish().text == old
    held.wire.close()
    assert server.wait_for_exit() == 0
