"""A figure that was measured in several rounds."""

import statistics
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")

SPREAD_MAX = 0.1


class Rounds:
    def __init__(self, values: Iterable[float]) -> None:
        self._values = list(values)
        self.median = statistics.median(self._values)

    @property
    def spread(self) -> float:
        """How far the furthest round lies from the median, as a share of it."""
        return max(abs(value / self.median - 1) for value in self._values)

    def __truediv__(self, other: "Rounds") -> "Rounds":
        """Round by round, which cancels most of the machine's drift."""
        pairs = zip(self._values, other._values, strict=True)
        return Rounds(ours / theirs for ours, theirs in pairs)

    def __str__(self) -> str:
        return f"{number(self.median)} ±{self.spread:.0%}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def alternate(trials: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """The order turns round each time, so that a drifting machine favours none."""
    measured: dict[str, list[T]] = {name: [] for name in trials}
    for turn in range(1, rounds + 1):
        for name in trials if turn % 2 else reversed(list(trials)):
            figure = trials[name]()
            measured[name].append(figure)
            shown = number(figure) if isinstance(figure, float) else figure
            print(f"  round {turn}, {name}: {shown}", file=sys.stderr)
    return measured
