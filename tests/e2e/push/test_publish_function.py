"""velocity_publish(), from every kind of PHP."""

import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from tests.e2e.push.mercure import MERCURE, Event, Stream, bearer, new_topic, publish
from tests.e2e.push.mercure import subscriber_token
from tests.harness import BUILD_DIR, IS_ROOT, Site, Velocity, php

pytestmark = pytest.mark.xdist_group("publish-function")

PUBLISH = """
set_error_handler(function ($level, $message) { echo "$message: "; });
$arguments = json_decode($argv[1] ?? $_GET['with'], true);
$arguments['data'] = str_repeat($arguments['data'] ?? '', $arguments['times'] ?? 1);
unset($arguments['times']);
try {
    var_export(velocity_publish(...$arguments));
} catch (ValueError $error) {
    echo 'ValueError: ', $error->getMessage();
}
"""
PUSHER = {"id": "1", "key": "key", "secret": "secret"}


@pytest.fixture(scope="module")
def project():
    with Site() as site, Site() as other:
        for each in (site, other):
            each.php("index.php", PUBLISH)
        site.php("cgi.php", PUBLISH)
        site.php("../plain/index.php", PUBLISH)
        yield site, other


@pytest.fixture(scope="module")
def server(project):
    site, other = project
    job = site.php(
        "../job.php",
        f"while (!is_file('{site.scratch}/go')) usleep(2000);"
        "velocity_publish('job', 'from the job'); sleep(600);",
    )
    settings = {
        **MERCURE,
        "instances": 2,
        "workers": 1,
        "cgi.patterns": ["cgi"],
        "Q.jobs": {"publisher": {"script": job}},
        "hosts": {
            "own.test": {"push": {"mercure": {"publisherKey": "own"}}},
            "both.test": {"push": {"pusher": PUSHER}},
            "other.test": {
                "root": other.root,
                "push": {"mercure": {"anonymous": True}},
            },
            "plain.test": {"root": site.directory / "plain"},
        },
    }
    with Velocity(site.root, settings=settings) as running:
        yield running


def call(server, at="main.test", script="index.php", **arguments):
    target = f"/{script}?with={quote(json.dumps(arguments))}"
    return server.get(target, {"Host": at}).text


def command(script, user=None, **arguments):
    extension = f"-dextension={BUILD_DIR}/velocity-php.so"
    line = [php.cli(), "-n", extension, script, json.dumps(arguments)]
    return subprocess.run(line, capture_output=True, text=True, user=user).stdout


@pytest.mark.parametrize("script", ["index.php", "cgi.php"])
def test_a_request_publishes(server, script):
    topic = new_topic()
    anonymous = Stream(server, topic)
    known = Stream(server, topic, bearer(subscriber_token("me")))
    own = {"event": "changed", "private": True, "id": "own:1", "retry": 9}
    assert (
        call(server, script=script, to=[topic, "me"], data="a\nb", **own) == "'own:1'"
    )
    made = call(server, script=script, to=topic, data="x", times=256 * 1024).strip("'")
    largest = Event("x" * 256 * 1024, made)
    assert [known.next(), known.next()] == [Event("a\nb", "own:1", "changed"), largest]
    assert anonymous.next() == largest


def test_a_job_and_a_command_publish(project, server):
    site, other = project
    stream = Stream(server, "job")
    (site.scratch / "go").touch()
    assert stream.take(1) == ["from the job"]

    elsewhere = Stream(server, "job", host="other.test")
    assert "urn:uuid:" in command(other.root / "index.php", to="job", data="other")
    assert "urn:uuid:" in command(site.root / "index.php", to="job", data="main")
    assert [stream.take(1), elsewhere.take(1)] == [["main"], ["other"]]

    above = site.php("../above.php", PUBLISH)
    assert "several applications" in command(above, to="job")
    assert "urn:uuid:" in command(above, to="job", data="named", host="main.test")
    assert stream.take(1) == ["named"]


