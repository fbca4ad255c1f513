"""The panel's tab for the response cache."""

import pytest
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.full


@pytest.mark.parametrize("settings", [{"Q.web.cache.enabled": True}])
def test_it_shows_the_figures_and_purges(page, site, server):
    site.php("page.php", "header('Cache-Control: max-age=600');")

    def statuses():
        return [server.get(f"/page.php/{name}").header("X-Cache") for name in "ab"]

    statuses(), statuses()
    page.open_tab("cache")
    page.wait_for("#cache-facts", "50.0%")
    page.find("#purge-text").send_keys("<b>a", Keys.ENTER)
    page.wait_for("#notice", "must be a path")
    page.find("#purge-text").clear()
    page.find("#purge-text").send_keys("/page.php/a", Keys.ENTER)
    page.wait_for("#notice", "Purged /page.php/a")
    assert statuses() == ["MISS", "HIT"]

    page.find("#purge-all").click()
    page.find("#confirm-yes").click()
    page.wait_for("#notice", "Purged all pages")
    assert statuses() == ["MISS", "MISS"]


def test_it_is_not_offered_without_a_cache(page):
    assert "Cache" not in page.texts("#tabs button")
