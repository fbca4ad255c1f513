"""The action `auth`, on files that Apache's own htpasswd has written."""

import os
import signal

import pytest

from tests.harness import Velocity, request_bytes, wait_until
from tests.harness.passwords import basic, htpasswd

FORMATS = {
    "bcrypt": "-B",
    "md5": "-m",
    "sha256": "-2",
    "sha512": "-5 -r 1000",
    "sha1": "-s",
    "des": "-d",
}
PASSWORDS = ["x", "pä:ss w", "a password that is longer than one digest of MD5"]
ANN, BEN = basic("ann", "secret"), basic("ben", "other")
PAGE = "header('Cache-Control: public, max-age=600'); echo $_SERVER['REMOTE_USER'];"
GIGABYTE = {"Content-Length": str(10**9)}


@pytest.fixture(scope="module")
def server(shared_site):
    lines = [htpasswd("ann", "secret"), htpasswd("ben", "other")]
    for name, flags in FORMATS.items():
        lines += [htpasswd(f"{name}{i}", p, flags) for i, p in enumerate(PASSWORDS)]
    lines += ["clear:secret\n", "locked:!\n", "empty:\n", "#" + htpasswd("gone", "x")]
    lines += [htpasswd("slow", "x").replace("$04$", "$31$")]
    auth = {"file": shared_site.write("../users", "".join(lines)), "realm": 'A "b"'}
    edited = shared_site.write("../edited", "")
    for name in ("index.php", "private/index.php", "private/a.php", "tool.php"):
        shared_site.php(name, PAGE)
    shared_site.php(
        "private/count.php", "echo strlen(file_get_contents('php://input'));"
    )
    shared_site.write("private/a.txt", "a")
    shared_site.write(
        "moved/.htaccess", "RewriteEngine On\nRewriteRule (.*) /private/$1"
    )
    rules = [
        {"path": "^/old/(.*)", "rewrite": "/private/$1"},
        {"path": "^/chosen$", "script": "/private/a.php"},
        {"path": "^/routed/", "script": "/index.php"},
        {"path": "^/private/open$", "stop": True},
        {"path": r"^/(private/|routed/private|tool\.php$)", "auth": auth},
        {"path": "^/private/ann", "auth": {**auth, "users": ["ann"]}},
        {"path": "^/edited", "auth": {"file": edited}},
        {"path": "^/refused", "status": 403},
    ]
    settings = {
        "rules": rules,
        "instances": 1,
        "health.path": "/private/a.php",
        "Q.web.cache.enabled": True,
        "Q.web.static.maxAge": 60,
    }
    with Velocity(
        shared_site.root, settings=settings, expected_errors=["password file"]
    ) as started:
        yield started


@pytest.mark.smoke
def test_a_password_opens_the_page_for_its_user_alone(server):
    asked = server.get("/private/")
    assert asked.status == 401
    assert asked.header("WWW-Authenticate") == r'Basic realm="A \"b\""'
    assert [server.get("/private/", who).text for who in (ANN, BEN, ANN)] == [
        "ann",
        "ben",
        "ann",
    ]
    assert server.get("/private/").status == 401
    assert server.get("/private/", basic("ann", "other")).status == 401
    server.wait_for_log('401 for 127.0.0.1, by .*users, as the user "ann": wrong')


@pytest.mark.parametrize("name", FORMATS)
def test_each_format(server, name):
    for i, password in enumerate(PASSWORDS):
        assert server.get("/private/", basic(f"{name}{i}", password)).status == 200
        assert (
            server.get("/private/", basic(f"{name}{i}", "y" + password)).status == 401
        )


@pytest.mark.parametrize(
    "credentials",
    [
        basic("nobody", "secret"),
        basic("Ann", "secret"),
        basic("ann", "secret\0more"),
        basic("ann", "s" * 5000),
        basic("clear", "secret"),
        basic("locked", "!"),
        basic("empty", ""),
        basic("#gone", "x"),
        basic("slow", "x"),
        {"Authorization": "Basic"},
        {"Authorization": "Basic YW5u=OnNlY3JldA=="},
        {"Authorization": "Bearer YW5uOnNlY3JldA=="},
    ],
    ids=range(12),
)
def test_wrong_credentials(server, credentials):
    assert server.get("/private/", credentials).status == 401


@pytest.mark.parametrize(
    "target",
    [
        "/private/a.txt",
        "/private/missing",
        "/%70rivate//a.php/b",
        "/tool.php/a",
        "/old/",
        "/old/a.txt",
        "/moved/a.txt",
        "/chosen",
        "/routed/private",
        "/index.php/private/page",
    ],
)
def test_no_way_leads_round_it(server, target):
    assert server.get(target, ANN).status == 200
    assert server.get(target).status == 401


