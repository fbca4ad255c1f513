"""A short run of bench/chaos."""

from bench.disruption.run import disrupt


def test_reloads_and_kills_lose_no_request_without_cause():
    outcome = disrupt(reloads=4, seed=1)
    assert outcome.faults == []
    assert outcome.counts["zygotes killed"] == 1
    assert outcome.counts["GETs answered ok"] > outcome.counts["workers killed"] > 0
