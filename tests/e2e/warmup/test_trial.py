"""What the trial takes for pure, on a front controller with no framework behind it."""

import os
import re
import socket

import pytest

from tests.e2e.commands.test_command_line import velocity
from tests.harness import php, wait_until
from tests.harness.generations import RENEWAL

# The tests' own code is on line 2, and this on line 3.
LAST_LINE = "\nhrtime();"
EAGER = {"opcache.revalidate_freq": "0", "opcache.file_update_protection": "0"}


@pytest.fixture
def project(site):
    """The least that --warmup=laravel accepts."""
    site.php("../bootstrap/app.php", "")
    site.php("../vendor/autoload.php", "")
    site.write("../storage/note.txt", "stored")
    site.write("../config/note.txt", "configured")
    return site


def check(site, *flags):
    run = velocity("check", f"--root={site.root}", "--warmup=laravel", *flags)
    return run.stdout + run.stderr


def start(serve, ini=None, **settings):
    settings["php.values"] = EAGER | (ini or {})
    return serve("--warmup=laravel", "--workers=1", settings=settings)


@pytest.mark.parametrize(
    "code",
    [
        "$a = $_SERVER['APP_ENV'] ?? $_ENV['APP_ENV'] ?? getenv('APP_ENV');",
        "(fn ($all) => is_array($all) && isset($all['HOME']))($_SERVER);",
        "$_SERVER['APP_X'] = $_SERVER['DOCUMENT_ROOT']; putenv('APP_Y=1');",
        "(function () { $unread = new DateTime(); })();",
        "$kept = new DateTime('2020-01-01'); date('Y', 0); mktime(0, 0, 0, 1, 1, 1);",
        "define('START', microtime(true)); defined('START');",
        "file_get_contents('../config/note.txt'); glob('../config/*'); is_file('no');",
        "realpath('../storage'); fopen('php://output', 'w');",
        "ini_set('precision', '9'); set_error_handler('max'); gethostname();",
        "enum Suit { case A; } Suit::cases();",
        "try { new ArrayObject(1); } catch (Error) {}",
        "$_SERVER['REQUEST_TIMEOUT'] = 30;",
        "@file_get_contents('missing');",
    ],
)
def test_pure_code_is_passed(project, code):
    project.php("index.php", code + LAST_LINE)

    assert "index.php:3 reads the clock (hrtime())" in check(project)


