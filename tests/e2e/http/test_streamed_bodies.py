"""A body that its handler takes piece by piece, as the proxy does."""

import threading

import pytest

from tests.e2e.http.upstream import OK, fill
from tests.e2e.http.upstream_fixtures import (
    BODY_MAX_MIB,
    server,
    shared_server,
    upstream,
)
from tests.harness import Protocol, request_bytes
from tests.harness.passwords import basic, htpasswd
from tests.harness.sample_site import MIB, md5, noise

__all__ = ["server", "shared_server", "upstream"]

CHUNKED = request_bytes("/up/", "POST", {"Transfer-Encoding": "chunked"})
OPEN_ENDED = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"

every_protocol = pytest.mark.parametrize("server", Protocol, indirect=True)


class Upload:
    """A POST whose body the test sends by hand, in the server's protocol."""

    def __init__(self, server, headers=None):
        self.is_chunked = not server.protocol.is_http2 and not headers
        if server.protocol.is_http2:
            self.peer = server.http2().send_head("/up/", "POST", headers or {})
        else:
            self.peer = server.wire()
            self.peer.send(
                request_bytes("/up/", "POST", headers) if headers else CHUNKED
            )

    def send(self, data):
        self.peer.send(b"%x\r\n%b\r\n" % (len(data), data) if self.is_chunked else data)

    def end(self):
        if hasattr(self.peer, "end"):
            self.peer.end()
        elif self.is_chunked:
            self.send(b"")


@every_protocol
def test_both_directions_run_at_once(server, upstream):
    upload = Upload(server)
    upload.send(b"question")
    far = upstream.accept()
    far.read_until(b"question")
    far.send(OPEN_ENDED + b"answer")
    assert upload.peer.read_head().status == 200
    assert next(upload.peer.read_chunks()) == b"answer"

    upload.send(b"more")
    upload.end()
    far.read_until(b"more\r\n0\r\n\r\n")
    far.close()
    assert list(upload.peer.read_chunks()) == []


@every_protocol
def test_a_large_body_that_was_held_back_arrives_whole(server, upstream):
    body = noise(MIB) * 6  # More than an HTTP/2 stream's window.
    upload = Upload(
        server, {"Content-Length": str(len(body)), "Expect": "100-continue"}
    )
    far = upstream.accept()
    assert upload.peer.read_head().status == 100
    sender = threading.Thread(target=lambda: (upload.send(body), upload.end()))
    sender.start()
    assert md5(far.read(len(body))) == md5(body)
    sender.join()
    far.send(OK)
    assert upload.peer.read_response().text == "ok"


@every_protocol
def test_the_response_may_end_before_the_body(server, upstream):
    upload = Upload(server)
    upload.send(b"a part")
    upstream.accept().send(OK)
    assert upload.peer.read_response().text == "ok"
    if server.protocol.is_http2:
        assert upload.peer.client.get("/echo.php?say=next").text == "next"
    else:
        upload.peer.send(b"0\r\n\r\n" + request_bytes("/echo.php?say=next"))
        assert upload.peer.read_to_end() == b""


def test_the_connection_goes_on_after_a_streamed_body(server, upstream):
    client = server.wire()
    client.send(CHUNKED + b"1\r\na\r\n0\r\n\r\n" + request_bytes("/echo.php?say=next"))
    far = upstream.accept()
    far.read_until(b"0\r\n\r\n")
    far.send(OK)
    assert [client.read_response().text for _ in range(2)] == ["ok", "next"]


def test_an_upload_waits_for_its_reader(server, upstream):
    upload = Upload(server, {"Content-Length": str(BODY_MAX_MIB * MIB)})
    far = upstream.accept()
    sent = fill(upload.peer, BODY_MAX_MIB * MIB)
    assert not any(far.read(sent))
    upload.peer.reset()
    assert far.read_to_end() == b""


@pytest.mark.parametrize("server", [Protocol.HTTP2_PLAIN], indirect=True)
def test_a_stream_that_waits_for_its_reader_holds_up_no_other(server, upstream):
    stream = Upload(server).peer
    client = stream.client
    far = upstream.accept()
    sent = 0
    while True:
        assert client.get("/echo.php?say=free").text == "free"
        window = client.h2.local_flow_control_window(stream.id)
        if window == 0:
            break
        stream.send(bytes(window))
        sent += window
        assert sent < BODY_MAX_MIB * MIB / 2
    assert client.request("POST", "/echo.php?say=", bytes(MIB)).body == bytes(MIB)
    stream.end()
    far.read_until(b"\r\n0\r\n\r\n")
    far.send(OK)
    assert stream.read_response().text == "ok"


@pytest.mark.parametrize("protocol", [Protocol.HTTP, Protocol.HTTP2_PLAIN])
def test_the_limits_on_size_and_time_hold(serve, upstream, protocol):
    limits = {"maxBodySize": 1, "timeout.read": 1}
    server = serve(settings=upstream.settings | limits, protocol=protocol)
    declared = Upload(server, {"Content-Length": str(MIB + 1)})
    assert declared.peer.read_response().status == 413

    large = Upload(server)
    far = upstream.accept()
    sender = threading.Thread(target=large.send, args=[bytes(MIB + 1)])
    sender.start()
    assert not far.read_to_end().endswith(b"0\r\n\r\n")
    sender.join()
    assert large.peer.read_response().status == 413

    stalled = Upload(server)
    assert upstream.accept().read_to_end() == b""
    assert stalled.peer.read_response().status == 408


@pytest.mark.parametrize("protocol", [Protocol.HTTP, Protocol.HTTP2_PLAIN])
def test_a_body_is_invited_only_after_its_password(serve, site, upstream, protocol):
    users = site.write("../users", htpasswd("ann", "right"))
    rules = [{"auth": {"file": users}}, *upstream.settings["rules"]]
    server = serve(settings={"rules": rules}, protocol=protocol)
    held_back = {"Content-Length": "4", "Expect": "100-continue"}
    refused = Upload(server, held_back | basic("ann", "wrong"))
    assert refused.peer.read_head().status == 401

    upload = Upload(server, held_back | basic("ann", "right"))
    assert upload.peer.read_head().status == 100
    upload.send(b"body")
    upload.end()
    far = upstream.accept()
    assert far.read(4) == b"body"
    far.send(OK)
    assert upload.peer.read_response().text == "ok"


def test_a_bad_chunk_cuts_a_response_that_has_begun(server, upstream):
    upload = Upload(server)
    far = upstream.accept()
    far.send(OPEN_ENDED)
    head = upload.peer.read_head()
    upload.peer.send(b"not a size\r\n")
    with pytest.raises(EOFError):
        upload.peer.read_body(head)
    assert far.read_to_end() == b""
