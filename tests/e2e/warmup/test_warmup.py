"""How a warm-up runs, the callable that it returns, and the other modes beside it."""

import pytest

from tests.e2e.warmup.warmed import MODES, Warmed, warmed
from tests.harness import WORKER_USER, processes, wait_until
from tests.harness.sample_site import needs_root

FRONT = """
set_exception_handler(fn ($e) => print "handled {$e->getMessage()}");
return function () {
    eval($_GET['code'] ?? '');
    echo "called $_SERVER[REQUEST_URI]";
};
"""


@pytest.mark.parametrize("settings, limit", [({}, 0), ({"maxRequests": 1000}, 1000)])
def test_a_worker_that_rewinds_is_replaced_only_on_request(settings, limit):
    with warmed("", settings, token="operator-7c1f0b9d52e84a36") as server:
        workers = server.get("/Q/api/workers/detail", server.authorization).json()
    assert workers["maxRequests"] == limit


@pytest.mark.smoke
def test_it_runs_once_after_preload_and_its_output_is_dropped(site):
    preload = site.php("../preload.php", "$order = ['preload']; echo 'noise';")
    warmup = """
    $order[] = [posix_geteuid(), getcwd(), file_get_contents('php://input')];
    file_put_contents(SCRATCH . '/runs', 'x', FILE_APPEND);
    header('Noise: 1', response_code: 418);
    while (ob_get_level()) ob_end_flush();
    echo 'noise'; flush(); ob_start(); echo 'noise';
    """
    with Warmed(site, warmup, {"preload": preload, "maxRequests": 1}) as server:
        for _ in range(3):
            answer = server.run("header('Own: 1'); echo json_encode($order);")
            assert answer.json() == [
                "preload",
                [WORKER_USER.pw_uid, f"{site.root}", ""],
            ]
            assert (answer.status, answer.header("Own")) == (200, "1")
            assert answer.header("Noise") is None
    assert (site.scratch / "runs").read_text() == "x"
    assert "noise" not in server.log


@needs_root
def test_after_a_warm_up_as_root_the_zygote_gives_it_up():
    with warmed("$user = posix_geteuid();", {"warmupAsUser": False}) as server:
        assert server.value("[$user, posix_seteuid(0)]") == [0, False]
        users = processes.status(server.zygote)["Uid"].split()
        assert users == [f"{WORKER_USER.pw_uid}"] * 4
        assert "[warning] the warm-up runs as root" in server.log


@pytest.mark.parametrize("command", ["['sleep', '100']", "'exec sleep 100'"])
def test_it_may_fork_and_end_programs(command):
    warmup = f"""
    if (pcntl_fork() === 0) exit(3);
    pcntl_wait($forked);
    $program = proc_open({command}, [], $pipes);
    proc_terminate($program);
    $ended = proc_close($program);
    """
    with warmed(warmup) as server:
        assert server.value("[pcntl_wexitstatus($forked), $ended]") == [3, 15]


@pytest.fixture(scope="module", params=MODES)
def front(request):
    errors = ["Uncaught", "on purpose", "Allowed memory"]
    with warmed(FRONT, MODES[request.param], expected_errors=errors) as server:
        server.site.php("index.php", "echo 'script';")
        server.site.php("sub/index.php", "echo 'script';")
        yield server


@pytest.mark.parametrize("target", ["/", "/index.php", "/index.php/a", "/route?a=1"])
def test_the_callable_replaces_the_front_controller(front, target):
    assert front.get(target).text == f"called {target}"


def test_other_scripts_run_themselves(front):
    assert front.get("/sub/").text == "script"


@pytest.mark.parametrize(
    "code, status, text",
    [
        ("exit('left');", 200, "left"),
        ("throw+new+Error('it');", 200, "handled it"),
        ("set_exception_handler(null);throw+new+Error('it');", 500, ""),
        ("set_exception_handler(fn($e)=>throw+$e);throw+new+Error('it');", 500, ""),
        ("set_exception_handler(fn()=>exit('left'));throw+new+Error();", 200, "left"),
        ("str_repeat('m',1<<30);", 500, ""),
        ("trigger_error('on+purpose',E_USER_ERROR);", 500, ""),
        (
            "exit(preg_replace('/:[^}]*/','',"
            "implode('|',array_column(debug_backtrace(),'function'))));",
            200,
            "eval|{closure}",
        ),
        ("exit((string)count((new+Error())->getTrace()));", 200, "2"),
    ],
)
def test_the_callable_ends_as_a_script_does(front, code, status, text):
    answer = front.get(f"/?code={code}")
    assert (answer.status, answer.text) == (status, text)
    assert front.get("/").text == "called /"
    assert "replaced" not in front.log


def test_prepended_and_appended_files_surround_the_callable(site):
    site.php("index.php", "")
    ini = {
        "auto_prepend_file": str(site.php("../before.php", "echo '(';")),
        "auto_append_file": str(site.php("../after.php", "echo ')';")),
    }
    with Warmed(site, FRONT, ini=ini) as server:
        assert server.get("/").text == "(called /)"
        assert server.get("/?code=exit;").text == "("


