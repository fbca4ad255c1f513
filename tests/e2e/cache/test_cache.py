"""The response cache, through a real server."""

import gzip
import re
import shutil
import subprocess
from urllib.parse import urlencode

import pytest

from tests.harness import BUILD_DIR, request_bytes, wait_until
from tests.harness.client import HOST, Client
from tests.harness.ports import reserved_port
from tests.harness.sample_site import UNBUFFER, let_instance_catch_up

# Sends the fields that ?h[] names, and prints the number of this run. With ?gate it
# waits until that file exists: before its head, or with ?flush after its first bytes.
PAGE = (
    UNBUFFER
    + """
$scratch = __DIR__ . '/../scratch';
$runs = fopen("$scratch/runs", 'a');
flock($runs, LOCK_EX);
fwrite($runs, '.');
$run = fstat($runs)['size'];
fclose($runs);
foreach ($_GET['h'] ?? [] as $field) header($field, false);
if (isset($_GET['flush'])) { echo 'first,'; flush(); }
while (isset($_GET['gate']) && !file_exists("$scratch/$_GET[gate]")) {
    usleep(2000);
    clearstatcache();
}
echo $run, str_repeat(' ', $_GET['pad'] ?? 0);
if (isset($_GET['show'])) echo ':', $_SERVER[$_GET['show']] ?? '';
if (isset($_GET['noise'])) echo random_bytes($_GET['noise']);
if (is_file("$scratch/broken")) throw new Exception('half a page');
while (isset($_GET['endless'])) { echo '.'; flush(); usleep(20000); }
if (isset($_GET['die'])) posix_kill(getmypid(), 9);
"""
)
PUBLIC = "Cache-Control: max-age=60"
BEGUN = {"Host": "localhost"}  # As server.begin() names it.
MISSES = 'cache_requests_total{result="miss"}'
TOKEN = "a-token-for-the-tests"


def page(*fields, **query):
    pairs = [*(("h[]", field) for field in fields), *query.items()]
    return "/page.php?" + urlencode(pairs)


def outcome(response):
    return response.header("X-Cache"), response.text.strip()


def runs(site):
    path = site.scratch / "runs"
    return path.stat().st_size if path.exists() else 0


def metric(server, name):
    text = server.get("/Q/metrics", server.authorization).text
    return int(re.search(rf"^velocity_{re.escape(name)} (\d+)$", text, re.M)[1])


@pytest.fixture
def cached(serve, site):
    """Keyword arguments are settings below Q.web.cache."""
    site.php("page.php", PAGE)
    site.write("hello.txt", "hello")

    def start(others=None, expected_errors=(), **settings):
        own = {f"Q.web.cache.{k.replace('_', '.')}": v for k, v in settings.items()}
        return serve(
            settings={"Q.web.cache.enabled": True, **own, **(others or {})},
            expected_errors=expected_errors,
            token=TOKEN,
        )

    return start


@pytest.mark.smoke
def test_a_hit_needs_no_script(cached):
    server, url = cached(), page(PUBLIC, "Age: 7", "X-Own: kept")
    assert server.request("HEAD", url).header("X-Cache") == "MISS"
    assert outcome(server.get(url)) == ("MISS", "2")
    hit = server.get(url)
    assert outcome(hit) == ("HIT", "2")
    assert hit.header("X-Own") == "kept" and 7 <= int(hit.header("Age")) < 60
    head = server.request("HEAD", url)
    assert (outcome(head), head.header("Content-Length")) == (("HIT", ""), "1")
    assert outcome(server.get(url + "&other")) == ("MISS", "3")
    assert outcome(server.get(url, {"Host": "other.test"})) == ("MISS", "4")
    assert metric(server, 'cache_requests_total{result="hit"}') == 2
    assert metric(server, 'requests_total{kind="cache",status="200"}') == 2
    assert metric(server, "cache_pages") == 3


def test_it_is_off_by_default(cached):
    server = cached(enabled=False)
    assert [outcome(server.get(page(PUBLIC))) for _ in "12"] == [
        (None, "1"),
        (None, "2"),
    ]


