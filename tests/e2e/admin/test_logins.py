"""Wrong guesses of the token are slowed, and a login ends when it is logged out."""

import pytest

from tests.e2e.admin.test_access import bearer, cookie_of, log_in
from tests.harness import wait_until

SHORT_TOKEN = "operator-7c1f0b9d"
LONG_TOKEN = SHORT_TOKEN * 2


def guess_until_refused(guess):
    """The allowance grows with time, so a slow machine gets a few more."""
    statuses = []
    while 429 not in statuses and len(statuses) < 30:
        statuses.append(guess().status)
    assert statuses[-1] == 429 and set(statuses[:-1]) == {401} and len(statuses) > 10


@pytest.mark.parametrize("route", ["login", "bearer"])
def test_guesses_are_slowed_over_all_instances(serve, route):
    server = serve("--instances=4", token=LONG_TOKEN)
    if route == "login":
        guess_until_refused(lambda: log_in(server, "wrong"))
    else:
        guess_until_refused(lambda: server.get("/Q/metrics", bearer("wrong")))
    assert "had the wrong token" in server.log
    # Nobody can lock out the holder of a token that cannot be guessed.
    assert log_in(server, LONG_TOKEN).status == 204
    assert server.get("/Q/metrics", server.authorization).status == 200


def test_a_guesser_learns_nothing_while_it_waits(serve):
    server = serve(token=SHORT_TOKEN, settings={"proxy.trusted": "127.0.0.1"})
    guesser = {"X-Forwarded-For": "2001:db8::1"}
    neighbour = {"X-Forwarded-For": "2001:db8::2"}
    cookie = cookie_of(log_in(server, SHORT_TOKEN, guesser))
    guess_until_refused(lambda: log_in(server, "wrong", guesser))

    def right_token_is_refused():
        log_in(server, "wrong", guesser)  # It uses up what time has given back.
        answer = log_in(server, SHORT_TOKEN, neighbour)
        return answer.status == 429 and answer

    refused = wait_until(right_token_is_refused, "a refusal in the same network")
    assert refused.header("Retry-After") == "5"
    assert server.get("/Q/api/workers", cookie | guesser).status == 200
    # Two addresses may share an allowance, but hardly three.
    others = [{"X-Forwarded-For": f"192.0.2.{host}"} for host in (1, 2, 3)]
    assert any(log_in(server, SHORT_TOKEN, each).status == 204 for each in others)


@pytest.mark.full
def test_the_wait_ends(serve):
    server = serve(token=SHORT_TOKEN)
    guess_until_refused(lambda: log_in(server, "wrong"))
    wait_until(lambda: log_in(server, SHORT_TOKEN).status == 204, "its turn")


def test_logging_out_ends_every_copy_of_that_cookie(serve):
    server = serve("--instances=2", token=LONG_TOKEN)
    leaving, staying = (cookie_of(log_in(server, LONG_TOKEN)) for _ in range(2))
    assert server.post("/Q/api/logout", "", leaving).status == 204
    for _ in range(2):
        for _ in range(8):
            assert server.get("/Q/api/workers", leaving).status == 401
            assert server.get("/Q/api/workers", staying).status == 200
        server.replace()


def test_a_login_ends_the_one_whose_cookie_it_replaces(serve):
    """As when two tabs show the form. A logout would name only the second."""
    server = serve(token=LONG_TOKEN)
    first = cookie_of(log_in(server, LONG_TOKEN))
    second = cookie_of(log_in(server, LONG_TOKEN, first))
    assert server.get("/Q/api/workers", second).status == 200
    assert server.get("/Q/api/workers", first).status == 401


def test_the_token_needs_no_content_type_beside_a_cookie(serve):
    server = serve(token=LONG_TOKEN)
    cookie = cookie_of(log_in(server, LONG_TOKEN))
    route = "/Q/api/workers/recycle"
    assert server.post(route, "{}", cookie).status == 403
    assert server.post(route, "{}", cookie | bearer("wrong")).status == 403
    assert server.post(route, "{}", cookie | server.authorization).status == 200


def test_a_cookie_is_no_means_to_test_a_token(serve):
    one, other = serve(token=LONG_TOKEN), serve(token=LONG_TOKEN)
    host = {"Host": "site.test"}
    log_in(other, LONG_TOKEN, host)
    cookie = cookie_of(log_in(one, LONG_TOKEN, host)) | host
    assert one.get("/Q/api/workers", cookie).status == 200
    assert other.get("/Q/api/workers", cookie).status == 401
