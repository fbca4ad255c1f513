"""Q.webserver.cgi: scripts that run in a php-cgi process."""

import random
import shutil

import pytest

from tests.harness import Velocity, processes, request_bytes, wait_until
from tests.harness.generations import Application

pytestmark = pytest.mark.skipif(not shutil.which("php-cgi"), reason="needs php-cgi")


@pytest.fixture
def start(serve):
    def with_cgi(*flags, settings=None, **options):
        settings = {"cgi.patterns": ["^/cgi/"], **(settings or {})}
        return serve("--workers=1", *flags, settings=settings, **options)

    return with_cgi


def test_only_matching_paths_leave_the_worker(start, site):
    for name in ("sapi.php", "cgi/sapi.php"):
        site.php(name, "echo PHP_SAPI;")
    server = start()
    answers = [server.get(path).text for path in 2 * ["/cgi/sapi.php", "/sapi.php"]]
    assert answers == 2 * ["cgi-fcgi", "fpm-fcgi"]


def test_the_variables_are_those_of_any_script(start, site):
    site.php("cgi/show.php", "echo json_encode([$_SERVER, $_POST, $_COOKIE]);")
    headers = {
        "Proxy": "http://proxy.test",
        "Cookie": "c=1",
        "Authorization": "Basic YW5uOnB3",
        "Content-Type": "application/x-www-form-urlencoded",
    }
    server = start(settings={"env": {"STAGE": "test"}})
    variables, form, cookies = server.post("/cgi/show.php/a?q=1", "f=2", headers).json()
    expected = {
        "SCRIPT_NAME": "/cgi/show.php",
        "PATH_INFO": "/a",
        "PHP_SELF": "/cgi/show.php/a",
        "QUERY_STRING": "q=1",
        "REMOTE_USER": "ann",
        "PHP_AUTH_PW": "pw",
        "STAGE": "test",
        "HTTP_PROXY": None,
    }
    assert {name: variables.get(name) for name in expected} == expected
    assert (form, cookies) == ({"f": "2"}, {"c": "1"})


@pytest.mark.parametrize("query", ["", "?-s", "?-d+precision%3d9", "?%2dn"])
def test_ini_values_hold_whatever_the_query(start, site, query):
    site.php(
        "cgi/ini.php",
        """
        ini_set('user_agent', 'script');
        $names = ['precision', 'user_agent', 'default_socket_timeout', 'from'];
        echo json_encode([...array_map('ini_get', $names), extension_loaded('ctype'),
                          function_exists('exec'), function_exists('link')]);
        """,
    )
    site.write("cgi/.user.ini", "user_agent = local")
    ini = "default_socket_timeout=7\ndisable_functions=exec\n[HOST=a.test]\nfrom=host"
    php_ini = site.write("../php.ini", ini)
    admin = {"user_agent": "a;b", "disable_functions": "link"}
    server = start(
        "-d", "precision=5", php_ini=php_ini, settings={"php.adminValues": admin}
    )
    found = server.get("/cgi/ini.php" + query, {"Host": "a.test"}).json()
    assert found == ["5", "a;b", "7", "host", True, False, False]


@pytest.mark.parametrize(
    "code, status, location",
    [
        ("http_response_code(418);", 418, None),
        ("header('Location: /there');", 302, "/there"),
        ("throw new Exception;", 500, None),
    ],
)
def test_status_and_location(start, site, code, status, location):
    site.php("cgi/head.php", code)
    response = start().get("/cgi/head.php")
    assert (response.status, response.header("Location")) == (status, location)


def test_large_bodies_pass_both_ways_and_errors_are_logged(start, site):
    site.php(
        "cgi/echo.php",
        """
        echo str_repeat('x', 1 << 20);
        file_put_contents('php://stderr', str_repeat('e', 100000) . "\\nthe \\eend");
        readfile('php://input');
        """,
    )
    body = random.Random(1).randbytes(3 << 20)
    server = start("-d", "enable_post_data_reading=0")
    assert server.post("/cgi/echo.php", body).body == b"x" * (1 << 20) + body
    server.wait_for_log(
        r"php-cgi for /cgi/echo.php said: the \\x1bend \[request \w+\]\n"
    )


