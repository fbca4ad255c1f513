"""Behaviours in plain PHP, which suit either framework.

A value after `random:` must be new in each request, and one from moment() or after
`seconds:` must lie within the request.
"""

from tests.e2e.generated.behaviour import Place, impure, pure

_DATABASE = "(new PDO('sqlite:PROJECT/database/app.sqlite'))"
_VISIT = "$_SERVER['HTTP_X_VISIT']"
_IS_UNWELCOME = "($_SERVER['HTTP_HOST'] ?? '') === 'unwelcome.test'"

# The project starts without the files that the framework writes in its first boot.
FIRST_BOOT = impure("was never booted")

_PURE = [
    pure("computes", "note(hash('sha256', json_encode(range(1, 9))));"),
    pure("matches a pattern", r"note(preg_replace('/\d+/', '#', 'room 101'));"),
    pure(
        "defines a constant",
        "if (!defined('EDITION')) { define('EDITION', 'pro'); }",
        page="note(defined('EDITION'));",
    ),
    pure(
        "writes to $_SERVER",
        "$_SERVER['APP_X'] = 'set';",
        page="note($_SERVER['APP_X'] ?? null);",
    ),
    pure(
        "writes to $_ENV",
        "$_ENV['APP_Y'] = 'set';",
        page="note($_ENV['APP_Y'] ?? null);",
    ),
    pure("calls putenv", "putenv('APP_Z=set');", page="note(getenv('APP_Z'));"),
    pure("reads the environment", "note([getenv('REGION'), $_SERVER['APP_Q'] ?? 0]);"),
    pure(
        "reads the environment through a copy of $_SERVER",
        "note((fn (array $all) => $all['APP_Q'] ?? 'unset')($_SERVER));",
    ),
    pure("reads the machine's name", "note(gethostname());"),
    pure(
        "changes an ini value",
        "ini_set('precision', '5');",
        page="note((string) M_PI);",
    ),
    pure(
        "sets the time zone",
        "date_default_timezone_set('Asia/Tokyo');",
        page="note(date('c', 86400));",
    ),
    pure(
        "sets the locale",
        "setlocale(LC_MONETARY, 'C.UTF-8');",
        page="note(setlocale(LC_MONETARY, '0'));",
    ),
    pure("makes a date and drops it", "(function () { $now = new DateTime(); })();"),
    pure(
        "makes an interval",
        "keep('lifetime', DateInterval::createFromDateString('24 hours'));",
        page="note(kept('lifetime')->h);",
    ),
    pure(
        "keeps a closure that reads the request",
        "keep('host', fn () => $_SERVER['HTTP_HOST']);",
        page="note(kept('host')());",
    ),
    pure(
        "keeps an object that the page changes",
        "keep('list', new ArrayObject(['boot']));",
        page="kept('list')[] = 'page'; note(kept('list')->getArrayCopy());",
    ),
    pure(
        "registers a shutdown function",
        f"""register_shutdown_function(fn () => file_put_contents(
            'STORAGE/shutdowns', ({_VISIT} ?? 'no visit') . "\\n", FILE_APPEND));""",
    ),
    pure(
        "keeps an object with a destructor",
        f"""keep('buffer', new class {{
            function __destruct() {{
                $line = 'flushed ' . ({_VISIT} ?? 'no visit') . "\\n";
                file_put_contents('STORAGE/shutdowns', $line, FILE_APPEND);
            }}
        }});""",
        # Symfony runs index.php twice, so the first object would end within the boot.
        places=[place for place in Place if place not in (Place.INDEX, Place.GUARD)],
    ),
    pure(
        "registers an autoloader",
        """spl_autoload_register(function ($class) {
            if ($class === 'Proxy') { require 'PROJECT/proxies/Proxy.php'; }
        });""",
        page="note(Proxy::NAME);",
        files={"proxies/Proxy.php": "<?php class Proxy { const NAME = 'proxy'; }"},
    ),
    pure(
        "reads a manifest",
        "note(json_decode(file_get_contents('PROJECT/manifest.json')));",
        files={"manifest.json": '{"version": 1}'},
    ),
    pure(
        "discovers components",
        """$found = new RecursiveDirectoryIterator('PROJECT/components', 4096);
        note(array_keys(iterator_to_array(new RecursiveIteratorIterator($found))));""",
        files={"components/forms/Field.php": "<?php"},
    ),
    pure(
        "looks for a file that a deployment adds",
        "note(file_exists('PROJECT/added.php') ? require 'PROJECT/added.php' : 0);",
        deployed={"added.php": "<?php return 'added';"},
    ),
    pure(
        "lists a directory that a deployment adds to",
        "note(glob('PROJECT/modules/*.php'));",
        files={"modules/a.php": "<?php"},
        deployed={"modules/b.php": "<?php"},
    ),
    pure(
        "has a plain script beside index.php",
        files={
            "public/plain.php": """<?php
            function note() { return 'its own'; }
            echo note(), count(get_included_files()), date_default_timezone_get();
            var_dump(defined('EDITION'), getenv('APP_Z'), spl_autoload_functions());"""
        },
        targets=["/plain.php"],
    ),
]

