"""bench/run latency, in small. Only waits that a script makes itself are asserted."""

import pytest

from bench.compare.cases import CASES
from bench.latency.measure import compare_latency, p99_ms
from bench.load import BenchmarkError
from tests.harness import BUILD_DIR

pytestmark = pytest.mark.skipif(
    not (BUILD_DIR / "velocity-paced-load").exists(),
    reason="this build has no load generator",
)


def test_a_latency_includes_the_wait_for_a_free_connection(site, serve):
    # All 400 are due within about a second, and one worker needs two for them.
    site.php("slow.php", "usleep(5000);")
    server = serve(settings={"workers": 1, "keepAlive.max": 3})

    assert p99_ms(server, "/slow.php", 400, seconds=1) > 700


def test_a_wrong_status_gives_no_figure(serve):
    with pytest.raises(BenchmarkError, match="the server answered 404"):
        p99_ms(serve(), "/missing.txt", 100, seconds=1)


@pytest.mark.full
def test_both_servers_are_measured():
    measured = compare_latency(CASES["php"], rounds=1, seconds=1)

    assert measured.velocity_ms.median > 0 and measured.reference_ms.median > 0
