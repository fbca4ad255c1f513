"""Files that the instance sends by itself."""

import contextlib
import email
import os
import time

import pytest

from tests.harness import request_bytes, wait_until
from tests.harness.sample_site import (
    FLOOD_MIB,
    MIB,
    SMALL_WINDOW_BYTES,
    HeldRequest,
    md5,
    noise,
)

MODIFIED = "Sun, 09 Sep 2001 01:46:40 GMT"
EARLIER = "Sun, 09 Sep 2001 01:46:39 GMT"
ETAG = '"3b9aca00-5"'
# Files up to 64 KB are sent from memory, larger ones from their descriptor.
SIZES = [0, 1000, 65536, 65537, 3 * MIB]

both_sizes = pytest.mark.parametrize("size", [1000, 3 * MIB])


@pytest.fixture(scope="module", autouse=True)
def files(shared_site):
    os.utime(shared_site.root / "hello.txt", (1e9, 1e9))
    for size in SIZES:
        shared_site.write(f"{size}.bin", noise(size))


@pytest.mark.smoke
@pytest.mark.parametrize("size", SIZES)
def test_a_file_arrives_whole(server, size):
    wire = server.wire()
    for _ in ("cold", "hot"):
        response = wire.exchange(request_bytes(f"/{size}.bin"))
        assert response.header("Content-Length") == str(size)
        assert md5(response.body) == md5(noise(size))


@pytest.mark.parametrize(
    "name, media_type",
    [
        ("a.html", "text/html"),
        ("a.css", "text/css"),
        ("a.js", "text/javascript"),
        ("a.json", "application/json"),
        ("a.svg", "image/svg+xml"),
        ("a.woff2", "font/woff2"),
        ("a.wasm", "application/wasm"),
        ("PHOTO.JPG", "image/jpeg"),
        ("a.unheard-of", "application/octet-stream"),
        ("LICENSE", "application/octet-stream"),
    ],
)
def test_media_types(server, shared_site, name, media_type):
    shared_site.write(name, "content")
    assert server.get(f"/{name}").header("Content-Type") == media_type


def test_validators(server):
    response = server.get("/hello.txt")
    assert response.header("ETag") == ETAG
    assert response.header("Last-Modified") == MODIFIED
    assert response.header("Accept-Ranges") == "bytes"


def test_head_gives_the_length(server):
    assert server.request("HEAD", "/65537.bin").header("Content-Length") == "65537"


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_other_methods_get_405(server, method):
    response = server.request(method, "/hello.txt", b"body")
    assert (response.status, response.header("Allow")) == (405, "GET, HEAD")


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"If-None-Match": ETAG}, 304),
        ({"If-None-Match": f'"other", W/{ETAG}'}, 304),
        ({"If-None-Match": "*"}, 304),
        ({"If-None-Match": '"other"'}, 200),
        ({"If-None-Match": '"other"', "If-Modified-Since": MODIFIED}, 200),
        ({"If-Modified-Since": MODIFIED}, 304),
        ({"If-Modified-Since": EARLIER}, 200),
        ({"If-Modified-Since": "yesterday"}, 200),
        ({"If-Match": ETAG}, 200),
        ({"If-Match": f"W/{ETAG}"}, 412),
        ({"If-Unmodified-Since": MODIFIED}, 200),
        ({"If-Unmodified-Since": EARLIER}, 412),
        ({"Range": "bytes=1-2", "If-Range": ETAG}, 206),
        ({"Range": "bytes=1-2", "If-Range": MODIFIED}, 206),
        ({"Range": "bytes=1-2", "If-Range": '"other"'}, 200),
        ({"Range": "bytes=1-2", "If-None-Match": ETAG}, 304),
    ],
    ids=str,
)
def test_conditions(server, headers, status):
    wire = server.wire()
    assert wire.exchange(request_bytes("/hello.txt", headers=headers)).status == status
    assert wire.exchange(request_bytes("/hello.txt")).text == "hello"


@both_sizes
@pytest.mark.parametrize(
    "wanted, part",
    [
        ("0-0", slice(0, 1)),
        ("10-499", slice(10, 500)),
        ("900-", slice(900, None)),
        ("-10", slice(-10, None)),
        ("5-999999999", slice(5, None)),
    ],
)
def test_a_range(server, size, wanted, part):
    response = server.get(f"/{size}.bin", {"Range": f"bytes={wanted}"})
    first, end, _ = part.indices(size)
    assert response.status == 206
    assert response.header("Content-Range") == f"bytes {first}-{end - 1}/{size}"
    assert md5(response.body) == md5(noise(size)[part])


