"""What a script learns of its request: $_SERVER, headers, cookies and the body."""

import base64
import hashlib
import os
import random
import time
import zlib

import pytest

from tests.e2e.differential.pair import FORM

# The tests below check these one by one.
VARYING = {
    "HTTP_X_REQUEST_ID",
    "REMOTE_PORT",
    "REQUEST_TIME",
    "REQUEST_TIME_FLOAT",
    "SERVER_PORT",
    "SERVER_SOFTWARE",
}
# Only the reference speaks FastCGI, and the harness points it to its ini files.
REFERENCE_ONLY = {"FCGI_ROLE", "PHP_INI_SCAN_DIR"}
# The harness tells Velocity where to keep what it learns.
VELOCITY_ONLY = {"CACHE_DIRECTORY"}


def variables(both, target, method="GET", body=None, headers=None):
    def observe(server):
        sent = {"Host": "example.test", **(headers or {})}
        found = server.request(method, target, body, sent).json()
        assert VARYING <= found.keys()
        # A failure must not print the developer's environment.
        inherited = {name for name in os.environ if found.get(name) == os.environ[name]}
        names = found.keys() - VARYING - REFERENCE_ONLY - VELOCITY_ONLY - inherited
        return {name: found[name] for name in names}

    return both.same(observe)


def basic(credentials):
    return "Basic " + base64.b64encode(credentials).decode()


@pytest.mark.smoke
def test_cgi_variables(both):
    expected = {
        "DOCUMENT_ROOT": str(both.site.root),
        "GATEWAY_INTERFACE": "CGI/1.1",
        "PHP_SELF": "/server.php",
        "QUERY_STRING": "a=1&b=%20",
        "REMOTE_ADDR": "127.0.0.1",
        "REQUEST_METHOD": "GET",
        "REQUEST_URI": "/server.php?a=1&b=%20",
        "SCRIPT_FILENAME": str(both.site.root / "server.php"),
        "SCRIPT_NAME": "/server.php",
        "SERVER_NAME": "example.test",
    }
    assert variables(both, "/server.php?a=1&b=%20").items() >= expected.items()


def test_variables_of_a_body(both):
    found = variables(both, "/server.php", "POST", "a=1", FORM)
    assert found["CONTENT_LENGTH"] == "3"
    assert found["CONTENT_TYPE"] == FORM["Content-Type"]


@pytest.mark.parametrize(
    "rest, path_info",
    [("/", "/"), ("/a/b", "/a/b"), ("/a%20b?c", "/a b"), ("/other.php", "/other.php")],
)
def test_variables_with_path_info(both, rest, path_info):
    found = variables(both, "/server.php" + rest)
    assert found["PATH_INFO"] == path_info
    assert found["PHP_SELF"] == "/server.php" + path_info


@pytest.mark.parametrize(
    "host, name",
    [
        ("example.test:8080", "example.test"),
        ("EXAMPLE.Test", "example.test"),
        ("example.test.", "example.test"),
        ("[::1]:8080", "[::1]"),
    ],
)
def test_server_name_comes_from_the_host(both, host, name):
    found = variables(both, "/server.php", headers={"Host": host})
    assert (found["HTTP_HOST"], found["SERVER_NAME"]) == (host, name)


def test_ports(both):
    def observe(server):
        found = server.get("/server.php").json()
        return (
            found["SERVER_PORT"] == str(server.client_port),
            found["REMOTE_PORT"].isdigit()
            and int(found["REMOTE_PORT"]) != server.client_port,
        )

    assert both.same(observe) == (True, True)


@pytest.mark.smoke
def test_scheme_and_protocol(both):
    found = variables(both, "/server.php")
    protocol = both.velocity.protocol
    assert found["REQUEST_SCHEME"] == protocol.scheme
    assert found.get("HTTPS") == ("on" if protocol.is_encrypted else None)
    assert found["SERVER_PROTOCOL"] == ("HTTP/2.0" if protocol.is_http2 else "HTTP/1.1")


def test_request_time_is_fresh(both):
    def observe(server):
        with server.client() as client:
            for _ in range(3):
                before = time.time() - 1e-5  # PHP counts whole microseconds.
                clock = client.get("/clock.php").json()
                yield before <= clock["float"] <= time.time()
                yield clock["whole"] == int(clock["float"])

    assert all(both.same(lambda server: list(observe(server))))


@pytest.mark.parametrize(
    "authorization, expected",
    [
        (basic(b"ann:se:cret"), {"PHP_AUTH_USER": "ann", "PHP_AUTH_PW": "se:cret"}),
        (basic(b"ann:"), {"PHP_AUTH_USER": "ann"}),
        (basic(b"no colon"), {}),
        ('Digest username="ann"', {"PHP_AUTH_DIGEST": 'username="ann"'}),
        ("Bearer abc.def", {}),
    ],
)
def test_authorization(both, authorization, expected):
    found = variables(both, "/server.php", headers={"Authorization": authorization})
    assert found["HTTP_AUTHORIZATION"] == authorization
    assert {k: v for k, v in found.items() if "PHP_AUTH" in k and v} == expected
    assert not any("AUTH" in name for name in variables(both, "/server.php"))


