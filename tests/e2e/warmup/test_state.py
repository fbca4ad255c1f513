"""Each request begins as the warm-up ended, whatever the last one did."""

import pytest

from tests.e2e.warmup.warmed import MODES, warmed

WARMUP = """
$global = 'warm';
$object = (object) ['value' => 'warm'];
const WARM = 'warm';
class Warm { public static $value; }
class Wrapper { public $context; function url_stat() { return ['size' => 7]; } }
class Store extends SessionHandler {
    function read($id): string { return 'from|s:4:"warm";'; }
}
function count_calls() { static $calls = 0; return ++$calls; }
function on_error() {}
function on_exception() {}
function load() {}
Warm::$value = 'warm';
count_calls();
file_put_contents(SCRATCH . '/warm.php', '<?php return "loaded";');
file_put_contents(SCRATCH . '/late.php', '<?php return "loaded";');
require_once SCRATCH . '/warm.php';
set_error_handler('on_error', E_USER_NOTICE);
set_exception_handler('on_exception');
spl_autoload_register('load');
register_shutdown_function(fn () => header('Ended: warm'));
ini_set('precision', '7');
ini_set('session.save_path', SCRATCH);
session_set_save_handler(new Store());
putenv('WARM=warm');
$_ENV['DOT'] = $_SERVER['DOT'] = $_SERVER['REQUEST_METHOD'] = 'warm';
setlocale(LC_ALL, 'C.UTF-8');
date_default_timezone_set('Asia/Tokyo');
stream_wrapper_register('warm', Wrapper::class);
stream_context_set_default(['http' => ['user_agent' => 'warm']]);
mb_internal_encoding('ISO-8859-1');
mb_regex_encoding('EUC-JP');
mb_substitute_character('long');
mb_detect_order('UTF-8, SJIS');
libxml_use_internal_errors(true);
libxml_set_external_entity_loader('load');
mysqli_report(MYSQLI_REPORT_OFF);
class Filter extends php_user_filter {}
stream_filter_register('warm', Filter::class);
function on_tick() { $GLOBALS['ticked'] = true; }
register_tick_function('on_tick');
@assert_options(ASSERT_CALLBACK, 'on_error');
spl_autoload_extensions('.warm');
strtok('one two', ' ');
json_decode('{');
intltz_create_time_zone("\\xff");
$number = @FFI::new('int[2]');
$number[1] = 2;
Locale::setDefault('de_DE');
$database = new PDO('sqlite::memory:');
$database->exec('create table t as select 1');
file_put_contents(SCRATCH . '/text', 'abcdef');
$file = fopen(SCRATCH . '/text', 'r');
stream_set_read_buffer($file, 0);
fread($file, 2);
$log = fopen(SCRATCH . '/log', 'a');
$stderr = fopen('php://stderr', 'w');
$fiber = new Fiber(function () { for ($n = 0;;) Fiber::suspend(++$n); });
$fiber->start();
chdir(SCRATCH);
umask(0027);
pcntl_async_signals(true);
pcntl_signal(SIGUSR1, fn () => $GLOBALS['signal'] = 'warm');
pcntl_signal(SIGUSR2, SIG_IGN);
pcntl_sigprocmask(SIG_BLOCK, [SIGWINCH]);
getlastmod();
filesize(SCRATCH . '/log');
function signals(string $kind): int {
    preg_match("/$kind:.{9}(.+)/", file_get_contents('/proc/self/status'), $m);
    return hexdec($m[1]) & 0x7fffffff;
}
"""

