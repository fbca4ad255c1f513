"""Both servers' figures for each case, and their ratios."""

from collections.abc import Iterable, Iterator

from bench.compare.measure import Comparison
from bench.load import Figures
from bench.table import markdown_table

_HEADINGS = [
    "Case",
    "Server",
    "Requests/s",
    "p50 ms",
    "p99 ms",
    "CPU µs/request",
    "Failures",
    "Target",
]


def comparison_table(comparisons: Iterable[Comparison]) -> str:
    return markdown_table(_HEADINGS, (r for each in comparisons for r in _rows(each)))


def _rows(comparison: Comparison) -> Iterator[list[str]]:
    case, ours, theirs = comparison.case, comparison.velocity, comparison.reference
    for name, server, figures in (
        (case.name, "resident PHP" if case.resident else "Velocity", ours),
        ("", "nginx + php-fpm", theirs),
    ):
        yield [name, server, *map(_number, _values(figures)), f"{figures.failures}", ""]
    pairs = zip(_values(ours), _values(theirs))
    ratios = [f"{above / below:.2f}" if below else "" for above, below in pairs]
    target = "none" if case.target_ratio is None else f"{case.target_ratio:.1f}"
    if case.cpu_ratio_max is not None:
        target += f", CPU {case.cpu_ratio_max:.1f}"
    yield ["", "ratio", *ratios, "", f"{target}: {comparison.verdict}"]


def _values(of: Figures) -> list[float]:
    return [of.requests_a_second, of.p50_ms, of.p99_ms, of.cpu_us_a_request]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
