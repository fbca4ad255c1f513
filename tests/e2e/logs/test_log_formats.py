"""What the lines of the access log and the error log say."""

import base64
import json
import random
import re
import socket
import struct

import pytest

from tests.harness import NginxFpm, Velocity, wait_until
from tests.harness.protocol import Protocol

PLAIN = Protocol("http")


def lines_of(path, count):
    wait_until(lambda: path.read_bytes().count(b"\n") >= count, f"{count} lines")
    return path.read_bytes().splitlines()


def send(server, line, *fields):
    head = [line, b"Host: a.test", b"Connection: close", *fields, b"", b""]
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(b"\r\n".join(head))
        while client.recv(65536):
            pass


def send_assorted(server):
    def basic(credentials):
        return b"Authorization: Basic " + base64.b64encode(credentials)

    send(server, b"GET /a.txt HTTP/1.1")
    send(server, b"HEAD /a.txt HTTP/1.0", b"Referer:", b"User-Agent: curl/8")
    send(server, b'GET /a.txt?q="\\%20 HTTP/1.1', b'Referer: a"b\\c\td \xc3\xa9\xff')
    send(server, b"GET /a.txt HTTP/1.1", b"Range: bytes=0-1", basic(b'a "\nb:secret'))
    send(server, b"GET /a.txt HTTP/1.1", basic(b"no colon"))
    send(server, b"GET /a.txt HTTP/1.1", b"Authorization: Bearer a:b")
    return 6


@pytest.mark.parametrize("name", ["combined", "common"])
def test_lines_are_those_of_nginx(site, serve, name):
    site.write("a.txt", "hello")
    ours, theirs = site.scratch / "ours", site.scratch / "theirs"
    zone = {"TZ": "XXX-5:30"}
    settings = {"log.access": ours, "log.format": name}
    count = send_assorted(serve(settings=settings, environment=zone, protocol=PLAIN))
    directives = f"access_log {theirs} combined;"
    with NginxFpm(
        site.root, directives=directives, environment=zone, protocol=PLAIN
    ) as nginx:
        send_assorted(nginx)

    def timeless(line):
        return re.sub(rb"\[\d\d/[A-Z][a-z]{2}/\d{4}(:\d\d){3} ", b"[", line)

    expected = [timeless(line) for line in lines_of(theirs, count)]
    if name == "common":
        expected = [re.sub(rb' "[^"]*" "[^"]*"$', b"", line) for line in expected]
    assert [timeless(line) for line in lines_of(ours, count)] == expected


@pytest.fixture
def log(site):
    return site.scratch / "access.log"


@pytest.mark.parametrize("protocol", ["http", "http2"])
def test_json_describes_a_request(site, serve, log, protocol):
    site.php("index.php", "usleep(20000); echo getmypid();")
    settings = {"log.access": log, "log.format": "json"}
    server = serve(settings=settings, protocol=Protocol(protocol))
    pid = server.get("/x?y", {"Host": "a.test", "X-Request-Id": "abc-12345"}).text
    line = json.loads(lines_of(log, 1)[0])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", line.pop("time"))
    duration = line.pop("durationMs")
    assert duration >= 20 and 0 <= line.pop("queueMs") < duration
    assert line == {
        "id": "abc-12345",
        "client": "127.0.0.1",
        "user": None,
        "scheme": server.protocol.scheme,
        "host": "a.test",
        "method": "GET",
        "target": "/x?y",
        "protocol": "HTTP/2.0" if protocol == "http2" else "HTTP/1.1",
        "status": 200,
        "bytes": len(pid),
        "referer": None,
        "userAgent": None,
        "kind": "php",
        "cache": None,
        "worker": int(pid),
    }


def test_json_names_the_cache_status(site, serve, log):
    site.php("index.php", "header('Cache-Control: max-age=60'); echo 'page';")
    settings = {"log.access": log, "log.format": "json", "Q.web.cache.enabled": True}
    with serve(settings=settings).client() as client:
        client.get("/")
        client.get("/")
    seen = [(each["kind"], each["cache"]) for each in map(json.loads, lines_of(log, 2))]
    assert seen == [("php", "MISS"), ("cache", "HIT")]


