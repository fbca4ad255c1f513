"""What the ready warm-ups do about the things that real projects contain."""

import json
import re
import shutil

import pytest

from tests.e2e.frameworks.browser import Browser
from tests.e2e.warmup.test_trial import EAGER
from tests.harness import wait_until
from tests.harness.composer import composer_install
from tests.harness.laravel import Laravel
from tests.harness.mariadb import running_mariadb
from tests.harness.symfony import deploy_symfony


@pytest.mark.parametrize("name", ["laravel", "symfony", "composer", "wordpress"])
def test_a_root_without_the_application_stops_the_start(site, serve, name):
    with pytest.raises(ChildProcessError, match=f"(?i)found no {name}.*{site.root}"):
        serve(f"--warmup={name}")


@pytest.mark.parametrize("name", ["composer", "auto"])
def test_composer_keeps_the_order_of_the_front_controller(site, serve, name):
    site.php(
        "../src/helpers.php",
        """defined('DEBUG') || define('DEBUG', true);
        if (!function_exists('e')) { function e() { return 'library'; } }""",
    )
    site.php("../src/Db.php", "class Db {}")
    autoload = {"files": ["src/helpers.php"], "classmap": ["src"]}
    site.write("../composer.json", json.dumps({"autoload": autoload}))
    composer_install(site)
    site.php(
        "index.php",
        """define('DEBUG', false);
        function e() { return 'own'; }
        $loader = require_once __DIR__ . '/../vendor/autoload.php';
        require __DIR__ . '/../src/Db.php';
        echo json_encode([DEBUG, e(), get_class($loader), time() > 0]);""",
    )
    site.php("other.php", "function e() { return 'other'; } echo e();")

    server = serve(f"--warmup={name}")

    loader = "Composer\\Autoload\\ClassLoader"
    assert server.get("/").json() == [False, "own", loader, True]
    assert server.get("/other.php").text == "other"
    assert "index.php:6 reads the clock" in server.log


def test_composer_learns_classes_for_a_root_of_many_scripts(site, serve):
    site.php("../src/Db.php", "class Db {}")
    site.write("../composer.json", json.dumps({"autoload": {"classmap": ["src"]}}))
    composer_install(site)
    site.php(
        "page.php",
        """require __DIR__ . '/../vendor/autoload.php';
        spl_autoload_register(fn () => usleep(1000), prepend: true);
        Closure::bind(static function () {
            self::$includeFile = fn ($file) => print 'included ' . include $file;
        }, null, Composer\\Autoload\\ClassLoader::class)();
        echo new Db instanceof Db ? 'made' : '';""",
    )

    server = serve("--warmup=composer")

    assert server.get("/page.php").text == "included 1made"
    wait_until(lambda: server.get("/page.php").text == "made", "the class to be warm")


def test_composer_leaves_impure_files_to_the_request(site, serve):
    site.php("../src/host.php", "define('HOST', $_SERVER['HTTP_HOST'] ?? '');")
    site.write(
        "../composer.json", json.dumps({"autoload": {"files": ["src/host.php"]}})
    )
    composer_install(site)
    site.php("index.php", "require __DIR__ . '/../vendor/autoload.php'; echo HOST;")

    server = serve("--warmup=composer")

    assert server.get("/", {"Host": "a.test"}).text == "a.test"
    assert "src/host.php:2 reads the request" in server.log


@pytest.fixture
def laravel(site):
    return Laravel(site)


def at_boot(site, code):
    """Route files are read while providers boot."""
    with (site.directory / "routes/web.php").open("a") as routes:
        routes.write(code)


@pytest.mark.parametrize("cached", [False, True])
def test_laravel_answers_as_when_cold(laravel, serve, cached):
    if cached:
        laravel.artisan("optimize")
    warm, cold = serve("--warmup=laravel", "--workers=1"), serve()

    for host in ("one.test", "two.test:8080"):
        for target in ("/", "/api/greetings/you?word=Hi", "/missing", "/entries"):
            answers = [each.get(target, {"Host": host}) for each in (warm, cold)]
            kept = [
                (
                    a.status,
                    [line for line in a.text.split("\n") if "_token" not in line],
                )
                for a in answers
            ]
            assert kept[0] == kept[1]
    assert "skips a step" not in warm.log


def test_a_request_kept_or_changed_at_boot_is_the_real_one(site, laravel, serve):
    at_boot(
        site,
        """$kept = request();
        $kept->server->set('HTTPS', 'on');
        $url = url();
        Route::get('/kept', fn () => [$kept->input('a'), $url->to('/b')]);
        Route::get('/late', fn () => [LARAVEL_START >= $_SERVER['REQUEST_TIME']]);""",
    )
    server = serve("--warmup=laravel", "--workers=1")

    for name in ("one", "two"):
        answer = server.get(f"/kept?a={name}", {"Host": f"{name}.test"})
        assert answer.json() == [name, f"https://{name}.test/b"]
    assert server.get("/late").json() == [True]


def test_a_session_started_at_boot_shares_no_token(site, laravel, serve):
    at_boot(site, "session()->start();")
    server = serve("--warmup=laravel", "--workers=1")

    assert len({Browser(server).get("/").field("_token") for _ in range(3)}) == 3


ROUTES = "App\\Providers\\RouteServiceProvider"


def test_the_report_names_the_step_the_line_and_the_way_out(site, laravel, serve):
    routes = site.directory / "routes/web.php"
    line = routes.read_text().count("\n") + 1
    at_boot(site, "$logo = asset('logo.png');")

    log = serve("--warmup=laravel").log

    assert (
        f"up to a callback of {ROUTES}, where {routes}:{line} reads the request" in log
    )
    assert "asset() is pure once ASSET_URL is set" in log


