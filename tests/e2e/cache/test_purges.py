"""Every way to purge, each seen from both instances of one server."""

import contextlib
import itertools
import json
import os
import select
import socket
import subprocess
from urllib.parse import urlencode

import pytest

from tests.e2e.cache.instances import SETTINGS, each_instance
from tests.harness import BUILD_DIR, IS_ROOT, Site, Velocity, php, wait_until

TOKEN = "a-token-for-the-purge-tests"
EXTENSION = f"-dextension={BUILD_DIR}/velocity-php.so"

# With ?gate it leaves a mark and waits until that file exists. With ?purge it purges.
INDEX = """
$scratch = __DIR__ . '/../scratch';
$tags = ['/blog/one' => 'Cache-Tag: post:1, list', '/blog/two' => 'xkey: post:2 list',
         '/blogger' => 'X-Cache-Tags: a.b,post:10', '/' => 'Surrogate-Key: /books/1'];
header($tags[strtok($_SERVER['REQUEST_URI'], '?')] ?? 'Cache-Tags: other');
header('Cache-Control: max-age=600');
if (isset($_GET['purge'])) {
    try {
        echo json_encode(velocity_cache_purge(...json_decode($_GET['purge'], true)));
    } catch (ValueError $error) {
        echo $error->getMessage();
    }
}
if (isset($_GET['gate'])) {
    touch("$scratch/$_GET[gate].reached");
    while (!file_exists("$scratch/$_GET[gate]")) { usleep(2000); clearstatcache(); }
}
"""
PAGES = {
    "home": ("a.test", "/"),
    "one": ("a.test", "/blog/one"),
    "two": ("a.test", "/blog/two"),
    "blogger": ("a.test", "/blogger"),
    "query": ("a.test", "/caf%C3%A9?p=2"),
    "alias": ("b.test:8080", "/blog/one"),
}
ALL = set(PAGES)
_gate_numbers = itertools.count()


class Cache:
    def __init__(self, site, server, clients):
        self.site, self.server, self.clients = site, server, clients

    def missing(self):
        """The pages that the instances lack, on which they must agree. Fills them."""
        first, second = (
            {
                name
                for name, (host, target) in PAGES.items()
                if client.get(target, {"Host": host}).header("X-Cache") == "MISS"
            }
            for client in self.clients
        )
        assert first == second
        return first

    def command(self, *options):
        pid = f"--pid={self.site.directory}/server.pid"
        command = [BUILD_DIR / "velocity", "cache:clear", pid, *options]
        return subprocess.run(command, capture_output=True, text=True)

    def api(self, body):
        route = "/Q/api/cache/purge"
        return self.server.post(route, json.dumps(body), self.server.authorization)

    def script(self, arguments):
        query = urlencode({"purge": json.dumps(arguments)})
        return self.server.post(f"/purge?{query}", b"").text

    def shell(self, arguments, directory=None):
        script = (directory or self.site.directory) / "tool.php"
        script.write_text(
            "#!/usr/bin/php\n<?php "
            "echo json_encode(velocity_cache_purge(...json_decode($argv[1], true)));"
        )
        command = [php.cli(), "-n", EXTENSION, script, json.dumps(arguments)]
        return subprocess.check_output(command, text=True)

    def hold(self, method, query=""):
        """Starts a script, and returns what lets it end."""
        gate = self.site.scratch / f"gate{next(_gate_numbers)}"
        target = f"/blog/two?gate={gate.name}{query}"
        wire = self.server.wire()
        wire.send(f"{method} {target} HTTP/1.1\r\nHost: a.test\r\n\r\n".encode())
        wait_until(gate.with_suffix(".reached").exists, "the script to start")
        return target, lambda: (gate.touch(), wire.read_response())


@pytest.fixture(scope="module")
def running():
    with Site() as site:
        site.php("index.php", INDEX)
        settings = {
            **SETTINGS,
            "pidFile": site.directory / "server.pid",
            "proxy.trusted": ["127.0.0.1"],
            "Q.web.cache.purgeFrom": ["127.0.0.1"],
        }
        with Velocity(site.root, "--cache", settings=settings, token=TOKEN) as server:
            with each_instance(site, server) as clients:
                yield Cache(site, server, clients)


@pytest.fixture
def cache(running):
    running.missing()
    assert running.missing() == set()
    return running