def test_getallheaders(both):
    sent = {"x-lower": "a", "X-UPPER-CASE": "b  c", "X-Empty": "", **FORM}
    found = both.post("/fields.php", "a=1", sent).json()
    expected = {"X-Lower": "a", "X-Upper-Case": "b  c", "X-Empty": "", **FORM}
    assert found["getallheaders"].items() >= expected.items()
    assert found["apache_request_headers"] == found["getallheaders"]


def test_long_header(both):
    found = both.get("/fields.php", {"X-Long": "x" * 30_000}).json()
    assert found["variables"]["HTTP_X_LONG"] == "x" * 30_000


@pytest.mark.parametrize("name", ["Proxy", "proxy", "PROXY"])
def test_proxy_header_never_becomes_http_proxy(both, name):
    def observe(server):
        return server.get("/fields.php", {name: "from-the-client"}).json()["proxy"]

    assert "from-the-client" not in both.same(observe)


@pytest.mark.parametrize("posing", ["X_Role", "X.Role"])
def test_a_header_cannot_pose_as_one_with_a_dash(both, posing):
    real, fake = ("X-Role", "real"), (posing, "fake")
    for headers in ([real, fake], [fake, real]):
        found = both.get("/fields.php", headers).json()
        assert found["variables"]["HTTP_X_ROLE"] == "real"
    assert "fake" not in both.get("/fields.php", [fake]).text


def test_query(both):
    found = both.get("/input.php?number=7&a[]=1&a[x][y]=2&b.c=d+e%26&f&g=%C3%A9").json()
    assert found["get"] == {
        "number": "7",
        "a": {"0": "1", "x": {"y": "2"}},
        "b_c": "d e&",
        "f": "",
        "g": "é",
    }
    assert found["filtered"] == 7


@pytest.mark.parametrize(
    "cookie, expected",
    [
        ("a=1; b=two%20words", {"a": "1", "b": "two words"}),
        ("a=first; a=second", {"a": "first"}),
        ("a[x]=1;a[y]=2", {"a": {"x": "1", "y": "2"}}),
        ('bare; quoted="v"; sum=1+1=2', {"bare": "", "quoted": '"v"', "sum": "1+1=2"}),
    ],
)
def test_cookies(both, cookie, expected):
    assert both.get("/input.php", {"Cookie": cookie}).json()["cookie"] == expected


@pytest.mark.smoke
def test_form(both):
    found = both.post("/input.php?a=query&q=1", "a=form&b[c][]=d+e", FORM).json()
    assert found["post"] == {"a": "form", "b": {"c": ["d e"]}}
    assert found["request"] == {"q": "1", **found["post"]}
    assert found["size"] == 17


def test_only_post_fills_the_form(both):
    found = both.request("PUT", "/input.php", "a=1", FORM).json()
    assert (found["post"], found["size"]) == ([], 3)


@pytest.mark.parametrize(
    "method", ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "QUERY"]
)
def test_input_for_any_method(both, method):
    found = both.request(method, "/input.php", b'{"a": "\0\xff"}').json()
    assert (found["method"], found["size"], found["same_again"]) == (method, 11, True)


@pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunked"])
@pytest.mark.parametrize("size", [0, 1, 16_384, 65_536, 65_537, 1_500_000])
def test_input_of_any_size(both, size, chunked):
    body = random.Random(size).randbytes(size)
    pieces = [body[start : start + 9973] for start in range(0, size, 9973)]
    found = both.post("/input.php", pieces if chunked else body).json()
    assert found["sha1"] == hashlib.sha1(body).hexdigest()
    assert found["content_length"] == str(size)


def test_chunked_form(both):
    found = both.post("/input.php", [b"a=1&", b"b", b"=2"], FORM).json()
    assert found["post"] == {"a": "1", "b": "2"}


def test_form_over_post_max_size(both):
    found = both.post("/input.php", "a=" + "x" * (2 << 20), FORM).json()
    assert found["post"] == []
    assert "exceeds the limit of 2097152 bytes" in found["warning"]


def test_post_max_size_does_not_limit_put(both):
    assert both.request("PUT", "/input.php", bytes(3 << 20)).json()["size"] == 3 << 20


def test_max_input_vars(both):
    found = both.get("/input.php?" + "&".join(f"v{n}=1" for n in range(60))).json()
    assert len(found["get"]) == 50
    assert "Input variables exceeded 50" in found["warning"]


@pytest.mark.parametrize("size", [100, 200_000])
def test_an_unread_body_does_not_reach_the_next_request(both, size):
    def ask(server):
        with server.client() as client:
            client.request("PUT", "/respond.php", b"x" * size)
            return client.request("PUT", "/input.php", b"next")

    assert both.same_response(ask).json()["sha1"] == hashlib.sha1(b"next").hexdigest()


def test_input_through_a_filter(both):
    deflated = zlib.compress(b"packed", wbits=-zlib.MAX_WBITS)
    assert both.post("/inflate_input.php", deflated).body == b"packed"
