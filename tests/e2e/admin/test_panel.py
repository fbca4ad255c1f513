"""Chromium drives the control panel of a real server."""

import re
import signal

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from tests.e2e.admin.panel_page import NO_KEEP_ALIVE, ROWS, TOKEN, gate_in
from tests.harness import Protocol, wait_until

MARKUP = "<img/src=x/onerror=alert(1)><b>bold</b>"

# Too many processes for a test, so the server's own first row is multiplied on its way.
MULTIPLY_WORKERS = """
const original = window.fetch;
window.fetch = async (url, options) => {
  const response = await original(url, options);
  if (url !== "api/workers") return response;
  const [first] = (await response.json()).workers;
  const workers = Array.from({ length: 10000 }, (_, index) =>
    ({ ...first, index, pid: 700000 + index, requests: index, pssKb: index || null }));
  return Response.json({ workers, draining: [] });
};
"""
DROP_COOKIES = """
const original = window.fetch;
window.fetch = (url, options) => original(url, { ...options, credentials: "omit" });
"""
# The server's own histogram, in which one more request took that long at each reading.
ADD_LATENCY = """
const original = window.fetch;
let count = 0;
window.fetch = async (url, options) => {
  const response = await original(url, options);
  if (url !== "api/overview") return response;
  const overview = await response.json();
  const { boundsMs, counts } = overview.latency;
  counts[boundsMs.findIndex((bound) => bound >= arguments[0])] += ++count;
  return Response.json(overview);
};
"""
FORBID_STORAGE = """
Object.defineProperty(window, "localStorage", {
  get() { throw new DOMException("Access is denied", "SecurityError"); },
});
"""


def legend(page, chart):
    """The figures beside the chart at that place, from 1."""
    return page.texts(f".chart:nth-child({chart}) dd")


@pytest.mark.parametrize(
    "protocol", [None, next(p for p in Protocol if p.is_encrypted)]
)
def test_logging_out_and_in(page):
    page.find("#logout").click()
    page.wait_for("#link", "Logged out")
    assert page.texts("#sections") == []
    page.press("wrong", Keys.ENTER)
    page.wait_for("#login-error", "Not logged in")
    page.log_in(TOKEN)

    page.driver.delete_all_cookies()
    page.wait_for("#login-error", "Your login has lapsed")
    assert page.focused == "Token"


def test_logging_out_during_an_outage(page, server):
    cookie = page.driver.get_cookies()[0]
    copy = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert server.get("/Q/api/workers", copy).status == 200
    with page.offline():
        page.wait_for("#link", "Unreachable")
        page.find("#logout").click()
        assert page.texts("#link") == ["Logged out"] and page.texts("#sections") == []
        page.driver.get("about:blank")
    page.driver.get(server.url("/Q/api/workers"))
    page.wait_for("body", "needs the token")
    assert server.get("/Q/api/workers", copy).status == 401
    page.driver.get(server.url("/Q/panel/"))
    page.log_in(TOKEN)


def test_a_browser_without_storage(page):
    command = page.driver.execute_cdp_cmd
    added = command("Page.addScriptToEvaluateOnNewDocument", {"source": FORBID_STORAGE})
    page.driver.refresh()
    command("Page.removeScriptToEvaluateOnNewDocument", added)
    page.wait_for("#link", "Live")
    page.find("#theme").click()
    assert page.find("#theme").get_attribute("aria-pressed") == "true"


def test_two_servers_on_one_host_keep_their_logins(page, server, serve):
    other = serve(token=TOKEN[::-1], settings=NO_KEEP_ALIVE)
    page.driver.get(other.url("/Q/panel"))
    page.log_in(TOKEN[::-1])
    page.driver.get(server.url("/Q/panel"))
    page.wait_for("#server-facts", "Root")


def test_a_login_whose_cookie_is_lost_says_so(page):
    page.driver.execute_script(DROP_COOKIES)
    page.wait_for("#login-error", "Your login has lapsed")
    page.press(TOKEN, Keys.ENTER)
    page.wait_for("#login-error", "cookie did not come back")