# What to look at, its value after the warm-up, and how a request changes it.
STATE = {
    "global": ("$global", "warm", "$global = 1"),
    "new global": ("isset($late)", False, "$late = 1"),
    "static property": ("Warm::$value", "warm", "Warm::$value = 1"),
    "function static": ("count_calls()", 2, "count_calls()"),
    "object": ("$object->value", "warm", "$object->value = 1"),
    "constant": ("[WARM, defined('LATE')]", ["warm", False], "define('LATE', 1)"),
    "class": ("class_exists('Late')", False, "eval('class Late {}')"),
    "function": ("function_exists('late')", False, "eval('function late() {}')"),
    "included files": (
        "[require_once SCRATCH . '/warm.php', require_once SCRATCH . '/late.php']",
        [True, "loaded"],
        "require_once SCRATCH . '/late.php'",
    ),
    "error handler": ("set_error_handler(null)", "on_error", "restore_error_handler()"),
    "exception handler": (
        "set_exception_handler(null)",
        "on_exception",
        "set_exception_handler('load')",
    ),
    "autoloader": ("spl_autoload_functions()", ["load"], "spl_autoload_register()"),
    "ini": ("ini_get('precision')", "7", "ini_restore('precision')"),
    "environment": (
        "[getenv('WARM'), getenv('LATE'), `echo \\$WARM\\$LATE`]",
        ["warm", False, "warm\n"],
        "putenv('WARM'); putenv('LATE=1')",
    ),
    "superglobals": (
        "[$_ENV['DOT'], $_SERVER['DOT'], $_SERVER['REQUEST_METHOD'], $_REQUEST]",
        ["warm", "warm", "POST", []],
        "$_ENV['DOT'] = $_SERVER['DOT'] = $_REQUEST['a'] = 1",
    ),
    "locale": ("setlocale(LC_ALL, 0)", "C.UTF-8", "setlocale(LC_ALL, 'C')"),
    "time zone": ("date('e')", "Asia/Tokyo", "date_default_timezone_set('UTC')"),
    "session": (
        "[session_id(), isset($_SESSION), session_start(), $_SESSION]",
        ["", False, True, {"from": "warm"}],
        "session_start(); $_SESSION['a'] = 1",
    ),
    "wrapper": ("@filesize('warm://')", 7, "stream_wrapper_unregister('warm')"),
    "context": (
        "stream_context_get_options(stream_context_get_default())",
        {"http": {"user_agent": "warm"}},
        "stream_context_set_default(['http' => ['user_agent' => 'late']])",
    ),
    "mbstring": (
        "mb_internal_encoding()",
        "ISO-8859-1",
        "mb_internal_encoding('8bit')",
    ),
    "libxml": (
        "libxml_use_internal_errors()",
        True,
        "libxml_use_internal_errors(false)",
    ),
    "mbstring's patterns": (
        "mb_regex_encoding()",
        "EUC-JP",
        "mb_regex_encoding('SJIS')",
    ),
    "substitute": ("mb_substitute_character()", "long", "mb_substitute_character(63)"),
    "detect order": ("mb_detect_order()", ["UTF-8", "SJIS"], "mb_detect_order('auto')"),
    "entity loader": (
        "libxml_get_external_entity_loader()",
        "load",
        "libxml_set_external_entity_loader(null)",
    ),
    "mysqli": ("(new mysqli_driver())->report_mode", 0, "mysqli_report(1)"),
    "filter": (
        "array_slice(stream_get_filters(), -1)",
        ["warm"],
        "stream_filter_register('late', Filter::class)",
    ),
    "tick function": (
        "eval('declare(ticks=1); $a = 1; return isset($ticked);')",
        True,
        "unregister_tick_function('on_tick')",
    ),
    "assertion callback": (
        "@assert_options(ASSERT_CALLBACK)",
        "on_error",
        "@assert_options(ASSERT_CALLBACK, 'load')",
    ),
    "autoloaded endings": (
        "spl_autoload_extensions()",
        ".warm",
        "spl_autoload_extensions('.late')",
    ),
    "tokens": ("strtok(' ')", "two", "strtok(' ')"),
    "JSON's error": ("json_last_error()", 4, "json_decode('1')"),
    "intl's error": (
        "intl_get_error_code() > 0",
        True,
        "intltz_create_time_zone('UTC')",
    ),
    "FFI": ("$number[1]", 2, "$number[1] = 3"),
    "intl": ("Locale::getDefault()", "de_DE", "Locale::setDefault('fr')"),
    "sqlite": (
        "$database->query('select count(*) from t')->fetchColumn()",
        1,
        "$database->exec('delete from t')",
    ),
    "file": ("@fread($file, 2)", "cd", "fread($file, 1)"),
    "fiber": ("$fiber->resume()", 2, "$fiber->resume()"),
    "directory": ("getcwd() === SCRATCH", True, "chdir('/tmp')"),
    "umask": ("umask()", 0o27, "umask(0)"),
    "signal handler": (
        "[posix_kill(getmypid(), SIGUSR1), usleep(1), $signal ?? 0][2]",
        "warm",
        "pcntl_signal(SIGUSR1, SIG_IGN)",
    ),
    "ignored signal": ("signals('SigIgn')", 1 << 11, "pcntl_signal(SIGHUP, SIG_IGN)"),
    "signal mask": (
        "signals('SigBlk')",
        1 << 27,
        "pcntl_sigprocmask(SIG_SETMASK, [1])",
    ),
    "pending signal": ("signals('ShdPnd')", 0, "posix_kill(getmypid(), SIGWINCH)"),
    "alarm": ("pcntl_alarm(0)", 0, "pcntl_alarm(100)"),
    "time limit": ("ini_get('max_execution_time')", "30", "set_time_limit(1)"),
}