_REQUEST = [
    impure("reads the host", "note($_SERVER['HTTP_HOST'] ?? null);"),
    impure("reads the method", "note($_SERVER['REQUEST_METHOD'] ?? null);"),
    impure("reads the scheme", "note(empty($_SERVER['HTTPS']));"),
    impure("asks whether a header is set", "note(isset($_SERVER['HTTP_X_BETA']));"),
    impure("asks for a key", "note(array_key_exists('HTTP_X_BETA', $_SERVER));"),
    impure(
        "reads a header through a copy of $_SERVER",
        "$copy = $_SERVER; note((fn ($all) => $all['HTTP_X_BETA'] ?? null)($copy));",
    ),
    impure(
        "reads a header through a changed copy",
        "$copy = $_SERVER; $copy['MINE'] = 1; note($copy['HTTP_X_BETA'] ?? null);",
    ),
    impure(
        "reads a header through a union",
        "note((['MINE' => 1] + $_SERVER)['HTTP_X_BETA'] ?? null);",
    ),
    impure(
        "reads a header through a reference",
        "$alias = &$_SERVER; note($alias['HTTP_X_BETA'] ?? null); unset($alias);",
    ),
    impure(
        "reads a header through $GLOBALS",
        # PHP fills $_SERVER only once it has met code that names it.
        """fn () => $_SERVER;
        $name = '_SERVER'; note($GLOBALS[$name]['HTTP_X_BETA'] ?? null);""",
    ),
    impure(
        "walks through $_SERVER",
        """foreach ($_SERVER as $key => $value) {
            if (str_ends_with($key, '_BETA')) { note($value); }
        }""",
    ),
    impure(
        "keeps a copy of $_SERVER",
        "keep('server', $_SERVER);",
        page="note(kept('server')['HTTP_HOST'] ?? null);",
    ),
    impure("reads a header with getenv", "note(getenv('HTTP_X_BETA'));"),
    impure("reads all of getenv", "note(getenv()['HTTP_X_BETA'] ?? null);"),
    impure("calls getallheaders", "note(getallheaders()['X-Beta'] ?? null);"),
    impure("reads $_GET", "note($_GET['lang'] ?? null);"),
    impure("asks whether $_GET is empty", "note($_GET ? 'some' : 'none');"),
    impure("reads $_POST", "note(count($_POST));"),
    impure("reads $_COOKIE", "note($_COOKIE['theme'] ?? null);"),
    impure("reads $_REQUEST", "note($_REQUEST['lang'] ?? null);"),
    impure("calls filter_input", "note(filter_input(INPUT_GET, 'lang'));"),
    impure("reads the body", "note(file_get_contents('php://input'));"),
    impure(
        "overwrites a variable of the request",
        "$_SERVER['HTTPS'] = 'on'; $_SERVER['HTTP_ACCEPT_LANGUAGE'] = 'eo';",
        page="note([$_SERVER['HTTPS'], $_SERVER['HTTP_ACCEPT_LANGUAGE']]);",
    ),
    impure(
        "removes a header",
        "unset($_SERVER['HTTP_X_BETA']);",
        page="note($_SERVER['HTTP_X_BETA'] ?? null);",
    ),
    impure("writes to $_GET", "$_GET['page'] = '1';", page="note($_GET);"),
]

