"""examples/live, and a Symfony application, with Chromium's EventSource."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.admin.panel_page import PanelPage, chromium
from tests.e2e.push.mercure import FORM, Stream
from tests.harness import REPOSITORY, Protocol, Velocity, variant, wait_until
from tests.harness.composer import composer_install, major_version, require_libraries


@pytest.fixture
def example(site):
    shutil.copytree(REPOSITORY / "examples/live", site.directory, dirs_exist_ok=True)
    site.give_to_worker()
    own = json.loads((site.directory / "velocity.json").read_text())["Q"]["webserver"]
    settings = {**own, "root": site.directory / own["root"]}
    with Velocity(None, settings=settings) as server:
        yield server


def test_the_example_passes_a_message_on(example):
    assert "live.js" in example.get("/").text
    stream = Stream(example, "chat")
    assert example.post("/say.php", b"text=", FORM).status == 400
    assert example.post("/say.php", b"text=hello", FORM).status == 204
    assert json.loads(stream.take(1)[0])["text"] == "hello"


@pytest.mark.full
def test_the_example_in_a_browser(example, tmp_path):
    example.post("/say.php", b"text=earlier", FORM)
    with chromium(tmp_path, "--ignore-certificate-errors") as driver:
        driver.get(example.url("/"))
        page = PanelPage(driver)
        page.wait_for("li", "earlier")
        page.find("input").send_keys("<b>typed</b>\n")
        page.wait_for("li", "<b>typed</b>")


@pytest.mark.full
@pytest.mark.skipif(
    major_version("php-symfony-mercure") is None,
    reason="php-symfony-mercure is not installed",
)
@pytest.mark.skipif(
    variant.current().name != "default", reason="it chooses its own loops and protocols"
)
def test_a_browser_listens_to_symfony(site, tmp_path):
    shutil.copytree(
        Path(__file__).with_name("symfony"), site.directory, dirs_exist_ok=True
    )
    require_libraries(
        site,
        "Symfony/Bundle/FrameworkBundle",
        "Symfony/Component/HttpClient",
        "Symfony/Component/Mercure",
    )
    composer_install(site)
    key = "!ChangeThisMercureHubJWTSecretKey!"
    settings = {
        "preset": "symfony",
        "instances": 2,
        "workers": 1,
        "env": {"MERCURE_JWT_SECRET": key},
        "push.mercure": {"publisherKey": key, "subscriberKey": key},
    }
    # With TLS, the browser speaks HTTP/2.
    pairings = itertools.product(["auto", "epoll"], [Protocol.HTTP, Protocol.HTTP2])
    with chromium(tmp_path, "--ignore-certificate-errors") as driver:
        for loop, protocol in pairings:
            own = {**settings, "eventLoop": loop}
            with Velocity(site.root, settings=own, protocol=protocol) as server:
                listen_to_symfony(driver, server)


def listen_to_symfony(driver, server):
    def pin(text, query=""):
        answer = server.post(f"/notices{query}", text.encode())
        assert answer.text.startswith("urn:uuid:"), answer.text

    def wait_for_connections(count):
        script = "return document.querySelectorAll('hr').length"
        wait_until(lambda: driver.execute_script(script) >= count, "it to connect")

    driver.get(server.url("/boards/ann"))
    page = PanelPage(driver)
    wait_for_connections(1)

    # Before its first event, and so before it has an update's id.
    assert server.reload_edge() is None
    pin("while away")
    wait_for_connections(2)

    pin("for Bob", "?for=bob")
    pin("for Ann", "?for=ann")
    pin("two\nlines")
    page.wait_for("li", "lines")
    assert page.texts("li") == ["while away", "for Ann", "two\nlines"]
    driver.get("about:blank")