def test_what_is_never_stored(cached, site):
    site.write("../files/secret.txt", "secret")
    mappings = {"accel.mappings": {"/files/": site.directory / "files"}}
    server = cached(mappings, defaultTtl=60, memory=1)
    for url in (
        page(PUBLIC, "Set-Cookie: a=b"),
        page(PUBLIC, "Cache-Control: private"),
        page(PUBLIC, "Vary: Accept", "Vary: *"),
        page("HTTP/1.1 404 Not Found"),
        page(PUBLIC, "HTTP/1.1 403 Forbidden"),
        page(PUBLIC, "X-Accel-Expires: 0"),
        page("X-Accel-Expires: @1"),
        page("X-Accel-Expires: 60", "Set-Cookie: a=b"),
        page("Cache-Control: private; max-age=60"),
        page("Expires: 0"),
        page("Content-Type: text/event-stream"),
        page(PUBLIC, "X-Accel-Redirect: /files/secret.txt"),
        page(PUBLIC, pad=300_000),
    ):
        before = runs(site)
        assert [server.get(url).header("X-Cache") for _ in "12"] == ["MISS"] * 2, url
        assert runs(site) == before + 2
    part = server.get(
        page("X-Accel-Redirect: /files/secret.txt"), {"Range": "bytes=1-2"}
    )
    assert (part.status, part.text) == (206, "ec")


def test_what_a_script_can_have_kept(cached):
    server = cached()
    for status, field in (
        (301, "Location: /new"),
        (404, "X-Own: 1"),
    ):
        url = page(PUBLIC, field, f"HTTP/1.1 {status} Status")
        miss, hit = (server.get(url, {"If-None-Match": "*"}) for _ in "12")
        assert (miss.status, hit.status) == (status, status)
        assert (
            outcome(hit) == ("HIT", miss.text)
            and tuple(field.split(": ")) in hit.headers
        )

    url = page("X-Accel-Expires: 60", "Cache-Control: no-cache, private")
    answers = [server.get(url, fields) for fields in ({}, {}, {"Cookie": "a=1"})]
    assert [each.header("X-Cache") for each in answers] == ["MISS", "HIT", "MISS"]
    assert {each.header("X-Accel-Expires") for each in answers} == {None}


def test_ignored_parameters_neither_divide_the_cache_nor_get_into_it(cached):
    server = cached(ignore_query=["utm_*", "gclid"])
    url = page(PUBLIC, show="QUERY_STRING")
    plain = "1:" + url.partition("?")[2]
    assert outcome(server.get(url.replace("?", "?utm_source=a&"))) == ("MISS", plain)
    for rest in ("", "&gclid=b&utm_medium"):
        assert outcome(server.get(url + rest)) == ("HIT", plain)
    assert server.get(url + "&gclid2=b").header("X-Cache") == "MISS"
    server.post(url + "&gclid=b", b"")
    assert server.get(url).header("X-Cache") == "MISS"

    moved = page(PUBLIC, "Location: /new#top", "HTTP/1.1 301 Moved Permanently")
    assert [
        server.get(moved + rest).header("Location")
        for rest in ("&gclid=a", "", "&gclid=b")
    ] == ["/new?gclid=a#top", "/new#top", "/new?gclid=b#top"]

    private = page(show="QUERY_STRING")
    server.get(private)
    assert server.get(private + "&gclid=b").text.endswith("&gclid=b")


def test_a_response_that_is_cut_or_short_is_not_stored(cached, site):
    server = cached(expected_errors=["(?i)signal|killed"])
    for url in (page(PUBLIC, "Content-Length: 99"), page(PUBLIC, flush=1, die=1)):
        for _ in "12":
            with server.wire() as wire:
                wire.send(request_bytes(url))
                assert b"MISS" in wire.read_to_end()
    assert runs(site) == 4


@pytest.mark.parametrize("way", ["embedded", "cgi"])
def test_a_page_that_ends_in_a_fatal_error_is_not_stored(cached, site, way):
    if way == "cgi" and not shutil.which("php-cgi"):
        pytest.skip("needs php-cgi")
    others = {"cgi.patterns": ["page"]} if way == "cgi" else {}
    server, url = cached(others, expected_errors=["half a page"]), page(PUBLIC, flush=1)
    (site.scratch / "broken").touch()
    assert server.get(url).status == 200
    (site.scratch / "broken").unlink()
    for status in ("MISS", "HIT"):
        assert outcome(server.get(url)) == (status, "first,2")


def test_a_refresh_that_ends_in_a_fatal_error_leaves_the_old_page(cached, site):
    server = cached(
        expected_errors=["half a page"], defaultTtl=0.3, staleWhileRevalidate=60
    )
    url = page(flush=1)
    server.get(url)
    (site.scratch / "broken").touch()

    def third_refresh_has_begun():
        assert server.get(url).text == "first,1"
        return runs(site) >= 4

    wait_until(third_refresh_has_begun, "three refreshes")


