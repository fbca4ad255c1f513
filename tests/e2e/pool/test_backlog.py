"""Requests that wait for a worker run without their clients, and crowd out nothing."""

import json
import re
import signal
import time

import pytest

from tests.harness import NginxFpm, request_bytes, wait_until
from tests.harness.frames import Code, Peer
from tests.harness.sample_site import (
    DESCRIBE,
    HeldRequest,
    let_instance_catch_up,
    md5,
    noise,
    queue,
)

TOKEN = "a-token-for-the-backlog-tests"
UNWANTED_MAX = 32
BEYOND_A_HANG_UP_SECONDS = 0.3


def figure(server, name):
    metrics = server.get("/Q/metrics", server.authorization).text
    return int(re.search(rf"(?m)^velocity_{name} (\d+)", metrics)[1])


def wait_for_depth(server, depth):
    wait_until(lambda: figure(server, "queue_depth") == depth, f"{depth} to wait")


def recorded(site):
    record = site.scratch / "record"
    return record.read_text().split() if record.exists() else []


def send_and_leave(server, way, target, method="GET", body=b"", fields=()):
    """Returns when the server has let go of the client."""
    if way in ("cancel", "close-http2"):
        peer = Peer(server)
        stream = peer.begin(target, method, fields, end=False)
        peer.send_body(stream, body)
        wait_for_depth(server, 1)
        peer.cancel(stream) if way == "cancel" else peer.wire.close()
    else:
        wire = server.wire()
        wire.send(request_bytes(target, method, fields, body or None))
        wait_for_depth(server, 1)
        if way == "reset":
            wire.reset()
        else:
            wire.half_close()
            assert wire.read_to_end() == b""
    let_instance_catch_up(server)


def test_php_fpm_runs_a_request_whose_client_has_left(site):
    with NginxFpm(site.root, workers=1) as reference:
        held = HeldRequest(reference, site)
        wire = queue(reference, "/record.php?say=left")
        wire.half_close()
        assert wire.read_to_end() == b""
        held.finish()
        wait_until(lambda: recorded(site) == ["left"], "it to run")


@pytest.mark.parametrize(
    "way, size",
    [("close", 200_000), ("reset", 10), ("cancel", 10), ("close-http2", 200_000)],
)
def test_a_request_runs_as_it_came_after_its_client_has_left(serve, site, way, size):
    keep = "file_put_contents(__DIR__ . '/../scratch/record', ob_get_clean());"
    site.php("keep.php", f"ob_start(); {DESCRIBE} {keep}")
    settings = {"proxy.trusted": ["127.0.0.1"]}
    server = serve("--workers=1", settings=settings, token=TOKEN)
    held = HeldRequest(server, site)
    fields = [("x-forwarded-for", "192.0.2.7")]
    send_and_leave(server, way, "/keep.php?a=1", "POST", noise(size), fields)
    held.finish()
    seen = json.loads("".join(wait_until(lambda: recorded(site), "it to run")))
    assert (seen["REQUEST_URI"], seen["md5"]) == ("/keep.php?a=1", md5(noise(size)))
    assert seen["REMOTE_ADDR"] == "192.0.2.7"


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_it_also_runs_behind_the_response_cache(serve, site, method):
    server = serve("--workers=1", settings={"Q.web.cache.enabled": True}, token=TOKEN)
    held = HeldRequest(server, site)
    send_and_leave(server, "reset", "/record.php?say=left", method)
    held.finish()
    wait_until(lambda: recorded(site) == ["left"], "it to run")


@pytest.mark.parametrize("while_it", ["waits", "runs"])
def test_a_post_without_its_client_drops_the_cached_page(serve, site, while_it):
    def page():
        with server.wire() as reader:
            return reader.exchange(request_bytes("/page.php")).text

    post = "$_GET['gate'] = 'post'; require 'hold.php';"
    site.php(
        "page.php",
        f"""if ($_SERVER['REQUEST_METHOD'] === 'POST') {{ {post} exit; }}
        header('Cache-Control: public, max-age=600');
        echo file_exists(__DIR__ . '/../scratch/post.pid') ? 'new' : 'old';""",
    )
    server = serve("--workers=1", settings={"Q.web.cache.enabled": True}, token=TOKEN)
    assert page() == "old"
    has_begun = (site.scratch / "post.pid").exists
    if while_it == "waits":
        held = HeldRequest(server, site)
        send_and_leave(server, "reset", "/page.php", "POST", b"x")
        held.finish()
    else:
        wire = server.wire()
        wire.send(request_bytes("/page.php", "POST", body=b"x"))
        wait_until(has_begun, "the POST to run")
        wire.reset()
        let_instance_catch_up(server)
    wait_until(has_begun, "the POST to run")
    assert page() == "old"
    (site.scratch / "post.open").touch()
    wait_until(lambda: page() == "new", "the page to go")


def test_a_reload_loses_no_request_that_waits_without_its_client(serve, site):
    server = serve("--workers=1", token=TOKEN)
    held = HeldRequest(server, site)
    send_and_leave(server, "reset", "/record.php?say=left")
    held.wire.reset()
    assert server.reload() is None
    held.release()
    wait_until(lambda: recorded(site) == ["left"], "it to run")


