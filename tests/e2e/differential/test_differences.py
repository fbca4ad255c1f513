"""The deliberate differences of docs/reference/php.md, and what php-fpm lacks."""

import signal

import pytest

from tests.e2e.differential.pair import (
    OWN_EXTENSIONS,
    Scratch,
    copied_site,
    started_pair,
    target,
)
from tests.harness import Protocol, Velocity, php, variant
from tests.harness.nginx_fpm import is_nginx_before


def software(server):
    return server.get("/server.php").json()["SERVER_SOFTWARE"].split("/")[0]


def binary_is_the_command_line(server):
    output, _, status = server.get("/programs.php?case=php-binary").json()
    return output.startswith("cli ") and status == 4


def programs_inherit_sockets(server):
    return server.get("/programs.php?case=sockets").json() > 0


def programs_ignore_sigpipe(server):
    ignored = int(server.get("/programs.php?case=ignored-signals").json()[8:], 16)
    return bool(ignored >> (signal.SIGPIPE - 1) & 1)


def value_in_get_cfg_var(server):
    return server.get("/configured.php").json()


def uncaught_error(server):
    response = server.get("/throws.php")
    return response.status, "a detail" in response.text


def repeated_request_headers(server):
    sent = [("X-A", "1"), ("Cookie", "a=1"), ("X-A", "2"), ("Cookie", "b=2")]
    found = server.get("/server.php", sent).json()
    return found["HTTP_X_A"], found["HTTP_COOKIE"]


def repeated_content_type(server):
    sent = ["Content-Type: image/png", "Content-Type: image/gif"]
    return server.get(target("/respond.php", {"header[]": sent})).header("Content-Type")


def survives_output_after_finishing(server):
    scratch = Scratch.beside(server.root)
    server.get(scratch.target("/finish_and_print.php"))
    return scratch.note("reached_end")


def long_response_head(server):
    return server.get(target("/respond.php", {"header[]": "X-A: " + "a" * 9000})).status


def own_extensions(server):
    return server.get("/extensions.php").json().keys() & OWN_EXTENSIONS


def standard_streams_reach_the_log(server):
    assert server.get("/standard_streams.php").body == b""
    return "to stdout" in server.log, "to stderr" in server.log


# HTTP/2 obliges a server to join Cookie fields.
_NGINX_COOKIE = "a=1; b=2" if Protocol(variant.current().protocol).is_http2 else "b=2"
_JOINED = ("1, 2", "a=1; b=2")
_OLD_NGINX = is_nginx_before(1, 23)

# What is observed, what nginx plus php-fpm does, and what Velocity does. The case of
# flush() stands in test_streams.py, and that of SERVER_NAME in test_http1.py.
DIFFERENCES = [
    (software, "nginx", "velocity"),
    (binary_is_the_command_line, False, True),
    (programs_inherit_sockets, php.is_before(8, 4), False),
    (programs_ignore_sigpipe, True, False),
    (value_in_get_cfg_var, False, "configured"),
    (uncaught_error, (200, True), (500, False)),
    (
        repeated_request_headers,
        ("2", _NGINX_COOKIE) if _OLD_NGINX else _JOINED,
        _JOINED,
    ),
    (repeated_content_type, "image/gif" if _OLD_NGINX else "image/png", "image/gif"),
    (survives_output_after_finishing, False, True),
    (long_response_head, 502, 200),
    (own_extensions, {"cgi-fcgi"}, {"pcntl", "velocity"}),
    (standard_streams_reach_the_log, (False, False), (True, True)),
]


@pytest.fixture(scope="module")
def defaults():
    """Both servers with an empty php.ini."""
    with copied_site() as site, started_pair(site, "") as pair:
        site.php("throws.php", "throw new Exception('a detail');")
        yield pair


@pytest.mark.parametrize("observe, reference, velocity", DIFFERENCES)
def test_deliberate_difference(defaults, observe, reference, velocity):
    if observe is programs_inherit_sockets and variant.current().has_all_extensions:
        pytest.skip("an extension may leave a socket of its own to programs")
    assert observe(defaults.reference) == reference
    assert observe(defaults.velocity) == velocity


def test_the_default_php_ini_is_libphps(site, serve):
    site.php("index.php", "echo php_ini_loaded_file();")
    assert serve().get("/").text.endswith("/embed/php.ini")


def test_a_hidden_error_is_logged(defaults):
    assert defaults.velocity.get("/throws.php").body == b""
    defaults.velocity.wait_for_log("Uncaught Exception: a detail")


def test_debug_shows_an_uncaught_error(defaults):
    with Velocity(defaults.site.root, "--debug", expected_errors=["PHP "]) as server:
        page = server.get("/throws.php").text
    for part in ("a detail", "throws.php:2", "Stack trace"):
        assert part in page


def test_doc_root_has_no_say_in_which_script_runs():
    with copied_site() as site:
        site.php("page.php", "echo 'asked for';")
        site.php("other/page.php", "echo 'other';")
        with started_pair(site, f"doc_root = {site.root}/other") as pair:
            assert pair.reference.get("/page.php").text == "other"
            assert pair.velocity.get("/page.php").text == "asked for"