@pytest.fixture(scope="module", params=MODES)
def server(request):
    ini = {"max_execution_time": "30", "output_buffering": "4096", "ffi.enable": "1"}
    with warmed(WARMUP, MODES[request.param], ini) as started:
        yield started


@pytest.mark.parametrize("kind", STATE)
def test_a_request_starts_from_the_warm_up(server, kind):
    expression, warm, change = STATE[kind]
    for _ in range(2):
        assert server.value(expression) == warm
        assert server.value(expression, after=change) != warm


def test_its_shutdown_function_runs_in_every_request(server):
    assert [server.run("").header("Ended") for _ in range(2)] == ["warm"] * 2


def test_its_files_can_be_written_and_closed(server):
    for word in ("one", "two"):
        write = f"fwrite($log, '{word}'); fwrite($stderr, 'said {word}\n');"
        server.run(write + "fclose($log); fclose($stderr);")
    assert server.value("filesize(SCRATCH . '/log')") == 6
    assert "said one\nsaid two\n" in server.log


def test_facts_about_the_script_are_the_requests(server):
    assert server.value("getmyinode()") == (server.root / "run.php").stat().st_ino


DRAW = """
function draw(): array {
    $list = range(1, 50);
    shuffle($list);
    return [
        'mt_rand' => [mt_rand(), mt_rand()],
        'rand' => [rand(), rand()],
        'shuffle' => $list,
        'lcg_value' => [lcg_value(), lcg_value()],
        'random_bytes' => bin2hex(random_bytes(16)),
        'uniqid' => uniqid('', true),
        'session' => session_create_id(),
        'openssl' => bin2hex(openssl_random_pseudo_bytes(16)),
        'openssl key' => openssl_pkey_get_details(openssl_pkey_new(
            ['private_key_type' => OPENSSL_KEYTYPE_EC, 'curve_name' => 'prime256v1']
        ))['key'],
        'sodium' => bin2hex(sodium_crypto_secretbox_keygen()),
        'sqlite' => (new SQLite3(':memory:'))->querySingle('select random()'),
        'randomizer' => (new Random\\Randomizer())->nextInt(),
    ] + (extension_loaded('gmp') ? ['gmp' => (string) gmp_random_bits(99)] : []);
}
"""


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("use", ["", "mt_srand(1); draw();"], ids=["unused", "used"])
def test_random_streams_never_repeat(mode, use):
    with warmed(DRAW + use, MODES[mode] | {"maxRequests": 5}) as server:
        draws = [server.value("draw() + ['pid' => getmypid()]") for _ in range(20)]
    assert len({draw.pop("pid") for draw in draws}) > 1
    for name in draws[0]:
        assert len({str(draw[name]) for draw in draws}) == len(draws), name


COLLECTED_SESSIONS = """
class Store extends SessionHandler {
    function gc($lifetime): int { $GLOBALS['collected'] = true; return 0; }
}
session_set_save_handler(new Store);
session_start(['save_path' => SCRATCH, 'gc_probability' => 1, 'gc_divisor' => 2]);
$collected = false;
"""


@pytest.mark.parametrize("mode", MODES)
def test_each_request_draws_anew_whether_to_collect_sessions(mode):
    with warmed(COLLECTED_SESSIONS, MODES[mode]) as server:
        draws = {server.value("$collected", "session_start()") for _ in range(40)}
    assert draws == {False, True}
