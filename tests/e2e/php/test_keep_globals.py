"""Q.webserver.keepGlobals."""

import pytest

KEEP = ("--workers=1", "--keep-globals=kept,count")
COUNT = "$count = ($count ?? 0) + 1;"


@pytest.mark.parametrize("ending", ["", "exit;", "@trigger_error('', E_USER_ERROR);"])
def test_only_the_named_globals_reach_the_next_request(serve, site, ending):
    site.php("count.php", COUNT + "echo $count, $other ?? ''; $other = 1;" + ending)
    server = serve(*KEEP, "-d", "log_errors=0")
    assert [server.get("/count.php").text for _ in range(3)] == ["1", "2", "3"]


@pytest.mark.parametrize(
    "value",
    [
        'null, true, false, PHP_INT_MIN, 0.1 + 0.2, -0.0, INF, "", "a\\0b"',
        "'b' => [3 => [], -1 => 'x'], 'a' => range(1, 3000)",
    ],
)
def test_values_come_back_exactly(serve, site, value):
    site.php("set.php", f"$kept = [{value}]; var_dump($kept);")
    site.php("show.php", "var_dump($kept);")
    server = serve(*KEEP)
    shown = server.get("/set.php").text
    assert server.get("/missing.php").status == 404
    assert [server.get("/show.php").text for _ in range(2)] == [shown, shown]


def test_references_and_cycles_are_kept(serve, site):
    site.php("set.php", "$count = 1; $kept = ['n' => &$count]; $kept['me'] = &$kept;")
    site.php("add.php", "++$kept['me']['me']['n']; echo $count, $kept['n'];")
    server = serve(*KEEP)
    server.get("/set.php")
    assert [server.get("/add.php").text for _ in range(2)] == ["22", "33"]


def test_shutdown_functions_and_unset_count(serve, site):
    site.php("late.php", "register_shutdown_function(fn () => $GLOBALS['kept'] = 7);")
    site.php("take.php", "echo $kept ?? 'gone'; unset($kept);")
    server = serve(*KEEP)
    server.get("/late.php")
    assert [server.get("/take.php").text for _ in range(2)] == ["7", "gone"]


@pytest.mark.parametrize(
    "code, why",
    [
        ("$kept = new ArrayObject;", "holds an object of class ArrayObject"),
        ("$kept = [&$count, [fn () => 1]];", "holds an object of class Closure"),
        ("$kept = [fopen(__FILE__, 'r')];", "holds a resource"),
        ("$kept = str_repeat('x', 17 << 20);", "does not fit in the 16 MB"),
        ("for ($kept = 1, $i = 60; --$i;) $kept = [$kept, $kept];", "does not fit"),
        ("for ($kept = 1, $i = 200; --$i;) $kept = [$kept];", "nests arrays more"),
    ],
)
def test_anything_else_gets_one_warning(serve, site, code, why):
    site.php("set.php", COUNT + "echo $count, isset($kept) ? 'kept' : '';" + code)
    server = serve(*KEEP)
    assert [server.get("/set.php").text for _ in range(3)] == ["1", "2", "3"]
    assert server.log.count(f"$kept is not kept for the next request: it {why}") == 1


def test_a_superglobal_stops_the_start(serve):
    with pytest.raises(ChildProcessError, match=r"keepGlobals names \$_COOKIE"):
        serve("--keep-globals=_COOKIE")
