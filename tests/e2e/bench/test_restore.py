"""bench/run restore produces figures; what they are is not judged here."""

import re

import pytest

from bench.restore.measure import ONE_LINE, check_restoring
from tests.harness import BUILD_DIR


@pytest.mark.skipif(
    not (BUILD_DIR / "velocity-microbench").exists(),
    reason="this build has no velocity-microbench",
)
def test_a_rewind_and_a_fork_are_both_measured():
    outcome = check_restoring(ONE_LINE, rounds=1)
    assert re.match(r"1/\d+: [\d.]+ µs for [1-9]\d* pages, [1-9]", outcome.measured)
