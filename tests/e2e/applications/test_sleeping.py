"""An idle application has no process, and its next request wakes it."""

import os
import random
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.e2e.applications.hosting import footprint, wait_until_gone
from tests.harness import processes, wait_until
from tests.harness.sample_site import MIB, needs_root
from tests.harness.velocity import DEFAULT

BRIEF = 0.1


def let_one_fall_asleep(application):
    """Which shows that BRIEF has passed."""
    wait_until_gone(*application.pids())


@pytest.mark.smoke
@pytest.mark.parametrize("settings", [{}, {"instances": 3}, {"zygote": False}], ids=str)
def test_it_sleeps_and_wakes(hosting, settings):
    shop, _ = hosting.add("shop"), hosting.add("blog")
    hosting.start({"idleTimeout": BRIEF, **settings})
    assert not hosting.php_processes()
    for _ in range(2):
        assert {shop.get().text for _ in range(6)} == {shop.version}
        hosting.wait_until_all_sleep()


@pytest.mark.parametrize("instances", [1, 2])
def test_requests_that_come_as_it_falls_asleep(hosting, instances):
    shop, _ = hosting.add("shop", idleTimeout=0.01), hosting.add("blog")
    server = hosting.start({"instances": instances})

    def visit(seed):
        pauses = random.Random(seed)
        while server.log.count("Sleeping") < 8:
            assert server.post("/", "body", shop.host).text == shop.version
            time.sleep(pauses.uniform(0, 0.06))

    with ThreadPoolExecutor() as pool:
        list(pool.map(visit, range(2)))
    hosting.wait_until_all_sleep()


def test_files_and_cached_pages_do_not_wake_it(hosting):
    shop = hosting.add("shop", idleTimeout=BRIEF, cache={"enabled": True})
    hosting.add("blog")
    server = hosting.start()
    assert shop.get("/version.txt").text == shop.version
    assert not hosting.php_processes()

    page = shop.get("/cached.php").text
    hosting.wait_until_all_sleep()
    assert shop.get("/cached.php").text == page
    assert shop.get("/version.txt").text == shop.version
    assert not hosting.php_processes() and server.log.count("Pool:") == 1


@pytest.mark.parametrize("stops", [False, True])
def test_a_request_runs_though_its_client_hangs_up_at_once(hosting, site, stops):
    shop, blog = hosting.add("shop"), hosting.add("blog")
    note = site.scratch / "note"
    shop.php(
        "hook.php", f"file_put_contents('{note}', file_get_contents('php://input'));"
    )
    server = hosting.start()
    assert blog.get("/version.txt").status == 200

    # The request has to wait until the supervisor tells of its application.
    os.kill(server.supervisor, signal.SIGSTOP)
    with server.wire() as wire:
        head = b"POST /hook.php HTTP/1.1\r\nHost: shop.test\r\nContent-Length: 4"
        wire.send(head + b"\r\n\r\npaid")
        assert blog.get("/version.txt").status == 200
        wire.reset()
    assert blog.get("/version.txt").status == 200
    if stops:
        server.send_signal(signal.SIGTERM)
    os.kill(server.supervisor, signal.SIGCONT)

    wait_until(
        lambda: note.exists() and note.read_text() == "paid", "the script to run"
    )
    if stops:
        assert server.wait_for_exit() == 0


def test_a_long_script_or_stream_is_not_cut(hosting):
    shop, blog = hosting.add("shop"), hosting.add("blog")
    hosting.start({"idleTimeout": BRIEF})
    script, stream = shop.hold().wait(), shop.hold("flush").wait()
    let_one_fall_asleep(blog)
    let_one_fall_asleep(blog)
    assert script.finish().text == shop.version
    assert stream.finish().text == f"begun {shop.version}"
    hosting.wait_until_all_sleep()


def test_a_slow_reader_gets_all_of_an_answer(hosting):
    shop, blog = hosting.add("shop"), hosting.add("blog")
    shop.php("large.php", f"echo str_repeat('x', {8 * MIB});")
    server = hosting.start({"idleTimeout": BRIEF})
    wire = server.wire(64 << 10)
    wire.send(shop.request("/large.php"))
    head = wire.read_head()
    let_one_fall_asleep(blog)
    assert shop.get().text == shop.version
    let_one_fall_asleep(blog)
    assert wire.read_body(head).count(b"x") == 8 * MIB
    hosting.wait_until_all_sleep()


def test_one_with_a_warmup_stays_awake_unless_told(hosting, site):
    warmup = site.php("../warmup.php", "")
    hosting.add("warm", warmup=warmup)
    told = hosting.add("told", warmup=warmup, idleTimeout=BRIEF)
    server = hosting.start()
    server.wait_for_log(r"warm\.test\] Pool:")
    assert "[told.test] Pool:" not in server.log
    let_one_fall_asleep(told)
    assert "[warm.test] Sleeping" not in server.log and hosting.php_processes()


def test_the_only_one_stays_awake_unless_told(hosting):
    shop = hosting.add("shop")
    server = hosting.start()
    assert hosting.php_processes()
    shop.configure({"idleTimeout": BRIEF})
    assert hosting.reload() is None
    hosting.wait_until_all_sleep()
    assert server.get("/Q/health").status == 200
    assert shop.get().text == shop.version


def test_those_awake_share_the_memory(hosting):
    # A worker counts for at least 8 MB, so these could fill the machine.
    memory = int(Path("/proc/meminfo").read_text().split()[1]) * 1024
    workers = memory // (8 * MIB)
    if workers > min(32768, resource.getrlimit(resource.RLIMIT_NOFILE)[1] // 4):
        pytest.skip("the limits here refuse every pool that fills the memory")
    large = hosting.add("large", workers=workers, idleTimeout=BRIEF)
    small = hosting.add("small")
    server = hosting.start({"workers": DEFAULT})
    awake = large.hold().wait()
    held = [small.hold().wait(), small.hold().wait(), small.hold()]
    server.wait_for_log(r"small\.test\] Pool: 1 instance with 1 to 2 workers")
    assert large.get().status == 200 and not held[-1].has_begun

    awake.finish()
    held[-1].wait()
    assert [each.finish().status for each in held] == [200] * 3


@needs_root
def test_sleeps_leave_nothing_behind(hosting):
    shop, _ = hosting.add("shop", idleTimeout=0.01), hosting.add("blog")
    server = hosting.start()
    own = [server.supervisor, *server.instances]

    def cycle():
        let_one_fall_asleep(shop)
        hosting.wait_until_all_sleep()

    cycle()
    before = [footprint(pid) for pid in own]
    for _ in range(10):
        cycle()
    wait_until(
        lambda: all(map(tuple.__le__, map(footprint, own), before)),
        "descriptors to close",
    )
    assert processes.children(server.supervisor) == server.instances
