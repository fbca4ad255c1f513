"""The noticeboard in the shape of a new Symfony 6.4 or 7.4 project, from stock/."""

import pytest

from tests.e2e.frameworks import visits
from tests.harness.symfony import STOCK_VERSIONS, VERSION, console, deploy_stock_symfony

pytestmark = pytest.mark.skipif(
    VERSION not in STOCK_VERSIONS,
    reason="needs Symfony 6.4 or 7.4: run it through scripts/debian trixie or sid",
)


@pytest.mark.parametrize(
    "warmup, compiled",
    [("symfony", True), ("symfony", False), ("auto", True)],
    ids=["compiled", "empty-cache", "auto"],
)
def test_the_whole_boot_is_warm_and_answers_as_classic(
    site, database, serve, warmup, compiled
):
    deploy_stock_symfony(site, database)
    if compiled:
        console(site, "cache:warmup")
    server = serve(f"--warmup={warmup}", "--workers=1")

    warm, classic = visits.visit(server), visits.visit(serve())

    visits.assert_each_has_a_session(classic, refusal=403)
    assert warm == classic
    visits.assert_wholly_warm(server)
