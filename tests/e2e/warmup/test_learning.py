"""The warm-up learns what requests load, and no lesson can do harm."""

import os
import re
import signal

import pytest

from tests.harness import extensions, wait_until
from tests.harness.generations import LOADER, RENEWAL, Application
from tests.harness.traffic import Traffic

# Requests keep a file as OPcache first saw it.
PINNED = {"opcache.validate_timestamps": 0, "opcache.file_update_protection": 0}


@pytest.fixture
def app(site, serve):
    made = Application(site, serve)
    made.define("Good")
    return made


def ask_until_logged(app, name, text):
    wait_until(lambda: app.state(f"class={name}") and text in app.server.log, text)


@pytest.mark.parametrize("mode", [{}, {"forkPerRequest": True}, {"zygote": False}])
def test_a_busy_class_is_learned_and_kept_across_a_reload(app, mode):
    app.define("Rare")
    server = app.start({"warmupLearn": True, **mode})
    app.state("class=Rare")
    with Traffic(server, clients=1):
        app.teach("Good")
    assert "learning round 1 of 6 adds classes: 1, patterns: 1" in server.log
    server.replace()
    assert app.state("class=Good")["warm"]
    assert not app.state("class=Rare")["warm"]


def test_a_reload_that_turns_learning_off_forgets(app):
    server = app.start({"warmupLearn": True})
    app.teach("Good")
    server.replace({"warmupLearn": False})
    assert not app.state("class=Good")["warm"]


@pytest.mark.full
def test_learning_settles(app):
    server = app.start({"warmupLearn": True})
    for number in range(7):
        app.define(f"Route{number}")
    for number in range(6):
        app.teach(f"Route{number}")
    assert not any(app.state("class=Route6")["warm"] for _ in range(1000))
    assert server.log.count(RENEWAL) == 6


# Each is the code of a class's file, in which NAME stands for the class.
HARMLESS = {
    "Strict": "declare(strict_types=1); use Other\\{A, B}; final class NAME {}",
    "Child": "abstract class NAME extends Good implements Countable {}",
    "Hints": "class_exists(Good::class); \\interface_exists('No'); class NAME {}",
    "Requires": "require_once __DIR__ . '/../nothing.php'; enum NAME {}",
    "ForEditors": "class NAME {} if (false) { class Old {} }",
    "ByVersion": "if (PHP_VERSION_ID < 80000) { class NAME {} } else { class NAME {} }",
    "Checks": "if (!class_exists(Good::class)) throw new Error; class NAME {}",
}
# With the reason that the log gives.
HARMFUL = {
    "Reads": ("class NAME {} $GLOBALS['seen'] = $_GET['class'];", "runs code"),
    "Defines": ("class NAME {} define('SEEN', 1);", "runs code"),
    "Constant": ("class NAME {} const SEEN = 1;", "runs code"),
    "Aliases": ("class NAME {} class_alias('NAME', 'Second');", "runs code"),
    "Obsolete": ("@trigger_error('', E_USER_DEPRECATED); class NAME {}", "runs code"),
    "Conditional": ("if (isset($_GET)) { class NAME {} }", "runs code"),
    "Prints": ("class NAME {} ?> ", "prints output"),
    "Helper": ("class NAME {} function helper() {}", "declares a function"),
    "Two": ("class NAME {} class Second {}", "also declares Second"),
    "Includes": ("require_once __DIR__ . '/../second.php'; class NAME {}", "also decl"),
    "Inherits": ("class NAME extends Defines {}", r"runs code in \S+/Defines.php:2"),
    "Uses": ("class NAME { use Noisy; }", r"prints output in \S+/Noisy.php"),
    "HintsAtHarm": ("class_exists(Helper::class); class NAME {}", "declares a func"),
    "Compiles": ("class NAME { function f($a = 1, $b) {} }", 'raises ".*[Oo]ptional'),
    "Links": ("class NAME implements Countable { function count() {} }", 'raises "Ret'),
}
OBSERVE = """
    header('Warm: ' . (int) is_learned($_GET['class']));
    echo json_encode([
        $GLOBALS['seen'] ?? 0, defined('SEEN'), function_exists('helper'),
        class_exists('Second', false), $GLOBALS['handled'] ?? 0,
    ]);
"""


