"""The guestbook in the shape of a new Laravel 10 or 13 project, from stock/."""

import pytest

from tests.e2e.frameworks import visits
from tests.harness.laravel import (
    STOCK_VERSIONS,
    VERSION,
    StockLaravel,
    mariadb_variables,
)

pytestmark = pytest.mark.skipif(
    VERSION not in STOCK_VERSIONS,
    reason="needs Laravel 10 or 13: run it through scripts/debian trixie or sid",
)


@pytest.fixture
def laravel(site, database):
    application = StockLaravel(site, mariadb_variables(database))
    with (site.directory / "routes/web.php").open("a") as routes:
        routes.write("Route::get('/broken', fn () => throw new LogicException());")
    return application


@pytest.mark.parametrize("optimized", [False, True], ids=["plain", "optimized"])
def test_the_whole_boot_is_warm_and_answers_as_classic(laravel, serve, optimized):
    if optimized:
        laravel.artisan("optimize")
    classic = visits.visit(serve())
    visits.assert_each_has_a_session(classic, refusal=419)

    for warmup in ("laravel", "auto"):
        server = serve(f"--warmup={warmup}", "--workers=1")
        assert visits.visit(server) == classic
        visits.assert_wholly_warm(server)


def test_a_provider_reads_its_table_in_each_request(laravel, database, serve):
    laravel.add_settings_provider()
    laravel.artisan("optimize")
    server = serve("--warmup=laravel", "--workers=1")
    assert "<title>Visitors<" in server.get("/").text

    database.execute("UPDATE settings SET value = 'Callers'")

    assert "<title>Callers<" in server.get("/").text
    assert "the boot is warm up to" in server.log
    assert "SettingsServiceProvider" in server.log