@pytest.mark.skipif(not IS_ROOT, reason="only root can run PHP as another user")
def test_another_user_cannot_publish(project, server):
    site, _ = project
    extension = site.write("../x.so", (BUILD_DIR / "velocity-php.so").read_bytes())
    line = [php.cli(), "-n", f"-dextension={extension}", site.root / "index.php"]
    done = subprocess.run([*line, '{"to": "a"}'], capture_output=True, user=54321)
    assert done.stdout.endswith(b"may not publish; run as the site's user: false")


# Runs its arguments while another user listens, and prints what that one hears.
BESIDE_A_STRANGER = """
import os, socket, subprocess, sys
os.seteuid(54321)
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind("\\0velocity-scripts-0")
listener.listen()
os.seteuid(0)
subprocess.run(sys.argv[1:])
listener.setblocking(False)
print(" heard", listener.accept()[0].recv(4096))
"""


def test_roots_message_is_not_shown_to_another_users_socket(project):
    if subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made")
    site, _ = project
    extension = f"-dextension={BUILD_DIR}/velocity-php.so"
    line = [php.cli(), "-n", extension, site.root / "index.php", '{"to": "a"}']
    launcher = ["unshare", "--net", sys.executable, "-c", BESIDE_A_STRANGER]
    done = subprocess.run([*launcher, *line], capture_output=True, text=True)
    assert done.stdout.endswith("for this application: false heard b''\n"), done.stderr


def test_a_message_is_for_the_requests_site_and_never_another_application(server):
    topic = new_topic()
    hosts = ["main.test", "own.test", "other.test"]
    streams = [Stream(server, topic, host=host) for host in hosts]
    assert "not a host of this" in call(server, to=topic, host="other.test")
    assert "not a host of this" in call(server, "other.test", to=topic, host="own.test")
    assert "no running server has push" in call(server, "plain.test", to=topic)
    call(server, to=topic, data="named", host="own.test")
    for host in hosts:
        call(server, host, to=topic, data=host)
        call(server, host, to=topic, data="end")
    seen = [stream.until("end") for stream in streams]
    assert seen == [["main.test"], ["named", "own.test"], ["other.test"]]


def test_the_face_is_never_guessed(server):
    stream = Stream(server, "news", host="both.test")
    message = {"to": "news", "event": "e"}
    assert "name one with $face" in call(server, "both.test", **message)
    assert "which the site does not have" in call(server, **message, face="pusher")
    assert "urn:uuid:" in call(server, "both.test", **message, face="pusher")
    call(server, "both.test", **message, data="mercure", face="mercure")
    publish(server, "news", "end")
    assert stream.until("end") == ["mercure"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"to": []}, "no topic"),
        ({"to": [1]}, "other than strings"),
        ({"to": "a", "event": "a\nb"}, "control character"),
        ({"to": "a", "retry": -1}, "milliseconds"),
        ({"to": "a", "data": "x", "times": 256 * 1024 + 1}, "more than 256 KB"),
        ({"to": "a", "face": "other"}, "$face is not"),
        ({"to": "a", "face": "pusher"}, "needs an $event"),
        ({"to": "a b", "event": "e", "face": "pusher"}, "Pusher channel"),
        ({"to": "a", "event": "e", "private": True, "except": "1.2"}, "for Mercure"),
    ],
)
def test_a_bad_argument_throws(server, arguments, cause):
    answer = call(server, **arguments)
    assert answer.startswith("ValueError: velocity_publish(): ") and cause in answer


def test_it_is_impure_in_a_warm_up_and_makes_new_ids_after_one(site, serve):
    site.php("index.php", PUBLISH)
    warmup = site.php("../warmup.php", "@velocity_publish('warm-up', '');")
    server = serve(settings={**MERCURE, "warmup": warmup, "workers": 1})
    server.wait_for_log(r"warmup.php:2 uses outside state \(velocity_publish\(\)\)")
    stream = Stream(server, "a")
    ids = [call(server, to="a").strip("'") for _ in range(3)]
    assert [stream.next().id for _ in ids] == ids
    assert len({each[-12:] for each in ids}) == 3
