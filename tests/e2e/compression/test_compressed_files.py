"""Static files in brotli and gzip."""

import gzip
import os
import random
import subprocess

import pytest

from tests.e2e.compression.codings import (
    KIB,
    MIB,
    accepting,
    decoded,
    each_coding,
    prose,
)
from tests.harness import Site, Velocity, wait_until

TEXT = prose(5 * KIB)
GZIP = accepting("gzip")


@pytest.fixture(scope="module")
def shared():
    with Site() as site:
        site.write("a.css", TEXT)
        yield site


@pytest.fixture(scope="module")
def server(shared):
    with Velocity(shared.root) as started:
        yield started


@pytest.mark.smoke
@each_coding
@pytest.mark.parametrize("size", [KIB, 50 * KIB, MIB])
def test_the_first_answer_is_compressed(server, shared, coding, size):
    shared.write(f"{size}.js", prose(size))
    response = server.get(f"/{size}.js", accepting(coding))
    assert decoded(response, coding) == prose(size)
    assert int(response.header("Content-Length")) == len(response.body) < size


def test_a_large_file_is_plain_until_its_form_is_ready(server, shared):
    text = prose(6 * MIB)
    shared.write("large.txt", text)
    assert server.get("/large.txt", GZIP).body == text
    wait_until(
        lambda: server.request("HEAD", "/large.txt", None, GZIP).header(
            "Content-Encoding"
        ),
        "the compressed form",
    )
    assert decoded(server.get("/large.txt", GZIP), "gzip") == text


@pytest.mark.parametrize(
    "name, content, vary",
    [
        ("small.css", TEXT[:1023], None),
        ("photo.png", TEXT, None),
        ("noise.txt", random.Random(1).randbytes(5 * KIB), "Accept-Encoding"),
    ],
    ids=["small", "no text", "no gain"],
)
def test_what_is_left_alone(server, shared, name, content, vary):
    shared.write(name, content)
    response = server.get(f"/{name}", accepting("gzip, br"))
    assert (response.body, response.header("Vary")) == (content, vary)
    assert response.header("Content-Encoding") is None


@pytest.mark.parametrize("headers", [{}, accepting("gzip;q=0, deflate")])
def test_the_plain_file_varies_too(server, headers):
    response = server.get("/a.css", headers)
    assert (response.body, response.header("Vary")) == (TEXT, "Accept-Encoding")


def test_each_coding_has_a_tag_that_gives_304(server):
    tags = set()
    for coding in ("identity", "gzip", "zstd", "br"):
        tag = server.get("/a.css", accepting(coding)).header("ETag")
        again = server.get("/a.css", {**accepting(coding), "If-None-Match": tag})
        assert (again.status, again.header("ETag")) == (304, tag)
        assert again.header("Vary") == "Accept-Encoding"
        tags.add(tag)
    assert len(tags) == 4


def test_head_says_what_get_does(server):
    got, head = (server.request(m, "/a.css", None, GZIP) for m in ("GET", "HEAD"))
    for name in ("Content-Encoding", "Content-Length", "ETag", "Vary"):
        assert head.header(name) == got.header(name) is not None


def test_ranges_count_the_plain_bytes(server):
    part = server.get("/a.css", {**GZIP, "Range": "bytes=100-2099"})
    assert (part.status, part.body) == (206, TEXT[100:2100])
    assert part.header("Vary") == "Accept-Encoding"
    tag = server.get("/a.css", GZIP).header("ETag")
    resumed = server.get("/a.css", {**GZIP, "Range": "bytes=100-", "If-Range": tag})
    assert (resumed.status, decoded(resumed, "gzip")) == (200, TEXT)


@pytest.mark.parametrize(
    "coding, tool, suffix",
    [("br", "brotli", "br"), ("zstd", "zstd", "zst"), ("gzip", "gzip", "gz")],
)
def test_a_sibling_made_by_the_usual_tool_is_sent(server, shared, coding, tool, suffix):
    path = shared.write(f"{tool}.css", TEXT)
    subprocess.run([tool, "-k", path], check=True)
    response = server.get(f"/{path.name}", accepting("br, zstd, gzip"))
    assert response.body == path.with_suffix(f".css.{suffix}").read_bytes()
    assert response.header("Content-Type") == "text/css"
    assert decoded(response, coding) == TEXT