def test_configured_headers_restrict_sharing(cached):
    rules = [
        {"path": "/own$", "headers": {"Cache-Control": "private"}},
        {"path": "/device$", "headers": {"Vary": "X-Device"}},
    ]
    server = cached({"rules": rules}, defaultTtl=60)
    assert [server.get("/page.php/own").text for _ in "12"] == ["1", "2"]
    stated = page(PUBLIC).replace("?", "/own?")
    assert [server.get(stated).text for _ in "12"] == ["3", "3"]
    url = "/page.php/device?show=HTTP_X_DEVICE"
    for status in ("MISS", "HIT"):
        assert outcome(server.get(url, {"X-Device": "tv"})) == (status, "4:tv")
        assert outcome(server.get(url)) == (status, "5:")


def test_a_request_without_a_host_goes_around(cached):
    with cached().wire() as wire:
        wire.send(f"GET {page(PUBLIC)} HTTP/1.0\r\n\r\n".encode())
        assert outcome(wire.read_response()) == (None, "1")


@pytest.mark.smoke
def test_a_known_visitor_neither_gets_nor_leaves_a_page(cached):
    server = cached()
    for number, fields in enumerate(
        (
            [("Authorization", "Bearer x")],
            [("Cookie", "a=1"), ("Cookie", "b=2; PHPSESSID2=x")],
            [("Cookie", "Q.sid=x")],
            [("X-HTTP-Method-Override", "DELETE")],
        )
    ):
        url = page(PUBLIC, n=number)
        answers = [server.get(url, each) for each in (fields, (), fields, ())]
        assert [a.header("X-Cache") for a in answers] == [None, "MISS", None, "HIT"]
        assert len({answer.text for answer in answers}) == 3


def test_each_piece_of_an_http2_cookie_counts(cached):
    server, url = cached(), page(PUBLIC)
    client = server.http2()
    known = [("cookie", "a=1"), ("cookie", "PHPSESSID=x"), ("cookie", "b=2")]
    answers = [outcome(client.get(url, each)) for each in (known, (), known, ())]
    assert answers == [(None, "1"), ("MISS", "2"), (None, "3"), ("HIT", "2")]


def test_a_page_that_a_rule_picks_by_address_stays_with_that_address(cached):
    rule = {"from": ["10.0.0.0/8"], "rewrite": "/page.php?show=REMOTE_ADDR"}
    server = cached({"rules": [rule], "proxy.trusted": ["127.0.0.1"]}, defaultTtl=60)
    clients = ("10.0.0.1", "192.0.2.1", "10.0.0.2", "192.0.2.2")
    assert [outcome(server.get(page(), {"X-Forwarded-For": c})) for c in clients] == [
        (None, "1:10.0.0.1"),
        ("MISS", "2"),
        (None, "3:10.0.0.2"),
        ("HIT", "2"),
    ]


def test_a_rule_takes_paths_out_of_the_cache(cached):
    server = cached({"rules": [{"path": "^/page.php/own", "cache": False}]})
    url = page(PUBLIC).replace("?", "/own?")
    assert [outcome(server.get(url)) for _ in "12"] == [(None, "1"), (None, "2")]


def test_the_default_lifetime_is_for_visitors_without_cookies(cached):
    server, url = cached(defaultTtl=60, ignore_cookies=["_ga"]), page()
    assert outcome(server.get(url, {"Cookie": "cart=1"})) == ("MISS", "1")
    assert outcome(server.get(url, {"Cookie": "_ga_X=1"})) == ("MISS", "2")
    assert outcome(server.get(url, {"Cookie": "_ga=1; cart=1"})) == ("MISS", "3")
    assert outcome(server.get(url)) == ("HIT", "2")


@pytest.mark.parametrize(
    "field, vary", [("Accept-Language", True), ("X-Forwarded-Host", False)]
)
def test_variants_stay_apart(cached, field, vary):
    show = "HTTP_" + field.upper().replace("-", "_")
    fields = ["Vary: Accept", f"Vary: {field}"] if vary else []
    server, url = cached(), page(PUBLIC, *fields, show=show)
    for status in ("MISS", "HIT"):
        assert outcome(server.get(url, {field: "de"})) == (status, "1:de")
        assert outcome(server.get(url)) == (status, "2:")