def test_json_is_valid_for_any_bytes(serve, log):
    server = serve(settings={"log.access": log, "log.format": "json"}, protocol=PLAIN)
    pieces = [
        bytes([b]) for b in b'a"\\\t\x80\x8f\x90\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4\xff'
    ]
    pieces += ["é".encode(), "€".encode(), "😀".encode()]
    chance = random.Random(8)
    agents = [b"<%s>" % b"".join(chance.choices(pieces, k=12)) for _ in range(200)]
    for agent in agents:
        send(server, b"GET / HTTP/1.1", b"User-Agent: " + agent)
    for agent, line in zip(agents, lines_of(log, len(agents)), strict=True):
        expected = re.sub(
            "[\udc80-\udcff]", "\ufffd", agent.decode(errors="surrogateescape")
        )
        assert json.loads(line.decode())["userAgent"] == expected


def test_refused_and_abandoned_requests_are_logged(serve, log):
    server = serve(settings={"log.access": log, "timeout.read": 0.5}, protocol=PLAIN)
    send(server, b"\x16\x03\x01")
    assert rb'] "\x16\x03\x01" 400 ' in lines_of(log, 1)[0]

    wire = server.wire()
    wire.send(b"GET /slow HTTP/1.1\r\n")
    server.get("/Q/live")  # By now that line has been read, and the rest will move it.
    wire.send(b"X-Long: " + b"x" * 30000)
    assert b'"GET /slow HTTP/1.1" 408 ' in b"".join(lines_of(log, 3))

    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(
            b"POST /left HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n"
            b"Expect: 100-continue\r\n\r\n"
        )
        client.recv(100)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert re.match(rb'127\.0\.0\.1 .*"POST /left HTTP/1.1" 4', lines_of(log, 4)[3])


@pytest.mark.parametrize("protocol", ["http", "http2"])
def test_a_rule_keeps_requests_out(site, serve, log, protocol):
    site.write("quiet.txt", "text")
    site.php("quiet.php", "header('Cache-Control: max-age=60'); echo 'page';")
    rules = [{"path": "^/quiet", "log": False}]
    settings = {"log.access": log, "rules": rules, "Q.web.cache.enabled": True}
    with serve(settings=settings, protocol=Protocol(protocol)).client() as client:
        for target in ("/quiet", "/quiet.txt", "/quiet.php"):
            client.get(target)
        assert client.get("/quiet.php").header("X-Cache") == "HIT"
        client.get("/loud")
    assert b"/loud" in lines_of(log, 1)[0]


@pytest.mark.parametrize("name", ["combined", "json"])
def test_credentials_stay_out_of_the_logs(serve, log, name):
    secret = "a-secret-for-the-tests"
    basic = base64.b64encode(f"ann:{secret}".encode()).decode()
    server = serve(settings={"log.access": log, "log.format": name}, token=secret)
    assert server.get("/Q/metrics", server.authorization).status == 200
    server.get("/", {"Authorization": f"Basic {basic}", "Cookie": f"id={secret}"})
    written = b"".join(lines_of(log, 2)).decode() + server.log
    assert "ann" in log.read_text()
    assert secret not in written and basic not in written


def test_json_covers_the_error_log_of_every_process(site):
    site.php("index.php", r'error_log("a \"b\"\n\xff"); usleep(300000);')
    site.php("cgi.php", 'error_log("from cgi");')
    site.write("../outside.txt", "")
    (site.root / "link.txt").symlink_to("../outside.txt")
    job = site.php("../job.php", 'echo "from the job\\n"; sleep(60);')
    settings = {
        "log.format": "json",
        "slowLog": 0.05,
        "Q.application": 1,
        "php.values": {"no_such_setting": 1},
        "cgi.patterns": ["^/cgi"],
        "Q.jobs": {"job": {"script": job}},
    }
    with Velocity(site.root, settings=settings, protocol=PLAIN) as server:
        for target in ('/?"\\', "/link.txt", "/cgi.php"):
            server.get(target)
        server.wait_for_log("from the job")
        server.wait_for_log("in worker")
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert all(line.keys() == {"time", "level", "message"} for line in lines)
    messages = "\n".join(line["message"] for line in lines)
    for text in (
        "Q.application",  # The supervisor,
        "followSymlinks",  # an instance,
        "no_such_setting",  # the zygote,
        'a "b"\n\ufffd',  # a worker,
        'GET /?"\\ in worker',  # its watchdog,
        "from cgi",
        "from the job",
    ):
        assert text in messages


def test_a_reload_changes_the_format(serve):
    server = serve()
    server.replace({"log.format": "json"})
    assert '"message":"Listening on' in server.log
    assert "common, combined or json" in server.reload({"log.format": "xml"})