@pytest.mark.parametrize(
    "code, what",
    [
        ("$a = empty($_GET);", "the request ($_GET)"),
        ("$a = $GLOBALS['_COOKIE'];", "the request ($_COOKIE)"),
        ("$a = isset($_SERVER['HTTP_X']);", "the request ($_SERVER['HTTP_X'])"),
        ("$a = [] + $_SERVER; $a['HTTPS'] ?? 0;", "the request ($_SERVER['HTTPS'])"),
        ("array_key_exists('HTTPS', $_SERVER);", "the request ($_SERVER['HTTPS'])"),
        ("$_SERVER['HTTPS'] = 'on';", "the request ($_SERVER['HTTPS'])"),
        ("foreach ($_SERVER as $a);", "the request (all of $_SERVER"),
        ("array_column([$_SERVER], 'HTTPS');", "the request (all of $_SERVER"),
        ("$copy = $_SERVER;", "the request (it keeps a copy"),
        ("$alias = &$_SERVER;", "the request (it keeps a copy"),
        ("$_SERVER['SCRIPT_NAME'] = '/a';", "the request (it keeps a copy"),
        ("$_SERVER = ['HTTPS' => 1] + $_SERVER;", "the request (it keeps a copy"),
        ("ini_set('open_basedir', '/');", "the request (open_basedir decides"),
        ("getenv('REMOTE_ADDR');", "the request (getenv('REMOTE_ADDR'))"),
        ("filter_input(INPUT_GET, 'a');", "the request (filter_input())"),
        ("file_get_contents('php://input');", "the request (php://input)"),
        ("$a = $_SERVER['REQUEST_TIME'];", "the clock ($_SERVER['REQUEST_TIME'])"),
        ("array_map('date', ['Y']);", "the clock (date())"),
        ("$kept = new DateTime();", "the clock (DateTime::__construct())"),
        ("date_create()->format('Y');", "the clock (date_create())"),
        ("json_encode([(object) [date_create()]]);", "the clock (date_create())"),
        ("define('START', microtime(true)); $a = START;", "the clock (START)"),
        ("define('START', microtime(true) + 1);", "the clock (microtime())"),
        ("define('S', microtime(true)); constant('S');", "the clock (S)"),
        (
            "define('S', microtime(true)); class A { const T = S; } A::T;",
            "the clock (S)",
        ),
        ("mt_srand(1);", "a random value (mt_srand())"),
        ("echo 'a';", "the response (it prints)"),
        ("header('A: b');", "the response (header())"),
        ("exit;", "the response (exit"),
        ("$a = $undefined;", "the response (it raises"),
        ("file_get_contents('../storage/note.txt');", "state (it looks at"),
        ("is_file('../storage/installed');", "state (it looks at"),
        ("new PDO('sqlite::memory:');", "state (PDO::__construct())"),
        ("apcu_fetch('a');", "state (apcu_fetch())"),
        ("getmypid();", "state (getmypid())"),
    ],
)
def test_impure_code_is_named_with_its_line_and_cost(project, code, what):
    if "apcu" in code and not php.has_extension("apcu"):
        pytest.skip("needs APCu")
    project.php("index.php", code + LAST_LINE)

    report = check(project)

    assert re.search(rf"/index\.php:2 [a-z ]+ {re.escape(what)}", report), report
    assert re.search(r"takes about [\d.]+ ms of each request", report)


@pytest.mark.parametrize(
    "code",
    [
        "file_put_contents(MADE, 'a');",
        "fopen(MADE, 'c');",
        "exec('touch ' . MADE);",
        "new SQLite3(MADE);",
        "fsockopen('127.0.0.1', PORT);",
        "new SimpleXMLElement('http://127.0.0.1:' . PORT, 0, true);",
    ],
)
@pytest.mark.parametrize("before", ["", "time();"], ids=["first", "later"])
def test_the_warmup_has_no_side_effect(project, before, code):
    made = project.scratch / "made"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        known = f"const MADE = '{made}', PORT = {listener.getsockname()[1]};"
        project.php("index.php", known + before + code)

        assert "the boot is warm up to" in check(project)

        assert not made.exists()
        with pytest.raises(BlockingIOError):
            listener.accept()


SETUPS = {
    "rewind": ({}, {}),
    "fork": ({"forkPerRequest": True}, {}),
    "no OPcache": ({}, {"opcache.enable": "0"}),
    "JIT": ({}, {"opcache.jit": "tracing", "opcache.jit_buffer_size": "16M"}),
    "environment": ({}, {"variables_order": "EGPCS"}),
}


@pytest.mark.smoke
@pytest.mark.parametrize("setup", SETUPS)
def test_each_request_goes_on_from_the_cut(project, serve, setup):
    settings, ini = SETUPS[setup]
    project.php("../late.php", "function start() { return START; }")
    project.php(
        "index.php",
        """define('START', microtime(true));
        require '../late.php';
        error_reporting(E_ERROR);
        putenv('APP_A=a');
        $_SERVER['APP_B'] = 'b';
        register_shutdown_function(fn () => print(error_reporting()));
        for ($sum = 0, $i = 0; $i < 1000; ++$i) $sum += (new ArrayObject([$i]))[0];
        array_map(function ($sum) {
            try {
                method_exists('A', 'b');
                $fiber = new Fiber(fn () => Fiber::suspend($_GET['word']));
                throw new Exception($fiber->start());
            } catch (Exception $thrown) {
                echo json_encode([
                    $sum, $thrown->getMessage(), count($thrown->getTrace()),
                    start() >= $_SERVER['REQUEST_TIME_FLOAT'], Fiber::getCurrent(),
                    getenv('APP_A'), $_SERVER['APP_A'] ?? null, $_SERVER['APP_B'],
                ]);
            }
        }, [$sum]);""",
    )
    server = start(serve, ini, **settings)

    for word in ("one", "two"):
        expected = f'[499500,"{word}",2,true,null,"a",null,"b"]1'
        assert server.get(f"/?word={word}").text == expected
    assert "index.php:13 " in server.log