@pytest.mark.parametrize(
    "warmup, warning",
    [
        ("session_start(['save_path' => SCRATCH]); $_SESSION['a'] = 1;", "a session"),
        ("setcookie('token', 'one');", "set a cookie"),
        ("$engine = new Random\\Engine\\Mt19937();", "left a Random\\Engine\\Mt19937"),
        ("return new stdClass();", "not callable"),
    ],
)
def test_what_looks_like_a_mistake_gets_a_warning(warmup, warning):
    with warmed(warmup) as server:
        [line] = [each for each in server.log.splitlines() if "[warning]" in each]
        assert warning in line
        assert server.run("").header("Set-Cookie") is None
        start = "session_start(['save_path' => SCRATCH])"
        first, second = (server.value("[session_id(), $_SESSION]", start) for _ in "12")
        assert first[0] != second[0] and first[1] == second[1] == []


def test_warnings_about_the_input_pass_its_error_handler_by():
    warmup = "set_error_handler(fn ($_, $text) => throw new Error($text));"
    with warmed(warmup, ini={"post_max_size": "1K", "max_input_vars": "2"}) as server:
        server.site.php("form.php", "echo getmypid(), ' ', count($_POST + $_GET);")
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        [worker] = server.wait_for_workers(1)
        assert server.post("/form.php", "a" * 2000, form).text == f"{worker} 0"
        assert server.get("/form.php?a&b&c").text == f"{worker} 2"
        caught = server.run("try { $no++; } catch (Error $e) { echo 'handled'; }")
        assert caught.text == "handled"


def test_a_shown_warning_about_the_input_brings_no_second_one():
    ini = {"post_max_size": "1K", "display_errors": "1", "expose_php": "1"}
    with warmed("", ini=ini | {"display_startup_errors": "1"}) as server:
        server.site.php("form.php", "")
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        page = server.post("/form.php", "a" * 2000, form).text
        assert "exceeds the limit" in page and "headers already sent" not in page


def test_a_script_outside_open_basedir_passes_its_error_handler_by():
    with warmed("set_error_handler(fn ($_, $text) => throw new Error());") as server:
        server.site.write("outside/.user.ini", f"open_basedir={server.site.scratch}")
        server.site.php("outside/page.php", "echo 'ran';")
        assert server.get("/outside/page.php").status == 404


def test_a_prepended_file_runs_before_each_script_that_is_asked_for():
    with warmed("") as server:
        first = server.site.php("own/first.php", "echo 'first ';")
        server.site.write("own/.user.ini", f"auto_prepend_file={first}")
        for name in "abab":
            server.site.php(f"own/{name}.php", f"echo '{name}';")
            assert server.get(f"/own/{name}.php").text == f"first {name}"


def test_a_user_ini_wins_for_its_own_requests():
    with warmed("ini_set('precision', '7');") as server:
        server.site.write("own/.user.ini", f"precision=5\nopen_basedir={server.root}")
        server.site.php("own/index.php", "echo M_PI;")
        for _ in range(2):
            assert server.get("/own/").text == "3.1416"
            assert server.run("echo M_PI, ini_get('open_basedir');").text == "3.141593"


def test_kept_globals_start_from_the_warm_up():
    with warmed("$kept = [1]; $other = [1];", {"keepGlobals": ["kept"]}) as server:
        add = "$kept[] = $other[] = 'x'"
        counts = [server.value("[count($kept), count($other)]", add) for _ in "123"]
        assert counts == [[2, 2], [3, 2], [4, 2]]
        server.run("unset($kept);")
        assert server.value("$kept") == [1]


def test_file_facts_outlive_a_rewind():
    exists = "file_exists(SCRATCH . '/new')"
    with warmed(f"{exists};", {"Q.compat.statTtl": 10}) as server:
        assert server.value(exists) is False
        (server.site.scratch / "new").touch()
        assert server.value(exists) is False
        assert server.value(exists, after="clearstatcache()") is True


def test_php_cgi_knows_nothing_of_the_warm_up():
    with warmed("$warm = 1;", {"cgi.patterns": ["^/cgi"]}) as server:
        server.site.php("cgi.php", "echo PHP_SAPI, $warm ?? '';")
        for _ in range(2):
            assert server.get("/cgi.php").text == "cgi-fcgi"
            assert server.value("$warm++") == 1


def test_a_link_that_it_resolved_is_followed_anew(site):
    link = site.directory / "link"
    link.symlink_to(site.write("../old", ""))
    with Warmed(
        site, f"realpath('{link}');", ini={"realpath_cache_ttl": "1"}
    ) as server:
        link.unlink()
        link.symlink_to(site.write("../new", ""))
        wait_until(
            lambda: server.value(f"basename(realpath('{link}'))") == "new",
            "the new link",
        )
