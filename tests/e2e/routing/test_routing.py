"""Which file or script answers a path: the table in docs/reference/routing.md."""

import os

import pytest

from tests.harness.sample_site import DESCRIBE

SECRET = "a secret"
SOURCES = ["a.phtml", "a.inc", "a.PHP", "a.php5", "a.php.bak", "a.php~", "a.inc.orig"]
DOT_FILES = [".env", ".git/config", "docs/.hidden", ".well-known/.key", ".hidden.php"]
PLAIN_FILES = [
    ".well-known/security.txt",
    "mode.php.js",
    "picture.php.png",
    "named.php/inside.txt",
    "docs/index.html",
    "both/index.html",
    "empty/note.txt",
    "a b+é%.txt",
]


@pytest.fixture(scope="module", autouse=True)
def files(shared_site):
    for name in ["index.php", "both/index.php"]:
        shared_site.php(name, DESCRIBE)
    for name in PLAIN_FILES:
        shared_site.write(name, f"<?php // {name}")
    for name in [*SOURCES, *DOT_FILES, "../secret.txt", "../public-old/secret.txt"]:
        shared_site.write(name, SECRET)
    os.mkfifo(shared_site.root / "pipe")


@pytest.mark.parametrize(
    "target, name",
    [
        ("/.well-known/security.txt", ".well-known/security.txt"),
        ("/mode.php.js", "mode.php.js"),
        ("/picture.php.png", "picture.php.png"),
        ("/named.php/inside.txt", "named.php/inside.txt"),
        ("/docs/", "docs/index.html"),
        ("//docs/./x/..//index.html?a.php", "docs/index.html"),
        ("/%64ocs%2Findex.html", "docs/index.html"),
        ("/a%20b+%C3%A9%25.txt", "a b+é%.txt"),
    ],
)
def test_a_file_is_sent_and_never_run(server, target, name):
    response = server.get(target)
    assert (response.status, response.text) == (200, f"<?php // {name}")


@pytest.mark.parametrize(
    "target, script, path_info",
    [
        ("/describe.php", "/describe.php", ""),
        ("/describe%2Ephp", "/describe.php", ""),
        ("/describe.php/", "/describe.php", "/"),
        ("/describe.php/a%20b/.c?d=e", "/describe.php", "/a b/.c"),
        ("/describe.php/echo.php", "/describe.php", "/echo.php"),
        ("/", "/index.php", ""),
        ("/both/", "/both/index.php", ""),
        ("/posts/7?page=2", "/index.php", ""),
        ("/missing.css", "/index.php", ""),
        ("/hello.txt/more", "/index.php", ""),
        ("/missing?/describe.php", "/index.php", ""),
        ("/%252e%252e/secret.txt", "/index.php", ""),
    ],
)
def test_a_script_is_found_from_the_path(server, target, script, path_info):
    seen = server.get(target).json()
    assert (seen["SCRIPT_NAME"], seen.get("PATH_INFO", "")) == (script, path_info)
    assert seen["SCRIPT_FILENAME"] == f"{server.root}{script}"
    assert seen["REQUEST_URI"] == target


@pytest.mark.parametrize(
    "target", ["/missing.php", "/missing.php/more", "/picture.php.png/x.php"]
)
def test_a_missing_script_gets_404(server, target):
    assert server.get(target).status == 404


@pytest.mark.parametrize(
    "target, location",
    [("/docs", "/docs/"), ("/both?a=b%20c", "/both/?a=b%20c"), ("//docs", "/docs/")],
)
def test_a_directory_is_redirected_to_its_slash(server, target, location):
    response = server.get(target)
    assert (response.status, response.header("Location")) == (301, location)


def test_a_directory_is_never_listed(server):
    assert server.get("/empty/").json()["SCRIPT_NAME"] == "/index.php"


@pytest.mark.parametrize("name", [*SOURCES, *DOT_FILES, "%2eenv", "a.in%63", "pipe"])
def test_private_files_get_403(server, name):
    response = server.get(f"/{name}")
    assert response.status == 403
    assert SECRET not in response.text


@pytest.mark.parametrize(
    "target",
    [
        "/../secret.txt",
        "/docs/../../secret.txt",
        "/%2e%2e/secret.txt",
        "/..%2fsecret.txt",
        "/.%2E%2Fpublic-old/secret.txt",
        "/describe.php/../../secret.txt",
        "/describe.php%00.txt",
        "/%zz",
        "/%2",
    ],
)
def test_a_path_that_leaves_the_root_or_is_malformed_gets_400(server, target):
    assert server.get(target).status == 400


def test_without_a_front_controller_the_rest_gets_404(serve):
    server = serve()
    assert [server.get(path).status for path in ("/", "/posts/7")] == [404, 404]
