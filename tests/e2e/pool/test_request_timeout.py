"""requestTimeout counts the wall time for which a script is free to run."""

import time

import pytest

from tests.harness import processes, request_bytes, wait_until
from tests.harness.sample_site import (
    RECORD,
    UNBUFFER,
    flood,
    md5,
    queue,
    start_flood,
)

# Each step of a script that must not time out takes 0.4 of it.
LIMIT_SECONDS = 1
STEP = "usleep(400000);"


@pytest.fixture
def limited(serve):
    def start(*flags, seconds=LIMIT_SECONDS, **settings):
        settings = {"requestTimeout": seconds, **settings}
        return serve(*flags, settings=settings, expected_errors=["requestTimeout"])

    return start


@pytest.mark.smoke
@pytest.mark.parametrize("hang", ["sleep(60);", "for (;;);", "exec('sleep 60');"])
def test_a_hung_script_gets_504_and_does_not_run_again(limited, site, hang):
    site.php("hang.php", RECORD + hang)
    server = limited(seconds=0.5)
    assert server.get("/hang.php?say=once").status == 504
    assert (site.scratch / "record").read_text() == "once\n"
    line = r"worker (\d+) replaced after 1 requests: GET /hang.php\S+ ran for more than"
    worker = int(server.wait_for_log(line)[1])
    wait_until(lambda: not processes.exists(worker), "the worker to be killed")
    # The supervisor, the instance, the zygote and two workers: no `sleep` is left.
    wait_until(lambda: len(server.pids) == 6, "its successor")


def test_the_connection_is_cut_once_the_head_has_left(limited, site):
    site.php("hang.php", UNBUFFER + "echo 'begun'; flush(); sleep(60);")
    wire = limited(seconds=0.5).wire()
    wire.send(request_bytes("/hang.php"))
    head = wire.read_head()
    assert head.status == 200
    with pytest.raises((EOFError, ConnectionResetError)):
        wire.read_body(head)


def test_time_in_the_queue_does_not_count(limited, site):
    site.php("step.php", STEP)
    server = limited("--workers=1")
    waiting = [queue(server, "/step.php") for _ in range(4)]
    assert [wire.read_response().status for wire in waiting] == [200] * 4


def test_time_paused_by_a_slow_reader_does_not_count(limited, site):
    server = limited(**{"spool.max": 1})
    slow = start_flood(server, site)
    time.sleep(LIMIT_SECONDS * 1.3)
    assert not (site.scratch / "flood.ended").exists()
    assert md5(slow.read_response().body) == md5(flood())


def test_the_clock_restarts_when_the_request_is_finished(limited, site):
    site.php(
        "finish.php",
        "usleep(1100000); fastcgi_finish_request(); usleep(1100000);"
        f"{RECORD} sleep(60);",
    )
    server = limited(seconds=2)
    assert server.get("/finish.php?say=later").status == 200
    server.wait_for_log("ran for more than 2 s")
    assert (site.scratch / "record").read_text() == "later\n"


@pytest.mark.parametrize("kind, lives", [("event-stream", True), ("plain", False)])
def test_only_an_event_stream_restarts_it_by_flushing(limited, site, kind, lives):
    site.php(
        "events.php",
        f"{UNBUFFER} header('Content-Type: text/{kind}');"
        f"for ($i = 0; $i < 4; ++$i) {{ echo $i; flush(); {STEP} }}",
    )
    wire = limited().wire()
    wire.send(request_bytes("/events.php"))
    if lives:
        assert wire.read_response().text == "0123"
    else:
        with pytest.raises((EOFError, ConnectionResetError)):
            wire.read_response()


def test_a_run_of_timeouts_starts_a_new_generation_once_a_minute(limited, site):
    site.php("hang.php", "sleep(60);")
    server = limited(seconds=0.3)
    first = server.zygote

    def hang_every_worker():
        waiting = [queue(server, "/hang.php") for _ in range(2)]
        assert [wire.read_response().status for wire in waiting] == [504, 504]

    hang_every_worker()
    wait_until(lambda: not processes.exists(first), "the old zygote to end")
    hang_every_worker()
    assert server.get("/echo.php?say=alive").text == "alive"
    assert server.log.count("new generation: 2 requests in a row timed out") == 1