def test_a_fatal_error_after_the_cut_ends_only_its_request(project, serve):
    project.php("index.php", "method_exists('A', 'b'); echo $_GET['call']();")
    server = start(serve, {"log_errors": "0"})

    assert server.get("/?call=missing").status == 500
    assert server.get("/?call=pi").text.startswith("3.14")


@pytest.mark.parametrize(
    "code, reason",
    [
        (
            "throw new Exception('Broken');",
            r"threw Exception in \S+index.php:2: Broken",
        ),
        ("class A extends Closure {}", r"failed in \S+index.php:2: Class A"),
        ("while (true);", r"failed in \S+index.php:2: Maximum execution time"),
    ],
)
def test_a_boot_that_would_fail_every_request_stops_the_start(
    project, serve, code, reason
):
    project.php("index.php", code)
    # The limit counts processor time, so on a busy machine the deadline comes first.
    with pytest.raises(ChildProcessError, match=f"{reason}|still running after 2 s"):
        start(serve, warmupTimeout=2 if "while" in code else 60)


def test_a_boot_that_answers_by_an_exception_is_not_broken(project, serve):
    project.php(
        "index.php",
        r"""namespace Symfony\Component\HttpKernel\Exception;
        interface HttpExceptionInterface {}
        set_exception_handler(fn () => http_response_code(503));
        throw new class extends \Exception implements HttpExceptionInterface {};""",
    )

    assert start(serve).get("/").status == 503


def test_a_trial_that_crashes_leaves_the_boot_to_each_request(project, serve):
    project.php(
        "index.php",
        "function down($n) { return $n ? down($n - 1) + 1 : 0; } echo down(200000);",
    )
    server = start(serve)

    assert server.get("/").text == "200000"
    assert "only classes are warm, because the process of its trial" in server.log


def test_a_kept_global_is_seen_by_the_boot(project, serve):
    project.php("index.php", "$count = ($count ?? 0) + 1; time(); echo $count;")
    server = start(serve, keepGlobals=["count"])

    assert [server.get("/").text for _ in range(3)] == ["1", "2", "3"]


TRACING = r"""
namespace Sentry\Tracing;
final class PropagationContext {
    private $id;
    static function fromDefaults() { $it = new self; $it->id = uniqid(); return $it; }
    function id() { return $this->id; }
}"""


@pytest.mark.parametrize("read, line", [("", 3), ("$early = $context->id();", 2)])
def test_trace_ids_are_drawn_for_each_request(project, serve, read, line):
    project.php("../vendor/autoload.php", TRACING)
    project.php(
        "index.php",
        "require '../vendor/autoload.php'; "
        f"$context = clone Sentry\\Tracing\\PropagationContext::fromDefaults(); {read}"
        + LAST_LINE
        + "echo $early ?? $context->id();",
    )
    server = start(serve)

    assert len({server.get("/").text for _ in range(3)}) == 3
    assert f"index.php:{line} " in server.log


def test_local_settings_and_a_prepended_file_come_first(project, serve):
    project.php("../first.php", "$first = ini_get('precision');")
    project.write(
        ".user.ini", f"precision=5\nauto_prepend_file={project.directory}/first.php\n"
    )
    project.php(
        "index.php",
        "ini_set('precision', '7'); time(); echo $first, ini_get('precision');",
    )
    server = start(serve)
    assert server.get("/").text == "57"

    project.write(
        ".user.ini", f"precision=6\nauto_prepend_file={project.directory}/first.php\n"
    )
    wait_until(lambda: server.get("/").text == "67", "the new value")


