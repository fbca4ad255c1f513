"""With a long queue, a quick worker is sent several requests at once."""

import json
import os
import random
import signal
from statistics import median

import pytest

from tests.harness import request_bytes, wait_until
from tests.harness.sample_site import HeldRequest, let_instance_catch_up


def send_together(server, requests):
    """They reach the instance in one turn, just after a worker has proved quick."""
    wires = [server.wire() for _ in requests]
    for wire in wires:
        wire.exchange(request_bytes("/echo.php"))
    [instance] = server.instances
    os.kill(instance, signal.SIGSTOP)
    for wire, request in zip(wires, requests):
        wire.send(request)
    os.kill(instance, signal.SIGCONT)
    return wires


def records(words, method="GET"):
    return [request_bytes(f"/record.php?say={word}", method) for word in words]


def test_a_slow_script_does_not_hold_the_requests_behind_it(serve, site):
    server = serve()
    other = HeldRequest(server, site, "other")
    words = [str(number) for number in range(20)]
    slow = request_bytes("/hold.php?gate=slow")
    held, *wires = send_together(server, [slow, *records(words)])
    let_instance_catch_up(server)

    other.finish()
    assert [wire.read_response().text for wire in wires] == words
    (site.scratch / "slow.open").touch()
    assert held.read_response().text == "released"
    server.get("/echo.php")
    assert sorted((site.scratch / "record").read_text().split()) == sorted(words)


def test_work_after_a_response_does_not_hold_the_request_sent_ahead(serve, site):
    site.php("late.php", "fastcgi_finish_request(); require 'hold.php';")
    server = serve()
    other = HeldRequest(server, site, "other")
    words = [str(number) for number in range(8)]
    late = request_bytes("/late.php?gate=late")
    answered, *wires = send_together(server, [late, *records(words)])
    assert answered.read_response().status == 200

    other.finish()
    assert [wire.read_response().text for wire in wires] == words
    (site.scratch / "late.open").touch()


def test_scripts_that_end_after_their_responses_each_run_once(serve, site):
    site.php(
        "early.php",
        "require 'record.php'; fastcgi_finish_request(); usleep($_GET['us']);",
    )
    server = serve()
    choice = random.Random(3)
    words = [str(number) for number in range(60)]
    pauses = choice.choices([0, 500, 4500, 7000], k=len(words))
    targets = [f"/early.php?say={word}&us={us}" for word, us in zip(words, pauses)]
    wires = send_together(server, [request_bytes(each, "POST") for each in targets])

    assert [wire.read_response().text for wire in wires] == words
    assert sorted((site.scratch / "record").read_text().split()) == sorted(words)


def test_a_death_costs_only_the_request_that_ran(serve, site):
    site.php("die.php", "posix_kill(getmypid(), 9);")
    server = serve("--workers=1", expected_errors=["signal|killed"])
    words = [str(number) for number in range(12)]
    requests = records(words, "POST")
    requests.insert(3, request_bytes("/die.php", "POST"))
    answers = [wire.read_response() for wire in send_together(server, requests)]

    assert answers.pop(3).status == 502
    assert [answer.text for answer in answers] == words
    assert sorted((site.scratch / "record").read_text().split()) == sorted(words)


def test_a_request_sent_ahead_does_not_count_its_run_as_queue_time(serve, site):
    site.php("late.php", "usleep(3000); fastcgi_finish_request(); usleep(500);")
    log = site.scratch / "access.log"
    settings = {"workers": 1, "log.access": log, "log.format": "json"}
    server = serve(settings=settings)
    for wire in send_together(server, [request_bytes("/late.php")] * 6):
        with wire:
            assert wire.read_response().status == 200
    wait_until(lambda: log.read_text().count("/late.php") == 6, "the log")
    lines = [json.loads(each) for each in log.read_text().splitlines()[-6:]]
    # An instance that waits for a core learns late that a request has begun.
    assert median(each["durationMs"] - each["queueMs"] for each in lines) >= 2


@pytest.mark.smoke
def test_each_client_gets_its_own_answer(serve, site):
    site.php("repeat.php", "echo str_repeat($_GET['say'], $_GET['times']);")
    server = serve()
    choice = random.Random(1)
    for _ in range(5):
        times = [choice.choice([1, 1, 1, 200, 3000, 300_000]) for _ in range(40)]
        targets = [f"/repeat.php?say={n},&times={t}" for n, t in enumerate(times)]
        wires = send_together(server, [request_bytes(each) for each in targets])
        for number, wire in enumerate(wires):
            with wire:
                if choice.random() < 0.1:
                    wire.reset()
                else:
                    assert wire.read_response().text == f"{number}," * times[number]


def test_each_post_runs_once_whatever_ends_the_scripts_beside_it(serve, site):
    endings = {
        "": "",
        "retire": "Q_WebServer_Pool::retireAfterResponse('asked');",
        "finish": "fastcgi_finish_request(); usleep(8000);",
        "large": "echo str_repeat(' ', 100000);",
        "die": "posix_kill(getmypid(), 9);",
    }
    for name, code in endings.items():
        site.php(f"end{name}.php", f"require 'record.php'; {code}")
    server = serve(settings={"maxRequests": 25}, expected_errors=["signal|killed"])
    choice = random.Random(2)
    sent = []
    for _ in range(5):
        names = choice.choices(list(endings), [20, 1, 1, 1, 1], k=40)
        words = [str(len(sent) + number) for number in range(len(names))]
        sent += words
        targets = [f"/end{name}.php?say={word}" for name, word in zip(names, words)]
        wires = send_together(server, [request_bytes(t, "POST") for t in targets])
        for name, word, wire in zip(names, words, wires):
            with wire:
                answer = wire.read_response()
            assert answer.status == (502 if name == "die" else 200)
            assert name == "die" or answer.text.strip() == word
    assert sorted((site.scratch / "record").read_text().split()) == sorted(sent)
