"""After any requests, a worker is its snapshot again, to the byte."""

import os
import random
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.e2e.warmup import memory
from tests.harness import processes
from tests.harness.sample_site import needs_root

WARMUP = """
final class Warm {
    public static int $count = 0;
    public static function next(): int { static $calls = 0; return ++$calls; }
}
Warm::next();
putenv('WARM=warm');
$warm = [
    'list' => range(1, 1000),
    'object' => new stdClass(),
    'large' => str_repeat('w', 3 << 20),
    'file' => fopen('/etc/mime.types', 'r'),
    'fiber' => new Fiber(fn () => Fiber::suspend()),
];
$warm['fiber']->start();
fread($warm['file'], 10);
"""
ENDINGS = ["return"] * 5 + ["exit", "throw", "fatal", "memory", "finish"]
SCRATCH_BYTES = 64 << 20
KEPT_CONNECTIONS_BYTES_MAX = 512 << 10


def kernel_state(pid):
    status = processes.status(pid)
    files = {
        name: (os.readlink(f"/proc/{pid}/fd/{name}"), position(pid, name))
        for name in os.listdir(f"/proc/{pid}/fd")
    }
    signals = [status[name] for name in ("SigBlk", "SigIgn", "SigPnd", "Threads")]
    return files, memory.mappings(pid), signals, status["Umask"]


def position(pid, descriptor):
    if os.readlink(f"/proc/{pid}/fd/{descriptor}") != "/etc/mime.types":
        return None
    return Path(f"/proc/{pid}/fdinfo/{descriptor}").read_text().split()[1]


@needs_root
@pytest.mark.parametrize("seed", [pytest.param(1, marks=pytest.mark.smoke), 2])
def test_random_requests_leave_nothing(serve, site, seed):
    site.write("changes.php", Path(__file__).with_name("changes.php").read_text())
    server = serve(
        "--workers=1",
        f"--warmup={site.php('../warmup.php', WARMUP)}",
        settings={"php.values": {"memory_limit": "256M"}},
        expected_errors=["on purpose", "Allowed memory size"],
        # The kernel keeps the current CPU's number in each thread's own memory.
        launcher=["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))],
    )
    names = server.get("/changes.php?list").json()
    [worker] = server.workers
    memory.wait_until_rewound(worker)
    first = kernel_state(worker)
    outside = memory.writable_outside_snapshot(worker)
    connections, scratch = sorted(each.end - each.begin for each in outside)
    assert connections <= KEPT_CONNECTIONS_BYTES_MAX and scratch == SCRATCH_BYTES

    choice = random.Random(seed)
    for _ in range(80):
        changes = choice.choices(names, k=choice.choice([1, 1, 2, 6]))
        query = urlencode(
            {"changes[]": changes, "ending": choice.choice(ENDINGS)}, True
        )
        assert server.get(f"/changes.php?{query}").header("Changed") == "all", query
        memory.wait_until_rewound(worker)
        # All that tells it from the zygote is the thread's id.
        assert list(memory.differences(worker).values()) == [worker], query
        assert kernel_state(worker) == first, query
