"""Unmodified pusher-js and laravel-echo, in Chromium, against a Laravel application."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.e2e.admin.panel_page import chromium
from tests.e2e.pusher.clients import ID, KEY, SECRET, SETTINGS
from tests.harness import laravel, wait_until
from tests.harness.client import HOST
from tests.harness.pairings import pairings
from tests.harness.programs import installed

HERE = Path(__file__).parent
LIBRARIES = ["pusher-js/dist/web/pusher.js", "laravel-echo/dist/echo.js"]

pytestmark = [
    pytest.mark.full,
    pytest.mark.xdist_group("echo"),
    pytest.mark.skipif(
        laravel.VERSION != 8, reason="its Pusher class is for Laravel 8"
    ),
]


class Tab:
    def __init__(self, driver, url):
        self._driver = driver
        driver.switch_to.window(driver.window_handles[0])
        driver.switch_to.new_window("tab")
        self._handle = driver.current_window_handle
        driver.get(url)

    def run(self, script, *arguments):
        self._driver.switch_to.window(self._handle)
        return self._driver.execute_script(script, *arguments)

    def post(self, path, text):
        assert self.run("return post(...arguments)", path, text) == 200

    def take_notes(self, count):
        """All that the page has noted since the last call, once that is so many."""
        wait_until(lambda: self.run("return window.notes?.length") >= count, "notes")
        return self.run("return notes.splice(0)")

    def close(self):
        self._driver.switch_to.window(self._handle)
        self._driver.close()


@pytest.fixture(scope="module")
def node_modules(tmp_path_factory):
    project = tmp_path_factory.mktemp("npm")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(HERE / name, project)
    install = [installed("npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=project, check=True, timeout=300)
    return project / "node_modules"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def application(site, node_modules):
    made = laravel.Laravel(site)
    shutil.copytree(HERE / "laravel", site.directory, dirs_exist_ok=True)
    for library in LIBRARIES:
        shutil.copy(node_modules / library, site.root)
    listing = site.directory / "config/app.php"
    last = r"App\Providers\RouteServiceProvider::class,"
    added = r"App\Providers\BroadcastServiceProvider::class,"
    listing.write_text(listing.read_text().replace(last, f"{last} {added}"))
    site.give_to_worker()
    return made


@pytest.mark.parametrize("pairing", pairings())
def test_a_chat(application, serve, driver, pairing):
    settings = SETTINGS | {"eventLoop": pairing.event_loop}
    server = serve(
        "--preset=laravel",
        "--instances=2",
        settings=settings,
        protocol=pairing.protocol,
    )
    application.add_variables(
        PUSHER_APP_ID=ID,
        PUSHER_APP_KEY=KEY,
        PUSHER_APP_SECRET=SECRET,
        PUSHER_HOST=HOST,
        PUSHER_PORT=str(server.port),
    )

    ann = Tab(driver, server.url("/?user=ann"))
    welcome = {"news", "inbox of ann", "403 for the inbox of bob"}
    assert set(ann.take_notes(4)) == welcome | {"here: ann"}
    bob = Tab(driver, server.url("/?user=bob"))
    assert {"inbox of bob", "here: ann,bob"} < set(bob.take_notes(4))
    assert ann.take_notes(1) == ["joining: bob"]

    ann.post("/inbox/bob", "only for you")
    ann.post("/room", "to the others: “€”")
    ann.post("/news", "to all")
    assert ann.take_notes(1) == ["news: to all"]
    assert bob.take_notes(3) == [
        "for bob: only for you",
        "room: to the others: “€”",
        "news: to all",
    ]

    bob.run("room.whisper('typing', {name: 'bob'})")
    assert ann.take_notes(1) == ["typing: bob"]

    # A second tab of Bob's neither joins nor leaves.
    second = Tab(driver, server.url("/?user=bob"))
    assert "here: ann,bob" in second.take_notes(4)
    second.close()
    bob.post("/room", "still here")
    assert ann.take_notes(1) == ["room: still here"]
    assert bob.take_notes(0) == []
    bob.close()
    assert ann.take_notes(1) == ["leaving: bob"]

    # New instances: the page reconnects and subscribes again by itself.
    assert server.reload_edge() is None
    assert set(ann.take_notes(4)) == welcome | {"here: ann"}
    ann.post("/inbox/ann", "welcome back")
    assert ann.take_notes(1) == ["for ann: welcome back"]
    ann.close()
    assert not application.log_path.exists(), application.log_path.read_text()
