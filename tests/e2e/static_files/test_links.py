"""A link leads out of the root only as followSymlinks allows."""

import pytest

from tests.harness import Velocity


@pytest.fixture(autouse=True)
def links(site):
    for directory in ("storage", "storage-private"):
        site.write(f"../{directory}/note.txt", directory)
        site.php(f"../{directory}/script.php", f"echo '{directory}';")
        (site.root / directory).symlink_to(f"../{directory}")
    site.write("inner/note.txt", "inner")
    for link, target in {
        "relative.txt": "inner/note.txt",
        "absolute.txt": site.root / "inner/note.txt",
        "alias": "inner",
        "out.txt": "../storage/note.txt",
        "out.php": "../storage/script.php",
        "source.txt": "echo.php",
        "dangling.txt": "nowhere",
        "../storage/onward.txt": "../storage-private/note.txt",
    }.items():
        (site.root / link).symlink_to(target)
    site.give_to_worker()


def statuses(server, *paths):
    return {path: server.get(path).status for path in paths}


def test_links_within_the_root_work(serve):
    server = serve()
    for path in ("/relative.txt", "/absolute.txt", "/alias/note.txt"):
        assert server.get(path).text == "inner"
    assert server.get("/dangling.txt").status == 404


def test_links_out_of_the_root_get_403_and_name_the_setting(serve):
    server = serve()
    paths = ["/out.txt", "/out.php", "/storage/note.txt", "/storage/script.php/more"]
    assert statuses(server, *paths) == dict.fromkeys(paths, 403)
    server.wait_for_log("followSymlinks")


def test_a_listed_directory_is_allowed_and_no_other(serve, site):
    server = serve(settings={"followSymlinks": [site.directory / "storage"]})
    for path in ("/out.txt", "/out.php", "/storage/note.txt", "/storage/script.php"):
        assert server.get(path).text == "storage"
    paths = ["/storage-private/note.txt", "/storage/onward.txt"]
    assert statuses(server, *paths) == dict.fromkeys(paths, 403)


def test_true_allows_every_link(serve):
    server = serve(settings={"followSymlinks": True})
    assert server.get("/storage/onward.txt").text == "storage-private"


@pytest.mark.parametrize("follow", [False, True])
def test_a_link_does_not_reveal_php_source(serve, follow):
    assert serve(settings={"followSymlinks": follow}).get("/source.txt").status == 403


def test_the_root_may_be_a_link_and_is_resolved_once(site):
    current = site.directory / "current"
    current.symlink_to("public")
    with Velocity(current) as server:
        current.unlink()
        current.symlink_to("storage")
        assert server.get("/hello.txt").text == "hello"
        assert server.get("/describe.php").json()["DOCUMENT_ROOT"] == str(site.root)