def test_only_a_class_that_just_declares_itself_is_learned(app):
    files = HARMLESS | {name: code for name, (code, _) in HARMFUL.items()}
    for name, code in files.items():
        app.replace(f"../classes/{name}.php", code.replace("NAME", name))
    app.replace("../classes/Noisy.php", "trait Noisy {} echo 'noise';")
    app.replace("../nothing.php", "")
    app.replace("../second.php", "class Second {}")
    app.site.php("observe.php", OBSERVE)
    app.add_to_warmup("set_error_handler(fn ($type) => $GLOBALS['handled'] = $type);")
    # A worker samples each of its first 16 requests. Once OPcache had a file, its
    # compiling would raise nothing more.
    uncached = {"opcache.file_update_protection": 3600}
    server = app.start({"warmupLearn": True, "maxRequests": 16}, uncached)

    def observe():
        return {name: server.get(f"/observe.php?class={name}") for name in files}

    def has_judged_all():
        answers = observe()
        assert {name: answers[name].text for name in files} == unlearned
        warm = {name for name in files if answers[name].header("Warm") == "1"}
        assert warm <= set(HARMLESS)
        return warm == set(HARMLESS) and all(f" {n}, " in server.log for n in HARMFUL)

    unlearned = {name: answer.text for name, answer in observe().items()}
    wait_until(has_judged_all, "every class to be learned or dropped")
    for name, (_, reason) in HARMFUL.items():
        assert re.search(f"learned class {name}, which {reason}", server.log)


def test_a_class_that_fails_is_dropped_once(app):
    app.define("Bad")
    server = app.start({"warmupLearn": True}, PINNED)
    app.state("class=Bad")
    app.replace("../classes/Bad.php", "class Bad extends Missing {}")
    ask_until_logged(app, "Bad", "dropping the learned class Bad, which threw Error")
    app.teach("Good")
    assert server.log.count("dropping") == 1


def test_a_lesson_cannot_fail_a_reload(app):
    server = app.start({"warmupLearn": True})
    app.teach("Good")
    app.replace("../classes/Good.php", "class Good {")
    server.replace()
    assert "dropping the learned class Good, which threw ParseError" in server.log


def test_a_round_that_fails_otherwise_is_taken_back(app):
    app.define("Bad")
    server = app.start({"warmupLearn": True, "warmupTimeout": 1}, PINNED)
    app.teach("Good")
    before = app.state("class=Bad")["id"]
    # OPcache still serves it to requests, but the next warm-up hangs on it.
    hanging = app.site.directory / "classes/Bad.php"
    hanging.unlink()
    os.mkfifo(hanging)
    ask_until_logged(app, "Bad", "learning round 2")
    wait_until(lambda: app.state()["id"] != before, "the fallback")
    assert app.state("class=Good")["warm"]
    assert server.log.count("without the latest lessons") == 1


def test_the_warmup_runs_no_other_autoloader_for_a_lesson(app):
    app.add_to_warmup(
        """spl_autoload_register(function ($name) {
            $GLOBALS['asked'][] = $name;
            if ($name == 'Own') eval('class Own {}');
        }, prepend: true);"""
    )
    app.start({"warmupLearn": True})
    ask_until_logged(app, "Own", "Own, which neither Composer nor a stateless")
    app.teach("Good")
    assert app.run("new Good; new Own; echo implode(' ', $asked);") == "Good Own"


# Whether a class that it finds in $plain is learned.
AUTOLOADERS = {
    'use ($plain) { if (is_file($path = "$plain/$name.php")) require $path; }': True,
    """use ($plain) {
        static $classes = null;
        if ($classes === null) $classes = ['plain' => '/Plain.php'];
        if (isset($classes[strtolower($name)])) require $plain . $classes['plain'];
    }""": True,
    'use (&$plain) { require "$plain/Plain.php"; }': False,
    "{ require $GLOBALS['plain'] . '/Plain.php'; }": False,
    'use ($plain) { if (!$_GET) require "$plain/Plain.php"; }': False,
    'use ($plain) { if (time() > 0) require "$plain/Plain.php"; }': False,
    "use ($object) { require $object['Plain']; }": False,
    "use ($references) { require $references[0] . '/Plain.php'; }": False,
    "{ require 'plain/Plain.php'; }": False,
    """use ($plain) { if (!is_file('own.php')) require "$plain/Plain.php"; }""": False,
}