def test_the_figures_move(page, server):
    def shows_traffic():
        server.get("/")
        rate, (p50, p99) = legend(page, 1)[0], legend(page, 2)
        return re.fullmatch(r"[1-9][\d.]*", rate) and p50 != "–" and (p50, p99)

    for figure in wait_until(shows_traffic, "a rate and a latency"):
        number, unit = figure.split()
        assert unit == "s" or float(number) >= 20
    wait_until(lambda: legend(page, 2) == ["–", "–"], "a second without requests")
    assert page.find(".line.bad").get_attribute("d") == ""

    page.tab_to("Chart: Latency")
    wait_until(
        lambda: page.press(Keys.LEFT) or legend(page, 2)[0] != "–", "an earlier moment"
    )
    loaded = page.driver.execute_script(
        "return performance.getEntriesByType('resource').map((entry) => entry.name)"
    )
    assert loaded and all(url.startswith(server.url("/Q/api/")) for url in loaded)


@pytest.mark.parametrize("ms", [260, 10_200])
def test_latency_is_within_a_tenth(page, ms):
    page.driver.execute_script(ADD_LATENCY, ms)
    for figure in wait_until(
        lambda: "–" not in (f := legend(page, 2)) and f, "latency"
    ):
        number, unit = figure.split()
        assert float(number) * {"ms": 1, "s": 1000}[unit] == pytest.approx(ms, rel=0.1)


def test_memory_and_connections(page):
    page.wait_for(".chart:nth-child(4) .headline", " MB")
    page.open_tab("workers")
    page.wait_for(f"{ROWS} > :nth-child(9)", "B")
    page.open_tab("connections")
    page.wait_for("#holders", "Nobody")


def test_resizing_and_recycling_by_keyboard(page, server):
    assert page.focused == "Overview"
    page.press(Keys.RIGHT)
    page.wait_for("#worker-count", "2 workers")
    page.tab_to("Workers per instance")
    page.press("3", Keys.ENTER)
    before = set(server.wait_for_workers(3))
    wait_until(lambda: page.texts(f"{ROWS} .state") == ["idle"] * 3, "three idle rows")

    page.tab_to(f"Recycle worker {page.texts(f'{ROWS} > :nth-child(3)')[0]}")
    page.press(Keys.DOWN)
    pid = int(page.texts(f"{ROWS}:focus-within > :nth-child(3)")[0])
    page.press(Keys.ENTER)
    wait_until(lambda: pid not in server.workers, "that worker to go")
    assert before - set(server.workers) == {pid}
    wait_until(lambda: str(pid) not in page.texts(f"{ROWS} > *"), "its row to go")
    assert page.focused.startswith("Recycle worker")

    page.tab_to("Recycle all")
    page.press(Keys.ENTER)
    assert page.focused == "Cancel"
    page.press(Keys.TAB, Keys.ENTER)
    wait_until(lambda: not before & set(server.workers), "all workers to go")
    page.tab_to("Workers")
    page.press(Keys.END, Keys.LEFT)
    page.wait_for("#replacement-rows tr", f"\t{pid}\t")


def test_a_double_click_marks_one_busy_worker(page, server, site):
    page.record_orders()
    page.open_tab("workers")
    with gate_in(site, "held.php"):
        server.begin("/held.php")
        page.wait_for(f"{ROWS}:has(.busy) .url", "/held.php")
        button = page.find(f"{ROWS}:has(.busy) button")
        ActionChains(page.driver, duration=0).double_click(button).perform()
        page.wait_for(f"{ROWS}:has(.recycling) .url", "/held.php")
        assert page.texts("#notice.bad") == []
    server.wait_for_log("an operator recycled it")
    assert page.orders == ["api/workers/recycle"]


def test_a_large_resize_asks_first(page):
    page.record_orders()
    page.open_tab("workers")
    page.wait_for("#worker-count", "2 workers")
    page.find("#pool-size").send_keys("000", Keys.ENTER)
    page.wait_for("#confirm", "Resize to 2,000 workers in all?")
    page.press(Keys.ENTER)
    wait_until(lambda: page.focused == "Workers per instance", "the focus to return")
    assert page.orders == []


@pytest.mark.parametrize("settings", [{"maxRequests": 1}])
def test_replacements_say_what_they_leave_out(page, server, site):
    site.php("quick.php", "")
    for _ in range(25):
        server.get("/quick.php")
    page.open_tab("replacements")
    page.wait_for("#replacement-count", "20 of 25 for maxRequests")


