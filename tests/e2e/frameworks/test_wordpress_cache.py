"""Debian's WordPress under its preset, behind the response cache."""

import pytest

from tests.e2e.frameworks.browser import Browser
from tests.harness import Site, Velocity
from tests.harness.wordpress import deployed_wordpress, install_wordpress

pytestmark = pytest.mark.xdist_group("wordpress-cache")

ADMIN_BAR = 'id="wpadminbar"'

# WordPress marks a logged-in visitor's pages as uncacheable, and defaultTtl passes over
# requests with cookies. This plugin defeats both, so only the preset protects them.
CARELESS_PLUGIN = """
add_action('send_headers', function () {
    header_remove('Expires');
    header('Cache-Control: public, max-age=600');
});
"""


@pytest.fixture(scope="module")
def installed():
    settings = {"Q.web.cache.enabled": True, "Q.web.cache.defaultTtl": 600}
    with Site() as site, deployed_wordpress(site), Velocity(
        site.root, "--preset=wordpress", settings=settings
    ) as server:
        yield site, server, install_wordpress(server)


@pytest.mark.parametrize("care", ["stock", "careless"])
def test_only_anonymous_visitors_get_or_store_pages(installed, care):
    site, server, account = installed
    plugin = CARELESS_PLUGIN if care == "careless" else ""
    site.php(f"wp-content/mu-plugins/{care}.php", plugin)
    page = f"/?s=Hello&visit={care}"
    reader, editor = Browser(server), Browser(server)
    editor.submit("/wp-login.php", {"log": account.name, "pwd": account.password})

    def visit(browser):
        answer = browser.get(page)
        assert answer.status == 200 and "Hello world!" in answer.text
        return answer.headers["X-Cache"], ADMIN_BAR in answer.text

    assert [visit(editor), visit(editor)] == [(None, True)] * 2
    assert [visit(reader), visit(reader)] == [("MISS", False), ("HIT", False)]
    assert visit(editor) == (None, True)
    assert visit(reader) == ("HIT", False)


def test_php_among_the_uploads_does_not_run(installed):
    site, server, _ = installed
    trace = site.scratch / "ran"
    for name in ("a.php", "index.php"):
        site.php(f"wp-content/uploads/2026/{name}", f"touch('{trace}');")

    for rest in ("a.php", "a.php/b.jpg", ""):
        assert server.get(f"/wp-content/uploads/2026/{rest}").status == 403
        assert server.get(f"/blog/wp-content/uploads/2026/{rest}").status == 403
    assert not trace.exists()