@both_sizes
def test_several_ranges(server, size):
    response = server.get(f"/{size}.bin", {"Range": "bytes=0-9,-20"})
    assert response.status == 206
    message = email.message_from_bytes(
        f"Content-Type: {response.header('Content-Type')}\r\n\r\n".encode()
        + response.body
    )
    assert message.get_content_type() == "multipart/byteranges"
    parts = message.get_payload()
    assert [(p["Content-Range"], p.get_payload(decode=True)) for p in parts] == [
        (f"bytes 0-9/{size}", noise(size)[:10]),
        (f"bytes {size - 20}-{size - 1}/{size}", noise(size)[-20:]),
    ]


def test_a_range_beyond_the_file_gets_416(server):
    response = server.get("/hello.txt", {"Range": "bytes=5-"})
    assert (response.status, response.header("Content-Range")) == (416, "bytes */5")


def test_ranges_cannot_multiply_a_file(server):
    response = server.get("/hello.txt", {"Range": "bytes=0-,0-,0-"})
    assert (response.status, response.text) == (200, "hello")


def test_a_range_beyond_four_gigabytes(server, shared_site):
    with shared_site.write("sparse.bin", b"").open("r+b") as file:
        file.seek(5 << 30)
        file.write(b"end")
    assert server.get("/sparse.bin", {"Range": f"bytes={5 << 30}-"}).text == "end"


@both_sizes
def test_changes_show_within_a_second(serve, site, size):
    server = serve()
    assert server.get("/new").status == 404
    paths = [
        site.write(name, bytes(size)) for name in ("edited", "replaced", "deleted")
    ]
    assert {server.get(f"/{path.name}").status for path in paths} == {200}

    site.write("new", "new")
    assert server.get("/new").text == "new"
    edited, replaced, deleted = paths
    edited.write_bytes(noise(size))
    site.write("next", noise(size + 1)).replace(replaced)
    deleted.unlink()
    time.sleep(1)  # The promise itself.
    assert md5(server.get("/edited").body) == md5(noise(size))
    assert md5(server.get("/replaced").body) == md5(noise(size + 1))
    assert server.get("/deleted").status == 404


def test_a_hot_file_is_not_looked_up_again(serve, site):
    server = serve()

    def outlives_its_name():
        path = site.write("brief.txt", "brief")
        server.get("/brief.txt")
        path.unlink()
        return server.get("/brief.txt").text == "brief"

    assert wait_until(outlives_its_name, "an answer from the cache")


def test_files_need_no_worker(serve, site):
    server = serve("--workers=1")
    held = HeldRequest(server, site)
    assert server.get("/hello.txt").text == "hello"
    held.finish()


def test_an_unreadable_file_gets_403(serve, site):
    site.write("locked.txt", "locked").chmod(0)
    assert serve().get("/locked.txt").status == 403


def start_download(server, site):
    path = site.write("large.bin", noise(FLOOD_MIB * MIB))
    wire = server.wire(SMALL_WINDOW_BYTES)
    wire.send(request_bytes("/large.bin"))
    return path, wire, wire.read_head()


def test_a_download_survives_the_replacement_of_its_file(serve, site):
    path, wire, head = start_download(serve(), site)
    site.write("next", "next").replace(path)
    assert md5(wire.read_body(head)) == md5(noise(FLOOD_MIB * MIB))


def test_a_download_whose_file_shrinks_is_cut(serve, site):
    server = serve()
    path, wire, head = start_download(server, site)
    os.truncate(path, 0)
    with pytest.raises((EOFError, ConnectionResetError)):
        wire.read_body(head)
    assert server.get("/hello.txt").text == "hello"


def test_a_file_that_is_not_in_memory_is_read_off_the_loop(serve, site):
    content = noise(9 * MIB)
    with open(site.write("cold.bin", content), "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with contextlib.suppress(OSError):
            os.preadv(file.fileno(), [bytearray(1)], len(content) - 1, os.RWF_NOWAIT)
            pytest.skip("this file system keeps its files in memory")
    server = serve()
    [instance] = server.instances
    threads_before = len(os.listdir(f"/proc/{instance}/task"))
    assert md5(server.get("/cold.bin").body) == md5(content)
    assert len(os.listdir(f"/proc/{instance}/task")) > threads_before
