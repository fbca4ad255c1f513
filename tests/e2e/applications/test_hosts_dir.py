"""One file for each host, and reloads that add and remove them."""

import json

import pytest

from tests.e2e.applications.hosting import wait_until_gone
from tests.harness import wait_until


def test_files_as_editors_and_package_managers_leave_them(hosting):
    shop = hosting.add("shop")
    text = json.dumps(
        {"root": "../shop.test/current", "aliases": ["www.shop.test"]}, indent=2
    )
    shop.file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    for name in (
        "shop.test.json~",
        "shop.test.json.dpkg-old",
        ".shop.test.json.swp",
        "README",
    ):
        (hosting.directory / name).write_text("{")
    (hosting.directory / "blog.test.conf").write_text("{}")

    server = hosting.start()

    assert server.get("/", {"Host": "www.shop.test"}).text == shop.version
    assert server.log.count("is ignored") == 1
    assert "blog.test.conf is ignored" in server.log


def test_a_host_may_be_named_only_once(hosting):
    shop = hosting.add("shop")
    with pytest.raises(ChildProcessError, match="shop.test is named twice"):
        hosting.start({"hosts": {"shop.test": {"root": shop.root}}})


def test_a_broken_file_changes_nothing(hosting):
    shop, blog = hosting.add("shop"), hosting.add("blog")
    hosting.start(expected_errors=["not valid JSON"])
    before = shop.pids()
    blog.file.write_text('{"root": ')
    assert f"{blog.file} is not valid JSON" in hosting.reload()
    assert shop.pids()[1] == before[1]
    assert blog.get().text == blog.version


def test_hosts_come_and_go(hosting, site):
    shop = hosting.add("shop")
    server = hosting.start(expected_errors=["takes new instances"])
    pid_file = site.scratch / "job"
    job = site.php(
        "../job.php", f"file_put_contents('{pid_file}', getmypid()); sleep(600);"
    )
    blog = hosting.add("blog", jobs={"mail": {"script": job}})
    assert "a new one needs velocity reload" in blog.deploy()
    assert blog.get().status == 404

    assert hosting.reload() is None
    assert [shop.get().text, blog.get().text] == [shop.version, blog.version]
    job_pid = wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the job")
    pids, held = blog.pids(), blog.hold().wait()

    blog.file.unlink()
    assert "takes new instances" in blog.deploy()
    assert hosting.reload() is None
    assert [shop.get().text, blog.get().status] == [shop.version, 404]
    assert held.finish().text == blog.version
    held.wire.close()
    wait_until_gone(int(job_pid), *pids)
    wait_until(lambda: len(server.instances) == 1, "the old instances to end")

    blog.configure({})
    assert hosting.reload() is None
    assert blog.get().text == blog.version


def test_a_host_without_a_root_never_gets_the_env_of_another(hosting, site):
    site.php("index.php", "echo getenv('WHO');")
    site.php("up.php", "")
    hosting.add("shop")
    for name in "ab":
        (hosting.directory / f"{name}.test.json").write_text(
            json.dumps({"env": {"WHO": name}})
        )
    settings = {"root": site.root, "health.path": "/up.php"}
    server = hosting.start(settings, expected_errors=["answered 500"])
    assert server.get("/", {"Host": "b.test"}).text == "b"

    (hosting.directory / "a.test.json").unlink()
    site.php("up.php", "http_response_code(500);")
    assert "answered 500" in hosting.reload()
    assert server.get("/", {"Host": "b.test"}).text == "b"
