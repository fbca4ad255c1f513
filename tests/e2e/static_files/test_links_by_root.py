"""Links that only root controls lead out of the root, and no others do."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.harness import BUILD_DIR, IS_ROOT, WORKER_USER, Velocity
from tests.harness.checking import check

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="only root can make root's links")

USER = f"--user={WORKER_USER.pw_name}"
FOLLOWED = {
    "/relative.txt": "../share/note.txt",
    "/absolute.txt": "{top}/share/note.txt",
    "/chained.txt": "../share/onward.txt",
    "/script.php": "../share/script.php",
    "/assets": "../share",
}
REFUSED = {
    "/uploads/roots.txt": "../../share/note.txt",
    "/group/roots.txt": "../../share/note.txt",
    "/sticky/roots.txt": "../../share/note.txt",
    "/foreign.txt": "../share/note.txt",
    "/into.txt": "../data/note.txt",
    "/data": "../data",
    "/through.txt": "../data/onward.txt",
    "/below.txt": "../data/roots/note.txt",
    "/detour.txt": "../data/../share/note.txt",
    "/source.txt": "../share/script.php",
}


@pytest.fixture
def root():
    """As a package lays it out: all is root's, but for `uploads` and `../data`."""
    with tempfile.TemporaryDirectory(prefix="velocity-site-") as name:
        top = Path(name).resolve()
        root = top / "public"
        modes = dict.fromkeys(["", "public", "share", "data", "data/roots"], 0o755)
        modes |= {"public/uploads": 0o755, "public/group": 0o775}
        for directory, mode in (modes | {"public/sticky": 0o1777}).items():
            (top / directory).mkdir(exist_ok=True)
            (top / directory).chmod(mode)
        for directory in ("share", "data", "data/roots"):
            (top / directory / "note.txt").write_text("outside")
            (top / directory / "onward.txt").symlink_to(top / "share/note.txt")
        (top / "share/script.php").write_text("<?php echo 'outside';")
        (root / "link.php").write_text("<?php echo symlink($_GET['to'], $_GET['at']);")
        for link, target in (FOLLOWED | REFUSED).items():
            (root / link[1:]).symlink_to(target.format(top=top))
        for path in (root / "uploads", root / "foreign.txt", top / "data"):
            os.lchown(path, WORKER_USER.pw_uid, WORKER_USER.pw_gid)
        yield root


def test_only_links_that_root_alone_controls_are_followed(root):
    followed = [
        *FOLLOWED.keys() - {"/assets"},
        "/assets/note.txt",
        "/assets/script.php",
    ]
    refused = [*REFUSED, "/data/note.txt", "/data/roots/note.txt"]
    with Velocity(root, USER) as server:
        texts = {path: server.get(path).text for path in followed}
        assert texts == dict.fromkeys(followed, "outside")
        statuses = {path: server.get(path).status for path in refused}
        assert statuses == dict.fromkeys(refused, 403)


@pytest.mark.parametrize("target", ["../../share/note.txt", "../relative.txt"])
def test_a_link_that_php_made_leads_nowhere(root, target):
    with Velocity(root, USER) as server:
        assert server.get(f"/link.php?to={target}&at=uploads/made.txt").text == "1"
        assert server.get("/uploads/made.txt").status == 403
        server.wait_for_log(f"others than root can write to {root}/uploads")


def test_none_is_followed_when_php_runs_as_root(root):
    with Velocity(root, "--user=root", settings={"allowRootWorkers": True}) as server:
        assert server.get("/link.php?to=../share/note.txt&at=made.txt").text == "1"
        assert server.get("/made.txt").status == 403


def test_false_refuses_them_and_a_list_adds_to_them(root):
    with Velocity(root, USER, settings={"followSymlinks": False}) as server:
        assert server.get("/relative.txt").status == 403
        server.replace({"followSymlinks": [root.parent / "data"]})
        assert server.get("/relative.txt").text == "outside"
        assert server.get("/data/note.txt").text == "outside"


def named_links(text, root):
    lines = [line for line in text.splitlines() if " will get 403: " in line]
    return {line.split(" will get")[0].split(str(root))[1] for line in lines}


def test_check_and_doctor_name_the_refused_links(root):
    (root / "assets/loop").symlink_to(root)
    (root / "assets/deep.txt").symlink_to("../data/note.txt")
    (root / ".hidden").symlink_to("../data")
    (root / "dangling").symlink_to("nowhere")
    expected = {*REFUSED, "/assets/deep.txt"}

    checked = check(f"--root={root}", USER)
    assert (checked.status, named_links(checked.log, root)) == (0, expected)
    command = [BUILD_DIR / "velocity", "doctor", f"--root={root}", USER]
    doctor = subprocess.run(command, env={}, capture_output=True, text=True)
    assert named_links(doctor.stdout, root) == expected


def test_check_counts_the_links_beyond_twenty(root):
    for number in range(25 - len(REFUSED)):
        (root / f"uploads/{number}").symlink_to("../../share")
    log = check(f"--root={root}", USER).log
    assert len(named_links(log, root)) == 20
    assert "5 more links will get 403" in log
