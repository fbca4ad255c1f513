"""What a connection does whoever encrypts it. scripts/ktls-vm runs these too."""

import contextlib
import random
import socket
import ssl
from hashlib import md5

import pytest

from tests.e2e.tls.connection.peer import TLS12, Peer, client_context
from tests.e2e.tls.connection.secure_site import NOISE, OpensslClient, secure_site
from tests.harness import Wire, request_bytes

HELLO = request_bytes("/hello.txt")


def until_close(target: str) -> bytes:
    return request_bytes(target, version="1.0")


@pytest.mark.smoke
@pytest.mark.parametrize("target", ["/noise.bin", "/noise.php?times=1"])
def test_a_response_arrives_whole_and_ends_with_close_notify(secure, version, target):
    with secure.connect(version) as peer:
        peer.send(until_close(target))
        ending = peer.read_to_end()
    assert ending.notified
    assert md5(ending.body).digest() == md5(NOISE).digest()


def test_requests_that_come_with_the_end_of_the_handshake(secure, version):
    # In TLS 1.2 the client has the last word only when it resumes.
    context, session = client_context(version), None
    for resumed in (False, True):
        with Peer(secure.port, context, session) as peer:
            peer.socket.sendall(peer.seal(HELLO) + peer.seal(HELLO + HELLO[:9]))
            first = peer.read_until(b"hello")
            peer.send(HELLO[9:] + until_close("/say.php?word=last"))
            rest = peer.read_to_end().data
            assert (first + rest).count(b"\r\n\r\nhello") == 3
            assert rest.endswith(b"last")
            assert peer.tls.session_reused == resumed
            session = peer.tls.session


def test_where_records_are_split_never_matters(secure, version):
    cuts = random.Random(1)
    body = NOISE[:50_000]
    with secure.connect(version) as peer:
        records = peer.seal(request_bytes("/sum.php", "POST", body=body))
        while records:
            size = cuts.choice([1, 2, 5, 17, 4096])
            peer.socket.sendall(records[:size])
            records = records[size:]
        peer.read_until(md5(body).hexdigest().encode() + b".")


def test_input_beyond_the_backlog_pauses_and_resumes(secure, version):
    upload = request_bytes("/sum.php", "POST", body=NOISE[:90_000], version="1.0")
    with secure.connect(version) as peer:
        peer.send(request_bytes("/noise.php?times=3") + upload)
        assert peer.read_to_end().data.endswith(
            md5(NOISE[:90_000]).hexdigest().encode() + b"."
        )


@pytest.mark.parametrize("by", ["close_notify", "FIN"])
def test_a_client_that_half_closes_gets_its_response(secure, version, by):
    with secure.connect(version) as peer:
        peer.send(request_bytes("/noise.bin"))
        if by == "FIN":
            peer.socket.shutdown(socket.SHUT_WR)
        else:
            peer.send_close_notify()
        ending = peer.read_to_end()
    assert ending.notified
    assert md5(ending.body).digest() == md5(NOISE).digest()


def test_close_notify_is_answered(secure, version):
    with secure.connect(version) as peer:
        peer.send(HELLO)
        peer.read_until(b"hello")
        peer.send_close_notify()
        assert peer.socket.recv(1, socket.MSG_PEEK)
        assert peer.read_to_end().notified


def test_a_refusal_ends_with_close_notify(secure, version):
    with secure.connect(version) as peer:
        peer.send(b"no request\r\n\r\n")
        ending = peer.read_to_end()
    assert ending.data.startswith(b"HTTP/1.1 400") and ending.notified


@pytest.mark.parametrize("http", ["1.0", "1.1"], ids=["unframed", "chunked"])
def test_no_close_notify_follows_a_script_that_dies(secure, version, http):
    with secure.connect(version) as peer:
        peer.send(request_bytes("/die.php", version=http))
        assert peer.read_some().startswith(b"HTTP/1.1 200")
        (secure.site.scratch / "die").touch()
        assert not peer.read_to_end().notified


def test_no_close_notify_follows_a_body_short_of_its_length(secure, version):
    with secure.connect(version) as peer:
        peer.send(request_bytes("/short.php"))
        ending = peer.read_to_end()
    assert ending.body == b"begun" and not ending.notified


def test_no_close_notify_follows_a_file_that_shrinks(secure, version):
    file = secure.site.write(f"{version.name}.bin", NOISE * 60)
    with secure.connect(version, receive_buffer_bytes=32_768) as peer:
        peer.send(until_close(f"/{file.name}"))
        assert peer.read_some().startswith(b"HTTP/1.1 200")
        file.write_bytes(b"")
        assert not peer.read_to_end().notified


