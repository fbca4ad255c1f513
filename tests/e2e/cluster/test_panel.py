"""The panel's tabs for the hubs and the cluster."""

import pytest

from tests.e2e.admin.panel_page import NO_KEEP_ALIVE, PanelPage, chromium
from tests.e2e.cluster.servers import TOKEN
from tests.e2e.push.mercure import Stream

pytestmark = pytest.mark.full


def test_it_shows_subscribers_messages_and_an_outage(cluster, tmp_path):
    one, two = cluster.start(NO_KEEP_ALIVE), cluster.start()
    streams = [Stream(one, "topic") for _ in range(7)]
    cluster.settle()
    two.publish("topic", *"0123456789")
    assert [stream.until("9") for stream in streams] == [list("012345678")] * 7

    with chromium(tmp_path) as driver:
        driver.get(one.url("/Q/panel"))
        page = PanelPage(driver)
        page.log_in(TOKEN)
        page.open_tab("push")
        page.wait_for("#push-facts div", "Subscribers\n7")
        page.wait_for("#push-facts div", "Delivered\n72")
        page.open_tab("cluster")
        page.wait_for("#cluster-facts div", "Other servers\n1")
        cluster.cut_off(one)
        page.wait_for("#link", "Cluster cut off")
        page.wait_for("#trouble", "the password is wrong")
        page.wait_for("#redis-facts", "disconnected")
        assert page.complaints() == []
        cluster.allow(one.user)
        page.wait_for("#link", "Live")
