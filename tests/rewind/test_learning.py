"""The warm-up learns what requests load, and no lesson can do harm."""

import re
import signal

import pytest

from tests.e2e.traffic import Traffic
from tests.harness import extensions, wait_until
from tests.rewind.generations import RENEWAL, Application

IN_WARMUP = "if (!isset($GLOBALS['warm']))"


@pytest.fixture
def app(site, serve):
    made = Application(site, serve)
    made.define("Good")
    return made


def harm_in_autoloader(app, name, harm):
    app.add_to_warmup(
        f"""spl_autoload_register(function ($name) {{
            if ($name == '{name}') {IN_WARMUP} {{ {harm} }}
        }}, prepend: true);"""
    )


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
    $warm = class_exists($_GET['class'], false);
    class_exists($_GET['class']);
    header('Warm: ' . (int) $warm);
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


@pytest.mark.parametrize(
    "harm, reason",
    [
        ("throw new Exception('no');", "threw Exception"),
        ("trigger_error('no', E_USER_ERROR);", "raises"),
        ("echo 'noise';", "has an autoloader that prints"),
        ("posix_kill(getmypid(), 9);", "ends PHP: it was killed by SIGKILL"),
    ],
)
def test_a_class_that_fails_is_dropped_once(app, harm, reason):
    app.define("Bad")
    harm_in_autoloader(app, "Bad", harm)
    server = app.start({"warmupLearn": True})
    ask_until_logged(app, "Bad", f"dropping the learned class Bad, which {reason}")
    wait_until(
        lambda: not app.state("class=Bad")["warm"] and app.state("class=Good")["warm"],
        "the next round",
    )
    assert server.log.count("dropping") == 1


@pytest.mark.parametrize("harm", ["exit;", "posix_kill(posix_getppid(), 9);"])
def test_a_lesson_cannot_fail_a_reload(app, harm):
    server = app.start({"warmupLearn": True}, {"opcache.validate_timestamps": 0})
    app.teach("Good")
    harm_in_autoloader(app, "Good", harm)
    server.replace()
    assert not app.state("class=Good")["warm"]


@pytest.mark.parametrize(
    "harm",
    [
        "sleep(60);",
        "$GLOBALS['pair'] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);",
    ],
)
def test_a_round_that_fails_otherwise_is_taken_back(app, harm):
    app.define("Bad")
    harm_in_autoloader(app, "Bad", harm)
    server = app.start({"warmupLearn": True, "warmupTimeout": 1})
    app.teach("Good")
    before = app.state()["id"]
    ask_until_logged(app, "Bad", "without the latest lessons")
    wait_until(lambda: app.state()["id"] != before, "the fallback")
    assert app.state("class=Good")["warm"]
    assert len(re.findall("without the latest lessons", server.log)) == 1


# These come after the cut of a ready warm-up, whose autoloader is LOADER.
LOADER = """spl_autoload_register(function ($name) {
    for ($i = 0; $i < 300000; ++$i);  // So that a few requests pay for a round.
    if (is_file($path = __DIR__ . "/../classes/$name.php")) require $path;
});"""
ANSWER = """header('Warm: ' . (int) class_exists('Good', false));
    class_exists('Good');
    echo Child::FROM;"""


def start_ready(app, serve, before_cut="", after_cut="", **options):
    app.site.php("../bootstrap/app.php", "")
    app.site.php("../vendor/autoload.php", "")
    app.replace("../classes/Child.php", "class Child extends Theme {}")
    for place in ("classes", "other"):
        app.replace(f"../{place}/Theme.php", f"class Theme {{ const FROM='{place}'; }}")
    app.replace("../classes/Mine.php", "class Mine { const FROM = 'other'; }")
    app.site.php("index.php", f"{LOADER} {before_cut} hrtime(); {after_cut} {ANSWER}")
    return serve("--warmup=laravel", settings={"warmupLearn": True}, **options)


def answer_once_learned(server, target="/"):
    wait_until(lambda: server.get(target).header("Warm") == "1", "a round")
    return server.get(target).text


def prepend(code):
    return f"""spl_autoload_register(function ($name) {{
        if ($name == 'Theme') {code};
    }}, prepend: true);"""


@pytest.mark.parametrize(
    "override",
    [
        prepend("require '../other/Theme.php'"),
        prepend("class_alias('Mine', $name)"),
        "require '../other/Theme.php';",
        "class_alias('Mine', 'Theme');",
    ],
    ids=["autoloader", "autoloaded alias", "require", "alias"],
)
def test_an_override_after_the_cut_is_kept(app, serve, override):
    server = start_ready(app, serve, after_cut=override)
    assert answer_once_learned(server) == "other"


def test_an_override_that_only_one_request_made_is_kept(app, serve):
    server = start_ready(app, serve, "", "if ($_GET) require '../other/Theme.php';")
    assert server.get("/?other").text == "other"
    assert answer_once_learned(server) == "classes"
    assert server.get("/?other").text == "other"


def test_a_parent_that_requests_include_does_not_keep_a_class_out(app, serve):
    server = start_ready(
        app,
        serve,
        after_cut="""require_once '../classes/Theme.php';
        echo (int) class_exists('Child', false);""",
    )
    assert answer_once_learned(server) == "1classes"


@pytest.mark.parametrize(
    "place, reason",
    [
        ("$_GET['place'] ?? 'classes'", "reads the request ($_GET)"),
        ("$_SERVER['HTTP_PLACE'] ?? 'classes'", "reads the request ($_SERVER['HTTP"),
        ("getenv('HTTP_PLACE') ?: 'classes'", "reads the request (getenv("),
        ("time() && is_file('../moved') ? 'other' : 'classes'", "reads the clock"),
    ],
)
def test_a_class_with_an_impure_autoloader_is_not_learned(app, serve, place, reason):
    server = start_ready(
        app, serve, prepend(f"require '../' . ({place}) . '/Theme.php'")
    )
    assert answer_once_learned(server) == "classes"
    app.site.write("../moved", "")
    assert server.get("/?place=other", {"Place": "other"}).text == "other"
    assert re.search(f"Theme, which has an impure .* {re.escape(reason)}", server.log)


def test_an_own_autoloader_may_not_read_the_request(app):
    app.define("Bad")
    harm_in_autoloader(app, "Bad", "$tenant = $_COOKIE['tenant'] ?? '';")
    app.start({"warmupLearn": True})
    ask_until_logged(app, "Bad", "class Bad, which has an impure autoloader")
    assert not app.state("class=Bad")["warm"]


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


def test_a_request_may_include_a_learned_file_once(app, serve):
    include = """for ($i = 0; $i < ($_GET['times'] ?? 0); ++$i) {
        echo require '../classes/Theme.php';
    }"""
    app.site.php("clean.php", include + "echo Theme::FROM;")
    server = start_ready(
        app, serve, "", include, expected_errors=["Cannot (re)?declare"]
    )
    assert answer_once_learned(server) == "classes"
    assert "dropping" not in server.log
    for script in ("/", "/", "/clean.php", "/"):
        assert server.get(f"{script}?times=1").text == "1classes"
    assert "declare" not in server.log
    server.get("/?times=2")
    server.wait_for_log("Cannot (re)?declare class Theme")


def test_lessons_carry_over_to_another_release(site, serve, tmp_path):
    def start(release):
        base = f"../releases/{release}"
        site.php(f"{base}/bootstrap/app.php", "")
        site.php(f"{base}/vendor/autoload.php", "")
        site.php(f"{base}/classes/Good.php", "class Good {}")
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
    stale = b"".join(b"c 0 12 Gone%02d a.php" % number for number in range(50))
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