def test_conditions_are_answered_here_and_never_reach_a_fill(cached):
    server = cached()
    url = page(PUBLIC, 'ETag: "v1"', show="HTTP_IF_NONE_MATCH")
    assert server.get(url, {"If-None-Match": '"v1"'}).status == 304
    assert outcome(server.get(url, {"If-None-Match": '"v0"'})) == ("HIT", "1:")
    same = server.get(url, {"If-None-Match": 'W/"v1"'})
    assert (same.status, same.header("ETag")) == (304, '"v1"')

    url = page(PUBLIC, show="HTTP_RANGE")
    server.get(url, {"Range": "bytes=0-0"})
    assert outcome(server.get(url)) == ("MISS", "3:")
    made = server.get(url).header("ETag")
    assert server.get(url, {"If-None-Match": made}).status == 304


def test_a_change_outdates_its_pages(cached):
    server, url, other = cached(), page(PUBLIC), page(PUBLIC, n=2)
    server.get(url), server.get(other)
    server.post(url, b"")
    assert [server.get(u).header("X-Cache") for u in (url, other)] == ["MISS", "HIT"]
    server.post(page(f"Location: {other}"), b"")
    assert [server.get(u).header("X-Cache") for u in (url, other)] == ["HIT", "MISS"]


@pytest.mark.smoke
def test_many_misses_run_once_though_the_first_client_leaves(cached, site):
    server, url = cached(), page(PUBLIC, gate="open", pad=300_000)
    first = server.begin(url)
    wait_until(lambda: runs(site), "the script to start")
    others = [server.begin(url) for _ in range(8)]
    first.reset()
    others.pop().reset()
    let_instance_catch_up(server)
    (site.scratch / "open").touch()
    assert {outcome(other.read_response()) for other in others} == {("HIT", "1")}
    assert runs(site) == 1


def test_nobody_waits_once_a_head_shows_that_a_page_is_private(cached, site):
    server, url = cached(), page("Cache-Control: private", gate="open", flush=1)
    server.begin(url).read_head()
    second = server.begin(url)
    let_instance_catch_up(server)
    begun = metric(server, MISSES)
    (site.scratch / "open").touch()
    assert (begun, second.read_response().text) == (2, "first,2")


@pytest.mark.parametrize("posts", [0, 1])
def test_nobody_waits_for_a_page_that_could_not_be_stored_before(cached, site, posts):
    server, url, gate = cached(), page(gate="open"), site.scratch / "open"
    gate.touch()
    server.get(url, BEGUN)
    if posts:
        server.post(url, b"", BEGUN)
        assert (
            server.post("/Q/api/cache/purge", "{}", server.authorization).status == 200
        )
    gate.unlink()
    clients = [server.begin(url) for _ in "12"]
    let_instance_catch_up(server)
    begun = metric(server, MISSES)
    gate.touch()
    assert {int(client.read_response().text) for client in clients} == {
        2 + posts,
        3 + posts,
    }
    assert begun == 3


def test_those_who_waited_for_a_private_page_get_their_own(cached, site):
    server, url = cached(), page(PUBLIC, "Set-Cookie: a=b", gate="open")
    clients = [server.begin(url) for _ in "123"]
    let_instance_catch_up(server)
    (site.scratch / "open").touch()
    assert {client.read_response().text for client in clients} == {"1", "2", "3"}


@pytest.mark.full
def test_the_wait_for_another_clients_run_ends(cached, site):
    server, url = cached(), page(PUBLIC, gate="open")
    clients = [server.begin(url) for _ in "12"]
    wait_until(lambda: runs(site) == 2, "the second run")
    (site.scratch / "open").touch()
    assert {client.read_response().text for client in clients} == {"1", "2"}


def test_an_endless_response_ends_when_its_client_and_its_lifetime_have(cached):
    server = cached({"workers": 1, "requestTimeout": 0}, defaultTtl=0.3)
    client = server.begin(page(endless=1))
    client.read_head()
    client.reset()
    assert server.get(page()).text == "2"


def test_a_page_streams_while_it_is_stored(cached, site):
    server, url = cached(), page(PUBLIC, gate="open", flush=1)
    client = server.begin(url)
    client.read_head()
    client.read_until(b"first,")
    (site.scratch / "open").touch()
    assert outcome(server.get(url, BEGUN)) == ("HIT", "first,1")


