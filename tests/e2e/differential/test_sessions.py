"""PHP's own file sessions."""

import re

import pytest

from tests.e2e.differential.pair import comparable, target
from tests.harness import wait_until


def visit(server, save_path, session=None, **query):
    headers = {"Cookie": f"PHPSESSID={session}"} if session else {}
    return server.get(
        target("/session.php", {"save_path": save_path, **query}), headers
    )


def session_of(response):
    return re.match(r"PHPSESSID=(\w+)", response.header("Set-Cookie"))[1]


@pytest.mark.smoke
def test_a_new_session_sets_its_cookie_and_lasts(both):
    def observe(server):
        directory = both.scratch().path
        first = visit(server, directory)
        session = session_of(first)
        first.headers = [(k, v.replace(session, "ID")) for k, v in first.headers]
        return comparable(first), comparable(visit(server, directory, session))

    first, second = both.same(observe)
    assert first["headers"]["set-cookie"] == ["PHPSESSID=ID; path=/"]
    assert (first["body"], second["body"]) == (b"1", b"2")
    assert "set-cookie" not in second["headers"]


@pytest.mark.parametrize(
    "prefix, file, mode",
    [
        ("", "sess_abc", 0o600),
        ("2;", "a/b/sess_abc", 0o600),
        ("1;0640;", "a/sess_abc", 0o640),
        ("0;0400;", "sess_abc", 0o400),
    ],
)
def test_save_path_forms(both, prefix, file, mode):
    def observe(server):
        directory = both.scratch().path
        (directory / "a/b").mkdir(parents=True)
        for level in ("a", "a/b"):
            (directory / level).chmod(0o777)
        assert visit(server, f"{prefix}{directory}", "abc").text == "1"
        saved = directory / file
        return wait_until(saved.read_text, "the session"), saved.stat().st_mode & 0o777

    assert both.same(observe) == ("visits|i:1;", mode)


def test_an_empty_save_path_is_the_temporary_directory(both):
    def observe(server):
        session = session_of(visit(server, ""))
        return visit(server, "", session, then="destroy").text

    assert both.same(observe) == "2"


@pytest.mark.parametrize(
    "then, next_count", [("exit", 2), ("throw", 2), ("destroy", 1)]
)
def test_a_session_is_saved_and_unlocked_at_any_end(both, then, next_count):
    def observe(server):
        directory = both.scratch().path
        visit(server, directory, "abc", then=then)
        return int(visit(server, directory, "abc").text)

    assert both.same(observe) == next_count


def test_regenerated_id(both):
    def observe(server):
        directory = both.scratch().path
        fresh = session_of(visit(server, directory, "abc", then="regenerate"))
        return [visit(server, directory, session).text for session in (fresh, "abc")]

    assert both.same(observe) == ["2", "1"]


def test_the_next_visitor_gets_a_session_of_their_own(both):
    def observe(server):
        directory = both.scratch().path
        answers = [visit(server, directory) for _ in range(3)]
        return [answer.text for answer in answers], len(set(map(session_of, answers)))

    assert both.same(observe) == (["1", "1", "1"], 3)