def test_a_refusal_shows_its_reason(page, server):
    body, headers = '{"workers": 99999999}', {"Content-Type": "application/json"}
    refusal = server.post("/Q/api/workers/resize", body, headers | server.authorization)
    page.open_tab("workers")
    page.wait_for("#worker-count", "2 workers")
    page.find("#pool-size").clear()
    page.find("#pool-size").send_keys("99999999", Keys.ENTER)
    page.wait_for("#confirm", "Resize to")
    page.press(Keys.TAB, Keys.ENTER)
    page.wait_for("#notice", refusal.json()["error"])


def test_urls_and_reasons_stay_text(page, server, site):
    gate = site.scratch / "gate"
    site.php(
        "held.php",
        f"while (!file_exists('{gate}')) usleep(5000);"
        "Q_WebServer_Pool::retireAfterResponse($_SERVER['QUERY_STRING']);",
    )
    page.open_tab("workers")
    server.begin(f"/held.php?{MARKUP}")
    try:
        page.wait_for(f"{ROWS} .url", MARKUP)
    finally:
        gate.touch()
    page.open_tab("replacements")
    page.wait_for("#replacement-rows", MARKUP)
    assert page.driver.find_elements("css selector", "img, b") == []


def test_ten_thousand_workers(page):
    page.driver.execute_script(MULTIPLY_WORKERS)
    page.open_tab("workers")
    page.wait_for("#worker-count", "10,000 workers")
    page.tab_to("Recycle worker 700000")
    page.press(Keys.END, Keys.UP)
    assert page.focused == "Recycle worker 709998"
    page.wait_for(ROWS, "709990")
    assert len(page.texts(ROWS)) < 50

    by_pss = page.find("#worker-head > :nth-child(9) button")
    for first in ("709999", "700001"):
        by_pss.click()
        assert first in page.texts(ROWS)[0]
    page.find("#filter").send_keys("70432")
    assert page.texts("#worker-count") == ["10 of 10,000 workers"]
    assert len(page.texts(ROWS)) == 10


def test_themes_and_a_phone(page, server, site):
    def background():
        return page.find("body").value_of_css_property("background-color")

    light = background()
    page.find("#theme").click()
    page.driver.refresh()
    assert background() != light

    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page.wait_for("#server-facts", "Root")
    for tab, text in (("overview", "Root"), ("workers", "idle")):
        page.open_tab(tab)
        page.wait_for(f"#{tab}", text)
        assert page.find("html").get_property("scrollWidth") <= phone["width"]
    with gate_in(site, "held.php"):
        server.begin("/held.php")
        page.wait_for(f"{ROWS} .url", "/held.php")
        assert page.find(f"{ROWS} .url").size["width"] > 280
        assert set(map(str, server.workers)) <= set(page.texts(f"{ROWS} > *"))
    page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.mark.parametrize("settings", [{"probe": "off"}])
def test_figures_that_are_switched_off_are_no_outage(page):
    assert legend(page, 4) == ["–", "–"]
    page.open_tab("connections")
    page.wait_for("#holders", "Nobody")
    assert page.texts("#link") == ["Live"]


def test_a_server_that_has_gone(page, server):
    server.send_signal(signal.SIGTERM)
    page.wait_for("#trouble", "the server does not answer. These figures are from")
    assert page.texts("#link") == ["Unreachable"]
    assert page.texts("#server-facts")


def test_jobs_and_tasks(page, server, site):
    page.open_tab("jobs")
    page.wait_for("#job-rows", "No jobs")
    page.wait_for("#task-rows", "No tasks")

    job = site.php("../scratch/job.php", "if (@mkdir('once')) exit(98); sleep(60);")
    task = site.php("../scratch/task.php", "exit(3);")
    server.replace(
        {
            "Q.jobs": {"mail": {"script": job}},
            "Q.scheduler": {"tidy": {"script": task, "every": 1}},
        }
    )
    page.wait_for("#job-rows", "mail\trunning\t1 of 1\t1\t0\tcode 98 at ")
    page.wait_for("#task-rows", "code 3 at ")
    name, _, next_run, runs, *_ = page.texts("#task-rows td")
    assert name == "tidy" and int(runs) >= 1
    assert re.search(r"\d\d:\d\d:\d\d [A-Z]{3}", next_run)


def test_a_button_runs_a_task_now(page, server):
    server.replace({"Q.scheduler": {"daily": {"command": "true", "every": 86400}}})
    page.open_tab("jobs")
    page.wait_for("#task-rows", "daily")
    page.driver.execute_script("document.querySelector('#task-rows button').click()")
    page.find("#confirm-yes").click()
    page.wait_for("#task-rows", "code 0 at ")