_CLOCK_AND_CHANCE = [
    impure("reads microtime", "note(moment(microtime(true)));"),
    impure("reads the request's time", "note(moment($_SERVER['REQUEST_TIME_FLOAT']));"),
    impure("reads time", "note('seconds:' . time());", reads_whole_seconds=True),
    impure(
        "parses a relative date",
        "note('seconds:' . strtotime('now'));",
        reads_whole_seconds=True,
    ),
    impure(
        "reads hrtime",
        "keep('began', hrtime(true));",
        page="note(moment((kept('began') - hrtime(true)) / 1e9 + microtime(true)));",
    ),
    impure("formats a new date", "note(moment((new DateTime())->format('U.u')));"),
    impure(
        "keeps a date",
        "keep('date', new DateTimeImmutable());",
        page="note(moment(kept('date')->format('U.u')));",
    ),
    impure(
        "keeps a clone of a date that it drops",
        "keep('clone', clone date_create());",
        page="note(moment(kept('clone')->format('U.u')));",
    ),
    impure(
        "serializes a date that it drops",
        "keep('text', serialize(new DateTime()));",
        page="note(moment(unserialize(kept('text'))->format('U.u')));",
    ),
    impure("draws bytes", "note('random:' . bin2hex(random_bytes(9)));"),
    impure("draws with mt_rand", "note('random:' . mt_rand() . mt_rand());"),
    impure("draws with uniqid", "note('random:' . uniqid());"),
    impure("shuffles", "note('random:' . str_shuffle('abcdefghijklmnopqrstuvwxyz'));"),
    impure(
        "draws through a callback",
        "note('random:' . bin2hex(array_map('random_bytes', [9])[0]));",
    ),
    impure(
        "reads /dev/urandom",
        "note('random:' . bin2hex(file_get_contents('/dev/urandom', length: 9)));",
    ),
    impure(
        "keeps a random engine",
        r"keep('engine', new Random\Engine\Xoshiro256StarStar());",
        page="note('random:' . bin2hex(kept('engine')->generate()));",
    ),
    impure(
        "keeps a trace id",
        "keep('trace', (object) ['id' => bin2hex(random_bytes(16))]);",
        page="note('random:' . kept('trace')->id);",
    ),
]

_OUTSIDE_STATE = [
    impure(
        "reads a table",
        f"note({_DATABASE}->query('SELECT value FROM settings')->fetchColumn());",
    ),
    impure(
        "reads a table with SQLite3",
        """$database = new SQLite3('PROJECT/database/app.sqlite');
        note($database->querySingle('SELECT value FROM settings'));
        $database->close();""",
    ),
    impure("inserts a row", f"{_DATABASE}->exec('INSERT INTO boots VALUES (1)');"),
    impure(
        "reads a table and catches everything",
        f"""try {{
            note({_DATABASE}->query('SELECT value FROM settings')->fetchColumn());
        }} catch (Throwable) {{
            note('no database');
        }} finally {{
            file_put_contents('STORAGE/journal', "finally\\n", FILE_APPEND);
        }}""",
    ),
    impure(
        "reads a file that requests rewrite",
        "note(file_get_contents('STORAGE/latest'));",
        page=f"file_put_contents('STORAGE/latest', {_VISIT});",
        files={"STORAGE/latest": "nobody"},
    ),
    impure(
        "looks for a file that requests make and remove",
        "note(is_file('STORAGE/installed'));",
        page="is_file($flag = 'STORAGE/installed') ? unlink($flag) : touch($flag);",
    ),
    impure(
        "appends to a file",
        r"""file_put_contents('STORAGE/journal', "booted\n", FILE_APPEND);""",
    ),
    impure(
        "keeps a file open to write",
        "keep('log', fopen('STORAGE/journal', 'a'));",
        page=r"""fwrite(kept('log'), "served\n");""",
    ),
    impure(
        "makes a directory",
        "is_dir('STORAGE/work') || mkdir('STORAGE/work');",
        page="note(is_dir('STORAGE/work') && rmdir('STORAGE/work'));",
    ),
    impure(
        "reads APCu",
        "note(apcu_fetch('latest'));",
        page=f"apcu_store('latest', {_VISIT});",
    ),
    impure(
        "writes to APCu", "apcu_store('mark', 1);", page="note(apcu_delete('mark'));"
    ),
    impure("runs a program", "note(shell_exec('cat PROJECT/database/value'));"),
    impure("runs a program that writes", "exec('echo child >> STORAGE/journal');"),
    impure(
        "asks a socket",
        "note(stream_get_contents(stream_socket_client('unix://SOCKET')));",
    ),
]

_ANSWER = [
    impure("sends a header", "header('X-Booted: yes');"),
    impure("removes a response header", "header_remove('X-Powered-By');"),
    impure("sets a cookie", "setcookie('booted', 'yes');"),
    impure("prints", "echo 'from the boot';"),
    impure("writes to php://output", "file_put_contents('php://output', 'stream');"),
    impure("filters the output", "ob_start(fn ($text) => strtr($text, '[]', '()'));"),
    impure(
        "registers a header callback",
        "header_register_callback(fn () => header('X-Last: yes'));",
    ),
    impure(
        "exits for some",
        f"if ({_IS_UNWELCOME}) {{ http_response_code(403); exit('turned away'); }}",
    ),
    impure(
        "redirects some",
        f"if ({_IS_UNWELCOME}) {{ header('Location: /elsewhere'); exit; }}",
    ),
    impure(
        "throws for some",
        f"if ({_IS_UNWELCOME}) {{ throw new RuntimeException('turned away'); }}",
    ),
]

COMMON = [FIRST_BOOT, *_PURE, *_REQUEST, *_CLOCK_AND_CHANCE, *_OUTSIDE_STATE, *_ANSWER]
