"""A browser that is logged in to the control panel of a server."""

import pytest

from tests.e2e.admin.panel_page import NO_KEEP_ALIVE, TOKEN, PanelPage, chromium


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def settings():
    return {}


@pytest.fixture
def protocol():
    return None


@pytest.fixture
def server(site, serve, settings, protocol):
    site.php("index.php", "usleep(30000);")
    return serve(token=TOKEN, settings=NO_KEEP_ALIVE | settings, protocol=protocol)


@pytest.fixture
def page(driver, server):
    driver.get(server.url("/Q/panel"))
    page = PanelPage(driver)
    page.log_in(TOKEN)
    yield page
    driver.delete_all_cookies()
    driver.get("about:blank")
    assert page.complaints() == []
