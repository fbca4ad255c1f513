"""However a request ends, the worker lives on and keeps nothing of it."""

import pytest

from tests.e2e.differential.pair import comparable, copied_site, started_pair
from tests.harness import Velocity, variant


def assert_one_worker(server, *pids):
    """Or, where each request is to have a new one, that it had."""
    forks = isinstance(server, Velocity) and variant.current().name == "fork"
    assert len(set(pids)) == (len(pids) if forks else 1)


@pytest.mark.parametrize(
    "ending",
    [
        pytest.param("return", marks=pytest.mark.smoke),
        "exit",
        "throw",
        "fatal",
        "finish",
    ],
)
def test_nothing_reaches_the_next_request(both, ending):
    def observe(server):
        scratch = both.scratch()
        before = server.get("/state.php").json()
        server.get(scratch.target("/state.php", spoil=ending))
        spoiled = scratch.note("spoiled")
        after = server.get("/state.php").json()
        assert_one_worker(server, before["pid"], spoiled["pid"], after["pid"])
        return before["state"], spoiled["state"], after["state"]

    before, spoiled, after = both.same(observe)
    assert [kind for kind in before if spoiled[kind] == before[kind]] == []
    assert after == before


@pytest.mark.parametrize(
    "cause, status, body, error",
    [
        ("exit", 200, b"", ""),
        ("exit-code", 200, b"", ""),
        ("exit-text", 200, b"goodbye", ""),
        ("warning", 200, b"went on", "only a warning"),
        pytest.param(
            "exception", 500, b"", "Uncaught Runtime", marks=pytest.mark.smoke
        ),
        ("undefined-function", 500, b"", "Call to undefined function"),
        ("user-error", 500, b"", "gave up"),
        ("syntax-error", 500, b"", "syntax error"),
        ("missing-file", 500, b"", "Failed opening required"),
        ("memory", 500, b"", "Allowed memory size of 16777216 bytes exhausted"),
        ("time", 500, b"", "Maximum execution time of 1 second exceeded"),
        ("late-exception", 200, b"partial", "too late for a status"),
    ],
)
def test_the_request_ends_but_not_the_worker(both, cause, status, body, error):
    def observe(server):
        scratch = both.scratch()
        response = server.get(scratch.target("/ending.php", by=cause))
        ended = scratch.note("ended")
        assert_one_worker(server, int(server.get("/pid.php").text), ended.pop("pid"))
        server.wait_for_log(error)
        return comparable(response), ended

    response, ended = both.same(observe)
    assert (response["status"], response["body"]) == (status, body)
    assert error in ended["error"]
    assert ended["timed_out"] == (cause == "time")


def test_a_script_that_does_not_compile(both):
    both.site.php("broken.php", "this is not PHP")
    response = both.get("/broken.php")
    assert (response.status, response.body) == (500, b"")


def test_error_log_reaches_the_log(both):
    both.site.php("logs.php", "error_log('a line for the operator');")
    assert both.get("/logs.php").body == b""
    for server in (both.reference, both.velocity):
        server.wait_for_log("a line for the operator")


def test_php_ini_can_display_errors():
    with copied_site() as site, started_pair(site, "display_errors = On") as both:
        site.php("throws.php", "throw new Exception('a <b> detail');")
        response = both.get("/throws.php")
    assert "Uncaught Exception: a &lt;b&gt; detail" in response.text


def test_a_dead_worker_is_a_502_and_is_replaced():
    with copied_site() as site, started_pair(site, "") as both:
        both.velocity.expected_errors.append("(?i)worker")
        assert both.status("/crash.php") == 502
        assert both.get("/respond.php?body=back").text == "back"
