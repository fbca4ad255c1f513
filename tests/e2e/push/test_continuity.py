"""What subscribers notice of a full pool, a deploy, new instances and a crash."""

import os
import signal

import pytest

from tests.e2e.push.mercure import MERCURE, Stream, figure, publish
from tests.harness import wait_until

SETTINGS: dict[str, object] = {**MERCURE, "instances": 2, "workers": 1}


def resume(server, stream, topic="a"):
    return Stream(server, topic, {"Last-Event-ID": stream.last_id})


def test_neither_a_full_pool_nor_a_deploy_disturbs_a_subscriber(site, serve):
    gate, reached = site.scratch / "gate", site.scratch / "reached"
    site.php(
        "index.php",
        f"touch('{reached}'); while (!is_file('{gate}')) {{ usleep(2000); }}",
    )
    server = serve(settings={**SETTINGS, "instances": 1}, token="t")
    stream = Stream(server, "a")
    busy = server.begin("/")
    wait_until(reached.exists, "the only worker to be busy")
    publish(server, "a", "while busy")
    assert stream.take(1) == ["while busy"]
    gate.touch()
    assert busy.read_response().status == 200

    server.replace()
    publish(server, "a", "after the deploy")
    assert stream.take(1) == ["after the deploy"]
    names = ["subscribers", "messages_published_total", "messages_delivered_total"]
    assert [figure(server, name) for name in names] == [1, 2, 2]
    stream.close()
    wait_until(lambda: figure(server, "subscribers") == 0, "it to be forgotten")


@pytest.mark.smoke
def test_a_client_misses_nothing_when_the_instances_are_replaced(serve):
    server = serve(settings=SETTINGS)
    publish(server, ["a", "quiet"], "before anybody listens")
    active = [Stream(server, "a") for _ in range(10)]
    quiet = Stream(server, "quiet")
    publish(server, "a", "1")

    assert server.reload_edge() is None
    publish(server, "a", "2")
    seen = [stream.rest() for stream in active]
    assert quiet.rest() == []
    publish(server, ["a", "quiet"], "3")

    resumed = [resume(server, stream) for stream in active]
    resumed_quiet = resume(server, quiet, "quiet")
    publish(server, ["a", "quiet"], "end")
    for before, stream in zip(seen, resumed):
        assert before + stream.until("end") == ["1", "2", "3"]
    assert resumed_quiet.head.header("Last-Event-ID") == quiet.last_id
    assert resumed_quiet.until("end") == ["3"]
    assert len({stream.retry_ms for stream in active}) > 3


def test_the_history_outlives_killed_instances(serve):
    server = serve(settings=SETTINGS, expected_errors=["instance . has gone"])
    stream = Stream(server, "a")
    publish(server, "a", "1")
    assert stream.take(1) == ["1"]
    publish(server, "a", "2")
    killed = server.instances
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: len(set(server.instances) - set(killed)) == 2, "new instances")
    publish(server, "a", "3")
    assert resume(server, stream).take(2) == ["2", "3"]


def test_a_client_learns_of_what_has_left_the_history(site, serve):
    flood = site.php(
        "flood.php",
        "for ($i = 0; $i < 140; $i++) velocity_publish('b', str_repeat('x', 250000));",
    )
    server = serve(settings={**SETTINGS, "instances": 1})
    stream = Stream(server, "a")
    publish(server, "a", "seen")
    assert stream.take(1) == ["seen"]

    # A worker needs its instance only to begin and to end.
    gate, done = site.scratch / "gate", site.scratch / "done"
    site.php(
        "index.php",
        f"velocity_publish('a', 'begun'); while (!is_file('{gate}')) usleep(2000);"
        f"velocity_publish('a', 'lost'); require '{flood}';"
        f"velocity_publish('a', 'kept'); touch('{done}');",
    )
    request = server.begin("/")
    assert stream.take(1) == ["begun"]
    [instance] = server.instances
    os.kill(instance, signal.SIGSTOP)
    try:
        gate.touch()
        wait_until(done.exists, "the log to come round")
    finally:
        os.kill(instance, signal.SIGCONT)
    assert request.read_response().status == 200

    assert stream.rest() == []
    again = resume(server, stream)
    assert again.head.header("Last-Event-ID") == "earliest"
    assert again.take(1) == ["kept"]
    server.wait_for_log("fallen so far behind")


def test_a_cursor_from_another_server_replays_what_came_since(serve):
    first, second = (serve(settings={**SETTINGS, "instances": 1}) for _ in range(2))
    stream = Stream(first, "a")
    assert first.reload_edge() is None
    assert stream.rest() == []
    publish(second, "a", "since")
    again = resume(second, stream)
    assert again.head.header("Last-Event-ID") == "earliest"
    assert again.take(1) == ["since"]
