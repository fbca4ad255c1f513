"""Each request has an id, which PHP sees and which ends the log lines about it."""

import re

import pytest

from tests.harness import Site, Velocity

MADE = re.compile(r"[0-9a-f]{32}")


@pytest.fixture(scope="module")
def server():
    with Site() as site:
        site.php("id.php", "echo $_SERVER['HTTP_X_REQUEST_ID'];")
        site.php("hang.php", "sleep(60);")
        site.php("die.php", "posix_kill(getmypid(), 9);")
        site.php("retire.php", "Q_WebServer_Pool::retireAfterResponse('tired');")
        site.php("accel.php", "header('X-Accel-Redirect: /nowhere');")
        (site.root / "outside.txt").symlink_to("/etc/passwd")
        settings = {"instances": 2, "requestTimeout": 1}
        errors = [r"\[request \S+\]$"]
        with Velocity(site.root, settings=settings, expected_errors=errors) as started:
            yield started


@pytest.mark.smoke
def test_every_request_gets_an_id_of_its_own(server):
    ids = []
    for _ in range(10):
        with server.client() as client:
            ids += [client.get("/id.php").text for _ in range(5)]
    with server.http2() as client:
        ids += [client.get("/id.php").text for _ in range(5)]
    assert all(MADE.fullmatch(one) for one in ids)
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "sent", ["f058ebd6-02f7-4d3f-942e-904344e8cde5", "Root=1-67891233-abc", "a" * 128]
)
def test_a_well_formed_id_is_kept(server, sent):
    assert server.get("/id.php", {"x-request-ID": sent}).text == sent


@pytest.mark.parametrize("sent", ["", "two words", "a]", "<b>", "caf\xe9", "a" * 129])
def test_any_other_is_replaced(server, sent):
    assert MADE.fullmatch(server.get("/id.php", {"X-Request-Id": sent}).text)


def test_the_first_of_two_counts(server):
    sent = [("X-Request-Id", "one"), ("X-Request-Id", "two")]
    assert server.get("/id.php", sent).text == "one"


@pytest.mark.parametrize(
    "name, status, line",
    [
        ("hang.php", 504, r"POST /hang.php ran for more than .*"),
        ("die.php", 502, r"it .* during POST /die.php"),
        ("retire.php", 200, r"replaced after \d+ requests: tired"),
        ("accel.php", 404, r"404 for X-Accel-Redirect: .*"),
        ("outside.txt", 403, r"403 for .*followSymlinks"),
    ],
)
def test_a_log_line_ends_with_the_id(server, name, status, line):
    assert server.post(f"/{name}", "", {"X-Request-Id": f"id-{name}"}).status == status
    server.wait_for_log(rf"{line} \[request id-{name}\]\n")


def test_a_refused_upload_is_logged_with_its_id(serve, site):
    site.php("page.php", "")
    line = r"an upload was refused: .* \[request big\]"
    server = serve(settings={"spool.memory": 1, "spool.max": 1}, expected_errors=[line])
    response = server.post("/page.php", "x" * (3 << 20), {"X-Request-Id": "big"})
    assert response.status == 503
    server.wait_for_log(line)
