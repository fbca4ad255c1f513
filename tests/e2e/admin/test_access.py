"""Who may use the routes below /Q/, and where the token must never be."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.harness import BUILD_DIR, IS_ROOT, Protocol, Site, Velocity
from tests.harness.service import service_of

TOKEN = "operator-7c1f0b9d52e84a36-5d0e19ab"
METRICS_TOKEN = "scraper-03a9e6c47d1b58f2-c2774e01"
READS = ["metrics", "panel", "dashboard", "api/overview", "api/workers"]
READS += ["api/workers/detail", "api/connections"]
RESIZE = "/Q/api/workers/resize"
SAME_SIZE = '{"workers": 2}'
JSON = {"Content-Type": "application/json"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def log_in(server, token=TOKEN, headers=()):
    return server.post("/Q/api/login", json.dumps({"token": token}), headers)


def cookie_of(response):
    return {"Cookie": response.header("Set-Cookie").partition(";")[0]}


def velocity(*words, **options):
    command = [BUILD_DIR / "velocity", *words]
    return subprocess.run(command, capture_output=True, text=True, **options)


# Each test has its own, and with it a whole allowance of wrong guesses.
@pytest.fixture
def server():
    settings = {"Q.dashboard.metricsToken": METRICS_TOKEN}
    with Site() as site, Velocity(site.root, token=TOKEN, settings=settings) as started:
        yield started
        assert TOKEN not in started.log and METRICS_TOKEN not in started.log


@pytest.mark.smoke
@pytest.mark.parametrize("route", READS)
def test_a_route_opens_to_the_token_alone(server, route):
    path = f"/Q/{route}"
    for wrong in ({}, bearer(""), bearer(TOKEN[:-1]), bearer(TOKEN + "x")):
        refused = server.get(path, wrong)
        assert refused.status == 401
        assert refused.header("WWW-Authenticate").startswith("Bearer")
    assert server.get(f"{path}?token={TOKEN}").status == 401
    opened = server.get(path, {"authorization": f"bearer  {TOKEN}"})
    assert (opened.status, opened.header("Cache-Control")) == (200, "no-store")
    scraped = server.get(path, bearer(METRICS_TOKEN))
    assert scraped.status == (200 if route == "metrics" else 401)


@pytest.mark.parametrize("path", [RESIZE, "/Q/api/workers/recycle"])
def test_a_change_needs_the_token_and_post(server, path):
    assert server.post(path, "{}").status == 401
    assert server.post(path, "{}", bearer(METRICS_TOKEN)).status == 401
    refused = server.get(path, server.authorization)
    assert (refused.status, refused.header("Allow")) == (405, "POST")
    assert "POST" in refused.json()["error"]


def test_a_report_takes_get_and_health_any_method(server):
    refused = server.post("/Q/metrics", "", server.authorization)
    assert (refused.status, refused.header("Allow")) == (405, "GET, HEAD")
    assert server.request("OPTIONS", "/Q/health").status == 200


def test_the_panel_is_the_same_page_without_a_login(server):
    closed, opened = server.get("/Q/panel"), server.get("/Q/panel", bearer(TOKEN))
    assert closed.body == opened.body
    assert "default-src 'none'" in closed.header("Content-Security-Policy")


def test_a_login_gives_a_cookie_that_is_not_the_token(server):
    for wrong in ("", "wrong", METRICS_TOKEN):
        refused = log_in(server, wrong)
        assert (refused.status, refused.header("Set-Cookie")) == (401, None)
    assert server.post("/Q/api/login", '{"token": 5}').status == 400

    login = log_in(server)
    assert login.status == 204
    line = login.header("Set-Cookie")
    assert {"HttpOnly", "SameSite=Strict", "Path=/Q/"} <= set(line.split("; "))
    assert ("Secure" in line) == server.protocol.is_encrypted
    assert TOKEN not in line
    name = line.partition("=")[0]
    among_others = {"Cookie": f"a=b; {name}=x; {cookie_of(login)['Cookie']}"}
    assert server.get("/Q/api/workers", among_others).status == 200
    assert "Max-Age=0" in server.post("/Q/api/logout", "").header("Set-Cookie")


def test_a_cookie_cannot_be_prolonged(server):
    number, expiry, signature = cookie_of(log_in(server))["Cookie"].split(".")
    for seconds, status in ((0, 200), (1, 401)):
        cookie = {"Cookie": f"{number}.{int(expiry) + seconds}.{signature}"}
        assert server.get("/Q/api/workers", cookie).status == status


def test_a_trailing_slash_leads_to_the_route(server):
    for path, location in (("/Q/", "panel"), ("/Q/panel/", "../panel")):
        assert server.get(path).header("Location") == location
    assert server.get("/Q/health/").status == 200
    assert server.get("/Q/metrics/").status == 401


def test_another_origin_changes_nothing(server):
    host = {"Host": "site.test"}
    cookie = cookie_of(log_in(server, headers=host)) | host
    for foreign in (
        {"Origin": "http://site.test.evil.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://site.test"},
    ):
        assert server.post(RESIZE, SAME_SIZE, cookie | JSON | foreign).status == 403
        assert log_in(server, headers=foreign).status == 403
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert server.post(RESIZE, SAME_SIZE, cookie | form).status == 403

    own = {"Origin": "http://site.test"}
    assert server.post(RESIZE, SAME_SIZE, cookie | JSON | own).status == 200
    assert server.post(RESIZE, SAME_SIZE, server.authorization | form).status == 200


def test_the_cookie_is_secure_on_https_and_ends_with_its_token(serve):
    encrypted = next(each for each in Protocol if each.is_encrypted)
    server = serve(token=TOKEN, protocol=encrypted)
    login = log_in(server)
    assert login.header("Set-Cookie").endswith("; Secure")
    server.replace()
    assert server.get("/Q/panel", cookie_of(login)).status == 200
    server.replace({"Q.dashboard.token": TOKEN[::-1]})
    assert server.get("/Q/panel", cookie_of(login)).status == 401


def test_a_made_token_lasts_and_only_the_operator_gets_it(serve, site):
    server, other = serve(), serve()
    hint = re.search(r"run velocity (token --process=\d+)", server.log)[1]
    token = velocity(*hint.split()).stdout.strip()
    assert len(token) >= 32 and token not in server.log
    assert other.get("/Q/metrics", bearer(token)).status == 401
    server.replace()
    assert server.get("/Q/metrics", bearer(token)).status == 200

    program = site.write("../velocity", (BUILD_DIR / "velocity").read_bytes())
    program.chmod(0o755)
    site.php("ask.php", f"passthru('{program} {hint} 2>&1');")
    answer = server.get("/ask.php").text
    assert token not in answer and re.search("may (not )?command it", answer)


def test_a_bare_command_finds_the_only_server(serve, site):
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace, to hide the servers of other tests")
    first = serve(
        f"--socket={site.scratch}/1", token=TOKEN, launcher=["unshare", "--net"]
    )
    beside = ["nsenter", "--net", f"--target={first.supervisor}"]
    command = [*beside, BUILD_DIR / "velocity", "token"]
    assert subprocess.check_output(command, text=True) == TOKEN + "\n"

    second = serve(f"--socket={site.scratch}/2", launcher=beside)
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    for server in (first, second):
        assert f"--process={server.supervisor}" in refusal


def memory_holds(pid, text):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            start, end = (int(edge, 16) for edge in span.split("-"))
            if rights == "rw-p" and end - start <= 64 << 20:
                memory.seek(start)
                if text.encode() in memory.read(end - start):
                    return True
    return False


def test_php_cannot_find_the_token(serve, site):
    site.php("look.php", "print_r([$_SERVER, getenv(), `env`]);")
    server = serve(token=TOKEN, environment={"VISIBLE": "in-plain-sight"})
    assert server.get("/Q/metrics", server.authorization).status == 200
    seen = server.get("/look.php").text
    assert "REQUEST_URI" in seen and TOKEN not in seen
    for pid in server.pids:
        try:
            environment = Path(f"/proc/{pid}/environ").read_bytes()
        except PermissionError:
            continue  # Nor could PHP.
        assert TOKEN.encode() not in environment


def test_the_token_is_not_in_the_memory_of_php(serve):
    server = serve(token=TOKEN, environment={"VISIBLE": "in-plain-sight"})
    try:
        assert memory_holds(server.zygote, "in-plain-sight")
        assert not any(memory_holds(p, TOKEN) for p in [server.zygote, *server.workers])
    except PermissionError:
        pytest.skip("needs the right to trace the workers")


def test_a_token_that_php_can_read_or_guess_gets_a_warning(serve):
    server = serve(settings={"Q.dashboard.token": "short"})
    assert "who can read the token in" in server.log
    assert "short enough to be guessed" in server.log
    if IS_ROOT:
        (server.directory / "velocity.json").chmod(0o600)
        server.replace()
        assert server.log.count("who can read the token in") == 1


@pytest.mark.parametrize(
    "config, message",
    [
        ('{"Q.dashboard.token": "%s"}', "Q.dashboard.token = (hidden)"),
        ('{"Q.dashboard.token": "%s x"}', "without spaces"),
        ('{"Q.dashboard.token": ["%s"]}', "without spaces"),
        ('{"Q.dashboard.token": "%s", "Q.dashboard.token": "b"}', "set twice"),
        ('{"Q.dashboard": "%s"}', "not a map"),
        ('{"Q.dashboard.token": "%s\n}', "not valid JSON"),
    ],
)
def test_check_never_shows_a_token(site, config, message):
    path = site.write("../velocity.json", config % TOKEN)
    run = velocity("check", f"--root={site.root}", f"--config={path}")
    assert message in run.stdout + run.stderr
    assert TOKEN not in run.stdout + run.stderr


def test_a_restart_keeps_a_token_that_is_not_recorded(site):
    with service_of(site) as service:
        service.start(env={"VELOCITY_TOKEN": TOKEN})
        assert TOKEN not in service.beside(".json").read_text()
        service.must("restart")
        assert service.must("token").stdout == TOKEN + "\n"

        service.must("stop")
        assert "VELOCITY_TOKEN is not recorded" in service.refusal("restart")
        service.must("restart", env={"VELOCITY_TOKEN": TOKEN})
        with service.client() as client:
            assert client.get("/Q/metrics", bearer(TOKEN)).status == 200
