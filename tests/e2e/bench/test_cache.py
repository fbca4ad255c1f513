"""bench/run cache, in a short run."""

import pytest

from bench.cache.wordpress import Peer, check_front_page


@pytest.mark.full
@pytest.mark.parametrize("peer", Peer)
def test_both_servers_show_the_edits_and_give_a_ratio(peer):
    outcome = check_front_page(peer, rounds=1, seconds=6)
    assert float(outcome.measured.split()[0].replace(",", "")) > 0
