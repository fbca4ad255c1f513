"""Q.webserver.slowLog, the backtrace before a timeout's kill, and ids in the log."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.harness import IS_ROOT, Site, processes, wait_until
from tests.harness.mariadb import running_mariadb

LIMIT = 0.1
MODES = ["classic", "rewind", "fork"]
ID = "$_SERVER['HTTP_X_REQUEST_ID']"
# The JIT keeps the sum in a register. PHP last notes its place at the usleep().
LOOP = """function spin(int $rounds) {
    $sum = 0;
    usleep(1);

    for ($i = 0; $i < $rounds; $i++) { $sum += $i & 3; }
    return $sum;
}
echo spin((int) $_GET['rounds']);"""
JITS = [None, "tracing", "function"]


@pytest.fixture
def start(serve, site):
    def in_mode(mode="classic", jit=None, **settings):
        ini = {"opcache.file_update_protection": "0"}
        if jit:
            ini |= {"opcache.jit": jit, "opcache.jit_buffer_size": "16M"}
        own = {"workers": 1, "slowLog": LIMIT, "php.values": ini}
        if mode != "classic":
            own["warmup"] = site.php("../warm.php", "$warm = true;")
            own["forkPerRequest"] = mode == "fork"
        errors = ["requestTimeout"] if "requestTimeout" in settings else []
        return serve(settings=own | settings, expected_errors=errors)

    return in_mode


@pytest.fixture(scope="module")
def database():
    with Site() as site, running_mariadb(site.directory / "mariadb") as mariadb:
        yield mariadb.create_database()


def entry(server, event="slow"):
    return server.wait_for_log(
        rf"(?m)^\d{{4}}-\d\d-\d\dT[\d:.]{{12}}Z \[warning\] {event}: (?P<request>.*) "
        r"in worker (?P<pid>\d+) \[request (?P<id>\S+)\](?:: (?P<trace>.*))?\n"
    )


def frames(server, event="slow"):
    return entry(server, event)["trace"].replace(f"{server.root}/", "").split(" < ")


def spin_until_logged(server, path):
    rounds = 100_000_000
    while "slow: " not in server.log:
        assert server.get(f"{path}?rounds={rounds}").text == str(rounds // 4 * 6)
        rounds *= 2


@pytest.mark.smoke
@pytest.mark.parametrize("mode", MODES)
def test_a_sleep_is_named_and_lasts(start, site, mode):
    site.php(
        "nap.php",
        f"""class Cat {{ static function nap($secret) {{
            return sleep(1);
        }} }}
        $began = microtime(true);
        $left = Cat::nap('hunter2');
        echo json_encode([$left, microtime(true) - $began >= 1, getmypid(), {ID}]);""",
    )
    server = start(mode)
    left, lasted, pid, request_id = server.get("/nap.php?a=1").json()
    assert (left, lasted) == (0, True)
    assert frames(server) == ["sleep()", "Cat::nap() nap.php:3", "{main} nap.php:6"]
    logged = entry(server).group("request", "pid", "id")
    assert logged == ("GET /nap.php?a=1", str(pid), request_id)
    assert server.log.count("slow: ") == 1


@pytest.mark.parametrize("mode", MODES)
def test_a_query_is_named_and_answered(start, site, database, mode):
    site.php(
        "query.php",
        f"""$login = ['{database.user}', '{database.password}'];
        $pdo = new PDO('mysql:unix_socket={database.socket}', ...$login);
        echo $pdo->query('select sleep(0.9) + 7')->fetchColumn();""",
    )
    server = start(mode, slowLog=0.5)
    assert server.get("/query.php").text == "7"
    assert frames(server) == ["PDO::query()", "{main} query.php:4"]


@pytest.mark.parametrize(
    ("call", "result"),
    [("stream_select($r, $w, $w, 0, 400000)", "0"), ("fread($r[0], 1)", "false")],
)
def test_a_wait_on_a_socket_lasts(start, site, call, result):
    site.php(
        "wait.php",
        f"""$r = $pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        stream_set_timeout($r[0], 0, 400000);
        $began = microtime(true);
        echo json_encode({call});
        echo microtime(true) - $began > 0.39 ? ' in full' : ' early';""",
    )
    server = start()
    assert server.get("/wait.php").text == f"{result} in full"
    assert frames(server) == [call.split("(")[0] + "()", "{main} wait.php:5"]


@pytest.mark.parametrize(
    ("mode", "jit"),
    [*((mode, None) for mode in MODES), *(("classic", j) for j in JITS[1:])],
)
def test_a_loop_is_named_and_its_result_is_right(start, site, mode, jit):
    site.php("loop.php", LOOP)
    server = start(mode, jit)
    spin_until_logged(server, "/loop.php")
    line = 4 if jit == "function" else 6
    assert frames(server) == [f"spin() loop.php:{line}", "{main} loop.php:9"]


def test_a_script_that_chooses_the_function_jit_keeps_its_result(start, site):
    site.php("loop.php", LOOP)
    site.php("choose.php", "ini_set('opcache.jit', '1205'); require 'loop.php';")
    server = start(jit="tracing")
    spin_until_logged(server, "/choose.php")
    assert frames(server)[0].startswith("spin() loop.php:")


def test_generators_and_fibers_are_followed(start, site):
    site.php(
        "deep.php",
        """function inner() { yield 1; usleep(400000); yield 2; }
        function middle() { yield from inner(); }
        function outer() { yield from middle(); }
        function work() { foreach (outer() as $value) echo $value; }
        (new Fiber('work'))->start();""",
    )
    server = start()
    assert server.get("/deep.php").text == "12"
    assert frames(server) == [
        "usleep()",
        "inner() deep.php:2",
        "middle() deep.php:3",
        "outer() deep.php:4",
        "work() deep.php:5",
        "Fiber::start()",
        "{main} deep.php:6",
    ]


@pytest.mark.parametrize("name", ["f", "f" * 500])
def test_the_line_is_bounded_and_names_stay_text(start, site, name):
    code = (
        f"function {name}($n) {{ $n ? {name}($n - 1) : usleep(400000); }} {name}(999);"
    )
    site.php("a\nb.php", code)
    site.php("deep.php", 'require "a\\nb.php";')
    server = start()
    server.get("/deep.php?" + "q" * 2000)
    shown = frames(server)
    assert shown[1] == f"{name[:200]}() a\\nb.php:2"
    assert shown[-1] == "..." and len(shown) <= 33
    assert len(entry(server)[0]) <= 4096


@pytest.mark.parametrize("mode", ["classic", "rewind"])
def test_only_slow_requests_are_logged_and_the_worker_stays(start, site, mode):
    site.php("nap.php", "usleep($_GET['us']); echo getmypid();")
    server = start(mode, slowLog=0.4)
    naps = [*[20_000] * 25, 700_000, 0, 700_000]
    assert len({server.get(f"/nap.php?us={us}").text for us in naps}) == 1
    assert re.findall(r"slow: GET \S+=(\d+)", server.log) == ["700000"] * 2


@pytest.mark.parametrize("mode", ["classic", "rewind"])
def test_requests_that_end_as_they_fall_due_are_unharmed(start, site, mode):
    site.php(
        "busy.php",
        """function depth($n) { return $n ? strlen(md5($n)) + depth($n - 1) : 0; }
        for ($i = 0; $i < $_GET['rounds']; $i++) depth(20);
        echo depth(3), ' ', getmypid();""",
    )
    server = start(mode, slowLog=0.001)
    answers = {server.get(f"/busy.php?rounds={n}").text for n in range(600)}
    assert answers == {f"96 {entry(server)['pid']}"}


@pytest.mark.parametrize("mode", MODES)
def test_a_script_may_fork(start, site, mode):
    site.php(
        "fork.php",
        """if (pcntl_fork() == 0) { usleep(400000); exit(3); }
        pcntl_wait($status);
        echo pcntl_wexitstatus($status);""",
    )
    server = start(mode)
    assert server.get("/fork.php").text == "3"
    assert frames(server) == ["pcntl_wait()", "{main} fork.php:3"]
    assert server.log.count("slow: ") == 1


@pytest.mark.parametrize(("limit", "threads"), [(0, 1), (LIMIT, 2)])
def test_only_the_slow_log_costs_a_thread_and_workers_stay_closed(
    start, site, limit, threads
):
    site.php("pid.php", "echo getmypid();")
    process = Path("/proc", start(slowLog=limit).get("/pid.php").text)
    assert len(os.listdir(process / "task")) == threads
    if IS_ROOT:  # It is the change of user that closes them.
        assert (process / "mem").stat().st_uid == 0


@pytest.mark.skipif(not shutil.which("php-cgi"), reason="needs php-cgi")
def test_a_cgi_script_has_no_backtrace(start, site):
    site.php("cgi.php", "error_log('hello'); sleep(60);")
    server = start(requestTimeout=1, **{"cgi.patterns": ["cgi"]})
    assert server.get("/cgi.php").status == 504
    for event in ("slow", "timed out"):
        assert entry(server, event).group("request", "trace") == ("GET /cgi.php", None)
    assert f"said: hello [request {entry(server)['id']}]" in server.log


@pytest.mark.parametrize(("mode", "limit"), zip(MODES, [0, 60, LIMIT]))
def test_a_timeout_names_a_blocked_script(start, site, mode, limit):
    after = site.scratch / "after"
    site.php("nap.php", f"sleep(60);\ntouch('{after}');")
    server = start(mode, slowLog=limit, requestTimeout=0.4)
    assert server.get("/nap.php").status == 504
    assert frames(server, "timed out") == ["sleep()", "{main} nap.php:2"]
    worker = int(entry(server, "timed out")["pid"])
    wait_until(lambda: not processes.exists(worker), "the worker to die")
    assert not after.exists()


@pytest.mark.parametrize("jit", JITS)
def test_a_timeout_names_a_loop(start, site, jit):
    site.php("loop.php", LOOP)
    server = start(jit=jit, slowLog=0, requestTimeout=0.4)
    assert server.get(f"/loop.php?rounds={10**15}").status == 504
    assert frames(server, "timed out") == ["spin() loop.php:6", "{main} loop.php:9"]


def test_a_timeout_names_a_script_that_keeps_flushing(start, site):
    site.php(
        "drip.php", "for (;;) { echo '.'; flush(); for ($i = 0; $i < 1e4; $i++); }"
    )
    server = start(slowLog=0, requestTimeout=0.3)
    server.begin("/drip.php")
    assert frames(server, "timed out")[-1] == "{main} drip.php:2"


def test_a_script_that_is_blocked_outside_any_function_is_named(start, site):
    os.mkfifo(site.scratch / "pipe")
    site.php("stuck.php", f"\ninclude '{site.scratch}/pipe';")
    server = start(requestTimeout=0.8)
    assert server.get("/stuck.php").status == 504
    assert frames(server) == frames(server, "timed out") == ["{main} stuck.php:3"]


@pytest.mark.full
def test_a_script_that_blocks_the_signal_is_still_killed(start, site):
    site.php("deaf.php", "pcntl_sigprocmask(SIG_BLOCK, [SIGURG]); sleep(60);")
    server = start(requestTimeout=0.4)
    assert server.get("/deaf.php").status == 504
    worker = int(entry(server)["pid"])
    wait_until(lambda: not processes.exists(worker), "the worker to die")


@pytest.mark.parametrize("mode", MODES)
def test_what_php_logs_carries_the_id(start, site, mode):
    site.php("noisy.php", f"error_log('hello'); echo $missing, {ID};")
    server = start(mode, slowLog=0)
    ending = f" [request {server.get('/noisy.php').text}]\n"
    assert f"hello{ending}" in server.log
    assert f"noisy.php on line 2{ending}" in server.log
