"""The control panel says so when the server, PHP or a job is not well."""

import os
import re
import signal
import threading
import time

import pytest

from tests.e2e.admin.panel_page import ROWS, gate_in
from tests.harness import wait_until
from tests.harness.probing import frozen
from tests.harness.sample_site import DEATHS

TIME = r"\d\d:\d\d:\d\d [\w+:-]+"


def shows(page, label, tone):
    page.wait_for(f"#link.{tone}", label)


def test_a_reload_and_its_failure(page, server, site):
    shows(page, "Live", "good")
    with gate_in(site, "up.php", "http_response_code(500);"):
        reload = threading.Thread(
            target=server.reload, args=[{"health.path": "/up.php"}]
        )
        reload.start()
        shows(page, "Reloading", "warn")
    reload.join()
    shows(page, "Reload failed", "bad")
    page.wait_for("#trouble", "answered 500")
    metrics = server.get("/Q/metrics", server.authorization).text
    assert "velocity_last_reload_successful 0\n" in metrics

    server.replace({"health.path": "/index.php"})
    shows(page, "Live", "good")
    assert page.texts("#trouble p") == []


@pytest.mark.parametrize("settings", [{"stopDelay": 600}])
def test_the_delay_before_a_stop(page, server):
    server.send_signal(signal.SIGTERM)
    shows(page, "Stopping", "warn")


def test_php_that_is_down(page, server, site):
    broken = site.scratch / "broken"
    script = site.php("../warmup.php", f"if (file_exists('{broken}')) exit(1);")
    server.replace({"warmup": script})
    server.expected_errors += [*DEATHS, "zygote", "generation", "cannot start a worker"]
    server.expected_errors.append("requests get 503 until PHP starts")
    broken.touch()
    workers = server.workers
    os.kill(server.zygote, signal.SIGKILL)
    shows(page, "PHP cannot start", "bad")
    for pid in workers:
        os.kill(pid, signal.SIGKILL)
    shows(page, "PHP is down", "bad")
    broken.unlink()
    shows(page, "Live", "good")


def test_draining_workers_stay_in_view(page, server, site):
    page.open_tab("workers")
    with gate_in(site, "held.php"):
        held = server.begin("/held.php")
        page.wait_for(f"{ROWS} .url", "/held.php")
        assert server.reload() is None
        page.wait_for(f"{ROWS}:has(.draining) .url", "/held.php")
        page.open_tab("overview")
        page.wait_for("#pool-facts", "Draining")
    assert held.read_response().status == 200
    held.close()
    wait_until(lambda: "Draining" not in page.texts("#pool-facts")[0], "their end")


def test_a_job_that_keeps_crashing(page, server, site):
    crash = site.php("../scratch/crash.php", "usleep(300000); exit(1);")
    server.replace(
        {
            "Q.jobs": {"mail": {"script": crash}},
            "Q.scheduler": {"tidy": {"script": crash, "every": 1}},
        }
    )
    shows(page, "Job failing", "warn")
    page.wait_for("#trouble", "Tasks whose last run failed: tidy")
    page.open_tab("jobs")
    page.wait_for("#job-rows", "mail\tfailing")
    page.wait_for("#task-rows", "tidy\tfailing")


def test_each_tab_gives_the_time_of_its_own_figures(page, server):
    def time_of_figures():
        page.wait_for("#trouble", "These figures are from")
        return re.search(TIME, page.texts("#trouble")[0])[0]

    page.open_tab("workers")
    page.wait_for("#worker-count", "2 workers")
    page.open_tab("overview")
    seen = set()
    wait_until(lambda: seen.update(page.texts(".until")) or len(seen) > 2, "two rounds")
    server.send_signal(signal.SIGTERM)
    newest = time_of_figures()
    assert set(page.texts(".until")) == {newest}
    page.open_tab("workers")
    assert time_of_figures() != newest


def test_an_early_hour_has_two_digits(page):
    east = (15 - time.gmtime().tm_hour) % 24 - 12  # Where it is about three at night.
    override = "Emulation.setTimezoneOverride"
    page.driver.execute_cdp_cmd(override, {"timezoneId": f"Etc/GMT{-east:+}"})
    try:
        page.driver.refresh()
        wait_until(lambda: any(page.texts(".until")), "the time of the charts")
        assert re.match(r"0[34]:\d\d:\d\d ", page.texts(".until")[0])
    finally:
        page.driver.execute_cdp_cmd(override, {"timezoneId": ""})


@pytest.mark.full
def test_a_server_that_hangs(page, server):
    with frozen(server.instances[0]):
        shows(page, "Unreachable", "bad")
    shows(page, "Live", "good")


@pytest.mark.full
def test_a_supervisor_that_hangs(page, server):
    with frozen(server.supervisor):
        page.open_tab("connections")
        page.wait_for("#trouble", "Connections cannot be shown: the supervisor")
        shows(page, "Supervisor stuck", "bad")
    shows(page, "Live", "good")
