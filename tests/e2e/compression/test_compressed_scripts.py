"""Scripts' output in brotli and gzip."""

import subprocess
import zlib
from urllib.parse import urlencode

import pytest

from tests.e2e.compression.codings import (
    KIB,
    MIB,
    accepting,
    decoded,
    decoder,
    each_coding,
    prose,
)
from tests.harness import IS_SANITIZED, Site, Velocity
from tests.harness import processes, request_bytes, wait_until

TEXT = prose(3 * MIB)
GZIP = accepting("gzip")

SCRIPTS = {
    "page.php": """
        foreach ($_GET['header'] ?? [] as $header) header($header);
        if (isset($_GET['handler'])) ob_start('ob_gzhandler');
        if (isset($_GET['zlib'])) ini_set('zlib.output_compression', '1');
        echo file_get_contents(__DIR__ . '/text', length: $_GET['size']);""",
    "tagged.php": """
        header("ETag: $_GET[tag]");
        header('Vary: Cookie');
        if (($_SERVER['HTTP_IF_NONE_MATCH'] ?? '') === $_GET['tag']) {
            http_response_code(304);
            exit;
        }
        echo str_repeat('tagged ', 500);""",
    "conditions.php": "echo json_encode(getallheaders());",
    "runs_on.php": """
        while (ob_get_level()) ob_end_clean();
        header("Content-Length: $_GET[length]");
        if (isset($_GET['early'])) flush();
        echo file_get_contents(__DIR__ . '/text', length: $_GET['size']);
        flush();
        while (is_dir($_GET['gate']) && !file_exists("$_GET[gate]/open")) {
            usleep(1000);
            clearstatcache();
        }""",
    "steps.php": """
        while (ob_get_level()) ob_end_clean();
        if (isset($_GET['length'])) header("Content-Length: $_GET[length]");
        foreach ([0, 1, 2] as $step) {
            echo str_repeat("$step", $_GET['size']);
            flush();
            // The test may end, and remove its directory, before the last file is seen.
            while (is_dir($_GET['gate']) && !file_exists("$_GET[gate]/$step")) {
                usleep(1000);
                clearstatcache();
            }
        }""",
    "flood.php": """
        $block = bin2hex(random_bytes(1 << 19));
        for ($sent = 1; $sent <= $_GET['mib']; $sent++) {
            echo $block;
            touch("$_GET[gate]/$sent");
        }""",
    "dies.php": """
        echo str_repeat('a', 100000);
        flush();
        posix_kill(getmypid(), 9);""",
}


def page(size, *headers, **query):
    return "/page.php?" + urlencode({"size": size, "header[]": headers, **query}, True)


def install(site):
    site.write("text", TEXT)
    site.write("text.txt", TEXT[:5000])
    for name, code in SCRIPTS.items():
        site.php(name, code)


@pytest.fixture(scope="module")
def server():
    with Site() as site:
        install(site)
        with Velocity(site.root) as started:
            yield started


@pytest.fixture(params=["http1", "http2"])
def begin(request):
    """Sends a GET, and leaves its answer to be read."""

    def over_http2(server, target, headers):
        return server.http2().begin(target, headers={"Host": "localhost", **headers})

    return over_http2 if request.param == "http2" else Velocity.begin


@pytest.mark.smoke
@each_coding
@pytest.mark.parametrize("size", [KIB, 20 * KIB, 400 * KIB])
def test_a_whole_response_keeps_a_length(server, begin, coding, size):
    response = begin(server, page(size), accepting(coding)).read_response()
    assert decoded(response, coding) == TEXT[:size]
    assert int(response.header("Content-Length")) == len(response.body) < size


@pytest.mark.smoke
@each_coding
@pytest.mark.parametrize("headers", [[], [f"Content-Length: {len(TEXT)}"]])
def test_a_long_response_is_streamed(server, begin, coding, headers):
    target = page(len(TEXT), *headers)
    response = begin(server, target, accepting(coding)).read_response()
    assert decoded(response, coding) == TEXT


@pytest.mark.parametrize(
    "version", ["--http1.0", "--http1.1", "--http2-prior-knowledge"]
)
def test_curl(server, version):
    command = ["curl", "-sS", "--compressed", version, server.url(page(MIB))]
    ran = subprocess.run(
        [*command, "-w", "%header{content-encoding}"], capture_output=True, check=True
    )
    assert ran.stdout == TEXT[:MIB] + b"zstd"