@pytest.mark.parametrize("way", ["command", "api", "script", "shell"])
def test_each_way_purges_what_it_names_and_no_more(cache, way):
    for named, expected in (
        ({"url": ["/blog/one"]}, {"one", "alias"}),
        ({"url": ["https://A.test/blog/one#top", "http://a.test"]}, {"one", "home"}),
        ({"url": ["/café?p=2", "/blog"]}, {"query"}),
        ({"prefix": ["/blog/"]}, {"one", "two", "alias"}),
        ({"prefix": ["http://a.test/blog"]}, {"one", "two", "blogger"}),
        ({"tag": ["post:1"]}, {"one", "alias"}),
        ({"tag": ["post:2", "a.b"], "url": ["/"]}, {"two", "blogger", "home"}),
        ({}, ALL),
    ):
        if way == "command":
            options = [f"--{kind}={one}" for kind in named for one in named[kind]]
            assert cache.command(*options).stdout == "Cleared.\n"
        elif way == "api":
            assert cache.api(named).json() == {"purged": True}
        else:
            assert getattr(cache, way)(named) == "true"
        assert cache.missing() == expected, named


def test_an_empty_list_purges_nothing_and_a_bad_name_is_refused(cache):
    assert cache.script({"tag": []}) == "true"
    assert cache.api({"tag": []}).status == 200
    assert "a path that starts with /" in cache.script({"url": "blog/one"})
    assert "#3 ($tag)" in cache.script({"url": "/", "tag": [7]})
    assert "--prefix=blog: expected a path" in cache.command("--prefix=blog").stderr
    assert "no application x" in cache.command("--tag=list", "--app=x").stderr
    for body in ({"urls": "/"}, {"tag": " "}, {"url": None}, {"application": "x"}):
        assert cache.api(body).status == 400, body
    assert cache.server.post("/Q/api/cache/purge", "{}").status == 401
    assert cache.missing() == set()


def test_a_command_elsewhere_on_the_machine_purges_nothing(cache, tmp_path):
    assert cache.shell({}, tmp_path) == "false"
    assert cache.missing() == set()


FOS_BAN = {"X-Host": ".*", "X-Url": ".*", "X-Content-Type": ".*"}


@pytest.mark.smoke
def test_the_requests_that_purgers_send(cache):
    for request, fields, expected in (
        # FOSHttpCache, for Varnish and for Symfony's HttpCache.
        ("PURGE /blog/one", {}, {"one"}),
        ("GET /blog/two", {"Cache-Control": "no-cache"}, None),
        (
            "BAN /",
            FOS_BAN | {"X-Cache-Tags": r"(^|,)(post\:2|a\.b)(,|$)"},
            {"two", "blogger"},
        ),
        ("BAN /", FOS_BAN | {"X-Url": "^/blog/t.*"}, {"two"}),
        ("BAN /", FOS_BAN | {"X-Content-Type": "html"}, ALL),
        ("PURGEKEYS /", {"xkey-softpurge": "post:2 a.b"}, {"two", "blogger"}),
        ("PURGETAGS /", {"X-Cache-Tags": "post:2,a.b"}, {"two", "blogger"}),
        ("PURGE /", {"Clear-Cache": "true"}, ALL),
        # API Platform.
        ("BAN /", {"ApiPlatform-Ban-Regex": r"(/books/1|/books/2)($|\,)"}, {"home"}),
        # Drupal's purgers.
        ("BAN /tags", {"Cache-Tags": "post:2 a.b"}, {"two", "blogger"}),
        ("BAN /", {"Purge-Cache-Tags": "post:1|a.b"}, {"one", "alias", "blogger"}),
        ("BAN /blog/t*", {}, {"one", "two"}),
        ("BAN /.*", {}, ALL - {"alias"}),
        # By hand.
        ("PURGE /blog/one", {"Host": "127.0.0.1"}, {"one", "alias"}),
        ("BAN /", {"Cache-Tags": "post:[0-9]+"}, ALL),
    ):
        method, target = request.split()
        answer = cache.clients[0].request(
            method, target, None, {"Host": "a.test"} | fields
        )
        assert answer.status == 200, request
        if expected is None:  # It fills its own instance at once.
            answer = cache.clients[1].get(target, {"Host": "a.test"})
            assert answer.header("X-Cache") == "MISS"
        assert cache.missing() == (expected or set()), (request, fields)


def test_only_listed_addresses_may_purge(cache):
    stranger = {"Host": "a.test", "X-Forwarded-For": "192.0.2.1"}
    for method in ("PURGE", "BAN"):
        assert cache.server.request(method, "/", None, stranger).status == 403
    reload = cache.server.get("/", stranger | {"Cache-Control": "no-cache"})
    assert reload.header("X-Cache") == "HIT"
    assert cache.server.request("PURGETAGS", "/").status == 400
    assert cache.missing() == set()


def test_a_post_drops_its_own_url_in_every_instance(cache):
    cache.clients[0].post("/blog/one", b"", {"Host": "a.test"})
    assert cache.missing() == {"one"}


