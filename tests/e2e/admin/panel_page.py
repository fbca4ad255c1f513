"""The control panel in headless Chromium."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.harness import IS_ROOT, Site, wait_until
from tests.harness.programs import CHROMIUM_FLAGS, direct_environment, installed

TOKEN = "a-token-for-the-panel-test"
ROWS = "#worker-rows [role=row]"
# Chromium never closes its side of an idle connection, which would delay each stop.
NO_KEEP_ALIVE = {"keepAlive.max": 1}
RECORD_ORDERS = """
const original = window.fetch;
window.orders = [];
window.fetch = (url, options) => {
  if (options.method === "POST") window.orders.push(url);
  return original(url, options);
};
"""

FLAGS = [
    *CHROMIUM_FLAGS,
    "--disable-dev-shm-usage",
    "--window-size=1280,900",
    *(["--no-sandbox"] if IS_ROOT else []),  # As root it cannot have one.
]


@contextlib.contextmanager
def chromium(home: Path, *flags: str) -> Iterator[Any]:
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium")
    for flag in (*FLAGS, *flags, f"--user-data-dir={home}/profile"):
        options.add_argument(flag)
    options.ignore_local_proxy_environment_variables()
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    environment = direct_environment() | {"HOME": str(home)}
    service = Service(installed("chromedriver"), env=environment)
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@contextlib.contextmanager
def gate_in(site: Site, name: str, then: str = "") -> Iterator[None]:
    """Writes a script that waits until the block has ended."""
    gate = site.scratch / f"{name}.gate"
    site.php(name, f"while (!file_exists('{gate}')) usleep(5000); {then}")
    try:
        yield
    finally:
        gate.touch()


class PanelPage:
    """Each read is one script, so that a refresh cannot come in the middle of it."""

    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def find(self, selector: str) -> Any:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector: str) -> list[str]:
        """Of the visible elements."""
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((one) => one.checkVisibility()).map((one) => one.innerText)",
            selector,
        )

    def wait_for(self, selector: str, text: str) -> None:
        wait_until(
            lambda: any(text in one for one in self.texts(selector)),
            f"{text!r} in {selector}",
        )

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    @property
    def focused(self) -> str:
        while True:  # A row may go between the two steps.
            with contextlib.suppress(StaleElementReferenceException):
                return self.driver.switch_to.active_element.accessible_name

    def tab_to(self, name: str) -> None:
        for _ in range(30):
            if self.focused == name:
                return
            self.press(Keys.TAB)
        raise AssertionError(f"the Tab key does not reach {name!r}")

    def log_in(self, token: str) -> None:
        self.wait_for("#login", "Log in")
        self.press(token, Keys.ENTER)
        self.wait_for("#server-facts", "Version")

    def open_tab(self, name: str) -> None:
        self.find(f"#{name}-tab").click()

    def record_orders(self) -> None:
        self.driver.execute_script(RECORD_ORDERS)

    @property
    def orders(self) -> list[str]:
        return self.driver.execute_script("return window.orders")

    @contextlib.contextmanager
    def offline(self) -> Iterator[None]:
        self.driver.set_network_conditions(offline=True, latency=0, throughput=-1)
        try:
            yield
        finally:
            self.driver.delete_network_conditions()

    def complaints(self) -> list[str]:
        """Exceptions and breaches of the page's policy, since the last call."""
        entries = self.driver.get_log("browser")
        return [
            entry["message"]
            for entry in entries
            if entry["level"] == "SEVERE" and entry["source"] != "network"
        ]
