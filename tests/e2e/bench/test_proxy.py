"""bench/run proxy, in a short run."""

import pytest

from bench.proxy.rate import check_rate


@pytest.mark.full
@pytest.mark.parametrize("by_socket", [False, True])
def test_both_proxies_pass_every_request_and_give_a_ratio(by_socket):
    outcome = check_rate(1024, rounds=1, seconds=1, by_socket=by_socket)
    assert float(outcome.measured.split()[0]) > 0
