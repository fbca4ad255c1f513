"""What requests do, on a worker that is rewound after each and never replaced."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.warmup import memory
from tests.e2e.warmup.warmed import MODES, Warmed, warmed
from tests.harness import Site, processes, request_bytes, wait_until
from tests.harness.mariadb import running_mariadb
from tests.harness.sample_site import MIB, UNBUFFER, md5, needs_root, noise

WARMUP = """
$count = 0;
$database = new PDO('sqlite:' . SCRATCH . '/data');
$database->exec('create table t (a)');
"""
LIMITS = {"memory_limit": "400M", "post_max_size": "64M", "upload_max_filesize": "64M"}


@pytest.fixture(scope="module")
def shared():
    with warmed(WARMUP, ini=LIMITS, expected_errors=["PHP Fatal error"]) as started:
        yield started


@pytest.fixture
def server(shared):
    before = shared.value("[getmypid(), ++$count]")
    yield shared
    assert shared.value("[getmypid(), ++$count]") == before


@pytest.mark.parametrize(
    "code, logged",
    [
        ("undefined();", "Call to undefined function"),
        ("set_time_limit(1); for (;;);", "Maximum execution time"),
        ("ini_set('memory_limit', '16M'); for (;;) $a[] = [rand()];", "of 16777216"),
        ("(new Fiber(fn () => str_repeat('m', 1 << 30)))->start();", "of 419430400"),
        ("register_shutdown_function(fn () => late());", "function late"),
    ],
)
def test_fatal_errors(server, code, logged):
    assert server.run(f"++$count; {code}").status == 500
    server.wait_for_log(logged)


@pytest.mark.parametrize(
    "expression, value",
    [
        ("`echo a`", "a\n"),
        ("proc_close(proc_open(['false'], [], $pipes))", 1),
        ("pcntl_fork() ? [pcntl_wait($status), $status >> 8][1] : exit(3)", 3),
        ("($f = new Fiber(fn () => Fiber::suspend(5)))->start()", 5),
    ],
)
def test_children_and_fibers(server, expression, value):
    assert [server.value(expression) for _ in range(3)] == [value] * 3


def test_streaming_and_work_after_the_response(server):
    gate = server.site.scratch / "gate"
    wait = f"while (!@unlink('{gate}')) usleep(1000);"
    code = f"echo 'a'; flush(); touch('{gate}.sent'); {wait} echo 'b';"
    late = f"fastcgi_finish_request(); {wait} ++$count;"
    server.site.php("stream.php", UNBUFFER + code + late)
    wire = server.wire()
    wire.send(request_bytes("/stream.php"))
    wait_until(gate.with_suffix(".sent").exists, "the first part")
    gate.touch()
    assert wire.read_response().text == "ab"
    gate.touch()


def test_curl_with_its_resolver_thread():
    # curl leaves this spelling of the loopback address to getaddrinfo(), in a thread.
    code = """
    function fetch(string $url) {
        curl_setopt_array($c = curl_init($url), [
            CURLOPT_RETURNTRANSFER => true,
            CURLOPT_PROXY => '',
            CURLOPT_CONNECT_TO => ['::127.1:'],
        ]);
        return curl_exec($c);
    }
    """
    with warmed(code) as server:
        server.site.write("hello.txt", "hello")
        fetch = f"[fetch('{server.url('/hello.txt')}'), getmypid()]"
        answers = [server.value(fetch) for _ in range(20)]
        assert answers == [["hello", *server.workers]] * 20


def test_programs_that_nobody_waits_for_leave_no_zombies(server):
    start = "$program = proc_open(['sleep', '0.01'], [], $pipes)"
    pid = server.value("proc_get_status($program)['pid']", start)
    wait_until(lambda: server.value("1") and not processes.exists(pid), "its reaping")


def test_the_warm_ups_sqlite_connection(server):
    count = "$database->query('select count(*) from t')->fetchColumn()"
    insert = "$database->exec('insert into t values (1)')"
    assert [server.value(count, insert) for _ in range(3)] == [1, 2, 3]
    assert server.value(count, f"$database->beginTransaction(); {insert}") == 4
    assert server.value(count) == 3


@pytest.fixture(scope="module")
def mariadb():
    with Site() as site, running_mariadb(site.directory / "mariadb") as running:
        yield running


@pytest.mark.parametrize("mode", MODES)
def test_persistent_connections_are_rolled_back_and_closed_cleanly(mariadb, mode):
    db = mariadb.create_database()
    warmup = f"""
    const LOGIN = ['{db.user}', '{db.password}'];
    function pdo() {{
        $source = 'mysql:unix_socket={db.socket};dbname={db.name}';
        return new PDO($source, ...LOGIN, options: [PDO::ATTR_PERSISTENT => true]);
    }}
    function mysqli() {{
        return new mysqli('p:localhost', ...[...LOGIN, '{db.name}', 0, '{db.socket}']);
    }}
    """
    with warmed(warmup, MODES[mode], expected_errors=["on purpose"]) as server:
        server.run("pdo()->exec('create table t (a int primary key)');")
        for connect in ("pdo()", "mysqli()"):
            for ending in ("", "trigger_error('on purpose', E_USER_ERROR);"):
                insert = "$c->query('begin'); $c->query('insert into t values (1)');"
                answer = server.run(f"$c = {connect}; {insert} echo 'in'; {ending}")
                assert answer.text == "in"
        assert server.value("pdo()->query('select * from t')->fetchAll()") == []
        aborted = "pdo()->query('show global status like \"Aborted_clients\"')"
        assert server.value(f"{aborted}->fetchColumn(1)") == "0"


@pytest.mark.parametrize("mode", MODES)
def test_apcu_is_shared_and_its_locks_hold(mode):
    warmup = "function_exists('apcu_store') && apcu_store('n', 0);"
    ini = {"apc.use_request_time": "1"}
    with warmed(warmup, MODES[mode] | {"workers": 4}, ini) as server:
        if not server.value("extension_loaded('apcu')"):
            pytest.skip("needs APCu")
        work = "for ($i = 0; $i < 500; ++$i) { apcu_store('k', [$i]); apcu_inc('n'); }"
        with ThreadPoolExecutor(4) as clients:
            list(clients.map(server.run, [work] * 40))
        assert server.value("apcu_fetch('n')") == 20000
        server.run("apcu_store('brief', 1, 1);")
        wait_until(lambda: not server.value("apcu_exists('brief')"), "it to expire")


SUM = "function %s($n) { for ($s = $i = 0; $i < $n; ++$i) $s += $i %% 7; return $s; }"


@pytest.mark.parametrize("jit", ["tracing", "function", None])
def test_the_jit_and_no_opcache(site, jit):
    ini = {"opcache.jit": jit, "opcache.jit_buffer_size": "16M"}
    free = "(opcache_get_status(false)['jit']['buffer_free'] ?? 0)"
    site.php("sum.php", SUM % "late" + "echo warm(70000), ' ', late(70000);")
    warmup = SUM % "warm" + "warm(10);"
    settings = {"workers": 2, "maxRequests": 7}
    with Warmed(site, warmup, settings, ini if jit else {"opcache.enable": "0"}) as s:
        before = s.value(free)
        assert {s.get("/sum.php").text for _ in range(30)} == {"210000 210000"}
        assert (s.value(free) < before) == bool(jit)


@pytest.fixture
def rested():
    """A worker keeps the memory of a surge that closely follows another."""
    with warmed(WARMUP, ini=LIMITS) as started:
        yield started


@needs_root
def test_large_requests_leave_the_worker_as_small_as_before(rested):
    server = rested

    def settled_kb():
        memory.wait_until_rewound(worker)
        return processes.anonymous_kb(worker)

    worker = server.value("getmypid()")
    before = settled_kb()
    content = noise(20 * MIB)
    head = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
    server.site.php(
        "upload.php",
        """
        $rows = array_map(fn ($n) => [str_repeat('r', 300) . $n], range(1, 200000));
        $image = imagecreatetruecolor(3000, 3000);
        header('Kept: ' . $_FILES['f']['tmp_name']);
        echo file_get_contents($_FILES['f']['tmp_name']);
        """,
    )
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    answer = server.post("/upload.php", head + content + b"\r\n--b--\r\n", form)
    assert md5(answer.body) == md5(content)
    assert not server.value(f"file_exists('{answer.header('Kept')}')")
    assert settled_kb() < before + 300
