"""How responses are framed, and what a script learns of a client that has gone."""

import pytest

from tests.harness import wait_until
from tests.harness.frames import Code, Peer, release
from tests.harness.sample_site import DEATHS, MIB, UNBUFFER, kill, md5, noise

AWAIT_GATE = "while (!file_exists(__DIR__ . '/../scratch/gate.open')) usleep(2000);"


@pytest.mark.parametrize("size", [0, 100, 40_000, 3 * MIB])
def test_a_file_arrives_whole(server, shared_site, size):
    shared_site.write(f"{size}.bin", noise(size))
    answer = Peer(server).get(f"/{size}.bin")
    assert md5(answer.body) == md5(noise(size))
    assert answer.heads[0]["content-length"] == str(size)


def test_head_has_a_length_and_no_body(server):
    peer = Peer(server)
    answer = peer.outcome(peer.begin("/hello.txt", "HEAD"))
    assert (answer.heads[0]["content-length"], answer.body) == ("5", b"")
    assert peer.outcome(peer.begin("/stream.php", "HEAD")).body == b""


@pytest.mark.parametrize("status, length", [(204, None), (304, "4")])
def test_a_status_without_a_body_gets_none(server, shared_site, status, length):
    code = f"http_response_code({status}); header('Content-Length: 4'); echo 'body';"
    shared_site.php(f"{status}.php", code)
    answer = Peer(server).get(f"/{status}.php")
    assert (answer.status, answer.body, answer.ended) == (status, b"", True)
    assert answer.heads[0].get("content-length") == length


def test_fields_are_made_fit_for_http2(server, shared_site):
    code = "header('Connection: close'); header('X-Large: ' . str_repeat('~', 60000));"
    shared_site.php("fields.php", code + "echo 'body';")
    (head,) = Peer(server).get("/fields.php").heads
    assert (len(head["x-large"]), head["server"]) == (60_000, "velocity")
    assert "connection" not in head


@pytest.mark.parametrize(
    "declared, body, reset", [(2, b"fo", None), (9, b"four", Code.INTERNAL_ERROR)]
)
def test_a_wrong_length_is_kept_or_reset(server, shared_site, declared, body, reset):
    code = f"header('Content-Length: {declared}'); echo 'four';"
    shared_site.php(f"length{declared}.php", code)
    answer = Peer(server).get(f"/length{declared}.php")
    assert (answer.body, answer.reset, answer.ended) == (body, reset, not reset)


def test_hints_and_flushed_output_leave_at_once(serve, site):
    code = "header('Link: </a.css>'); headers_send(103); echo 'one'; flush();"
    site.php("early.php", UNBUFFER + code + AWAIT_GATE + "echo 'two';")
    peer = Peer(serve())
    stream = peer.begin("/early.php")
    answer = peer.streams[stream]
    peer.read_until(lambda: answer.body == b"one")
    assert answer.heads[0] == {":status": "103", "link": "</a.css>"}
    release(site)
    assert (peer.outcome(stream).status, answer.body) == (200, b"onetwo")


def test_a_script_may_run_on_after_its_declared_length(serve, site):
    code = "header('Content-Length: 4'); echo 'done'; flush();" + AWAIT_GATE
    ending = "echo 'more'; flush(); touch(__DIR__ . '/../scratch/ended');"
    site.php("after.php", UNBUFFER + code + ending)
    peer = Peer(serve("--workers=1"))
    assert peer.get("/after.php").body == b"done"
    release(site)
    assert peer.get("/echo.php?say=next").body == b"next"
    assert (site.scratch / "ended").exists()


def test_a_dead_worker_resets_its_stream_alone(serve, site):
    peer = Peer(serve(expected_errors=DEATHS))
    stream = peer.begin("/hold.php?gate=gate&flush")
    pid_file = site.scratch / "gate.pid"
    kill(int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "a pid")))
    answer = peer.outcome(stream)
    assert (answer.body, answer.reset) == (b"held, ", Code.INTERNAL_ERROR)
    assert peer.get("/echo.php?say=next").body == b"next"


@pytest.mark.parametrize("how", ["cancel", "close", "reset"])
def test_a_script_sees_that_its_client_has_gone(serve, site, how):
    code = """
    ignore_user_abort(true);
    while (!connection_aborted()) { echo '.'; flush(); usleep(2000); }
    touch(__DIR__ . '/../scratch/aborted');
    """
    site.php("endless.php", UNBUFFER + code)
    peer = Peer(serve())
    stream = peer.begin("/endless.php")
    peer.read_until(lambda: peer.streams[stream].body)
    if how == "cancel":
        peer.cancel(stream)
    else:
        getattr(peer.wire, how)()
    wait_until((site.scratch / "aborted").exists, "the script to notice")
