"""A site can purge only itself."""

import subprocess

import pytest

from tests.harness import BUILD_DIR, IS_ROOT, php

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="changing user needs root")

PAGE = "<?php header('Cache-Control: max-age=600'); header('Cache-Tag: shared');"


def test_a_purge_reaches_only_the_site_of_its_user(hosting):
    ada, bob, eve = hosting.customers
    for customer in hosting.customers:
        customer.write("page.php", PAGE)
    hosting.start({"Q.web.cache.enabled": True})

    def missing():
        statuses = {c: c.get("/page.php").header("X-Cache") for c in hosting.customers}
        return [c.name for c, status in statuses.items() if status == "MISS"]

    def run_in(directory, uid):
        command = [php.cli(), "-n", f"-dextension={BUILD_DIR}/velocity-php.so", "-r"]
        command.append("echo json_encode(velocity_cache_purge());")
        return subprocess.check_output(command, cwd=directory, user=uid, text=True)

    assert missing() == ["ada", "bob", "eve"]
    for arguments in (
        "",
        "tag: 'shared'",
        "url: ['/page.php', 'http://ada.test/page.php']",
    ):
        assert eve.run(f"return velocity_cache_purge({arguments});") is True
        assert missing() == ["eve"]
    many = "array_map('strval', range(1, 15000))"
    assert eve.run(f"return velocity_cache_purge(tag: {many});") is True
    assert missing() == ["eve"]

    assert "this user may not purge" in run_in(ada.root, bob.uid)
    assert missing() == []
    assert run_in(hosting.directory, bob.uid) == "true"
    assert missing() == ["bob"]
    assert run_in(ada.project, 0) == "true"
    assert missing() == ["ada"]