@each_coding
@pytest.mark.parametrize("size", [3, 100 * KIB])
def test_output_arrives_at_each_flush(server, site, begin, coding, size):
    target = f"/steps.php?size={size}&gate={site.scratch}"
    stream = begin(server, target, accepting(coding))
    assert stream.read_head().header("Content-Encoding") == coding
    chunks, decode = stream.read_chunks(), decoder(coding)
    for step in "012":
        arrived = b""
        while len(arrived) < size:
            arrived += decode(next(chunks))
        assert arrived == step.encode() * size
        (site.scratch / step).touch()
    assert decode(b"".join(chunks)) == b""


def test_a_stated_length_still_ends_the_response_before_the_script(server, site):
    stream = server.begin(f"/steps.php?size=1000&length=3000&gate={site.scratch}", GZIP)
    head = stream.read_head()
    for step in "01":
        (site.scratch / step).touch()
    assert stream.read_body(head) == b"0" * 1000 + b"1" * 1000 + b"2" * 1000
    (site.scratch / "2").touch()


@each_coding
@pytest.mark.parametrize(
    "query", [f"size={MIB}", f"size={MIB}&early", f"size={MIB + 9}"]
)
def test_a_long_body_ends_at_its_stated_length_before_the_script(
    server, site, begin, coding, query
):
    target = f"/runs_on.php?length={MIB}&{query}&gate={site.scratch}"
    response = begin(server, target, accepting(coding)).read_response()
    assert decoded(response, coding) == TEXT[:MIB]


def test_a_connection_goes_on_after_a_body_that_ended_early(server, site):
    target = f"/runs_on.php?length={MIB}&size={3 * MIB}&gate={site.scratch}"
    wire = server.begin(target, GZIP)
    assert decoded(wire.read_response(), "gzip") == TEXT[:MIB]
    (site.scratch / "open").touch()
    assert wire.exchange(request_bytes(page(9))).body == TEXT[:9]


def test_http10_keeps_the_length_that_a_script_states(server, site):
    target = f"/runs_on.php?length={MIB}&size={MIB}&gate={site.scratch}"
    request = f"GET {target} HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n"
    assert server.wire().exchange(request.encode()).body == TEXT[:MIB]