def test_a_host_s_own_variable_is_part_of_the_request(project, serve):
    project.php("index.php", "$shop = $_SERVER['SHOP'] ?? 'none'; time(); echo $shop;")
    server = start(serve, hosts={"a.test": {"env": {"SHOP": "a"}}})

    assert server.get("/", {"Host": "a.test"}).text == "a"
    assert server.get("/").text == "none"


def test_a_host_s_own_ini_section_keeps_the_boot_in_the_request(project, serve):
    ini = project.write("../php.ini", "precision=5\n[HOST=a.test]\nprecision=6\n")
    project.php("index.php", "$digits = ini_get('precision'); time(); echo $digits;")
    server = serve("--warmup=laravel", settings={"php.ini": ini})

    assert server.get("/", {"Host": "a.test"}).text == "6"
    assert "only classes are warm, because php.ini has [HOST] sections" in server.log


@pytest.mark.parametrize("setting", ["preload", "opcache.preload"])
def test_code_that_was_loaded_before_the_trial_is_judged_too(project, serve, setting):
    early = project.php(
        "../early.php",
        "class Early { static function host() { return @$_SERVER['HTTP_HOST']; } }",
    )
    project.php(
        "index.php",
        f"require_once '{early}'; $host = Early::host(); time(); echo $host;",
    )
    if setting == "preload":
        server = start(serve, preload=early)
    else:
        user = {"opcache.preload_user": "root"} if os.geteuid() == 0 else {}
        server = start(serve, {setting: str(early)} | user)

    assert server.get("/", {"Host": "a.test"}).text == "a.test"


def test_a_closure_that_preload_left_is_judged_too(project, serve):
    early = project.php("../early.php", "$find = fn () => $_SERVER['HTTP_HOST'] ?? '';")
    project.php("index.php", "$host = $find(); time(); echo $host;")

    assert start(serve, preload=early).get("/", {"Host": "a.test"}).text == "a.test"


@pytest.mark.parametrize("setup", ["rewind", "fork"])
def test_another_script_meets_nothing_of_the_boot(project, serve, setup):
    preload = project.php("../preload.php", "const PRELOADED = 1; echo 'Discarded';")
    project.php(
        "index.php",
        """define('BOOTED', 1);
        function helper() {}
        putenv('APP_A=a');
        date_default_timezone_set('Asia/Tokyo');
        register_shutdown_function(fn () => print('down'));
        $kept = new class { function __destruct() { echo 'gone'; } };
        time();""",
    )
    project.php(
        "other.php",
        """function helper() {}
        echo json_encode([defined('BOOTED'), getenv('APP_A'), PRELOADED,
            date_default_timezone_get() === 'Asia/Tokyo', $_POST['a']]);""",
    )
    server = start(serve, preload=preload, **SETUPS[setup][0])
    form = {"Content-Type": "application/x-www-form-urlencoded"}

    for _ in range(2):
        assert (
            server.post("/other.php", "a=b", form).text == '[false,false,1,false,"b"]'
        )
        assert server.get("/").text == "downgone"


@pytest.mark.parametrize("warmup", ["ready", "own"])
@pytest.mark.parametrize(
    "question",
    [
        "is_file('../config/new.php')",
        "(bool) @include '../config/new.php'",
        "count(glob('../config/*')) > 1",
        "iterator_count(new FilesystemIterator('../config')) > 1",
    ],
)
def test_a_file_that_appears_starts_a_generation(project, serve, warmup, question):
    boot = f"$found = (int) ({question});"
    if warmup == "ready":
        project.php("index.php", boot + "time(); echo $found;")
        server = start(serve)
    else:
        project.php("index.php", "echo $found;")
        script = project.php("../warmup.php", boot)
        server = serve(settings={"warmup": script, "php.values": EAGER})
    assert server.get("/").text == "0"

    project.php("../config/new.php", "")

    wait_until(lambda: server.get("/").text == "1", "the file to be seen")
    wait_until(lambda: RENEWAL in server.log, "a new generation")


