"""Who encrypts: the kernel where it can, and userspace elsewhere."""

import random
import zlib

import pytest

from tests.e2e.tls.connection.peer import TLS12, TLS13, Peer, client_context
from tests.e2e.tls.connection.secure_site import (
    NOISE,
    OpensslClient,
    kernel_figures,
    kernel_has_tls,
    secure_site,
)
from tests.harness import request_bytes

HELLO = request_bytes("/hello.txt")

needs_kernel = pytest.mark.skipif(
    not kernel_has_tls(), reason="this kernel has no TLS; scripts/ktls-vm runs it"
)


def greet(peer: Peer) -> None:
    peer.send(HELLO)
    peer.read_until(b"hello")


def checksum_of_response(peer: Peer) -> tuple[int, int]:
    """The body's length and CRC, which unlike a hash is quick under emulation."""
    piece = peer.read_some().partition(b"\r\n\r\n")[2]
    length, checksum = len(piece), zlib.crc32(piece)
    while piece := peer.read_some():
        length, checksum = length + len(piece), zlib.crc32(piece, checksum)
    return length, checksum


@pytest.mark.skipif(kernel_has_tls(), reason="this kernel has TLS")
def test_without_kernel_tls_a_connection_stays_in_userspace(secure, version):
    with secure.counting(Userspace=1), secure.connect(version) as peer:
        greet(peer)


@needs_kernel
def test_off_keeps_the_keys_from_the_kernel():
    with secure_site({"Q.web.https.ktls": "off"}) as secure:
        with secure.counting(Userspace=1), secure.connect(TLS13) as peer:
            greet(peer)


@needs_kernel
@pytest.mark.parametrize(
    "cipher",
    [
        "TLS_AES_128_GCM_SHA256",
        "TLS_AES_256_GCM_SHA384",
        "TLS_CHACHA20_POLY1305_SHA256",
        "ECDHE-ECDSA-AES128-GCM-SHA256",
        "ECDHE-ECDSA-AES256-GCM-SHA384",
        "ECDHE-ECDSA-CHACHA20-POLY1305",
    ],
)
def test_each_cipher_full_and_resumed(secure, tmp_path, cipher):
    is_tls13 = cipher.startswith("TLS_")
    choice = ["-tls1_3", "-ciphersuites"] if is_tls13 else ["-tls1_2", "-cipher"]
    session = str(tmp_path / "session")
    before = kernel_figures()
    with secure.counting(**{"KernelSend" if is_tls13 else "KernelBoth": 2}):
        for option, kind in (("-sess_out", "New"), ("-sess_in", "Reused")):
            with OpensslClient(secure.port, *choice, cipher, option, session) as client:
                client.read_until(f"{kind}, TLSv1.".encode())
                client.get("/say.php?word=_script", b"_script")
                client.get("/hello.txt", b"hello")
    risen = kernel_figures() - before
    assert risen["TlsTxSw"] >= 2
    assert is_tls13 or risen["TlsRxSw"] >= 2


@needs_kernel
def test_input_stays_in_userspace_when_half_a_record_has_been_taken(secure):
    context = client_context(TLS12)
    with secure.counting(KernelBoth=1), Peer(secure.port, context) as first:
        greet(first)
    with Peer(secure.port, context, first.tls.session) as peer:
        records = peer.seal(HELLO)
        with secure.counting(KernelSend=1):
            peer.socket.sendall(records[:-3])
        peer.socket.sendall(records[-3:])
        peer.read_until(b"hello")
        greet(peer)


@pytest.mark.full
@pytest.mark.parametrize("source", ["file", "script"])
def test_a_large_response_arrives_whole(secure, source):
    if source == "file":
        block = random.Random(7).randbytes(1_000_003)
        expected, target = block * 100, "/large.bin"
        secure.site.write("large.bin", expected)
    else:
        expected, target = NOISE * 30, "/noise.php?times=30"

    before = kernel_figures() if kernel_has_tls() else None
    path = "KernelSend" if before else "Userspace"
    with secure.counting(**{path: 1}), secure.connect(TLS13) as peer:
        peer.send(request_bytes(target, version="1.0"))
        assert checksum_of_response(peer) == (len(expected), zlib.crc32(expected))
    if before:
        assert (kernel_figures() - before)["TlsTxSw"] >= 1
