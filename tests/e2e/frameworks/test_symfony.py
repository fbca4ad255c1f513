"""The noticeboard in symfony/, on Debian's Symfony, with and without its warm-up."""

import re
import shutil

import pytest

from tests.e2e.frameworks.browser import Browser
from tests.harness import wait_until
from tests.harness.symfony import deploy_symfony

OLDER_FRONT_CONTROLLER = """
use App\\Kernel;
use Symfony\\Component\\Dotenv\\Dotenv;
use Symfony\\Component\\HttpFoundation\\Request;

require dirname(__DIR__).'/vendor/autoload.php';
(new Dotenv())->bootEnv(dirname(__DIR__).'/.env');
$kernel = new Kernel($_SERVER['APP_ENV'], (bool) $_SERVER['APP_DEBUG']);
$request = Request::createFromGlobals();
$response = $kernel->handle($request);
%s
$response->send();
$kernel->terminate($request, $response);
"""


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def pin(visitor, notice):
    form = {"_token": visitor.get("/").field("_token"), "notice": notice}
    return re.findall("<blockquote>(.*)<", visitor.submit("/notices", form).text)


@pytest.mark.parametrize("form", ["runtime", "older"])
def test_the_warm_kernel_answers_as_a_cold_one(site, serve, form):
    deploy_symfony(site)
    if form == "older":
        site.php("index.php", OLDER_FRONT_CONTROLLER % "")
    warm, cold = serve("--warmup=symfony", "--workers=1"), serve()

    assert "the whole boot is warm" in warm.log
    for target, status in ("/", 200), ("/api/greetings/a?word=Hi", 200), ("/no", 404):
        answers = [each.get(target, {"Host": "board.test"}) for each in (warm, cold)]
        assert [each.status for each in answers] == [status, status]
        assert len({re.sub(r'value="[^"]+"', "", each.text) for each in answers}) == 1

    first, second = Browser(warm), Browser(warm)
    assert (pin(first, "One"), pin(second, "Two")) == (["One"], ["Two"])
    # Symfony masks a token anew for each page, so only using one shows whose it is.
    stolen = {"_token": first.get("/").field("_token"), "notice": "Three"}
    assert second.submit("/notices", stolen).status == 403


def test_a_changed_older_front_controller_still_runs(site, serve):
    deploy_symfony(site)
    site.php("index.php", OLDER_FRONT_CONTROLLER % "header('X-Own: yes');")

    answer = serve("--warmup=symfony").get("/")

    assert (answer.status, answer.header("X-Own")) == (200, "yes")


@pytest.mark.parametrize("form", ["runtime", "older"])
def test_a_deleted_cache_fails_no_request(site, serve, form):
    deploy_symfony(site)
    if form == "older":
        site.php("index.php", OLDER_FRONT_CONTROLLER % "")
    server = serve("--warmup=symfony")

    shutil.rmtree(site.directory / "var/cache")

    assert [server.get("/").status for _ in range(3)] == [200] * 3


def test_the_http_cache_stays_in_front(site, serve):
    deploy_symfony(site)
    cache = "'http_cache' => ['trace_level' => 'short']"
    edit(site.directory / "config/services.php", "'http_cache' => false", cache)

    answer = serve("--warmup=symfony").get("/api/greetings/you")

    assert answer.header("X-Symfony-Cache") == "miss"


def test_debug_mode_follows_changed_settings(site, serve):
    deploy_symfony(site, "dev")
    server = serve("--warmup=symfony")
    assert "<title>Noticeboard<" in server.get("/").text

    edit(site.directory / ".env", "Noticeboard", "Renamed")
    assert "<title>Renamed<" in server.get("/").text

    def is_refreshed():
        services.touch()  # Symfony compares whole seconds.
        return "<title>New Renamed<" in server.get("/").text

    services = site.directory / "config/services.php"
    edit(services, "%env(APP_TITLE)%", "New %env(APP_TITLE)%")
    wait_until(is_refreshed, "the container to be compiled again")


@pytest.mark.parametrize("flags", [[], ["--warmup=symfony"]], ids=["plain", "warm"])
def test_under_its_preset_only_the_front_controller_runs(site, serve, flags):
    deploy_symfony(site)
    site.php("uploads/a.php", "echo 'ran';")
    assert "--preset=symfony" in serve().log
    server = serve("--preset=symfony", *flags)

    assert pin(Browser(server), "A notice") == ["A notice"]
    assert server.get("/uploads/a.php").status == 404


def test_a_second_front_controller_has_a_runtime_of_its_own(site, serve):
    deploy_symfony(site)
    shutil.copy(site.root / "index.php", site.root / "copy.php")
    site.php(
        "status.php",
        r"""use Symfony\Component\HttpFoundation\{Request, Response};
        require_once dirname(__DIR__) . '/vendor/autoload_runtime.php';
        return fn (Request $request, array $context) =>
            new Response($request->query->get('say') . " in {$context['APP_ENV']}");""",
    )
    server = serve("--warmup=symfony", "--workers=1")

    assert "the whole boot is warm" in server.log
    for word in ("one", "two"):
        assert server.get(f"/status.php?say={word}").text == f"{word} in prod"
        assert server.url("/copy.php/notices") in server.get("/copy.php/").text
        assert server.url("/notices") in server.get("/").text