@pytest.mark.parametrize("code", AUTOLOADERS, ids=range(len(AUTOLOADERS)))
def test_only_a_stateless_autoloader_is_relied_on(app, code):
    app.replace("../plain/Plain.php", "class Plain extends Good {}")
    app.add_to_warmup(
        f"""$plain = __DIR__ . '/plain';
        $object = new ArrayObject(['Plain' => "$plain/Plain.php"]);
        $references = [&$plain];
        set_include_path(__DIR__);
        spl_autoload_register(function ($name) {code});"""
    )
    # A parent is asked for from within its child's file, if that is included.
    app.site.php(
        "plain.php",
        """spl_autoload_register(function ($name) {
            $calls = array_column(debug_backtrace(), 'function');
            if ($name == 'Good') echo in_array('require', $calls) ? 'included' : 'kept';
        }, prepend: true);
        new Plain;""",
    )
    server = app.start({"warmupLearn": True})
    assert server.get("/plain.php").text == "included"
    wait_until(
        lambda: server.get("/plain.php").text == "kept"
        or "dropping the learned class Plain" in server.log,
        "a round",
    )
    assert ("dropping" not in server.log) == AUTOLOADERS[code]


# Each takes the place of Theme, which no request has done before it is learned.
OTHER = "dirname(__DIR__) . '/other'"
OVERRIDES = {
    "require": f"require {OTHER} . '/Theme.php';",
    "guarded": "class_exists('Theme', false) || class_alias('Mine', 'Theme');",
    "eval": "eval('class Theme extends Mine {}');",
    "autoloader": """spl_autoload_register(
        fn ($name) => $name == 'Theme' && class_alias('Mine', $name), true, true);""",
    "tenant": f"$GLOBALS['tenant'] = {OTHER};",
    "classMap": f"$loader->addClassMap(['Theme' => {OTHER} . '/Theme.php']);",
    "directory": f"$loader->add('', {OTHER}, prepend: true);",
    "second": f"""$second = new ($loader::class)(); $second->add('', {OTHER});
        $second->register(prepend: true);""",
    "private": """new class {
        function __construct() {
            spl_autoload_register([$this, 'load'], prepend: true);
        }
        private function load($name) { $name == 'Theme' && class_alias('Mine', $name); }
    };""",
    "meanwhile": f"""spl_autoload_register(function () use ($loader) {{
        $loader->unregister();
        spl_autoload_register(fn ($name) => require $name == 'Theme'
            ? {OTHER} . '/Theme.php' : "../classes/$name.php");
    }}, prepend: true);""",
}
TENANT_LOADER = """spl_autoload_register(function ($name) {
    if (is_file($path = ($GLOBALS['tenant'] ?? '/none') . "/$name.php")) require $path;
}, prepend: true);"""
ANSWER = "header('Warm: ' . (int) is_learned('Child')); echo Child::FROM, Theme::FROM;"


def start_ready(app, serve, after_cut, **settings):
    app.site.php("../bootstrap/app.php", "")
    app.site.php("../vendor/autoload.php", "")
    app.replace("../classes/Child.php", "class Child extends Theme { use Part; }")
    app.replace("../classes/Part.php", "trait Part { static $count = 0; }")
    for place in ("classes", "other"):
        app.replace(f"../{place}/Theme.php", f"class Theme {{ const FROM='{place}'; }}")
    app.replace("../classes/Mine.php", "class Mine { const FROM = 'other'; }")
    app.site.php("index.php", f"{LOADER}{TENANT_LOADER} hrtime(); {after_cut} {ANSWER}")
    return serve(
        "--warmup=laravel",
        settings={"warmupLearn": True, **settings},
        expected_errors=["Cannot (re)?declare"],
    )


