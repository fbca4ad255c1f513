"""The README's first command, for root in a closed home directory."""

import re
import shutil
import subprocess

import pytest

from tests.e2e.packaging.machine import need_namespaces
from tests.harness import BUILD_DIR, REPOSITORY, Client, processes, wait_until

# The script writes to /run.
_IN_PRIVATE = (
    'mount -t tmpfs -o mode=755 tmpfs /run; eval "$1"; exec "$0" --port=0 --workers=1'
)


def users_below(supervisor):
    statuses = map(processes.status, processes.children(supervisor))
    return {uid for status in statuses for uid in status.get("Uid", "").split()}


@pytest.mark.parametrize(
    "preparation, user",
    [
        ("", "www-data"),
        (
            "grep -v ^www-data /etc/passwd >/run/p; mount --bind /run/p /etc/passwd",
            "nobody",
        ),
    ],
    ids=["www-data", "nobody"],
)
def test_the_example_is_served_and_not_by_root(tmp_path, preparation, user):
    need_namespaces()
    tmp_path.chmod(0o700)
    shutil.copytree(REPOSITORY / "examples/hello", tmp_path / "examples/hello")
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/build").symlink_to(shutil.which("true"))
    (tmp_path / "build").symlink_to(BUILD_DIR)
    script = shutil.copy(REPOSITORY / "scripts/run", tmp_path / "scripts")

    with subprocess.Popen(
        ["unshare", "--mount", "sh", "-ec", _IN_PRIVATE, script, preparation],
        cwd=tmp_path,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
        stderr=subprocess.PIPE,
        text=True,
        umask=0o077,
    ) as server:
        try:
            log = ""
            while not (address := re.search(r"Listening on \S+:(\d+)", log)):
                line = server.stderr.readline()
                assert line, log
                log += line
            assert f"Workers as: {user}:" in log
            with Client(int(address[1])) as client:
                assert "Hello, Ada!" in client.get("/?name=Ada").text
                assert client.get("/style.css").status == 200
            # The start does not wait for the PHP master to give up root.
            wait_until(lambda: "0" not in users_below(server.pid), "root to be gone")
        finally:
            server.terminate()
