"""An application in trouble delays and stops no other, and recovers by itself."""

import os
import signal

import pytest

from tests.e2e.applications.hosting import wait_until_gone
from tests.harness import wait_until


@pytest.fixture
def blog(hosting):
    """The neighbour. It is also the first host, so the others stand for themselves."""
    return hosting.add("blog")


def start(hosting, **settings):
    return hosting.start(settings, expected_errors=[r"shop\.test"])


def assert_only_it_fails(hosting, shop, blog):
    assert shop.get().status == 503
    assert blog.get().text == blog.version
    assert hosting.server.get("/Q/health").status == 200


@pytest.mark.smoke
def test_a_saturated_one(hosting, blog):
    shop = hosting.add("shop", workers=1, maxPending=2)
    start(hosting)
    held = [shop.hold().wait(), shop.hold(), shop.hold()]
    assert blog.get().text == blog.version
    assert_only_it_fails(hosting, shop, blog)
    assert shop.get("/version.txt").text == shop.version
    for each in held:
        each.release()
    assert [each.finish().status for each in held] == [200] * 3
    assert shop.get().text == shop.version


def test_its_queue_leaves_connections_for_the_others(hosting, blog):
    shop = hosting.add("shop", workers=1)
    start(hosting, maxConnections=8)
    held = [shop.hold().wait()]
    for _ in range(40):
        held.append(shop.hold())
        assert blog.get().text == blog.version
        if held[-1].wire.readable():
            assert held[-1].wire.read_response().status == 503
            held.pop().wire.close()
    assert 8 < len(held) < 32
    for each in held:
        each.release()


def test_crashing_workers(hosting, blog):
    shop = hosting.add("shop")
    shop.php("crash.php", "posix_kill(getmypid(), 9);")
    start(hosting)
    held = blog.hold().wait()
    assert [shop.get("/crash.php").status for _ in range(5)] == [502] * 5
    assert held.finish().status == 200
    assert shop.get().text == shop.version


def test_a_crashing_zygote(hosting, blog):
    shop = hosting.add("shop")
    start(hosting)
    neighbour = blog.pids()
    for _ in range(3):
        worker, zygote = shop.pids()
        os.kill(zygote, signal.SIGKILL)
        wait_until(
            lambda: shop.pids()[1] not in (zygote, hosting.server.supervisor),
            "a zygote",
        )
        wait_until_gone(worker)
    assert blog.pids()[1] == neighbour[1]


def test_a_root_that_is_missing_at_the_start(hosting, blog):
    shop = hosting.add("shop")
    shop.root.unlink()
    server = start(hosting)
    assert str(shop.root) in server.log
    assert_only_it_fails(hosting, shop, blog)
    shop.upload()
    shop.wait_until_it_serves()


def test_a_root_that_goes_while_it_sleeps(hosting, blog):
    shop = hosting.add("shop", idleTimeout=0.05)
    start(hosting)
    wait_until_gone(*shop.pids())
    release = shop.root.resolve()
    moved = release.rename(shop.directory / "moved")
    assert shop.get().status != 200
    assert blog.get().text == blog.version
    moved.rename(release)
    shop.wait_until_it_serves()


@pytest.mark.parametrize("fault", ["missing", "fatal"])
def test_a_bad_php_ini(hosting, site, blog, fault):
    ini = site.directory / "shop.ini"
    if fault == "fatal":
        ini.write_text("allow_call_time_pass_reference=1\n")
    shop = hosting.add("shop", php={"ini": ini})
    start(hosting)
    assert_only_it_fails(hosting, shop, blog)
    ini.write_text("")
    shop.wait_until_it_serves()


@pytest.fixture(
    params=[
        "throw new Error('no database');",
        "posix_kill(getmypid(), 9);",
        "sleep(600);",
    ],
    ids=["throws", "crashes", "hangs"],
)
def warmup(site, request):
    """It has its fault for as long as scratch/broken exists."""
    code = f"if (file_exists('{site.scratch}/broken')) {request.param}"
    return {"warmup": site.php("../warmup.php", code), "warmupTimeout": 0.5}


def test_a_warmup_that_fails_at_the_start(hosting, site, blog, warmup):
    shop = hosting.add("shop", **warmup)
    (site.scratch / "broken").touch()
    start(hosting)
    assert_only_it_fails(hosting, shop, blog)
    assert shop.get("/version.txt").text == shop.version
    (site.scratch / "broken").unlink()
    shop.wait_until_it_serves()


def test_a_warmup_that_fails_later(hosting, site, blog, warmup):
    shop = hosting.add("shop", **warmup)
    start(hosting)
    shop.wait_until_it_serves()
    pids = shop.pids()
    (site.scratch / "broken").touch()
    for pid in reversed(pids):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: shop.get().status == 503, "refusals")
    assert_only_it_fails(hosting, shop, blog)
    (site.scratch / "broken").unlink()
    shop.wait_until_it_serves()


def test_a_hanging_warmup_holds_up_no_start_deploy_or_stop(hosting, site, blog):
    shop = hosting.add("shop", warmup=site.php("../warmup.php", "sleep(600);"))
    start(hosting)
    assert blog.get().text == blog.version
    hanging = shop.begin_deploy()
    hosting.server.wait_for_log(r"Deploying shop\.test")
    blog.upload()
    assert blog.deploy() is None
    assert blog.get().text == blog.version and hanging.poll() is None


def test_a_reload_deploys_the_others_though_one_fails(hosting, blog):
    shop = hosting.add("shop", health={"path": "/"})
    start(hosting)
    old = shop.version
    shop.upload({"index.php": "http_response_code(500);"})
    blog.upload()
    assert "these applications go on as before: shop.test" in hosting.reload()
    assert [shop.get().text, blog.get().text] == [old, blog.version]
