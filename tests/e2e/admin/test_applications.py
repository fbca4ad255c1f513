"""Status, the metrics, the API and the panel go by application."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from selenium.webdriver.support.select import Select

from tests.e2e.admin.panel_page import NO_KEEP_ALIVE, ROWS, TOKEN, PanelPage
from tests.harness import wait_until
from tests.harness.client import Client
from tests.harness.service import service_of

AUTHORIZATION = {"Authorization": f"Bearer {TOKEN}"}
CACHED = "header('Cache-Control: public, max-age=600'); echo hrtime(true);"
APPLICATION_ROWS = "#application-rows [role=row]"


class Hosting:
    """A server with two sites, one that is never visited, and one without its root."""

    def __init__(self, service):
        self.service = service
        self.hosts = {}
        for name in ("shop", "blog", "idle"):
            service.site.php(f"../{name}/index.php", "echo getmypid();")
            service.site.php(f"../{name}/cached.php", CACHED)
            root = str(service.site.directory / name)
            self.hosts[f"{name}.test"] = {"root": root, "cache": {"enabled": True}}
        self.hosts["lost.test"] = {"root": str(service.site.directory / "lost")}

    def configure(self, **settings):
        usual = {"instances": 2, "hosts": self.hosts}
        self.service.configure(NO_KEEP_ALIVE | usual | settings)

    def start(self, **settings):
        self.configure(**settings)
        self.service.start(env={"VELOCITY_TOKEN": TOKEN})
        self.address = self.service.status()["address"]
        self.port = int(self.address.rpartition(":")[2])

    def request(self, method, target, body=None, headers=AUTHORIZATION):
        with Client(self.port) as client:
            return client.request(method, target, body, headers)

    def visit(self, host, target="/"):
        return self.request("GET", target, headers={"Host": host})

    def api(self, route):
        return self.request("GET", f"/Q/api/{route}").json()

    def steer(self, action, **body):
        return self.request("POST", f"/Q/api/workers/{action}", json.dumps(body))

    def application(self, name):
        (found,) = self.api(f"applications?app={name}")["applications"]
        return found

    def pids(self, name, group="workers"):
        workers = self.api("workers")[group]
        return {worker["pid"] for worker in workers if worker["application"] == name}

    def metrics(self):
        return self.request("GET", "/Q/metrics").text

    def add_job(self):
        for name in ("shop", "blog"):
            script = f"../{name}/mail.php"
            self.service.site.php(script, f'echo "from {name}\\n"; sleep(600);')
            path = str(self.service.site.directory / name / "mail.php")
            self.hosts[f"{name}.test"]["jobs"] = {"mail": {"script": path}}


@pytest.fixture
def hosting(site):
    with service_of(site) as service:
        yield Hosting(service)


def by_name(applications):
    return {application["name"]: application for application in applications}


@pytest.mark.smoke
def test_each_application_has_its_state_and_its_figures(hosting, site):
    site.php("../shop/gone.php", "http_response_code(410);")
    hosting.start()
    for target in ("/", "/", "/gone.php", "/Q/health"):
        hosting.visit("shop.test", target)
    assert hosting.visit("lost.test").status == 503

    for source in (hosting.api("applications"), hosting.service.status()):
        shown = by_name(source["applications"])
        shop, idle, lost = (shown[f"{name}.test"] for name in ("shop", "idle", "lost"))
        assert (shop["state"], shop["generation"]) == ("awake", 1)
        assert shop["root"] == hosting.hosts["shop.test"]["root"]
        assert re.match(r"\d\.\d+\.\d+", shop["phpVersion"]) and shop["user"]
        assert shop["responses"] == {"1xx": 0, "2xx": 2, "3xx": 0, "4xx": 1, "5xx": 0}
        assert shop["latencySumMs"] > 0 and shop["lastError"] is None
        assert (idle["state"], idle["requests"]) == ("asleep", 0)
        assert (lost["state"], lost["responses"]["5xx"]) == ("failing", 1)
        assert "lost" in lost["lastError"]
    counts = hosting.api("overview")["applications"]
    assert (counts["awake"], counts["failing"], counts["total"]) == (1, 1, len(shown))
    wait_until(lambda: hosting.application("shop.test")["memory"]["pssKb"], "its PSS")

    lines = hosting.service.must("status").stdout
    assert re.search(r"^application shop.test: awake, user .*requests 3,", lines, re.M)
    assert re.search(r"^application lost.test: failing, .*last error: ", lines, re.M)
    detail = hosting.service.must("status", "--app=Shop.test").stdout
    assert re.search(r"^responses.4xx: +1$", detail, re.M) and "blog" not in detail
    assert "nearest is shop.test" in hosting.service.refusal("status", "--app=shp.test")

    wanted = {"shop.test": 200, "idle%2Etest": 200, "lost.test": 503, "no.test": 404}
    for name, status in wanted.items():
        assert hosting.visit("blog.test", f"/Q/health?app={name}").status == status
    assert hosting.application("idle.test")["state"] == "asleep"


def test_metrics_leave_out_what_has_never_woken(hosting):
    hosting.add_job()
    hosting.start()
    hosting.visit("shop.test", "/cached.php")
    metrics = hosting.metrics()
    for line in (
        'application_requests_total{application="shop.test",class="2xx"} 1',
        'application_request_duration_seconds_count{application="shop.test"} 1',
        'application_cache_requests_total{application="shop.test",result="miss"} 1',
        'application_pool_size{application="shop.test"} 4',
        'application_failing{application="lost.test"} 1',
        'applications{state="awake"} 1',
        'job_processes{application="blog.test",name="mail"} 1',
    ):
        assert f"\nvelocity_{line}\n" in metrics
    assert "idle.test" not in metrics
    command = ["promtool", "check", "metrics"]
    checked = subprocess.run(command, input=metrics, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_counts_outlast_deploys_instances_and_edges(hosting):
    def visit_and_count():
        assert hosting.visit("shop.test").status == 200
        return hosting.application("shop.test")["requests"]

    hosting.start(instances=1)
    assert visit_and_count() == 1
    hosting.service.must("reload", "--app=shop.test")
    assert visit_and_count() == 2
    assert hosting.application("shop.test")["deploys"] == 1

    # A new first host moves the others in the configuration.
    hosting.hosts = {"a.test": hosting.hosts["idle.test"]} | hosting.hosts
    del hosting.hosts["lost.test"]
    for count, instances in enumerate((2, 1), start=3):
        hosting.configure(instances=instances)
        hosting.service.must("reload")
        assert visit_and_count() == count
        wait_until(lambda: not hosting.service.status()["draining"], "the old to end")

    (instance,) = (pid for pid in hosting.service.pids if is_instance(pid))
    os.kill(instance, signal.SIGKILL)
    log = hosting.service.beside(".log")
    wait_until(lambda: "has gone" in log.read_text(), "its end")
    assert visit_and_count() == 5
    shown = by_name(hosting.service.status()["applications"])
    assert (shown["shop.test"]["requests"], shown["a.test"]["requests"]) == (5, 0)


def is_instance(pid):
    try:
        with open(f"/proc/{pid}/cmdline") as command:
            return "--instance\0" in command.read()
    except OSError:
        return False


def test_a_deploy_shows_who_drains_and_hides_who_is_on_trial(hosting, site):
    held, checked, checking = (site.scratch / name for name in ("a", "b", "c"))
    wait = "while (!file_exists('{}')) usleep(5000);"
    site.php("../shop/held.php", wait.format(held))
    site.php("../shop/health.php", f"touch('{checking}'); {wait.format(checked)}")
    hosting.hosts["shop.test"]["health"] = {"path": "/health.php"}
    hosting.start(instances=1)

    def busy():
        workers = hosting.api("workers")["workers"]
        return {worker["pid"] for worker in workers if worker["busy"]}

    with ThreadPoolExecutor() as threads:
        try:
            visit = threads.submit(hosting.visit, "shop.test", "/held.php")
            old = wait_until(busy, "the request to run")
            deploy = threads.submit(hosting.service.must, "reload", "--app=shop.test")
            wait_until(checking.exists, "the health check")
            assert busy() == old and not hosting.api("workers")["draining"]

            checked.touch()
            deploy.result()
            wait_until(lambda: hosting.pids("shop.test", "draining") == old, "one left")
            assert not busy() and hosting.pids("shop.test")
            assert hosting.application("shop.test")["workers"]["draining"] == 1
            (release,) = hosting.service.status()["draining"]
            assert (release["application"], release["busyWorkers"]) == ("shop.test", 1)
            assert "draining 1 of shop.test: " in hosting.service.must("status").stdout
        finally:
            checked.touch()
            held.touch()
        assert visit.result().status == 200


def test_steering_touches_one_application(hosting):
    hosting.start(instances=1)
    for host in ("shop.test", "blog.test"):
        hosting.visit(host)
    for action, body, reason in (
        ("resize", {"workers": 3}, "several applications"),
        ("resize", {"workers": 3, "application": "no.test"}, "no application"),
        ("recycle", {"application": 1}, "must be text"),
        ("recycle", {"application": "shop.test", "pid": 1}, "no key but"),
    ):
        refused = hosting.steer(action, **body)
        assert refused.status == 400 and reason in refused.json()["error"]
    assert hosting.steer("recycle", application="lost.test").status == 503

    answer = hosting.steer("resize", workers=5, application="shop.test").json()
    assert answer == {"workers": 5, "instances": 1, "application": "shop.test"}
    wait_until(lambda: hosting.application("shop.test")["poolSize"] == 5, "the size")
    assert hosting.application("blog.test")["poolSize"] == 2

    shop, blog = hosting.pids("shop.test"), hosting.pids("blog.test")
    assert hosting.steer("recycle", application="shop.test").status == 200
    wait_until(lambda: not shop & hosting.pids("shop.test"), "new workers")
    assert blog and blog <= hosting.pids("blog.test")
    replaced = hosting.api("overview")["replacements"]
    assert {one["application"] for one in replaced} == {"shop.test"}
    assert hosting.application("shop.test")["replacements"] == len(replaced)


def test_one_cache_is_cleared(hosting):
    def pages():
        return [hosting.visit(host, "/cached.php").text for host in hosts]

    hosts = ("shop.test", "blog.test")
    hosting.start(instances=1)
    first = pages()
    assert pages() == first
    wanted = {"hits": 1, "misses": 1, "pages": 1}
    assert hosting.application("blog.test")["cache"] == wanted
    assert hosting.service.must("cache:clear", "--app=shop.test").stdout == "Cleared.\n"
    second = pages()
    assert second[0] != first[0] and second[1] == first[1]
    hosting.service.must("cache:clear")
    assert not set(pages()) & set(second)


def test_jobs_of_the_same_name_stay_apart(hosting):
    hosting.add_job()
    hosting.hosts["shop.test"]["jobs"]["mail"]["count"] = 2
    hosting.start()
    jobs = hosting.service.status()["jobs"]
    running = [(job["application"], job["name"], job["running"]) for job in jobs]
    assert running == [("blog.test", "mail", 1), ("shop.test", "mail", 2)]
    assert "job mail of blog.test: running 1" in hosting.service.must("status").stdout
    detail = hosting.service.must("status", "--json", "--app=blog.test").stdout
    assert json.loads(detail)["jobs"] == jobs[:1]

    log = hosting.service.beside(".log")
    for name in ("shop", "blog"):
        line = re.compile(rf"{name}\.test\W+job mail: from {name}\n")
        wait_until(lambda: line.search(log.read_text()), f"the line of {name}")


@pytest.mark.parametrize("count", [1000, pytest.param(10000, marks=pytest.mark.full)])
def test_more_applications_than_a_control_packet_holds(hosting, count):
    root = hosting.hosts["idle.test"]["root"]
    hosting.hosts = {f"site-{i}.test": {"root": root} for i in range(count)}
    hosting.start()
    last = f"site-{count - 1}.test"
    assert hosting.visit(last).status == 200
    for source in (hosting.service.status(), hosting.api("applications")):
        shown = by_name(source["applications"])
        assert hosting.hosts.keys() <= shown.keys() and shown[last]["requests"] == 1
    assert hosting.service.must("status").stdout.count("\napplication site-") == count
    assert set(re.findall(r'application="(.*?)"', hosting.metrics())) == {last}


def test_the_panel_lists_and_steers_applications(hosting, driver):
    hosting.add_job()
    hosting.start(instances=1)
    for host in ("shop.test", "blog.test"):
        hosting.visit(host)
    driver.get(f"{hosting.address}/Q/panel")
    page = PanelPage(driver)
    try:
        page.log_in(TOKEN)
        page.wait_for("#trouble", "Applications that cannot start")
        page.open_tab("jobs")
        page.wait_for("#job-rows", "blog.test\tmail")

        page.open_tab("applications")
        page.wait_for(APPLICATION_ROWS, "lost.test\nfailing")
        page.find("#application-filter").send_keys("awake")
        page.wait_for("#application-count", "2 of ")
        page.find("[aria-label='Workers of shop.test']").click()
        page.wait_for(ROWS, "shop.test")
        assert not any("blog.test" in row for row in page.texts(ROWS))

        page.wait_for("#resize", "Workers per instance")
        page.find("#pool-size").clear()
        page.find("#pool-size").send_keys("4\n")
        wait_until(lambda: hosting.application("shop.test")["poolSize"] == 4, "4")

        Select(page.find("#application-choice")).select_by_value("blog.test")
        page.find("#recycle-all").click()
        page.wait_for("#confirm", "Recycle all workers of blog.test?")
        page.find("#confirm-yes").click()
        page.open_tab("replacements")
        page.wait_for("#replacement-rows", "recycled\tblog.test")
        assert "shop.test" not in page.texts("#replacement-rows")[0]
    finally:
        driver.delete_all_cookies()
        driver.get("about:blank")
    assert page.complaints() == []