def stream(server, site, ending):
    """Returns the connection once the script has flushed its pid, and that pid."""
    flush = "while (ob_get_level()) ob_end_flush(); echo getmypid(); flush();"
    site.php("cgi/stream.php", flush + ending)
    wire = server.wire()
    wire.send(request_bytes("/cgi/stream.php"))
    assert wire.read_head().status == 200
    return wire, int(next(wire.read_chunks()).rstrip(b"x"))


def test_a_program_ends_when_its_client_has_gone(start, site):
    wire, pid = stream(start(), site, "for (;;) { echo 'x'; flush(); usleep(1000); }")
    wire.reset()
    wait_until(lambda: not processes.exists(pid), "php-cgi to end")


def test_a_timeout_ends_the_program(start, site):
    server = start(settings={"requestTimeout": 1}, expected_errors=["requestTimeout"])
    _wire, pid = stream(server, site, "sleep(100);")
    wait_until(lambda: not processes.exists(pid), "php-cgi to be killed")


def test_a_crash_in_mid_response_cuts_the_connection(start, site):
    site.php("cgi/crash.php", "echo str_repeat('x', 9999); posix_kill(getmypid(), 9);")
    server = start(expected_errors=["SIGKILL in mid-response"])
    wire = server.wire()
    wire.send(request_bytes("/cgi/crash.php"))
    with pytest.raises((EOFError, ConnectionResetError)):
        wire.read_response()
    server.wait_for_log("SIGKILL in mid-response")


@pytest.mark.parametrize(
    "commands, complaint",
    [
        ("kill -SEGV $$", "killed by SIGSEGV before it had sent a head"),
        ("echo 'A: b'; exit 3", "exited with code 3 before"),
        (r"printf 'hello\n\n'", 'sent "hello" where a header belongs'),
        (r"printf 'Status: soon\n\n'", "status that is not from 200 to 999"),
        (r"printf 'A b: c\n\n'", 'sent "A b" where a header belongs'),
        ("exec yes 'A: b'", "over 65536 bytes of headers"),
    ],
)
def test_a_crash_or_a_bad_head_is_a_502(start, site, commands, complaint):
    site.php("cgi/any.php", "")
    program = site.write("../program", f"#!/bin/sh\n{commands}\n")
    program.chmod(0o755)
    server = start(settings={"cgi.binary": program}, expected_errors=[complaint])
    workers = server.wait_for_workers(1)
    assert server.get("/cgi/any.php").status == 502
    server.wait_for_log(complaint)
    assert server.workers == workers


def test_a_missing_program_stops_the_start(start):
    with pytest.raises(ChildProcessError, match="needs the program no-such-cgi"):
        start(settings={"cgi.binary": "no-such-cgi"})


@pytest.mark.parametrize("mode", [0o600, 0o644], ids=["private", "readable"])
def test_a_new_generation_keeps_the_php_ini_of_the_start(site, serve, mode):
    site.php("cgi/ini.php", "echo ini_get('user_agent');")
    php_ini = site.directory / "php.ini"
    php_ini.write_text("user_agent = first")
    php_ini.chmod(mode)
    app = Application(site, serve)
    server = app.start({"cgi.patterns": ["^/cgi/"]}, php_ini=php_ini)

    php_ini.write_text("user_agent = second")
    app.set_version("2")
    app.wait_for("version", 2)
    assert server.get("/cgi/ini.php").text == "first"


@pytest.mark.full
def test_a_stack_that_grows_costs_no_warm_worker(site):
    """The environment lies above the stack, so padding moves the frames."""
    site.php("cgi/any.php", "")
    program = site.write("../program", "#!/bin/sh\nprintf 'A: b\\n\\n'\n")
    program.chmod(0o755)
    settings = {
        "cgi.binary": program,
        "cgi.patterns": ["^/cgi/"],
        "warmup": site.php("../warmup.php", ""),
        "workers": 1,
    }
    for padding in range(0, 4096, 16):
        with Velocity(
            site.root,
            settings=settings,
            environment={"PADDING": "x" * padding},
            launcher=["setarch", "--addr-no-randomize"],
        ) as server:
            assert [server.get("/cgi/any.php").status for _ in range(2)] == [200, 200]
            assert "replaced" not in server.log, padding
