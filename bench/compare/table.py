"""Each server's figures for each case, and Velocity's as a ratio to them."""

from collections.abc import Iterable, Iterator

from bench.compare.peers import VELOCITY, Peer
from bench.compare.verdict import Comparison
from bench.table import markdown_table

_HEADINGS = [
    "Case",
    "Server",
    "Requests/s",
    "CPU µs/request",
    "Rate ratio",
    "CPU ratio",
    "Target",
]


def comparison_table(comparisons: Iterable[Comparison]) -> str:
    rows = (row for each in comparisons for row in _rows(each))
    return markdown_table(_HEADINGS, rows)


def _rows(of: Comparison) -> Iterator[list[str]]:
    yield [of.case.name, *_figures(of, VELOCITY), "", "", ""]
    for peer in of.peers:
        ratios = str(of.ratio(peer)), str(of.cpu_ratio(peer))
        yield ["", *_figures(of, peer), *ratios, _target(of, peer)]


def _figures(of: Comparison, server: Peer) -> list[str]:
    failures = f", {of.failures(server)} failed" if of.failures(server) else ""
    return [server.title, f"{of.rate(server)}{failures}", str(of.cpu_us(server))]


def _target(of: Comparison, peer: Peer) -> str:
    cpu_ratio_max = of.cpu_ratio_max(peer)
    cpu = f", CPU {cpu_ratio_max:g}" if cpu_ratio_max else ""
    return f"{of.target_ratio(peer):g}{cpu}: {of.verdict(peer)}"
