"""Instances can read every user's static files, and send each only for its own site."""

import gzip
import os
import shutil

import pytest

from tests.e2e.users.customers import (
    ADA,
    BOB,
    EVE,
    WEB_GROUP,
    Hosting,
    give_tree,
    set_acl,
)
from tests.harness import programs, variant, wait_until
from tests.harness.sample_site import needs_root

pytestmark = needs_root

TEXT = "body { color: red }\n" * 200


@pytest.fixture(scope="module")
def running():
    """Links may lead anywhere, so that only the users' rights stand in the way."""
    with Hosting() as hosting:
        hosting.secret = hosting.ada.write("secret.txt", "secret", 0o640)
        hosting.files = hosting.directory / "files"
        hosting.files.mkdir(0o755)
        hosting.bob.home.chmod(0o750)
        hosting.start(
            {"followSymlinks": True, "accel.mappings": {"/f/": hosting.files}}
        )
        yield hosting


def test_a_link_to_a_private_file(running):
    for customer in running.customers:
        customer.link("absolute.txt", running.secret)
        customer.link("relative.txt", "../../../ada/site/public/secret.txt")
        customer.link("directory", running.ada.root)
    for target in ("/absolute.txt", "/relative.txt", "/directory/secret.txt"):
        assert [c.fetch(target) for c in running.customers] == ["secret", 403, 403]
    assert running.eve.fetch("/directory/name.txt") == "ada"


def test_a_link_to_an_open_file_in_a_closed_home(running):
    for customer in running.customers:
        customer.link("bob.txt", running.bob.root / "name.txt")
    assert [c.fetch("/bob.txt") for c in running.customers] == [403, "bob", 403]


def test_a_link_to_the_descriptors_of_the_instance(running):
    assert running.bob.fetch("/name.txt") == "bob"
    running.eve.link("fd", "/proc/self/fd")
    with running.server.client() as client:
        host = {"Host": running.eve.host}
        statuses = {client.get(f"/fd/{n}/name.txt", host).status for n in range(64)}
    assert statuses == {403}


def test_a_hard_link(running):
    for customer in (running.ada, running.eve):
        os.link(running.secret, customer.root / "hard.txt")
    assert (running.ada.fetch("/hard.txt"), running.eve.fetch("/hard.txt")) == (
        "secret",
        403,
    )


def test_a_file_is_no_directory(running):
    assert running.ada.fetch("/name.txt/") == 404


def test_an_inherited_accel_mapping(running):
    running.ada.write(running.files / "invoice.txt", "invoice", 0o640)
    running.eve.link(running.files / "link.txt", running.secret)
    for name, content in (("invoice.txt", "invoice"), ("link.txt", "secret")):
        code = f"header('X-Accel-Redirect: /f/{name}');"
        assert [c.fetch(c.script(code)) for c in running.customers] == [
            content,
            403,
            403,
        ]


@pytest.mark.parametrize("suffix, coding", [("gz", "gzip"), ("br", "br")])
def test_a_compressed_sibling(running, suffix, coding):
    name = f"{coding}.css"
    for customer in (running.ada, running.eve):
        customer.write(name, TEXT)
    private = running.ada.write(f"../private.{suffix}", "secret", 0o640)
    bodies = []
    for customer in (running.ada, running.eve):
        customer.link(f"{name}.{suffix}", private)
        bodies.append(customer.get(f"/{name}", {"Accept-Encoding": coding}).body)
    assert bodies[0] == b"secret" != bodies[1]


def test_a_compressed_variant(running):
    ada, eve, accepts = running.ada, running.eve, {"Accept-Encoding": "gzip"}
    for customer in running.customers:
        file = customer.write("same.css", customer.name + TEXT, 0o640)
        os.utime(file, (1e9, 1e9))
        body = customer.get("/same.css", accepts).body
        assert gzip.decompress(body).decode() == customer.name + TEXT
    eve.link("other.css", ada.root / "same.css")
    assert eve.get("/other.css", accepts).status == 403


def test_an_acl_grants_and_denies(running):
    ada, bob, eve = running.customers
    granted = ada.write("../granted.txt", "granted", 0o600)
    set_acl(granted, groups=[(BOB, 4)])
    denied = ada.write("../denied.txt", "denied")
    set_acl(denied, users=[(EVE, 0)])
    for customer in (bob, eve):
        customer.link("granted.txt", granted)
        customer.link("denied.txt", denied)
    assert (bob.fetch("/granted.txt"), eve.fetch("/granted.txt")) == ("granted", 403)
    assert (bob.fetch("/denied.txt"), eve.fetch("/denied.txt")) == ("denied", 403)


def test_a_file_for_its_owner_alone_is_refused_with_advice(hosting):
    upload = hosting.ada.write("upload.txt", "upload", 0o600)
    server = hosting.start()
    assert hosting.ada.fetch("/upload.txt") == 403
    server.wait_for_log(r"403 for .*upload.txt: .*chmod g\+r")
    upload.chmod(0o640)
    assert hosting.ada.fetch("/upload.txt") == "upload"


