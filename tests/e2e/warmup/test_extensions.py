"""Extensions start a request for each request, and keep what the warm-up chose."""

import contextlib
import socket
import time

import pytest

from tests.e2e.warmup.warmed import MODES, Warmed, warmed
from tests.harness import Site, extensions

DEVELOP = {"xdebug.mode": "develop"}


@pytest.mark.parametrize(
    "choice, order",
    [("", ["SJIS"]), ("mb_detect_order('EUC-JP');", ["EUC-JP"])],
)
def test_a_user_ini_leaves_mbstrings_choices_alone(choice, order):
    with warmed(f"mb_internal_encoding('8bit'); {choice}") as server:
        server.site.write(".user.ini", "mbstring.detect_order=SJIS")
        state = server.value("[mb_internal_encoding(), mb_detect_order()]")
        assert state == ["8bit", order]


STORE = """
class Store extends SessionHandler {
    function write($id, $data): bool { return parent::write($id, strrev($data)); }
    function read($id): string { return strrev(parent::read($id)); }
}
session_set_save_handler(new Store());
"""


@pytest.mark.parametrize("mode", MODES)
def test_upload_progress_goes_to_the_warm_ups_session_handler(site, mode):
    site.write(
        ".user.ini",
        "session.upload_progress.enabled=1\nsession.upload_progress.cleanup=0",
    )
    ini = {"session.save_path": str(site.scratch)}
    part = '--b\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}\r\n'.format
    body = part("PHP_SESSION_UPLOAD_PROGRESS", "", "key")
    body += part("file", '; filename="f"', "12345") + "--b--\r\n"
    form = {"Content-Type": "multipart/form-data; boundary=b", "Cookie": "PHPSESSID=a"}
    with Warmed(site, STORE, MODES[mode], ini) as server:
        server.site.php("upload.php", "session_start(); echo key($_SESSION);")
        assert server.post("/upload.php", body, form).text == "upload_progress_key"
        assert (server.site.scratch / "sess_a").read_text().endswith("daolpu")


@contextlib.contextmanager
def warmed_with(name, warmup, ini=None):
    if name not in extensions.libraries():
        pytest.skip(f"Debian has no {name} for this PHP")
    with Site() as site:
        environment = extensions.environment(site.directory / "conf.d", [name])
        with Warmed(site, warmup, {}, ini, environment=environment) as server:
            yield server


# What the warm-up does, what a request looks at, and its value.
CHOICES = {
    "bcmath": ("bcscale(3);", "bcdiv('1', '3')", "0.333"),
    "excimer": (
        "$timer = new ExcimerTimer(); $timer->setInterval(0.001);"
        "$timer->setCallback(function () { $GLOBALS['rang'] = true; });"
        "function wait() { $GLOBALS['timer']->start(); while (!@$GLOBALS['rang']); }",
        "[wait(), $rang][1]",
        True,
    ),
    "ice": (
        "class A { public $n = 7; }"
        "$type = IcePHP_defineClass('::A', 'A', -1, false, false, null,"
        " [['n', IcePHP_defineEnum('::E', ['seven', 7]), false, 0]]);",
        "str_contains(IcePHP_stringify(new A(), $type), 'n = seven')",
        True,
    ),
    "mongodb": (
        "$manager = new MongoDB\\Driver\\Manager('mongodb://%2Fabsent.sock', [],"
        " ['disableClientPersistence' => true]);",
        "$manager->getReadPreference()->getModeString()",
        "primary",
    ),
    "readline": (
        "$closure = new class { function __invoke() {} };"
        "readline_completion_function($closure);"
        "$weak = WeakReference::create($closure); unset($closure);",
        "$weak->get() !== null",
        True,
    ),
    "soap": ("use_soap_error_handler(true);", "use_soap_error_handler()", True),
    "solr": ("$query = new SolrQuery('warm');", "$query->getQuery()", "warm"),
    "uopz": ("function one() {} uopz_set_return('one', 1);", "one()", 1),
}


@pytest.mark.full
@pytest.mark.parametrize("name", CHOICES)
def test_what_the_warm_up_chose_stays(name):
    warmup, expression, value = CHOICES[name]
    with warmed_with(name, warmup) as server:
        assert [server.value(expression) for _ in range(3)] == [value] * 3


@pytest.mark.full
def test_a_thread_that_loading_an_extension_starts_is_no_obstacle():
    with warmed_with("libowphp", "$count = 0;") as server:
        assert [server.value("++$count") for _ in range(3)] == [1] * 3


@pytest.mark.full
def test_a_monitoring_agent_reports_each_request():
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        collector.settimeout(20)
        ini = {"pinba.enabled": "1", "pinba.server": "%s:%d" % collector.getsockname()}
        with warmed_with("pinba", "", ini) as server:
            collector.recv(65536)  # The warm-up's.
            for name in ("/one.php", "/two.php"):
                server.site.php(name[1:], "")
                server.get(name)
                assert name.encode() in collector.recv(65536)


@pytest.mark.full
def test_xdebug_profiles_the_requests_that_ask(site):
    ini = {
        "xdebug.mode": "profile",
        "xdebug.start_with_request": "trigger",
        "xdebug.output_dir": str(site.scratch),
    }
    with warmed_with("xdebug", "", ini) as server:
        server.site.php(
            "page.php", "var_export((bool) xdebug_get_profiler_filename());"
        )
        targets = ["/page.php", "/page.php?XDEBUG_TRIGGER=1", "/page.php"]
        assert [server.get(t).text for t in targets] == ["false", "true", "false"]


@pytest.mark.full
def test_xdebugs_clock_starts_with_the_callable():
    warmup = "return fn () => print xdebug_time_index();"
    with warmed_with("xdebug", warmup, DEVELOP) as server:
        server.site.php("index.php", "")
        for _ in range(3):
            began = time.monotonic()
            assert 0 < float(server.get("/").text) < time.monotonic() - began


@pytest.mark.full
def test_xdebugs_clock_under_a_ready_warm_up(site, serve):
    site.php("../bootstrap/app.php", "")
    site.php("../vendor/autoload.php", "")
    for page in ("index.php", "other.php"):
        site.php(page, "method_exists('a', 'b'); echo xdebug_time_index();")
    environment = extensions.environment(site.directory / "conf.d", ["xdebug"])
    settings = {"php.values": DEVELOP}
    server = serve("--warmup=laravel", settings=settings, environment=environment)
    for target in ("/", "/other.php") * 3:
        began = time.monotonic()
        assert 0 < float(server.get(target).text) < time.monotonic() - began


@pytest.mark.full
def test_a_suspended_fiber_goes_on_under_xdebug():
    warmup = "($fiber = new Fiber(fn () => Fiber::suspend() + 1))->start();"
    ini = DEVELOP | {"xdebug.control_socket": "no"}
    with warmed_with("xdebug", warmup, ini) as server:
        for _ in range(2):
            assert server.value("$fiber->getReturn()", "$fiber->resume(1)") == 2
        assert "Xdebug cannot follow" in server.log