def test_a_sibling_that_is_stale_by_a_moment_is_not(server, shared):
    sibling = shared.write("stale.css.gz", gzip.compress(b"old"))
    os.utime(sibling, (1e9 + 0.25, 1e9 + 0.25))
    os.utime(shared.write("stale.css", TEXT), (1e9 + 0.5, 1e9 + 0.5))
    assert decoded(server.get("/stale.css", GZIP), "gzip") == TEXT


@pytest.mark.parametrize("target", ["../outside.gz", "source.php"])
def test_a_sibling_obeys_the_rules_for_links(server, shared, target):
    path = shared.write(f"link{len(target)}.css", TEXT)
    path.with_suffix(".css.gz").symlink_to(shared.write(target, gzip.compress(b"x")))
    assert decoded(server.get(f"/{path.name}", GZIP), "gzip") == TEXT


@pytest.mark.parametrize("size", [5 * KIB, 200 * KIB])
def test_a_form_never_outlives_its_file(server, shared, size):
    """Not even when the inode, the size and the time stay the same."""
    name = f"changing{size}.css"
    for version in (prose(size, 1), prose(size, 2)):
        os.utime(shared.write(name, version), (1e9, 1e9))
        wait_until(
            lambda: decoded(server.get(f"/{name}", GZIP), "gzip") == version,
            "the new version",
        )


def test_a_file_that_a_script_names(serve, site):
    site.write("../private/a.css", TEXT)
    site.php(
        "get.php", "header('Content-Type:'); header('X-Accel-Redirect: /p/a.css');"
    )
    server = serve(
        settings={"accel.mappings": {"/p/": str(site.directory / "private")}}
    )
    assert decoded(server.get("/get.php", GZIP), "gzip") == TEXT


def test_switched_off(serve, site):
    site.write("a.css", TEXT)
    site.write("a.css.gz", gzip.compress(TEXT))
    site.php("a.php", "readfile(__DIR__ . '/a.css');")
    server = serve(settings={"compress": False})
    for target in ("/a.css", "/a.php"):
        response = server.get(target, GZIP)
        assert (response.body, response.header("Vary")) == (TEXT, None)


def test_configured_headers_can_forbid_it(serve, site):
    site.write("a.css", TEXT)
    site.php("a.php", "readfile(__DIR__ . '/a.css');")
    server = serve(settings={"headers": {"Cache-Control": "no-transform"}})
    for target in ("/a.css", "/a.php"):
        assert server.get(target, GZIP).body == TEXT


class TestDirectory:
    LONG = prose(100 * KIB)

    @pytest.fixture
    def directory(self, site):
        site.write("a.css", self.LONG)
        return site.scratch

    def fetch(self, serve, directory):
        server = serve(settings={"precompress.dir": str(directory)})
        response = server.get("/a.css", GZIP)
        assert decoded(response, "gzip") == self.LONG
        return response.body

    def test_another_server_takes_what_is_there(self, serve, directory):
        body = self.fetch(serve, directory)
        (stored,) = directory.iterdir()
        assert stored.read_bytes() == body
        stored.write_bytes(gzip.compress(self.LONG, 1))
        assert self.fetch(serve, directory) == stored.read_bytes() != body

    def test_what_stands_for_other_bytes_is_replaced(self, serve, directory):
        body = self.fetch(serve, directory)
        (stored,) = directory.iterdir()
        for wrong in (gzip.compress(self.LONG[:-1] + b"!"), body[:-1], body + body):
            stored.write_bytes(wrong)
            assert self.fetch(serve, directory) == stored.read_bytes() == body
        stored.unlink()
        os.mkfifo(stored)
        assert self.fetch(serve, directory) == body

    def test_the_oldest_forms_are_pruned(self, serve, directory):
        for age, name in enumerate(["velocity-new.gz", "velocity-old.gz", "notes"]):
            with open(directory / name, "wb") as sparse:
                sparse.truncate(300 * MIB)
            os.utime(directory / name, (1e9 - age, 1e9 - age))
        self.fetch(serve, directory)
        names = {path.name for path in directory.iterdir()}
        assert len(names) == 3 and "velocity-old.gz" not in names

    def test_a_lost_directory_costs_a_warning(self, serve, directory):
        server = serve(settings={"precompress.dir": str(directory)})
        directory.rmdir()
        assert decoded(server.get("/a.css", GZIP), "gzip") == self.LONG
        server.wait_for_log("cannot create a file in .*precompress.dir")
