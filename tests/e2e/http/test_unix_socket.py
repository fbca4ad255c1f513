"""--socket and --socket-mode."""

import signal
import socket
import stat

import pytest

from tests.harness import WORKER_USER, wait_until
from tests.harness.sample_site import needs_root
from tests.harness.traffic import Traffic


@pytest.fixture
def path(site):
    return site.scratch / "http.sock"


def refused(cause):
    return pytest.raises(ChildProcessError, match=f"(?s)ended with 1.*unix:.*{cause}")


@pytest.mark.smoke
def test_the_socket_is_the_workers_and_goes_at_the_stop(serve, path):
    server = serve(f"--socket={path}")
    assert server.get("/hello.txt").text == "hello"
    found = path.stat()
    assert (found.st_uid, found.st_gid) == (WORKER_USER.pw_uid, WORKER_USER.pw_gid)
    assert stat.S_IMODE(found.st_mode) == 0o660
    server.send_signal(signal.SIGTERM)
    assert server.wait_for_exit() == 0
    assert not path.exists()


def test_php_sees_the_addresses_that_nginx_gives(serve, path):
    seen = serve(f"--socket={path}").get("/describe.php").json()
    assert (seen["REMOTE_ADDR"], seen["SERVER_ADDR"]) == ("unix:", f"unix:{path}")
    assert seen["REMOTE_PORT"] == seen["SERVER_PORT"] == ""


def test_the_mode_is_set_and_follows_a_reload(serve, path):
    server = serve(settings={"socket": path, "socketMode": "0666"})
    assert stat.S_IMODE(path.stat().st_mode) == 0o666
    server.replace({"socketMode": "0600"})
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_stale_socket_is_replaced(serve, path):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    assert serve(f"--socket={path}").get("/hello.txt").text == "hello"


def test_a_live_socket_is_left_to_its_server(serve, path):
    first = serve(f"--socket={path}")
    with refused("another server"):
        serve(f"--socket={path}")
    assert first.get("/hello.txt").text == "hello"


def test_a_file_in_its_place_is_kept(serve, path):
    path.write_text("precious")
    with refused("not a socket"):
        serve(f"--socket={path}")
    assert path.read_text() == "precious"


@pytest.mark.parametrize(
    "name, cause", [("x" * 108, "may have 107"), ("missing/http.sock", "No such file")]
)
def test_an_impossible_path_stops_the_start(serve, site, name, cause):
    with refused(cause):
        serve(f"--socket={site.scratch / name}")


@needs_root
def test_root_follows_no_link_that_php_could_have_placed(serve, site, tmp_path):
    (site.scratch / "run").symlink_to(tmp_path)
    with refused("is a link"):
        serve(f"--socket={site.scratch}/run/http.sock")
    assert list(tmp_path.iterdir()) == []


def test_every_instance_gets_connections(serve, path):
    server = serve(f"--socket={path}", "--instances=3", "--workers=1")
    seen = set()
    wait_until(lambda: seen.add(server.get("/pid.php").text) or len(seen) == 3, "all")


def test_reloads_lose_no_connection(serve, path):
    server = serve(f"--socket={path}")
    with Traffic(server) as traffic:
        for count in (3, 2, 1):
            server.replace({"instances": count})
            traffic.let_flow()
        assert server.reload({"health.path": "/missing"})
        traffic.let_flow()


def test_a_reload_moves_the_socket_or_makes_it_again(serve, path):
    moved = path.with_name("moved.sock")
    server = serve(settings={"socket": path})
    server.replace({"socket": moved})
    assert not path.exists()
    moved.unlink()
    server.replace()
    assert server.get("/hello.txt").text == "hello"
