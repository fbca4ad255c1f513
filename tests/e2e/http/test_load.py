"""Under load every request succeeds, and nothing accumulates."""

import operator
import subprocess

import pytest

from tests.harness import IS_ROOT, processes, wait_until

REQUESTS = 20_000
# Below what one leaked 64-byte block for each request would take.
GROWTH_KB_MAX = 1024


def run_ab(server, flags):
    report = subprocess.run(
        ["ab", "-q", "-n", str(REQUESTS), "-c", "200", *flags]
        + [server.url("/echo.php?say=hello")],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert report.returncode == 0, report.stderr
    lines = (line.partition(":") for line in report.stdout.splitlines())
    figures = {name: value.strip() for name, _, value in lines}
    assert figures["Complete requests"] == str(REQUESTS)
    assert figures["Failed requests"] == "0"
    assert figures["HTML transferred"] == f"{REQUESTS * len('hello')} bytes"
    assert "Non-2xx responses" not in figures
    if "-k" in flags:
        assert int(figures["Keep-Alive requests"]) > REQUESTS * 0.99


@pytest.mark.parametrize("flags", [["-k"], []], ids=["keep-alive", "close"])
def test_load_leaves_memory_and_descriptors_flat(serve, flags):
    server = serve(
        "--instances=2",
        "--reuse-port",
        settings={"maxRequests": 0},
        # AddressSanitizer holds freed memory back, which would look like a leak.
        environment={"ASAN_OPTIONS": "quarantine_size_mb=0"},
    )
    server.wait_for_workers(4)
    pids = server.pids

    def descriptors():
        return [processes.descriptor_count(pid) for pid in pids] if IS_ROOT else []

    def memory_kb():
        return sum(processes.anonymous_kb(pid) for pid in pids)

    def growth_kb():
        before = memory_kb()
        run_ab(server, flags)
        return memory_kb() - before

    descriptors_before = descriptors()
    run_ab(server, flags)  # Pools and caches fill.
    # A pool may still reach a new peak in one round, but a leak grows in all.
    assert any(growth_kb() < GROWTH_KB_MAX for _ in range(3))
    assert server.pids == pids
    if not IS_ROOT:
        pytest.skip("all but the count of descriptors passed, and that needs root")
    wait_until(
        lambda: all(map(operator.le, descriptors(), descriptors_before)),
        "descriptors to be closed",
    )