def test_tags_reach_no_visitor(cache):
    cache.api({})
    for _, target in PAGES.values():
        client = cache.clients[0]
        miss, hit = client.get(target), client.get(target)
        around = client.get(target, {"Authorization": "x"})
        for answer in (miss, hit, around, client.post(target, b"")):
            names = {name.lower() for name, _ in answer.headers} - {"etag"}
            assert not [name for name in names if "tag" in name or "key" in name]


@pytest.mark.parametrize("named", [{"tag": "list"}, {"prefix": "/blog/"}, {}])
def test_a_page_that_was_being_made_is_not_kept(cache, named):
    target, finish = cache.hold("GET")
    cache.api(named)
    finish()
    for client in cache.clients:
        assert client.get(target, {"Host": "a.test"}).header("X-Cache") == "MISS"


def test_a_script_purges_at_once_and_again_when_it_ends(cache):
    _, finish = cache.hold("POST", "&" + urlencode({"purge": '{"tag": "a.b"}'}))
    assert cache.missing() == {"blogger"}
    finish()
    assert cache.missing() == {"blogger"}


def test_purges_are_counted(cache):
    def figures():
        return cache.server.get("/Q/api/cache", cache.server.authorization).json()

    tags = figures()["purges"]["tag"] + 2
    cache.api({"tag": ["x", "y"]})
    assert (figures()["purges"]["tag"], figures()["applications"]) == (
        tags,
        ["default"],
    )
    metrics = cache.server.get("/Q/metrics", cache.server.authorization).text
    assert f'velocity_cache_purges_total{{by="tag"}} {tags}\n' in metrics


def test_an_instance_that_drains_still_purges_for_its_successor(site, serve):
    site.php("index.php", INDEX)
    server = serve("--cache")
    gate = site.scratch / "gate"
    page = "/blog/one"
    wait = f"touch('{gate}.begun'); while (!is_file('{gate}.post')) usleep(2000);"
    site.php("slow.php", f"{wait} header('Location: {page}');")
    wire = server.wire()
    wire.send(b"POST /slow.php HTTP/1.1\r\nHost: a.test\r\n\r\n")
    wait_until(gate.with_suffix(".begun").exists, "the POST to start")
    assert server.reload_edge() is None

    def status():
        return server.get(page, {"Host": "a.test"}).header("X-Cache")

    wait_until(lambda: status() == status() == "HIT", "the new instance to keep it")
    gate.with_suffix(".post").touch()
    assert wire.read_response().status == 302
    assert status() == "MISS"


@pytest.mark.parametrize("runner", ["job", "cgi"])
def test_a_job_and_php_cgi_can_purge(site, serve, runner):
    site.php("index.php", INDEX)
    go, done = site.scratch / "go", site.scratch / "done"
    code = "echo json_encode(velocity_cache_purge(tag: 'post:1'));"
    if runner == "job":
        wait = f"while (!is_file('{go}')) usleep(2000);"
        script = site.php(
            "../jobs/job.php", f"{wait} {code} touch('{done}'); exit(99);"
        )
        # As where the package has put it in php.ini too.
        ini = site.write("../job.ini", EXTENSION.removeprefix("-d"))
        settings = {"Q.jobs": {"j": {"script": script}}, "env": {"PHPRC": ini}}
    else:
        site.php("purge.php", code)
        settings = {"cgi.patterns": ["purge"]}
    server = serve("--cache", settings=settings)
    server.get("/blog/one"), server.get("/blog/two")
    if runner == "job":
        go.touch()
        wait_until(done.exists, "the job to purge")
        assert "already loaded" not in server.log
    else:
        assert server.post("/purge.php", b"").text == "true"
    statuses = [server.get(f"/blog/{n}").header("X-Cache") for n in ("one", "two")]
    assert statuses == ["MISS", "HIT"]


def test_without_a_cache_nothing_is_taken_for_a_purge(site, serve):
    site.php("index.php", INDEX)
    answer = serve().request("PURGE", "/blog/one?purge=[]")
    assert (answer.text, answer.header("Cache-Tag")) == ("false", "post:1, list")


@pytest.mark.skipif(not IS_ROOT, reason="needs root")
def test_silent_callers_take_no_place_of_another_user(site, serve):
    site.php("index.php", "echo getenv('VELOCITY_SCRIPT_SOCKET');")
    server = serve("--cache", settings={"cgi.patterns": ["."]})
    name = server.get("/").text.split()[0]

    with contextlib.ExitStack() as stack:

        def call_as(uid):
            caller = stack.enter_context(
                socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            )
            os.seteuid(uid)
            try:
                caller.connect(f"\0{name}")
            finally:
                os.seteuid(0)
            return caller

        *_, one_too_many = [call_as(12345) for _ in range(17)]
        other, last = call_as(12346), call_as(12345)
        assert one_too_many.recv(1) == b"" and last.recv(1) == b""
        assert not select.select([other], [], [], 0)[0]
        other.send(b"no purge")
        assert other.recv(1) != b""