@pytest.mark.parametrize("length", [2000, 3 * MIB // 2])
def test_bytes_beyond_a_stated_length_are_dropped(server, length):
    response = server.get(page(3 * MIB, f"Content-Length: {length}"), GZIP)
    assert decoded(response, "gzip") == TEXT[:length]


def test_a_body_that_is_cut_short_shows_it(serve, site):
    install(site)
    server = serve(expected_errors=["dies.php"])
    for target in (page(MIB, f"Content-Length: {2 * MIB}"), "/dies.php"):
        with pytest.raises(EOFError):
            server.begin(target, GZIP).read_response()


@pytest.mark.parametrize(
    "size, headers",
    [
        (1023, []),
        (5000, ["Content-Type: image/png"]),
        (5000, ["Content-Type: text/event-stream"]),
        (5000, ["Cache-Control: public, No-Transform"]),
        (5000, ["HTTP/1.1 206", "Content-Range: bytes 0-4999/9000"]),
    ],
)
def test_what_is_left_alone(server, size, headers):
    response = server.get(page(size, *headers), GZIP)
    assert (response.body, response.header("Vary")) == (TEXT[:size], None)


@pytest.mark.parametrize("way", ["handler", "zlib"])
def test_what_php_compressed_is_not_compressed_again(server, way):
    response = server.get(page(100 * KIB, **{way: 1}), accepting("br, gzip"))
    assert decoded(response, "gzip") == TEXT[: 100 * KIB]


def test_the_plain_page_varies_too(server):
    response = server.get(page(5000, "Vary: Cookie"))
    assert response.body == TEXT[:5000]
    assert response.header("Vary") == "Cookie, Accept-Encoding"


def test_head_names_the_coding_and_no_false_length(server):
    head = server.request("HEAD", page(5000, "Content-Length: 5000"), None, GZIP)
    assert head.header("Content-Encoding") == "gzip"
    assert head.header("Content-Length") is None


@pytest.mark.parametrize("own_tag", ['"v1"', 'W/"v1"', "v1"])
def test_a_script_that_compares_its_own_tag_still_gives_304(server, own_tag):
    target = "/tagged.php?" + urlencode({"tag": own_tag})
    tag = server.get(target, GZIP).header("ETag")
    assert tag.startswith("W/")
    again = server.get(target, {**GZIP, "If-None-Match": tag})
    assert (again.status, again.header("ETag")) == (304, tag)
    assert again.header("Vary") == "Cookie, Accept-Encoding"


@each_coding
@pytest.mark.parametrize("own_tag", ['"r1"', '"r,1"', "r1"])
@pytest.mark.parametrize("prefix", ["W/", ""])
def test_a_script_finds_its_own_tag_in_each_condition(server, coding, own_tag, prefix):
    def conditions(tag):
        return {
            "If": f'</a[1]> (<urn:lock> [{tag}]) (Not ["other"])',
            "If-Match": f'"other", {tag}',
            "If-None-Match": tag,
        }

    target = "/tagged.php?" + urlencode({"tag": own_tag})
    tag = server.get(target, accepting(coding)).header("ETag")
    returned = conditions(prefix + tag.removeprefix("W/"))
    seen = server.request("PUT", "/conditions.php", "new", returned).json()
    assert {name: seen[name] for name in returned} == conditions(own_tag)


@each_coding
@pytest.mark.parametrize("prefix", ["W/", ""])
@pytest.mark.parametrize("name", ["If-Range", "If-Match"])
def test_a_range_cannot_continue_compressed_bytes(server, coding, prefix, name):
    tag = f'{prefix}"r1+{coding}"'
    assert (
        server.get("/conditions.php", {name: tag, "Range": "bytes=9-"}).json()[name]
        == tag
    )


@each_coding
@pytest.mark.parametrize("prefix", ["W/", ""])
def test_a_file_knows_its_compressed_tag_too(server, coding, prefix):
    tag = server.get("/text.txt", accepting(coding)).header("ETag")
    assert coding in tag
    tag = prefix + tag.removeprefix("W/")
    rest = {"Range": "bytes=9-"}
    assert server.get("/text.txt", {"If-Match": tag}).status == 200
    assert server.get("/text.txt", {"If-None-Match": tag}).status == 304
    assert server.get("/text.txt", {"If-Match": tag, **rest}).status == 412
    assert server.get("/text.txt", {"If-Range": tag, **rest}).status == 200


def test_clients_that_leave_free_their_workers_and_encoders(server, site, begin):
    for _ in range(70):  # Both protocols together outnumber the encoders.
        stream = begin(server, f"/flood.php?mib=50&gate={site.scratch}", GZIP)
        assert stream.read_head().header("Content-Encoding") == "gzip"
        stream.close()
    assert decoded(server.get(page(5000), GZIP), "gzip") == TEXT[:5000]


@pytest.mark.parametrize("mib", [48, pytest.param(1024, marks=pytest.mark.full)])
def test_a_slow_reader_holds_the_script_and_not_memory(serve, site, mib):
    install(site)
    server = serve(
        "--instances=1",
        settings={"spool.memory": 1, "spool.max": 2, "requestTimeout": 0},
    )
    (instance,) = server.instances
    before_kb = processes.anonymous_kb(instance)
    stream = server.begin(f"/flood.php?mib={mib}&gate={site.scratch}", GZIP, 4 * KIB)
    stream.read_head()
    wait_until((site.scratch / "3").exists, "the script to get ahead")
    # Another worker sends as much meanwhile, and so shows that there was time for it.
    other = site.scratch / "other"
    other.mkdir()
    other.chmod(0o777)
    server.get(f"/flood.php?mib=32&gate={other}", accepting("br"))
    assert not (site.scratch / "24").exists()

    decompressor = zlib.decompressobj(wbits=31)
    received = sum(len(decompressor.decompress(c)) for c in stream.read_chunks())
    assert (received, decompressor.eof) == (mib * MIB, True)
    if not IS_SANITIZED:  # AddressSanitizer holds freed memory back.
        assert processes.anonymous_kb(instance) - before_kb < 32 * KIB


def test_a_browser_gets_zstd_from_a_script_and_brotli_from_a_file(site, serve):
    site.write("page.html", TEXT[: 20 * KIB])
    site.php("page.php", "readfile(__DIR__ . '/page.html');")
    server, browser = serve(), accepting("gzip, deflate, br, zstd")
    assert decoded(server.get("/page.php", browser), "zstd") == TEXT[: 20 * KIB]
    assert decoded(server.get("/page.html", browser), "br") == TEXT[: 20 * KIB]
