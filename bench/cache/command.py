"""The command line of bench/run cache."""

from functools import partial

from bench.cache.wordpress import Peer, check_front_page
from bench.checks import run_checks

CHECKS = {
    peer.value: partial(check_front_page, peer, rounds=3, seconds=15) for peer in Peer
}


def main(words: list[str]) -> int:
    return run_checks("bench/run cache", CHECKS, words)