def test_a_file_that_requests_rewrite_is_never_out_of_date(project, serve):
    project.php(
        "index.php",
        """$note = file_get_contents('../config/note.txt');
        time();
        if ($_GET) file_put_contents('../config/note.txt', $_GET['note']);
        echo $note;""",
    )
    server = start(serve)
    notes = iter(range(10**6))

    def rewrite_and_read():
        note = str(next(notes))
        server.get(f"/?note={note}")
        assert server.get("/").text == note
        return "it looks at" in server.log

    wait_until(rewrite_and_read, "the file to count as outside state")
    rewrite_and_read()


@pytest.mark.parametrize(
    "question, change",
    [
        ("count(scandir('../config')) > 3", "file_put_contents('../config/new', '')"),
        ("is_file('../installed')", "touch('../installed')"),
        ("!is_file('../config/note.txt')", "rename('../config', '../old')"),
        ("is_file('../theme/note.txt')", "symlink('config', '../theme')"),
    ],
)
def test_what_a_request_changes_is_seen_by_the_next(project, serve, question, change):
    project.php(
        "index.php", f"$is = (int) ({question}); time(); $_GET && {change}; echo $is;"
    )
    server = start(serve, {"opcache.revalidate_freq": "60"})

    assert [server.get(target).text for target in ("/?change", "/")] == ["0", "1"]


def test_a_file_that_another_process_keeps_changing_becomes_data(project, serve):
    project.php(
        "index.php",
        "$note = file_get_contents('../config/note.txt'); time(); echo $note;",
    )
    server = start(serve)

    notes = iter(range(10**6))

    def change_and_wait():
        note = str(next(notes))
        project.write("../config/note.txt", note)
        wait_until(lambda: server.get("/").text == note, "the new content")
        return "it looks at" in server.log

    wait_until(change_and_wait, "the file to count as outside state")
    project.write("../config/note.txt", "last")
    assert server.get("/").text == "last"


def test_a_file_just_written_is_checked_while_generations_may_overlap(project, serve):
    """The write stands for one by a worker of the last generation."""
    project.php(
        "index.php", "$note = file('../config/note.txt')[0]; time(); echo $note;"
    )
    server = start(serve, {"opcache.revalidate_freq": "600"})

    project.write("../config/note.txt", "newer")

    assert server.get("/").text == "newer"


@pytest.mark.parametrize(
    "look",
    [
        "is_dir('../config/work')",
        "in_array('work', scandir('../config'))",
        "glob('../config/w*')",
    ],
)
@pytest.mark.parametrize("was_there", [True, False])
def test_so_is_a_name_that_has_just_come_or_gone(project, serve, look, was_there):
    project.php("index.php", f"$is = (bool) {look}; time(); echo (int) $is;")
    work = project.write("../config/note.txt", "").with_name("work")
    if was_there:
        work.mkdir()
    server = start(serve, {"opcache.revalidate_freq": "600"})

    (work.rmdir if was_there else work.mkdir)()

    assert server.get("/").text == str(int(not was_there))


def test_a_parent_that_a_request_makes_is_seen_at_once(project, serve):
    project.php(
        "index.php",
        """$is = is_dir('../config/a'); time(); echo (int) $is;
        @mkdir('../config/a/b', recursive: true);""",
    )
    config = project.write("../config/note.txt", "").parent
    config.chmod(0o777)
    os.utime(config, (1, 1))
    server = start(serve, {"opcache.revalidate_freq": "600"})

    assert [server.get("/").text for _ in range(2)] == ["0", "1"]