@pytest.mark.parametrize("by_directive", [False, True])
def test_a_stale_page_is_sent_while_one_run_refreshes_it(cached, site, by_directive):
    server = cached(defaultTtl=0.3, staleWhileRevalidate=0 if by_directive else 60)
    directive = "Cache-Control: max-age=1, stale-while-revalidate=60"
    url = page(*[directive] * by_directive, gate="open")
    (site.scratch / "open").touch()
    server.get(url)
    (site.scratch / "open").unlink()
    wait_until(lambda: server.get(url).header("X-Cache") == "STALE", "it to expire")
    assert {outcome(server.get(url)) for _ in range(5)} == {("STALE", "1")}
    wait_until(lambda: runs(site) == 2, "the refresh")
    (site.scratch / "open").touch()
    wait_until(lambda: server.get(url).text == "2", "the new page")


def test_the_least_recently_used_pages_make_room(cached):
    server = cached(memory=1)
    urls = [page(PUBLIC, pad=100_000, n=n) for n in range(15)]
    for url in urls:
        server.get(url), server.get(urls[0])
    assert 0 < metric(server, "cache_bytes") <= 1 << 20
    assert metric(server, "cache_evictions_total") >= 5
    assert [server.get(url).header("X-Cache") for url in urls[:2]] == ["HIT", "MISS"]


def test_compressed_forms_are_kept_and_counted(cached):
    server, url = cached(), page(PUBLIC, 'ETag: "v1"', pad=5000)
    plain = server.get(url).body
    before = metric(server, "cache_bytes")
    for _ in "12":
        hit = server.get(url, {"Accept-Encoding": "gzip"})
        assert (hit.header("X-Cache"), gzip.decompress(hit.body)) == ("HIT", plain)
        assert metric(server, "cache_bytes") == before + len(hit.body)
    held = {"Accept-Encoding": "gzip", "If-None-Match": hit.header("ETag")}
    assert server.get(url, held).status == 304
    assert server.get(url).body == plain


def test_a_page_that_does_not_shrink_is_not_compressed_for_each_hit(cached):
    server, url = cached(), page(PUBLIC, noise=5000)
    plain = server.get(url).body
    hit = server.get(url, {"Accept-Encoding": "gzip"})
    assert (hit.header("X-Cache"), hit.body) == ("HIT", plain)


@pytest.mark.parametrize("way", ["command", "marker", "reload"])
def test_emptying_reaches_all_instances_and_fills(cached, site, way):
    pid_file, directory = site.directory / "server.pid", site.directory / "cache"
    server = cached({"instances": 2, "pidFile": pid_file}, dir=directory)
    url, slow = page(PUBLIC), page(PUBLIC, gate="open")
    wait_until(lambda: server.get(url, BEGUN) and runs(site) == 2, "both to fill")
    client = server.begin(slow)
    wait_until(lambda: runs(site) == 3, "the slow script to start")
    if way == "command":
        command = [BUILD_DIR / "velocity", "cache:clear", f"--pid={pid_file}"]
        assert subprocess.check_output(command) == b"Cleared.\n"
    elif way == "marker":
        (directory / ".generation").touch()
    else:
        assert server.reload() is None
    (site.scratch / "open").touch()
    assert client.read_response().text == "3"
    assert min(int(server.get(u, BEGUN).text) for u in (url, slow) * 12) > 3


def test_the_health_check_leaves_no_page(cached):
    url = page(PUBLIC)
    server = cached({"health.path": url})
    server.replace()
    assert server.get(url, {"Host": "localhost"}).header("X-Cache") == "MISS"


def test_each_host_has_its_own_skipped_cookies(cached, site):
    hosts = {"blog.test": {"root": site.root, "preset": "wordpress"}}
    server, url = cached({"hosts": hosts}), page(PUBLIC)
    for host, statuses in ("blog.test", [None, None]), ("other.test", ["MISS", "HIT"]):
        fields = {"Host": host, "Cookie": "wordpress_logged_in_x=1"}
        assert [server.get(url, fields).header("X-Cache") for _ in "12"] == statuses


def test_a_page_stays_with_the_port_that_it_was_made_for(cached):
    url = page(PUBLIC, show="SERVER_PORT")
    with reserved_port() as other:
        server = cached({"listen": [HOST, f"{HOST}:{other}"]})
        for port in (other, server.port):
            with Client(port) as client:
                assert client.get(url, BEGUN).text.endswith(f":{port}")
