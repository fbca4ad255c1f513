"""The directories that root hands to the worker user."""

import os

import pytest

from tests.harness import WORKER_USER
from tests.harness.sample_site import needs_root

pytestmark = needs_root

WORKER = (WORKER_USER.pw_uid, WORKER_USER.pw_gid)
ROOT = (0, 0)


def owner(path):
    found = path.lstat()
    return found.st_uid, found.st_gid


@pytest.fixture
def secret(site):
    """A file of root's, in a directory of root's."""
    file = site.directory / "private" / "secret"
    file.parent.mkdir()
    file.touch()
    yield file
    assert owner(file) == owner(file.parent) == ROOT


@pytest.mark.smoke
def test_a_directory_is_handed_over_with_its_content(serve, site):
    storage = site.directory / "storage"
    (storage / "logs").mkdir(parents=True)
    (storage / "logs/app.log").write_text("old")
    site.php("log.php", "echo file_put_contents('../storage/logs/app.log', 'new');")
    assert serve(settings={"writable": [f"{storage}/"]}).get("/log.php").text == "3"
    assert {owner(path) for path in (storage, *storage.rglob("*"))} == {WORKER}


def test_missing_directories_are_made_also_by_a_reload(serve, site):
    keys = ("Q.web.cache.dir", "Q.web.appCache.dir", "precompress.dir")
    paths = {key: site.directory / "var" / key for key in keys}
    server = serve(settings=paths)
    assert {owner(path) for path in paths.values()} == {WORKER}
    assert owner(site.directory / "var") == ROOT
    server.replace({"writable": [site.directory / "later"]})
    assert owner(site.directory / "later") == WORKER


def test_links_within_it_are_not_followed(serve, site, secret):
    (site.scratch / "file").symlink_to(secret)
    (site.scratch / "directory").symlink_to(secret.parent)
    os.link(secret, site.scratch / "hard")
    (site.scratch / "plain").touch()
    server = serve(settings={"writable": [site.scratch]})
    server.wait_for_log(r"\[warning\] not handed.*/hard: .*hard link")
    assert owner(site.scratch / "plain") == WORKER


@pytest.mark.parametrize("name", ["link", "link/", "link/below"])
def test_a_link_on_the_way_is_not_followed(serve, site, secret, name):
    (site.scratch / "link").symlink_to(secret.parent)
    server = serve(settings={"writable": [f"{site.scratch}/{name}"]})
    server.wait_for_log(r"\[warning\] not handed.*is a link")
    assert list(secret.parent.iterdir()) == [secret]


def test_a_link_on_the_way_that_only_root_can_change_is_followed(serve, secret):
    (secret.parent / "real").mkdir()
    (secret.parent / "link").symlink_to("real")
    serve(settings={"writable": [secret.parent / "link/cache"]})
    assert owner(secret.parent / "real/cache") == WORKER


def test_a_file_stops_the_start(serve, secret):
    with pytest.raises(ChildProcessError, match="secret.*writable.*not a directory"):
        serve(settings={"writable": [secret]})


def test_the_depth_has_a_limit(serve, site):
    deepest = site.scratch.joinpath(*["d"] * 130)
    deepest.mkdir(parents=True)
    serve(settings={"writable": [site.scratch]}).wait_for_log("too deep")
    assert (owner(site.scratch / "d"), owner(deepest)) == (WORKER, ROOT)
