"""Multipart forms, and PHP's limits on them."""

import hashlib
import random
from pathlib import Path

import pytest

from tests.harness import php, wait_until

MULTIPART = {"Content-Type": "multipart/form-data; boundary=edge"}
OK, INI_SIZE, FORM_SIZE, PARTIAL, NO_FILE = range(5)


def field(name, value):
    return f'Content-Disposition: form-data; name="{name}"\r\n\r\n{value}'.encode()


def file(name, content, filename="a.txt"):
    head = f'Content-Disposition: form-data; name="{name}"; filename="{filename}"'
    return f"{head}\r\nContent-Type: text/plain\r\n\r\n".encode() + content


def form(*parts):
    return b"".join(b"--edge\r\n" + part + b"\r\n" for part in parts) + b"--edge--\r\n"


def upload(both, *parts):
    return both.post("/upload.php", form(*parts), MULTIPART).json()


def sha1(content):
    return hashlib.sha1(content).hexdigest()


@pytest.mark.smoke
def test_fields_and_a_file(both):
    found = upload(both, field("title", "é"), file("f", b"a\r\n--edg\0", "dir/é.txt"))
    assert (found["post"], found["input"]) == ({"title": "é"}, "")
    assert found["files"]["f"] == {
        "name": "é.txt",
        "full_path": "dir/é.txt",
        "type": "text/plain",
        "tmp_name": sha1(b"a\r\n--edg\0"),
        "error": OK,
        "size": 9,
    }


def test_request_parse_body_reads_a_put(both):
    if php.is_before(8, 4):
        pytest.skip("needs PHP 8.4")
    content = b"large " * 5000
    body = form(field("title", "é"), file("f", content))
    found = both.request("PUT", "/upload.php", body, MULTIPART).json()
    assert found["post"] == {"title": "é"}
    assert found["files"]["f"]["tmp_name"] == sha1(content)


def test_nested_names(both):
    found = upload(
        both,
        field("user[tags][]", "a"),
        field("user[tags][]", "b"),
        file("docs[cv][]", b"1"),
        file("docs[cv][]", b"22"),
        file("docs[photo]", b"333"),
    )
    assert found["post"] == {"user": {"tags": ["a", "b"]}}
    assert found["files"]["docs"]["size"] == {"cv": [1, 2], "photo": 3}


@pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunked"])
def test_file_of_the_largest_size(both, chunked):
    content = random.Random(1).randbytes(1 << 20)
    body = form(file("f", content))
    sent = [body[:5], body[5:]] if chunked else body
    found = both.post("/upload.php", sent, MULTIPART).json()
    assert found["files"]["f"]["tmp_name"] == sha1(content)


@pytest.mark.parametrize(
    "parts, error",
    [
        ([file("f", bytes((1 << 20) + 1))], INI_SIZE),
        ([field("MAX_FILE_SIZE", 3), file("f", b"four")], FORM_SIZE),
        ([file("f", b"", filename="")], NO_FILE),
        ([file("f", b"")], OK),
    ],
    ids=["upload_max_filesize", "MAX_FILE_SIZE", "no file", "empty file"],
)
def test_upload_errors_spare_the_rest(both, parts, error):
    found = upload(both, *parts, field("after", "kept"))
    assert (found["files"]["f"]["error"], found["post"]["after"]) == (error, "kept")


def test_form_that_breaks_off(both):
    body = b"--edge\r\n" + file("f", b"and then")
    found = both.post("/upload.php", body, MULTIPART).json()
    assert found["files"]["f"]["error"] == PARTIAL


def test_missing_boundary(both):
    headers = {"Content-Type": "multipart/form-data"}
    found = both.post("/upload.php", form(field("a", 1)), headers).json()
    assert "Missing boundary" in found["warning"]


def test_max_file_uploads(both):
    found = upload(both, *(file(f"f{n}", b"x") for n in range(7)))
    assert list(found["files"]) == ["f0", "f1", "f2", "f3", "f4"]


def test_post_max_size(both):
    parts = [file(f"f{n}", bytes(800_000)) for n in range(3)]
    found = upload(both, field("a", 1), *parts)
    assert (found["post"], found["files"]) == ([], [])
    assert "exceeds the limit" in found["warning"]


def test_user_ini_limits_apply_before_the_form_is_read(both):
    found = both.post("/tuned/upload.php", form(file("f", bytes(11))), MULTIPART).json()
    assert found["files"]["f"]["error"] == INI_SIZE
    assert upload(both, file("f", bytes(11)))["files"]["f"]["error"] == OK


def test_move_uploaded_file(both):
    def observe(server):
        scratch = both.scratch()
        body = form(file("kept", b"keep me"), file("left", b"leave me"))
        found = server.post(scratch.target("/move_upload.php"), body, MULTIPART).json()
        left = Path(scratch.note("left"))
        wait_until(lambda: not left.exists(), "PHP to delete the file that was left")
        kept = scratch.path / "kept"
        return found, kept.read_bytes(), kept.stat().st_mode, kept.stat().st_uid

    found, content, *_ = both.same(observe)
    assert found == {"moved": True, "moved_again": False, "moved_other_file": False}
    assert content == b"keep me"
