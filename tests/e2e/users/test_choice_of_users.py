"""Whom each of several applications runs as, and whose its writable directories are."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.users.customers import ADA, BOB, DEPLOYER, EVE, WEB_GROUP, give_tree
from tests.harness import BUILD_DIR, processes, wait_until
from tests.harness.sample_site import needs_root

pytestmark = needs_root


def instance_uid(server):
    wait_until(lambda: len(server.instances) == 1, "the old instance to end")
    return int(processes.status(*server.instances)["Uid"].split()[0])


def owners(top):
    return {path.lstat().st_uid for path in (top, *top.rglob("*"))}


@pytest.mark.parametrize("way", ["link", "moved link", "moved directory"])
def test_a_user_cannot_choose_to_run_as_a_neighbour(hosting, way):
    ada, eve = hosting.ada, hosting.eve
    uploads = ada.mkdir(ada.project / "uploads")
    uploads.chmod(0o777)
    shutil.rmtree(eve.root)
    if way == "moved directory":
        uploads.rename(eve.root)
    else:
        (eve if way == "link" else ada).link(eve.root, uploads)
    server = hosting.start(expected_errors=["must not choose"])
    server.wait_for_log(f"the user {EVE} decides .* must not choose whom PHP runs as")
    assert (eve.fetch("/"), ada.runs_as()) == (503, ADA)

    eve.settings = {"user": str(EVE)}
    assert hosting.reload() is None
    assert eve.runs_as() == EVE


def test_a_reload_takes_no_user_from_a_swapped_root(hosting):
    ada, eve = hosting.ada, hosting.eve
    hosting.start()
    shutil.rmtree(eve.root)
    eve.link(eve.root, ada.root)
    assert hosting.reload() is None
    assert (eve.fetch("/name.txt"), eve.runs_as()) == ("ada", EVE)


def test_the_links_of_a_user_who_deploys_are_followed(hosting):
    ada = hosting.ada
    ada.write(ada.project / "releases/1/name.txt", "released")
    ada.root = ada.link(ada.project / "current", "releases/1")
    for path in (ada.project, ada.project / "releases", ada.root):
        os.lchown(path, DEPLOYER, DEPLOYER)
    hosting.start()
    assert (ada.fetch("/name.txt"), ada.runs_as()) == ("released", ADA)


def test_a_named_user_keeps_the_group_of_its_root_across_a_reload(hosting):
    ada = hosting.ada
    give_tree(ada.root, DEPLOYER, WEB_GROUP, (0o751, 0o644))
    ada.settings = {"user": str(ADA)}
    server = hosting.start()
    instances = server.instances
    assert hosting.reload() is None
    assert (server.instances, ada.fetch("/name.txt")) == (instances, "ada")


def test_one_user_at_the_top_level_holds_for_all(hosting):
    hosting.ada.write("upload.txt", "upload", 0o600)
    server = hosting.start({"user": str(ADA)})
    assert [c.runs_as() for c in hosting.customers] == [ADA] * 3
    assert (instance_uid(server), hosting.ada.fetch("/upload.txt")) == (ADA, "upload")


def test_from_one_user_to_several_and_back(hosting):
    ada, bob, _ = hosting.customers
    for customer in (ada, bob):
        give_tree(customer.home, customer.uid, WEB_GROUP, (0o750, 0o640))
    hosting.customers = [ada]
    server = hosting.start()
    assert (ada.run("return posix_getegid();"), instance_uid(server)) == (
        WEB_GROUP,
        ADA,
    )

    began, gate = ada.project / "began", ada.project / "gate"
    slow = ada.script(
        f"touch('{began}');"
        f"while (!is_file('{gate}')) {{ usleep(2000); clearstatcache(); }} return 1;"
    )
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(ada.fetch, slow)
        try:
            wait_until(began.exists, "the slow script")
            hosting.customers = [ada, bob]
            assert hosting.reload() is None
            assert [c.reads(bob.root / "name.txt") for c in (ada, bob)] == [
                False,
                "bob",
            ]
        finally:
            gate.touch()
        assert answer.result() == "1"
    assert instance_uid(server) not in (0, ADA, BOB)
    assert [c.fetch("/name.txt") for c in (ada, bob)] == ["ada", "bob"]

    hosting.customers = [ada]
    assert hosting.reload() is None
    assert instance_uid(server) == ADA
    assert (ada.fetch("/name.txt"), ada.runs_as(), bob.fetch("/")) == ("ada", ADA, 404)


def test_no_old_release_stays_in_a_group_that_a_new_neighbour_has(hosting):
    ada, bob, _ = hosting.customers
    for customer in (ada, bob):
        give_tree(customer.home, customer.uid, WEB_GROUP, (0o750, 0o640))
    hosting.customers = [ada]
    hosting.start()
    ada.root.rename(ada.project / "away")
    hosting.customers = [ada, bob]
    assert ada.host in hosting.reload()
    assert bob.fetch("/name.txt") == 404


def test_no_old_release_is_served_by_instances_of_another_user(hosting):
    ada, bob, _ = hosting.customers
    bob.link("secret.txt", ada.write("secret.txt", "secret", 0o640))
    hosting.customers = [ada, bob]
    hosting.start({"followSymlinks": True})
    bob.settings = {"user": str(ADA), "php": {"version": "1.0"}}
    assert bob.host in hosting.reload()
    assert [c.fetch("/secret.txt") for c in (ada, bob)] == ["secret", 403]


def test_the_top_levels_writable_directories_go_to_whom_they_lie_with(hosting):
    ada, bob, _ = hosting.customers
    storages = [c.write("../storage/log", "old", 0o600).parent for c in (ada, bob)]
    give_tree(
        storages[1], ADA, ADA
    )  # From when all hosts ran as the first one's owner.
    elsewhere = hosting.directory / "var/cache"
    hosting.start({"writable": [*storages, elsewhere]})
    assert [owners(path) for path in (*storages, elsewhere)] == [{ADA}, {BOB}, {ADA}]
    assert [c.reads(storages[1] / "log") for c in (ada, bob)] == [False, "old"]
    assert hosting.reload() is None
    assert owners(storages[1]) == {BOB}


def test_a_directory_that_may_be_a_neighbours_waits_for_the_administrator(hosting):
    bob = hosting.bob
    storage = bob.write("../storage/log", "old").parent
    for path in (bob.home, bob.project, storage, storage / "log"):
        os.chown(path, 0, 0)
    server = hosting.start({"writable": [storage, hosting.directory]})
    for path in (storage, hosting.directory):
        server.wait_for_log(
            f"{path} is handed to nobody, since it may belong to bob.test"
        )
    assert (owners(storage), owners(bob.root)) == ({0}, {BOB})

    bob.settings = {"writable": [storage]}
    assert hosting.reload({"writable": []}) is None
    assert owners(storage) == {BOB}


def test_a_neighbours_file_in_a_writable_directory_stays_the_neighbours(hosting):
    eve = hosting.eve
    storage = eve.mkdir(eve.project / "storage")
    moved = hosting.ada.write(storage / "session", "secret", 0o600)
    (storage / "plain").touch()
    eve.settings = {"writable": [storage]}
    hosting.start().wait_for_log("not handed .*session: it is another application's")
    assert (owners(moved), owners(storage / "plain")) == ({ADA}, {EVE})


def test_a_deploy_of_one_application_respects_the_others(hosting):
    ada, bob, _ = hosting.customers
    storage = bob.write("../storage/log", "old").parent
    pid_file = hosting.directory / "server.pid"
    server = hosting.start({"pidFile": pid_file, "writable": [storage]})
    command = [
        BUILD_DIR / "velocity",
        "reload",
        f"--pid={pid_file}",
        f"--app={ada.host}",
    ]
    subprocess.run(command, check=True)
    assert owners(storage) == {BOB}

    config = server.directory / "velocity.json"
    settings = json.loads(config.read_text())
    settings["Q"]["webserver"]["hosts"][ada.host]["group"] = str(WEB_GROUP)
    config.write_text(json.dumps(settings))
    server.expected_errors.append("not in its group")
    assert b"not in its group" in subprocess.run(command, capture_output=True).stderr


def test_directories_that_are_closed_to_the_instances(hosting):
    ada = hosting.ada
    spool, cache = ada.mkdir(ada.home / "spool"), ada.mkdir(ada.home / "cache")
    ada.home.chmod(0o700)
    server = hosting.start(
        {"spool.dir": spool, "spool.memory": 0, "Q.web.cache.dir": cache}
    )
    server.wait_for_log(f"spooling in /var/tmp, .* cannot write to {spool}")
    server.wait_for_log(f"{cache}/.generation empties no cache")
    target = ada.script("return strlen(file_get_contents('php://input'));")
    assert server.post(target, bytes(4 << 20), {"Host": ada.host}).json() == 4 << 20