@pytest.mark.parametrize("spares", [0, pytest.param(1, marks=pytest.mark.full)])
def test_a_long_script_without_a_client_holds_up_no_other(serve, site, spares):
    server = serve("--workers=2", settings={"spareWorkers": spares}, token=TOKEN)
    held = [HeldRequest(server, site, gate) for gate in ("first", "second")]
    for target in ("/hold.php?gate=long", "/record.php?say=left"):
        wire = server.wire()
        wire.send(request_bytes(target, "POST", body=b""))
        let_instance_catch_up(server)
        wire.reset()
        let_instance_catch_up(server)
    for each in held:
        each.finish()
    wait_until(lambda: recorded(site) == ["left"], "it to run")
    (site.scratch / "long.open").touch()


def test_a_stop_says_how_many_requests_it_leaves_unrun(serve, site):
    server = serve("--workers=1", settings={"stopTimeout": 0.1}, token=TOKEN)
    HeldRequest(server, site)
    send_and_leave(server, "reset", "/record.php?say=left")
    server.send_signal(signal.SIGTERM)
    server.wait_for_exit()
    assert "1 requests that wait for a worker will not run" in server.log


def test_an_overload_sheds_only_reads_whose_clients_gave_up(serve, site):
    server = serve("--workers=1", token=TOKEN)
    held = HeldRequest(server, site)
    crowd = [queue(server, "/record.php?say=read") for _ in range(UNWANTED_MAX + 20)]
    crowd.append(server.wire())
    crowd[-1].send(request_bytes("/record.php?say=cron", "POST", body=b""))
    wait_for_depth(server, len(crowd))
    time.sleep(BEYOND_A_HANG_UP_SECONDS)
    for wire in crowd:
        wire.reset()
    wait_for_depth(server, UNWANTED_MAX + 1)
    assert figure(server, "requests_shed_total") == 20
    server.wait_for_log("cannot keep up.*GET /record.php")

    newcomer = queue(server, "/record.php?say=new")
    held.finish()
    assert newcomer.read_response().text == "new"
    wait_until(lambda: len(recorded(site)) == UNWANTED_MAX + 2, "the rest to run")
    assert recorded(site)[:3] == ["cron", "new", "read"]


def assert_serves_all_but_php(server):
    assert [server.get(path).status for path in ("/hello.txt", "/Q/live")] == [200, 200]
    assert Peer(server).get("/Q/live").status == 200


@pytest.mark.smoke
def test_a_backlog_fills_max_pending_and_no_connections(serve, site):
    server = serve("--workers=1", settings={"maxConnections": 16})
    held = HeldRequest(server, site)
    waiting = [queue(server, "/echo.php") for _ in range(4 * 16)]
    assert "maxPending" in server.get("/echo.php").text
    assert_serves_all_but_php(server)
    held.finish()
    assert {wire.read_response().status for wire in waiting} == {200}


def test_a_backlog_on_http2_fills_no_connections(serve, site):
    server = serve("--workers=1", settings={"maxConnections": 16})
    held = HeldRequest(server, site)
    peers = []
    for _ in range(3 * 16):
        peers.append(Peer(server))
        peers[-1].begin("/echo.php")
        peers[-1].catch_up()
    assert_serves_all_but_php(server)
    held.finish()
    assert {peer.outcome(1).status for peer in peers} == {200}


def test_clients_that_wait_for_one_cached_page_fill_no_connections(serve, site):
    settings = {"maxConnections": 16, "Q.web.cache.enabled": True}
    server = serve("--workers=1", settings=settings)
    held = HeldRequest(server, site)
    waiting = [queue(server, "/echo.php") for _ in range(3 * 16)]
    assert_serves_all_but_php(server)
    held.finish()
    assert {wire.read_response().status for wire in waiting} == {200}


def test_refused_clients_do_not_keep_the_last_connections(serve, site):
    server = serve("--workers=1", settings={"maxConnections": 32, "maxPending": 1})
    held = HeldRequest(server, site)
    waiting = queue(server, "/echo.php")
    for _ in range(2 * 32):
        wire = server.wire()
        refusal = wire.exchange(request_bytes("/echo.php"))
        assert "maxPending" in refusal.text
        if refusal.header("Connection") == "close":
            wire.close()
    peer = Peer(server)
    assert peer.get("/echo.php").status == 503
    peer.answer_ping()
    assert peer.farewell().code == Code.NO_ERROR
    assert_serves_all_but_php(server)
    held.finish()
    assert waiting.read_response().status == 200


def test_with_few_descriptors_the_backlog_leaves_some(serve, site):
    server = serve("--workers=1", launcher=["prlimit", "--nofile=300"])
    held = HeldRequest(server, site)
    sockets = int(server.wait_for_log(r"maxConnections is (\d+)")[1])
    waiting = [queue(server, "/echo.php") for _ in range(sockets // 4 * 3)]
    assert "maxPending" in server.get("/echo.php").text
    assert_serves_all_but_php(server)
    held.finish()
    assert {wire.read_response().status for wire in waiting} == {200}