def answer_once_learned(server):
    wait_until(lambda: server.get("/").header("Warm") == "1", "a round")
    return server.get("/").text


@pytest.mark.parametrize("opcache", ["1", "0"])
def test_a_request_may_still_replace_a_learned_class(app, serve, opcache):
    cases = "".join(f"case '{name}': {code} break;" for name, code in OVERRIDES.items())
    server = start_ready(
        app,
        serve,
        f"switch ($_GET['by'] ?? '') {{ {cases} }}",
        **{"php.adminValues": {"opcache.enable": opcache}},
    )
    assert answer_once_learned(server) == "classesclasses"
    for name in OVERRIDES:
        assert (name, server.get(f"/?by={name}").text) == (name, "otherother")
    assert answer_once_learned(server) == "classesclasses"


def test_a_learned_class_reads_the_constants_of_a_replacement(app):
    app.replace("../classes/Theme.php", "class Theme { const FROM = 'classes'; }")
    app.replace(
        "../classes/Page.php",
        "class Page { static function theme() { return Theme::FROM; } }",
    )
    app.start({"warmupLearn": True}, {"opcache.enable": 0})
    app.teach("Theme")
    app.teach("Page")
    assert app.run("class Theme { const FROM = 'own'; } echo Page::theme();") == "own"


def test_a_parent_that_names_its_child_can_still_be_required(app):
    for name, code in {
        "Top": "class Top { function next(): Top {} }",
        "Middle": "class Middle extends Top { function next(): Bottom {} }",
        "Bottom": "class Bottom extends Middle {}",
    }.items():
        app.replace(f"../classes/{name}.php", code)
    app.start({"warmupLearn": True}, PINNED)
    app.teach("Middle")
    assert app.run("require '../classes/Middle.php'; echo 'loaded';") == "loaded"


def test_a_learned_class_still_asks_for_its_alias(app):
    app.define("Renamed", "class_exists(Former::class);")
    app.add_to_warmup(
        """spl_autoload_register(
            fn ($name) => $name == 'Former' && class_alias('Renamed', $name));"""
    )
    app.start({"warmupLearn": True})
    app.teach("Renamed")
    assert app.run("var_export(new Renamed instanceof Former);") == "true"


def test_no_file_of_a_learned_class_counts_as_included_early(app):
    app.replace("../classes/Split.php", "require_once __DIR__ . '/../split8.php';")
    app.replace("../split8.php", "class Split {}")
    app.start({"warmupLearn": True})
    app.teach("Split")
    code = "require_once '../classes/Split.php'; echo class_exists('Split', false);"
    assert app.run(code) == "1"
    count = "echo count(preg_grep('/split8?.php/i', get_included_files()));"
    assert app.run(f"{count} new Split; {count}") == "02"


def test_a_learned_class_is_declared_only_when_composer_would(app, serve):
    look = """$look = fn () => print json_encode([
        class_exists('Child', false), trait_exists('Part', false),
        array_intersect(get_declared_classes(), ['Child', 'Theme']) != [],
        count(preg_grep('~/classes/~', get_included_files())),
    ]);
    if (isset($_GET['look'])) {
        $look();
        echo (int) class_exists('child');
        echo ++Child::$count;
        $look();
        require_once '../classes/Theme.php';
    }
    if (isset($_GET['off'])) {
        $loader->unregister();
        exit(var_export(class_exists('Child'), true));
    }
    for ($i = 0; $i < ($_GET['times'] ?? 0); ++$i) require '../classes/Theme.php';"""
    server = start_ready(app, serve, look)
    expected = {
        "/?look": "[false,false,false,0]01[true,true,true,3]classesclasses",
        "/?off": "false",
        "/?times=1": "classesclasses",
    }
    assert {target: server.get(target).text for target in expected} == expected
    answer_once_learned(server)
    for _ in range(3):
        assert {target: server.get(target).text for target in expected} == expected
    assert "declare" not in server.log
    server.get("/?times=2")
    server.wait_for_log("Cannot (re)?declare class Theme")


