"""A plain reload deploys every application, and replaces instances only if it must."""

import shutil

import pytest

from tests.e2e.applications.hosting import wait_until_gone
from tests.harness import BUILD_DIR


@pytest.mark.smoke
def test_instances_and_connections_stay(hosting):
    shop, blog = hosting.add("shop"), hosting.add("blog")
    server = hosting.start({"instances": 2, "keepAlive.timeout": 60})
    instances, wire = server.instances, server.wire()
    assert wire.exchange(shop.request()).text == shop.version
    assert wire.exchange(blog.request("/version.txt")).status == 200

    shop.upload({"index.php": "echo getenv('TIER');"})
    shop.configure({"env": {"TIER": "new"}, "workers": 3})
    blog.upload()
    assert server.reload({"php.values": {"precision": 5}}) is None

    assert server.instances == instances
    assert "[blog.test] Pool:" not in server.log
    assert wire.exchange(shop.request()).text == "new"
    assert wire.exchange(blog.request()).text == blog.version


def test_new_rules_take_new_instances(hosting):
    shop, blog = hosting.add("shop"), hosting.add("blog")
    server = hosting.start()
    old = [*server.instances, *blog.pids()]
    held = blog.hold().wait()
    shop.configure({"rules": [{"path": "^/closed", "status": 410}]})
    assert hosting.reload() is None
    assert [shop.get("/closed").status, blog.get("/closed").status] == [410, 200]
    assert held.finish().text == blog.version
    held.wire.close()
    wait_until_gone(*old)


def test_one_that_fails_goes_on_with_the_new_instances(hosting):
    shop, blog = hosting.add("shop", health={"path": "/"}), hosting.add("blog")
    server = hosting.start(expected_errors=["answered 500"])
    instances, old = server.instances, shop.version
    shop.upload({"index.php": "http_response_code(500);"})
    blog.configure({"aliases": ["news.test"]})
    assert "go on as before: shop.test" in hosting.reload()
    wait_until_gone(*instances)
    assert shop.get().text == old
    assert server.get("/", {"Host": "news.test"}).text == blog.version


def test_a_replaced_program_runs_after_a_reload(hosting, tmp_path):
    program = tmp_path / "velocity"
    shutil.copy(BUILD_DIR / "velocity", program)
    (tmp_path / "velocity-php").symlink_to(BUILD_DIR / "velocity-php")
    shop, _ = hosting.add("shop"), hosting.add("blog")
    server = hosting.start(launcher=["sh", "-c", 'shift; exec "$0" "$@"', program])
    instances = server.instances
    assert server.get("/").reason == "Not Found"

    upgrade = tmp_path / "upgrade"
    upgrade.write_bytes(program.read_bytes().replace(b"Not Found", b"Not Known"))
    upgrade.chmod(0o755)
    upgrade.replace(program)
    assert shop.deploy() is None
    assert server.instances == instances

    assert hosting.reload() is None
    assert server.get("/").reason == "Not Known"
    assert shop.get().text == shop.version
    wait_until_gone(*instances)
