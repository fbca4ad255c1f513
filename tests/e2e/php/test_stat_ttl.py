"""Q.compat.statTtl."""

import pytest

from tests.harness import php, wait_until

FACTS = """
    $dir = dirname(__DIR__) . '/scratch';
    $file = "$dir/file";
    function facts($path) {
        return [file_exists($path), is_readable($path), is_file($path), is_link($path),
                @filesize($path), @filemtime($path), @fileperms($path)];
    }
    function both() { return [facts($GLOBALS['file']), facts("$GLOBALS[dir]/new")]; }
"""


@pytest.fixture
def start(serve, site):
    site.php("facts.php", FACTS + "echo json_encode(both());")
    site.php("truth.php", FACTS + "clearstatcache(); echo json_encode(both());")
    site.write("../scratch/file", "one")
    return lambda ttl, *flags: serve(
        "--workers=1", *flags, settings={"Q.compat.statTtl": ttl}
    )


def change_from_outside(site):
    site.write("../scratch/file", "longer")
    site.write("../scratch/new", "")


@pytest.mark.parametrize("ttl, is_kept", [(10, True), (0, False)])
def test_facts_outlast_a_request_until_clearstatcache(start, site, ttl, is_kept):
    server = start(ttl)
    before = server.get("/facts.php").json()
    change_from_outside(site)
    assert (server.get("/facts.php").json() == before) == is_kept
    assert server.get("/truth.php").json() != before


def test_facts_expire(start, site):
    server = start(0.2)
    server.get("/facts.php")
    change_from_outside(site)
    wait_until(lambda: server.get("/facts.php").json()[1][0], "the new file to show")


WRITES = [
    "file_put_contents($file, 'longer')",
    "$f = fopen($file, 'r+'); both(); ftruncate($f, 1)",
    "$f = new SplFileObject($file, 'a'); both(); $f->fwrite('more')",
    "unlink($file)",
    "array_map(unlink(...), [$file])",
    "rename($file, $new)",
    "copy($file, $new)",
    "touch($file, 5)",
    "chmod($file, 0600)",
    "symlink($file, $new)",
    "link($file, $new)",
    "mkdir($new)",
    "posix_mkfifo($new, 0600)",
    "error_log('line', 3, $new)",
    "gzclose(gzopen($new, 'w'))",
    "imagepng(imagecreatetruecolor(1, 1), $new)",
    "$db = new SQLite3($new); both(); $db->exec('create table t (a)')",
    "$db = new PDO(\"sqlite:$new\"); both(); $db->exec('create table t (a)')",
    "`touch $new`",
    "$p = popen(\"read x; rm $file\", 'w'); both(); pclose($p)",
]
WRITES_SINCE_8_4 = [
    f"$db = {connect}(\"sqlite:$new\"); both(); $db->exec('create table t (a)')"
    for connect in ["PDO::connect", "new Pdo\\Sqlite", "Pdo\\Sqlite::connect"]
]


@pytest.mark.parametrize("write", WRITES + WRITES_SINCE_8_4)
def test_the_workers_own_writes_show_at_once(start, site, write):
    if write in WRITES_SINCE_8_4 and php.is_before(8, 4):
        pytest.skip("needs PHP 8.4")
    site.php(
        "write.php",
        FACTS + f'$new = "$dir/new"; both(); {write}; echo json_encode(both());',
    )
    server = start(10)
    before = server.get("/facts.php").json()
    after = server.get("/write.php").json()
    assert before != after == server.get("/facts.php").json()
    assert after == server.get("/truth.php").json()


def test_more_paths_than_fit_are_answered_rightly(start, site):
    site.php(
        "many.php",
        FACTS
        + """
        for ($found = $i = 0; $i < 10000; ++$i) {
            $found += file_exists("$dir/$i") + is_file($file);
        }
        echo $found, ' ', +is_file($dir . str_repeat('/.', 200) . '/file');
        """,
    )
    assert start(10).get("/many.php").text == "10000 1"


def test_open_basedir_hides_what_is_kept(start, site):
    site.php(
        "confined.php",
        FACTS + "ini_set('open_basedir', __DIR__); echo json_encode(@facts($file));",
    )
    server = start(10)
    assert server.get("/facts.php").json()[0][0]
    assert not any(server.get("/confined.php").json())
