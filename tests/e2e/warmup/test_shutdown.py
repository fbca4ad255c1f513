"""A warm request ends as the same code would in one classic request."""

import pytest

from tests.e2e.warmup.warmed import MODES, warmed
from tests.harness import Site, Velocity

WARMUP = """
final class Loud {
    public function __construct(public string $name, public ?Closure $last = null) {}
    public function __destruct() { echo "$this->name "; $this->last?->__invoke(); }
}
final class Kept { public static array $all = []; }
for ($n = 0; $n < 300; $n++) {
    Kept::$all[$n] = $n % 127 == 63 ? new Loud("warm$n") : new stdClass();
}
Kept::$all['generator'] = (function () {
    try { yield; } finally { echo 'finally '; }
})();
Kept::$all['generator']->current();
unset(Kept::$all[5], Kept::$all[128]);
$global = new Loud('global');
register_shutdown_function(fn () => print 'shutdown ');
"""
REQUESTS = {
    "nothing": "",
    "free handles": "foreach (range(1, 70) as $n) Kept::$all[] = new Loud($n);",
    "handles of warm objects": """
        foreach ([0, 62, 64, 299] as $n) {
            unset(Kept::$all[$n]);
            Kept::$all[] = new Loud("for$n");
        }""",
    "handles of collected objects": """
        Kept::$all[9]->self = Kept::$all[9];
        unset(Kept::$all[9]);
        gc_collect_cycles();
        Kept::$all[] = new Loud('for9');""",
    "a destructor's objects": """
        Kept::$all[] = new Loud('maker', fn () => Kept::$all[] = new Loud('made'));""",
    "a destructor's exit": "Kept::$all[63]->last = fn () => exit('exit');",
    "a destructor's fiber": """
        Kept::$all[63]->last = function () {
            try { (new Fiber(fn () => print 'fiber '))->start(); }
            catch (FiberError) { echo 'refused '; }
        };""",
    "an output handler": "ob_start(fn ($text) => $text . count(Kept::$all));",
}


@pytest.fixture(scope="module", params=MODES)
def server(request):
    with warmed(WARMUP, MODES[request.param]) as started:
        yield started


@pytest.fixture(scope="module")
def classic():
    with Site() as site:
        site.php("run.php", f"{WARMUP} eval(file_get_contents('php://input'));")
        with Velocity(site.root) as started:
            yield started


@pytest.mark.parametrize("name", REQUESTS)
def test_destructors_run_in_the_classic_order(server, classic, name):
    code = REQUESTS[name]
    expected = classic.post("/run.php", code, {"Content-Type": "text/plain"}).text
    assert expected.startswith("shutdown global ") and "warm63" in expected
    assert [server.run(code).text for _ in range(2)] == [expected] * 2


@pytest.mark.parametrize("mode", MODES)
def test_a_warm_database_is_rolled_back(mode):
    warmup = """
        final class Kept { public static PDO $database; }
        Kept::$database = new PDO('sqlite:' . SCRATCH . '/db');
        Kept::$database->exec('CREATE TABLE IF NOT EXISTS t (x)');
    """
    with warmed(warmup, MODES[mode]) as server:
        server.run("Kept::$database->exec('BEGIN; INSERT INTO t VALUES (1)');")
        assert [path.name for path in server.site.scratch.iterdir()] == ["db"]
        count = "Kept::$database->query('SELECT count(*) FROM t')->fetchColumn()"
        assert server.value(count) == 0


def test_a_warm_up_that_freed_much_leaves_that_room_to_requests():
    warmup = """
        $all = array_map(fn () => str_repeat('w', 100_000), range(1, 240));
        $kept = array_filter($all, fn ($n) => $n % 10 == 0, ARRAY_FILTER_USE_KEY);
        unset($all);
    """
    with warmed(warmup, None, {"memory_limit": "32M"}) as server:
        again = "count(array_map(fn () => str_repeat('r', 100_000), range(1, 200)))"
        assert server.value(again) == 200