def test_http2_mixes_files_and_scripts_on_one_connection(secure):
    with secure.server.http2() as client:
        targets = ["/noise.bin", "/noise.php?times=1"] * 2
        for stream in [client.begin(target) for target in targets]:
            assert md5(stream.read_response().body).digest() == md5(NOISE).digest()


def test_a_slow_reader_holds_no_worker_and_loses_nothing(secure, version):
    with secure.connect(version, receive_buffer_bytes=32_768) as slow:
        slow.send(until_close("/noise.php?times=20"))
        first = slow.read_some()
        assert secure.server.get("/say.php?word=free").text == "free"
        ending = slow.read_to_end()
    assert ending.notified
    body = (first + ending.data).partition(b"\r\n\r\n")[2]
    assert md5(body).digest() == md5(NOISE * 20).digest()


def test_a_spoilt_record_ends_the_connection(secure, version):
    with secure.connect(version) as peer:
        peer.send(HELLO)
        peer.read_until(b"hello")
        record = peer.seal(HELLO)
        peer.socket.sendall(record[:-1] + bytes([record[-1] ^ 1]))
        # The kernel, which may receive in TLS 1.2, sends no alert.
        silent = (ConnectionResetError,) if version == TLS12 else ()
        with pytest.raises((ssl.SSLError, *silent), match="bad record mac|reset"):
            peer.read_some()


@pytest.mark.parametrize("command", ["k", "K"], ids=["announced", "requested"])
def test_a_key_update(secure, command):
    with OpensslClient(secure.port, "-tls1_3") as client:
        for word in ("one", "two", "three"):
            assert b"200 OK" in client.get(
                f"/say.php?word=_{word}", f"_{word}".encode()
            )
            client.type(f"{command}\n")
            client.read_until(b"KEYUPDATE")


def test_renegotiation_is_refused(secure):
    with OpensslClient(secure.port, "-tls1_2") as client:
        client.get("/hello.txt", b"hello")
        client.type("R\n")
        client.read_until(b"RENEGOTIATING")
        assert client.wait_for_exit() != 0


def test_a_client_that_asks_for_small_records_gets_them(secure):
    secure.site.write("long.txt", "x" * 5000 + "the end")
    with secure.counting(Userspace=1):
        with OpensslClient(secure.port, "-maxfraglen", "512") as client:
            assert b"x" * 5000 in client.get("/long.txt", b"the end")


def test_plain_http_is_told_what_is_wrong(secure):
    with secure.counting(HandshakeFailures=1), Wire(secure.port) as wire:
        response = wire.exchange(request_bytes("/", "POST", body=NOISE))
        assert response.status == 400
        assert "plain HTTP was sent to the HTTPS port" in response.text
        assert wire.read_to_end() == b""


def test_a_failed_handshake_gets_an_alert(secure):
    context = client_context(TLS12)
    context.set_ciphers("AES128-SHA")
    with secure.counting(HandshakeFailures=1):
        with pytest.raises(ssl.SSLError, match="alert handshake failure"):
            Peer(secure.port, context)


@pytest.mark.parametrize("rest", [b"", bytes(100)], ids=["alone", "with more"])
@pytest.mark.parametrize(
    "record",
    [b"\0\1\2\3\4", b"\x16\3\1\xff\xff", b"\x17\3\3\0\1x", b"\x15\3\3\0\2\2\x28"],
    ids=["no TLS", "too long", "data", "alert"],
)
def test_a_bad_record_ends_a_handshake_at_once(secure, record, rest):
    with secure.counting(HandshakeFailures=1), Wire(secure.port) as wire:
        wire.send(record + rest)
        assert wire.read_to_end()[:1] in (b"", b"\x15")


def test_no_spoilt_end_of_a_handshake_holds_up_the_server(secure, version):
    spoil = random.Random(2)
    for _ in range(20):
        with secure.connect(version) as peer:
            records = bytearray(peer.seal(HELLO))
            records[spoil.randrange(len(records))] ^= 1 << spoil.randrange(8)
            with contextlib.suppress(OSError):
                peer.socket.sendall(records + spoil.randbytes(30))
                peer.socket.shutdown(socket.SHUT_WR)
                peer.read_to_end()
        assert secure.server.get("/hello.txt").text == "hello"


def test_a_stalled_handshake_blocks_nobody_and_has_a_deadline():
    with secure_site({"timeout.read": 1}) as secure:
        with secure.counting(HandshakeFailures=1):
            with Wire(secure.port) as silent, Wire(secure.port) as stalled:
                stalled.send(b"\x16\x03\x01\x02\x00\x01")
                with Wire(secure.server.port) as other:
                    assert other.exchange(HELLO).text == "hello"
                assert stalled.read_to_end() == silent.read_to_end() == b""