@pytest.mark.parametrize("home_mode", [0o700, 0o750], ids=oct)
def test_deploys_in_closed_homes(hosting, home_mode):
    ada, bob, eve = hosting.customers
    ada.settings = {"preset": "laravel"}
    bob.settings = {"followSymlinks": [bob.project / "shared/storage"]}
    eve.settings = {"followSymlinks": True}

    def deploy(customer, number):
        release = customer.project / f"releases/{number}"
        public = release / "public"
        customer.write(public / "index.php", f"<?php echo 'page {number}';")
        customer.write(public / "app.txt", f"file {number}")
        customer.link(release / "storage", "../../shared/storage")
        customer.link(public / "storage", release / "storage/app/public")
        customer.link(public / "up", "../storage/app/public")
        customer.link(public / "shared", "../../../shared/storage/app/public")
        customer.link(customer.project / "current", f"releases/{number}")

    def assert_serves(number):
        for customer in hosting.customers:
            assert customer.fetch("/") == f"page {number}"
            assert customer.fetch("/app.txt") == f"file {number}"
            for way in ("storage", "up", "shared"):
                assert customer.fetch(f"/{way}/photo.txt") == customer.name

    for customer in hosting.customers:
        photo = customer.project / "shared/storage/app/public/photo.txt"
        customer.write(photo, customer.name)
        deploy(customer, 1)
        customer.root = customer.project / "current/public"
        customer.home.chmod(home_mode)
    hosting.start()
    assert_serves(1)
    for customer in hosting.customers:
        deploy(customer, 2)
    assert hosting.reload() is None
    assert_serves(2)


def test_roots_that_share_the_web_servers_group(hosting):
    ada, eve = hosting.ada, hosting.eve
    eve.link("ada.txt", ada.root / "name.txt")
    for customer in hosting.customers:
        give_tree(customer.home, customer.uid, WEB_GROUP, (0o750, 0o640))
    server = hosting.start({"followSymlinks": True})
    assert [c.fetch("/name.txt") for c in hosting.customers] == ["ada", "bob", "eve"]
    assert [c.reads(ada.root / "name.txt") for c in (ada, eve)] == ["ada", False]
    assert eve.fetch("/ada.txt") == 403
    assert "is in the group of" not in server.log

    eve.settings = {"group": str(WEB_GROUP)}
    assert hosting.reload() is None
    server.wait_for_log(f"PHP that runs as {EVE} is in the group of {ada.root}")


def test_links_are_allowed_for_one_host_at_a_time(hosting):
    ada, bob, eve = hosting.customers
    public = ada.write("../storage/app/public/photo.txt", "photo").parent
    ada.settings = {"preset": "laravel"}
    bob.settings = {"followSymlinks": [public]}
    for customer in hosting.customers:
        customer.link("storage", public)
    bob.link("other.txt", ada.root / "name.txt")
    eve.link("own.txt", eve.write("../storage/app/public/own.txt", "own"))
    hosting.start()
    assert [c.fetch("/storage/photo.txt") for c in hosting.customers] == [
        "photo",
        "photo",
        403,
    ]
    assert (bob.fetch("/other.txt"), eve.fetch("/own.txt")) == (403, 403)


@pytest.mark.parametrize("swapped", ["storage/app/public", "public"])
def test_a_directory_that_is_swapped_for_a_link_to_a_neighbour(hosting, swapped):
    ada, eve = hosting.ada, hosting.eve
    ada.home.chmod(0o750)
    ada.write("secret.txt", "secret")
    eve.settings = {"preset": "laravel", "user": str(EVE)}
    eve.link("storage", eve.write("../storage/app/public/own.txt", "own").parent)
    target = "/secret.txt" if swapped == "public" else "/storage/secret.txt"
    hosting.start(expected_errors=["eve.test"])
    assert eve.fetch("/storage/own.txt") == "own"

    shutil.rmtree(eve.project / swapped)
    eve.link(eve.project / swapped, ada.root)
    for step in (lambda: None, hosting.reload, hosting.start):
        step()
        assert ada.fetch("/secret.txt") == "secret"
        assert eve.fetch(target) in (403, 404)


def test_a_root_that_is_replaced_without_a_reload(hosting):
    ada = hosting.ada
    ada.home.chmod(0o700)
    hosting.start()
    assert ada.fetch("/name.txt") == "ada"
    ada.root.rename(ada.project / "previous")
    ada.write("new.txt", "new")
    wait_until(lambda: ada.fetch("/new.txt") == "new", "the new root")
    assert ada.runs_as() == ADA


@pytest.mark.full
@pytest.mark.skipif(variant.current().warms_up, reason="a warm-up keeps a site awake")
def test_a_crawl_of_a_thousand_sleeping_sites_needs_few_descriptors(hosting):
    hosts = {}
    for number in range(1000):
        customer = hosting.customers[number % 3]
        project = customer.home / str(number)
        customer.write(project / "storage/app/public/a.txt", str(number))
        customer.link(project / "public/storage", "../storage/app/public")
        hosts[f"{number}.test"] = {"root": project / "public", "preset": "laravel"}
        customer.home.chmod(0o700)
    limited = [programs.installed("prlimit"), "--nofile=1024"]
    server = hosting.start({"hosts": hosts}, launcher=limited)
    with server.client() as client:
        for number in [*range(1000)] * 2:
            response = client.get("/storage/a.txt", {"Host": f"{number}.test"})
            assert (response.status, response.text) == (200, str(number))
    assert set(server.pids) == {server.supervisor, *server.instances}