def test_without_validation_only_scripts_stay_as_they_were(project, serve):
    (project.directory / "theme").symlink_to("config")
    project.php(
        "index.php",
        """$seen = [file_get_contents('../config/note.txt'), realpath('../theme')];
        time(); echo $seen[0], basename($seen[1]);""",
    )
    server = start(serve, {"opcache.validate_timestamps": "0"})

    project.write("../config/note.txt", "new ")
    wait_until(lambda: server.get("/").text == "new config", "the new content")
    (project.directory / "next").symlink_to("bootstrap")
    (project.directory / "next").replace(project.directory / "theme")
    wait_until(lambda: server.get("/").text == "new bootstrap", "the new target")


@pytest.mark.parametrize("changed", ["index.php", "../late.php", "../config/new.php"])
def test_a_deployment_between_the_trial_and_the_warmup_does_no_harm(
    project, serve, changed
):
    """A trusted class runs in the trial too, so its first run can do the deploying."""
    effect = (
        "<?php file_put_contents('../storage/runs', 'x', FILE_APPEND); exit('new');"
    )
    project.write("../storage/new.php", effect)
    project.php("../late.php", "")
    project.php(
        "index.php",
        f"""require '../late.php';
        is_file('../config/new.php') && require '../config/new.php';
        class Deployer {{
            static function run() {{ @rename('../storage/new.php', '{changed}'); }}
        }}
        Deployer::run();
        time();""",
    )
    server = start(serve, warmupTrust=["Deployer"])

    # The next generation may be ready by the time that the mode is logged.
    before, _, mode = server.log.partition("Mode: ")
    assert "its files have just changed" in mode or RENEWAL in before
    assert not (project.directory / "storage/runs").exists()
    assert server.get("/").text == "new"
    server.wait_for_log(RENEWAL)


def test_code_outside_opcache_does_not_exhaust_the_trial_s_memory(project, serve):
    for number in range(40):
        body = "".join(
            f"function f{number}_{i}($a) {{ return $a; }}" for i in range(999)
        )
        project.php(f"../code/{number}.php", body)
    project.php(
        "index.php",
        "foreach (glob('../code/*') as $file) require $file; time(); echo f1_1('OK');",
    )

    assert start(serve, {"memory_limit": "16M"}).get("/").text == "OK"


def test_a_script_of_one_s_own_is_reported_on_and_runs_once(site, serve):
    runs = site.scratch / "runs"
    script = site.php(
        "../warmup.php",
        f"""$year = date('Y'); strlen(date('Y', 0));
        $token = random_bytes(8);
        file_put_contents('{runs}', 'x', FILE_APPEND);
        fclose(fopen('/dev/urandom', 'r'));""",
    )

    lines = re.findall(r"Warm-up: (.*)", serve(f"--warmup={script}").log)

    assert lines == [
        f"{script}:2 reads the clock (date()), once for all requests.",
        f"{script}:3 draws a random value (random_bytes()), once for all requests.",
        f"{script}:4 uses outside state (file_put_contents()), once for all requests.",
        f"{script}:5 uses outside state (fopen() of /dev/urandom), once for all "
        "requests.",
    ]
    assert runs.read_text() == "x"


@pytest.mark.parametrize(
    "files, mode",
    [
        (["../bootstrap/app.php", "../vendor/autoload.php"], "rewind, warm-up laravel"),
        (
            ["../config/bundles.php", "../vendor/autoload.php"],
            "rewind, warm-up symfony",
        ),
        (["../composer.json", "../vendor/autoload.php"], "rewind, warm-up composer"),
        (["../composer.json", "../vendor/autoload.php", "wp-config.php"], "classic"),
        (["../composer.json"], "classic"),
        (["../bootstrap/app.php"], "classic"),
        ([], "classic"),
    ],
)
def test_auto_finds_the_application(site, serve, files, mode):
    for name in files:
        site.write(name, "")
    site.php("index.php", "echo 'Served';")

    server = serve("--warmup=auto")

    assert f"Mode: {mode}" in server.log
    assert server.get("/").text == "Served"