@pytest.mark.full
def test_no_class_is_learned_while_xdebug_follows_calls(app):
    if "xdebug" not in extensions.libraries():
        pytest.skip("Debian has no xdebug for this PHP")
    environment = extensions.environment(app.site.directory / "conf.d", ["xdebug"])
    app.start(
        {"warmupLearn": True}, {"xdebug.mode": "develop"}, environment=environment
    )
    ask_until_logged(app, "Good", "class Good, which cannot be tried")
    assert not app.state("class=Good")["warm"]


def test_lessons_carry_over_to_another_release(site, serve, tmp_path):
    def start(release):
        base = f"../releases/{release}"
        site.php(f"{base}/bootstrap/app.php", "")
        site.php(f"{base}/vendor/autoload.php", "")
        site.php(f"{base}/classes/Theme.php", "class Theme { const FROM = ''; }")
        site.php(f"{base}/classes/Child.php", "class Child { const FROM = __FILE__; }")
        index = site.php(f"{base}/public/index.php", f"{LOADER} hrtime(); {ANSWER}")
        return serve(
            "--warmup=laravel",
            f"--root={index.parent.resolve()}",
            settings={"warmupLearn": True},
            environment={"CACHE_DIRECTORY": str(tmp_path)},
        )

    answer_once_learned(start(1))
    first = start(2).get("/")
    assert first.header("Warm") == "1"
    assert first.text.endswith("releases/2/classes/Child.php")


def restart(app, cache, settings=None):
    if hasattr(app, "server"):
        app.server.send_signal(signal.SIGTERM)
        app.server.wait_for_exit()
    environment = {"CACHE_DIRECTORY": str(cache)}
    return app.start({"warmupLearn": True, **(settings or {})}, environment=environment)


def test_lessons_outlast_a_restart_of_the_same_application(app, tmp_path):
    restart(app, tmp_path)
    app.teach("Good")
    [file] = (tmp_path / "lessons").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600

    other = app.site.write("../other.php", app.warmup.read_text())
    restart(app, tmp_path, {"warmup": other})
    assert not app.state("class=Good")["warm"]

    server = restart(app, tmp_path)
    assert app.state("class=Good")["warm"]
    assert f"classes: 1, patterns: 1, learned earlier and kept in {file}" in server.log
    assert RENEWAL not in server.log


def test_stale_lessons_are_forgotten_within_one_warmup(app, tmp_path):
    runs = app.site.write("../scratch/runs", "")
    app.add_to_warmup(f"error_log('.', 3, '{runs}');")
    restart(app, tmp_path)
    app.teach("Good")
    [file] = (tmp_path / "lessons").iterdir()
    good = file.read_bytes()
    stale = b"".join(b"c 0 6 Gone%02d" % number for number in range(50))
    file.write_bytes(good.replace(b"\0", b"\0" + stale + b"p 0 2 /("))

    runs.write_text("")
    server = restart(app, tmp_path)
    assert app.state("class=Good")["warm"]
    assert runs.read_text() == "."
    assert "dropping 30 more learned classes" in server.log
    assert b"Gone" not in file.read_bytes()


def test_a_bad_file_of_lessons_is_ignored(app, tmp_path):
    restart(app, tmp_path)
    app.teach("Good")
    [file] = (tmp_path / "lessons").iterdir()
    good = file.read_bytes()
    for content, mode, reason in [
        (good[:-3], 0o755, "it is damaged"),
        (good.replace(b" 1\n", b" 2\n"), 0o755, "it has format 2"),
        (good + bytes(8 << 20), 0o755, "it is larger than 8 MB"),
        (good, 0o777, "other users can write to its directory"),
    ]:
        file.write_bytes(content)
        file.parent.chmod(mode)
        server = restart(app, tmp_path)
        assert f"ignoring the lessons in {file}: {reason}" in server.log
        assert not app.state("class=Good")["warm"]


def test_learning_does_without_a_place_for_its_lessons(app):
    app.define("Next")
    server = restart(app, "/proc/read-only")
    app.teach("Good")
    app.teach("Next")
    assert server.log.count("lessons will not outlast a restart") == 1
    assert "ignoring" not in server.log