def test_stop_exempts_a_path(server):
    assert server.get("/private/open").status == 200


def test_each_rule_that_applies_must_be_met(server):
    statuses = [server.get("/private/ann", who).status for who in (ANN, BEN)]
    assert statuses == [200, 401]


def test_shared_caches_may_not_keep_a_file(server):
    assert server.get("/private/a.txt", ANN).header("Cache-Control") == (
        "private, max-age=60"
    )
    assert server.get("/private/a.txt").header("Cache-Control") == "no-store"


def test_an_edit_shows_however_the_file_was_saved(server, shared_site):
    def becomes(status, who):
        wait_until(lambda: server.get("/edited", who).status == status, f"{status}")

    assert server.get("/edited", ANN).status == 401
    line = htpasswd("ann", "secret").strip()
    shared_site.write("../edited", f"\ufeff{line} \r\n\r\n# Note\r\n")
    becomes(200, ANN)
    shared_site.write("../edited", htpasswd("ann", "changed"))
    becomes(401, ANN)
    assert server.get("/edited", basic("ann", "changed")).status == 200

    (shared_site.directory / "edited").unlink()
    becomes(500, basic("ann", "changed"))
    server.wait_for_log("cannot use the password file .*edited: No such file")
    shared_site.write("../edited", "")


def test_one_client_cannot_fill_the_queue_and_known_passwords_skip_it(server):
    assert server.get("/private/a.txt", ANN).status == 200
    guesses = [basic("ben", f"guess {number}") for number in range(20)]
    with server.http2() as client:
        client.get("/hello.txt")
        # So that it reads them all before any check has ended.
        os.kill(instance := server.instances[0], signal.SIGSTOP)
        try:
            streams = [
                client.begin("/private/a.txt", headers=who)
                for who in (*guesses, guesses[0], ANN)
            ]
        finally:
            os.kill(instance, signal.SIGCONT)
        *answers, repeated, known = [stream.read_response() for stream in streams]
    # On a busy machine, a check may yet end and make room for another.
    assert {each.status for each in answers[:16]} == {401}
    refused = [each for each in answers[16:] if each.status != 401]
    assert {(r.status, r.header("Retry-After")) for r in refused} == {(429, "1")}
    assert (repeated.status, known.status) == (401, 200)


def test_a_request_runs_though_its_client_leaves_during_the_check(server, shared_site):
    mark = shared_site.scratch / "ran"
    shared_site.php("edited.php", f"touch('{mark}');")
    slow = htpasswd("cron", "x", "-B -C 11")
    shared_site.write("../edited", htpasswd("ben", "other") + slow)
    wait_until(lambda: server.get("/edited", BEN).status == 200, "the file")
    with server.wire() as wire:
        wire.exchange(request_bytes("/hello.txt"))
        wire.send(request_bytes("/edited.php", headers=basic("cron", "x")))
        server.get("/hello.txt")  # By now the instance has read that request.
        wire.reset()
    wait_until(mark.exists, "the script")


@pytest.mark.parametrize(
    "target, who, status",
    [
        ("/refused", {}, 403),
        ("/private/count.php", {}, 401),
        ("/private/count.php", basic("ann", "wrong"), 401),
    ],
    ids=["refused", "no-password", "wrong-password"],
)
@pytest.mark.parametrize("expect", [{}, {"Expect": "100-continue"}], ids=["", "100"])
def test_a_large_body_is_not_awaited(server, target, who, status, expect):
    headers = {**GIGABYTE, **who, **expect}
    with server.wire() as wire:
        answer = wire.exchange(request_bytes(target, "POST", headers))
        assert (answer.status, answer.header("Connection")) == (status, "close")
    with server.http2() as client:
        assert (
            client.send_head(target, "POST", headers).read_response().status == status
        )
        assert client.get("/hello.txt").status == 200


def test_a_body_is_asked_for_once_the_password_is_right(server, shared_site):
    body = b"x" * 200_000
    headers = {"Content-Length": str(len(body)), "Expect": "100-continue"}
    first, second = basic("bcrypt0", "x"), basic("sha2560", "x")
    assert server.reload_edge() is None  # So that no password is known.
    assert server.get("/hello.txt").status == 200
    with server.wire() as wire:
        wire.send(request_bytes("/private/count.php", "POST", headers | first))
        assert wire.read_head().status == 100
        assert wire.exchange(body).text == "200000"
    with server.http2() as client:
        assert (
            client.post("/private/count.php", body, headers | second).text == "200000"
        )
