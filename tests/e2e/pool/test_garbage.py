"""A worker whose script writes garbage to its channel or its ring is replaced."""

import os
import random
import signal

import pytest

from tests.e2e.pool.test_batches import records, send_together
from tests.harness import processes, request_bytes, wait_until
from tests.harness.sample_site import UNBUFFER

SPOIL = """
$libc = FFI::cdef('long write(int, const char*, size_t);
    int getsockopt(int, int, int, int*, int*);
    void* memcpy(long, const char*, size_t);');
$garbage = hex2bin($_GET['garbage']);
// So that the worker runs ahead of what the instance has read.
if ($_GET['stop']) {
    posix_kill($_GET['stop'], SIGSTOP);
    $stat = "/proc/$_GET[stop]/stat";
    while (!str_contains(file_get_contents($stat), ') T')) usleep(50);
}
if ($_GET['place'] == 'ring') {
    preg_match('/^(\\w+)-.*velocity-ring/m', file_get_contents('/proc/self/maps'), $at);
    $libc->memcpy(hexdec($at[1]), $garbage, strlen($garbage));
} else {
    [$type, $size] = [$libc->new('int[1]'), $libc->new('int[1]')];
    for ($fd = 2; $type[0] != SOCK_SEQPACKET;) {
        $size[0] = 4;
        $libc->getsockopt(++$fd, SOL_SOCKET, SO_TYPE, $type, $size);
    }
    $libc->write($fd, $garbage, strlen($garbage));
}
if ($_GET['stop']) file_put_contents(__DIR__ . '/../scratch/spoiler', getmypid());
if ($_GET['then'] == 'linger') usleep(30000);
if ($_GET['then'] == 'die') posix_kill(getmypid(), SIGKILL);
echo 'spoilt';
"""
REPORT_BYTES = 16
RING_HEADER_BYTES = 64


@pytest.fixture
def server(serve, site):
    site.php("spoil.php", UNBUFFER + SPOIL)
    flags = "--workers=1", "-d", "ffi.enable=1"
    return serve(*flags, expected_errors=["replaced after"])


def spoil(place, garbage, then="end", stop=0):
    query = f"place={place}&garbage={garbage.hex()}&then={then}&stop={stop}"
    return request_bytes(f"/spoil.php?{query}", "POST")


def resume_when_worker_waits(instance, signature):
    worker = int(wait_until(signature.read_text, "the garbage"))
    wait_until(
        lambda: processes.status(worker).get("State", "S")[0] in "SZ",
        "the worker to get as far as it can",
    )
    os.kill(instance, signal.SIGCONT)


def kinds_of_garbage(place, choice):
    sizes = [1, REPORT_BYTES - 1, REPORT_BYTES, REPORT_BYTES + 1, 5000]
    return [
        garbage
        for size in (sizes if place == "channel" else [4, RING_HEADER_BYTES])
        for garbage in (choice.randbytes(size), bytes(size), b"\xff" * size)
    ]


def wait_for_replacement(server, worker):
    server.wait_for_log(f"worker {worker} replaced after")
    wait_until(lambda: not processes.exists(worker), "the worker to end")


@pytest.mark.smoke
@pytest.mark.parametrize("place", ["channel", "ring"])
def test_the_worker_is_replaced_and_the_next_request_is_served(server, place):
    for garbage in kinds_of_garbage(place, random.Random(1)):
        worker = int(server.post("/pid.php", "").text)
        answer = server.wire().exchange(spoil(place, garbage))
        assert answer.status == 502 or answer.text == "spoilt"
        wait_for_replacement(server, worker)


@pytest.mark.parametrize("then", ["end", "linger", "die"])
@pytest.mark.parametrize("place", ["channel", "ring"])
def test_posts_in_its_batch_run_once_and_get_their_answers(server, site, place, then):
    choice = random.Random(2)
    [instance] = server.instances
    sent = []
    for _ in range(8):
        words = [str(len(sent) + number) for number in range(10)]
        sent += words
        requests = records(words, "POST")
        position, stop = choice.randrange(4), choice.choice([0, instance])
        garbage = choice.choice(kinds_of_garbage(place, choice))
        requests.insert(position, spoil(place, garbage, then, stop))
        signature = site.write("../scratch/spoiler", "")
        wires = send_together(server, requests)
        if stop:
            resume_when_worker_waits(instance, signature)

        answers = [wire.read_response() for wire in wires]
        own = answers.pop(position)
        assert own.status == 502 or own.text == "spoilt"
        assert [answer.text for answer in answers] == words
    assert sorted((site.scratch / "record").read_text().split()) == sorted(sent)
