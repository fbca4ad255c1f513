"""The warm-up learns what requests load, and no lesson can do harm."""

import re

import pytest

from tests.e2e.traffic import Traffic
from tests.harness import wait_until
from tests.rewind.generations import RENEWAL, Application

IN_WARMUP = "if (!isset($_SERVER['REQUEST_URI']))"


@pytest.fixture
def app(site, serve):
    made = Application(site, serve)
    made.define("Good")
    return made


def ask_until_logged(app, name, text):
    wait_until(lambda: app.state(f"class={name}") and text in app.server.log, text)


@pytest.mark.parametrize("mode", [{}, {"forkPerRequest": True}, {"zygote": False}])
def test_a_busy_class_is_learned_and_kept_across_a_reload(app, mode):
    app.define("Rare")
    server = app.start({"warmupLearn": True, **mode})
    app.state("class=Rare")
    with Traffic(server, clients=1):
        app.teach("Good")
    assert "learning round 1 of 6 adds classes: 1, patterns: 1" in server.log
    server.replace()
    assert app.state("class=Good")["warm"]
    assert not app.state("class=Rare")["warm"]


def test_a_reload_that_turns_learning_off_forgets(app):
    server = app.start({"warmupLearn": True})
    app.teach("Good")
    server.replace({"warmupLearn": False})
    assert not app.state("class=Good")["warm"]


@pytest.mark.full
def test_learning_settles(app):
    server = app.start({"warmupLearn": True})
    for number in range(7):
        app.define(f"Route{number}")
    for number in range(6):
        app.teach(f"Route{number}")
    assert not any(app.state("class=Route6")["warm"] for _ in range(1000))
    assert server.log.count(RENEWAL) == 6


@pytest.mark.parametrize(
    "failure", ["throw new Exception('no');", "trigger_error('no', E_USER_ERROR);"]
)
def test_a_class_that_fails_is_dropped_once(app, failure):
    app.define("Bad", f"new Good; {IN_WARMUP} {failure}")
    server = app.start({"warmupLearn": True})
    ask_until_logged(app, "Bad", "dropping the learned class Bad")
    app.teach("Good")
    server.replace()
    app.define(
        "Next", "class_exists('Bad', false) or isset($_GET['class']) && new Bad;"
    )
    app.teach("Next")
    assert server.log.count("dropping") == 1


@pytest.mark.parametrize("crashes", [False, True])
def test_a_lesson_cannot_fail_a_reload(app, crashes):
    server = app.start({"warmupLearn": True}, {"opcache.validate_timestamps": 0})
    app.teach("Good")
    app.define(
        "Good", f"{IN_WARMUP} " + ("posix_kill(getmypid(), 9);" * crashes or "exit;")
    )
    server.replace()
    assert not app.state("class=Good")["warm"]


@pytest.mark.parametrize(
    "harm",
    [
        "posix_kill(getmypid(), 9);",
        "sleep(60);",
        "$GLOBALS['pair'] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);",
    ],
)
def test_a_round_that_fails_otherwise_is_taken_back(app, harm):
    app.define("Bad", f"{IN_WARMUP} {harm}")
    server = app.start({"warmupLearn": True, "warmupTimeout": 1})
    app.teach("Good")
    before = app.state()["id"]
    ask_until_logged(app, "Bad", "without the latest lessons")
    wait_until(lambda: app.state()["id"] != before, "the fallback")
    assert app.state("class=Good")["warm"]
    assert len(re.findall("without the latest lessons", server.log)) == 1