def test_a_trusted_provider_runs_once_but_its_routes_do_not(site, laravel, serve):
    at_boot(
        site,
        """$once = [Illuminate\\Support\\Str::random(), url('/')];
        Route::get('/drawn', fn () => [$once[0], mt_rand(), url('/')]);""",
    )
    server = serve("--warmup=laravel", settings={"warmupTrust": [ROUTES, "Mistyped"]})

    first, second = (server.get("/drawn", {"Host": "a.test"}).json() for _ in range(2))

    assert first[0] == second[0] and first[1] != second[1]
    assert first[2].endswith("://a.test")
    assert "the whole boot is warm" in server.log
    assert "warmupTrust names Mistyped, which did not run" in server.log


def test_a_provider_that_aborts_answers_every_request(site, laravel, serve):
    at_boot(site, "abort(503);")

    assert serve("--warmup=laravel").get("/").status == 503


def test_a_trusted_bundle_runs_once_and_a_kernel_s_own_boot_counts(site, serve):
    deploy_symfony(site)
    site.php(
        "../src/Drawing.php",
        r"""namespace App;
        class Drawing extends \Symfony\Component\HttpKernel\Bundle\Bundle {
            public static string $drawn;
            public function boot(): void { self::$drawn = uniqid(); }
        }""",
    )
    bundles = site.directory / "config/bundles.php"
    entry = "return [App\\Drawing::class => ['all' => true],"
    bundles.write_text(bundles.read_text().replace("return [", entry))
    kernel = site.directory / "src/Kernel.php"
    boot = """public function boot(): void {
        parent::boot(); header('X-Drawn: ' . Drawing::$drawn); }}"""
    kernel.write_text(kernel.read_text().rstrip().removesuffix("}") + boot)
    # Or its making would outdate the first generation.
    site.write("../var/cache/.gitignore", "")
    site.give_to_worker()
    server = serve("--warmup=symfony", settings={"warmupTrust": ["App\\Drawing"]})

    assert len({server.get("/").header("X-Drawn") for _ in range(3)}) == 1
    assert re.search(r"Kernel.php:\d+ touches the response", server.log)


def test_the_caches_of_optimize_are_noticed(laravel, serve):
    server = serve("--warmup=laravel", settings={"php.values": EAGER})

    laravel.artisan("optimize")

    server.wait_for_log("a new generation: .*/bootstrap/cache/.* appeared")


@pytest.mark.parametrize("trusted", [[], [ROUTES]], ids=["judged", "trusted"])
def test_a_database_used_at_boot_is_connected_anew(site, laravel, serve, trusted):
    with running_mariadb(site.directory / "mariadb") as mariadb:
        database = mariadb.create_database()
        site.php(
            "../config/database.php",
            f"""return ['default' => 'main', 'connections' => ['main' => [
                'driver' => 'mysql', 'unix_socket' => '{database.socket}',
                'database' => '{database.name}', 'username' => '{database.user}',
                'password' => '{database.password}']]];""",
        )
        at_boot(
            site,
            """$db = app('db')->connection();
            $db->select('select 1');
            Route::get('/id', fn () => $db->getPdo()->query('select connection_id()')
                ->fetch(PDO::FETCH_NUM));""",
        )
        server = serve(
            "--warmup=laravel", "--workers=1", settings={"warmupTrust": trusted}
        )

        assert len({server.get("/id").json()[0] for _ in range(3)}) == 3
        assert ("That begins a database query" in server.log) == (not trusted)


def test_laravel_goes_down_and_up_while_warm(site, laravel, serve):
    site.write("../resources/views/closed.blade.php", "Back soon")
    server = serve("--warmup=laravel")

    laravel.artisan("down", "--render=closed")
    answer = server.get("/")
    assert (answer.status, answer.text) == (503, "Back soon")
    laravel.artisan("up")
    assert server.get("/").status == 200


@pytest.mark.parametrize("name", ["laravel", "symfony"])
@pytest.mark.parametrize(
    "guard",
    [
        "if (($_SERVER['HTTP_X_KEY'] ?? '') !== 'right') exit('Keep out');",
        "require __DIR__ . '/../guard.php';",
    ],
    ids=["inline", "included"],
)
def test_a_guard_added_to_the_front_controller_still_runs(site, serve, name, guard):
    (Laravel if name == "laravel" else deploy_symfony)(site)
    site.php("../guard.php", "isset($_SERVER['HTTP_X_KEY']) || exit('Keep out');")
    index = site.root / "index.php"
    index.write_text(index.read_text().replace("<?php", f"<?php {guard}"))

    server = serve(f"--warmup={name}")

    assert server.get("/").text == "Keep out"
    assert "_token" in server.get("/", {"X-Key": "right"}).text
    assert "reads the request ($_SERVER['HTTP_X_KEY'])" in server.log


def test_wordpress_leaves_a_second_copy_its_own_classes(site, serve):
    for copy in (".", "staging"):
        includes = site.root / copy / "wp-includes"
        shutil.copytree(
            "/usr/share/wordpress/wp-includes", includes, ignore=all_but_classes
        )
        shutil.copy("/usr/share/wordpress/wp-settings.php", site.root / copy)
    site.php(
        "staging/index.php",
        "require_once 'wp-includes/class-wp-locale.php'; echo WP_Locale::class;",
    )

    assert serve("--warmup=wordpress").get("/staging/").text == "WP_Locale"


def all_but_classes(_directory, names):
    return [name for name in names if not name.startswith("class-wp-")]
