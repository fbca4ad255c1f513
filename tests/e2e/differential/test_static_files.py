"""Files, with their validators, conditions and ranges."""

import email
import os
import random

import pytest

from tests.harness import wait_until

MODIFIED = "Sun, 09 Sep 2001 01:46:40 GMT"
EARLIER = "Sat, 08 Sep 2001 01:46:40 GMT"


class File:
    def __init__(self, site, size):
        self.target = f"/files/{size}.png"
        self.content = random.Random(size).randbytes(size)
        self.etag = f'"{10**9:x}-{size:x}"'
        os.utime(site.write(self.target[1:], self.content), (10**9, 10**9))

    def headers(self, templates):
        return {name: text.format(etag=self.etag) for name, text in templates.items()}


# Velocity keeps a small file in memory, and sends a large one from its descriptor.
@pytest.fixture(scope="module", params=[13_000, 700_000], ids=["small", "large"])
def file(both, request):
    return File(both.site, request.param)


@pytest.mark.smoke
def test_whole_file(both, file):
    response = both.get(file.target + "?version=2")
    assert response.body == file.content
    assert response.header("ETag") == file.etag
    assert response.header("Last-Modified") == MODIFIED


def test_empty_file(both):
    assert both.get(File(both.site, 0).target).header("Content-Length") == "0"


def test_head(both, file):
    response = both.request("HEAD", file.target)
    assert response.header("Content-Length") == str(len(file.content))


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS"])
def test_other_methods_are_405(both, file, method):
    assert both.status(file.target, method) == 405


@pytest.mark.parametrize(
    "name, media_type",
    [
        ("a.html", "text/html"),
        ("a.css", "text/css"),
        ("a.txt", "text/plain"),
        ("a.json", "application/json"),
        ("a.svg", "image/svg+xml"),
        ("b.JPG", "image/jpeg"),
        ("a.webp", "image/webp"),
        ("a.woff2", "font/woff2"),
        ("a.wasm", "application/wasm"),
        ("a.pdf", "application/pdf"),
        ("a.mp4", "video/mp4"),
        ("a.unheard-of", "application/octet-stream"),
        ("no-extension", "application/octet-stream"),
    ],
)
def test_media_types(both, name, media_type):
    both.site.write(f"files/{name}", "1")
    assert both.get(f"/files/{name}").header("Content-Type") == media_type


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"If-None-Match": "{etag}"}, 304),
        ({"If-None-Match": '"other", W/{etag}'}, 304),
        ({"If-None-Match": "*"}, 304),
        ({"If-None-Match": '"other"'}, 200),
        ({"If-Modified-Since": MODIFIED}, 304),
        ({"If-Modified-Since": "Sunday, 09-Sep-01 01:46:40 GMT"}, 304),
        ({"If-Modified-Since": EARLIER}, 200),
        ({"If-Modified-Since": "yesterday"}, 200),
        ({"If-None-Match": '"other"', "If-Modified-Since": MODIFIED}, 200),
        ({"If-None-Match": "{etag}", "Range": "bytes=0-9"}, 304),
        ({"If-Match": "{etag}"}, 200),
        ({"If-Unmodified-Since": MODIFIED}, 200),
        ({"If-Range": "{etag}", "Range": "bytes=0-9"}, 206),
        ({"If-Range": MODIFIED, "Range": "bytes=0-9"}, 206),
        ({"If-Range": '"other"', "Range": "bytes=0-9"}, 200),
        ({"If-Range": EARLIER, "Range": "bytes=0-9"}, 200),
        ({"Range": "lines=0-9"}, 200),
        ({"Range": "bytes=0-,0-"}, 200),
    ],
    ids=str,
)
def test_conditions(both, file, headers, status):
    response = both.get(file.target, file.headers(headers))
    body = {200: file.content, 206: file.content[:10], 304: b""}[status]
    assert (response.status, response.body) == (status, body)


@pytest.mark.parametrize(
    "headers",
    [
        {"If-Match": '"other"'},
        {"If-Match": "W/{etag}"},
        {"If-Unmodified-Since": EARLIER},
    ],
    ids=str,
)
def test_failed_preconditions(both, file, headers):
    assert both.status(file.target, headers=file.headers(headers)) == 412


@pytest.mark.parametrize(
    "span, part",
    [
        ("0-0", slice(0, 1)),
        ("100-4999", slice(100, 5000)),
        ("12000-", slice(12_000, None)),
        ("-500", slice(-500, None)),
        ("5-99999999", slice(5, None)),
        ("-99999999", slice(None)),
        ("1-2, 99999999-", slice(1, 3)),
    ],
)
def test_one_range(both, file, span, part):
    response = both.get(file.target, {"Range": f"bytes={span}"})
    assert (response.status, response.body) == (206, file.content[part])


def test_several_ranges(both, file):
    def observe(server):
        response = server.get(file.target, {"Range": "bytes=0-9,5000-5999,-3"})
        head = f"Content-Type: {response.header('Content-Type')}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + response.body).get_payload()
        return response.status, [(dict(p), p.get_payload(decode=True)) for p in parts]

    status, parts = both.same(observe)
    expected = [file.content[:10], file.content[5000:6000], file.content[-3:]]
    assert (status, [content for _, content in parts]) == (206, expected)


@pytest.mark.parametrize("span", ["99999999-", "9-1", "a-b"])
def test_unsatisfiable_range(both, file, span):
    def observe(server):
        response = server.get(file.target, {"Range": f"bytes={span}"})
        return response.status, response.header("Content-Range")

    assert both.same(observe) == (416, f"bytes */{len(file.content)}")


def test_a_changed_file_shows(both):
    both.site.write("files/changing.txt", "old")
    assert both.get("/files/changing.txt").text == "old"
    both.site.write("files/changing.txt", "newer")
    wait_until(
        lambda: both.velocity.get("/files/changing.txt").text == "newer", "the change"
    )
    assert both.get("/files/changing.txt").text == "newer"
