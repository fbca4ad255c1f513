"""The rates as an SVG bar chart, each as a multiple of the reference's."""

from collections.abc import Iterator, Sequence
from html import escape

from bench.compare.peers import LIMIT, REFERENCE
from bench.compare.verdict import Comparison

_WIDTH, _LABELS_WIDTH, _BARS_WIDTH = 760, 170, 540
_TOP, _BAR, _GAP = 60, 14, 10
_OURS, _BEST_PEER, _LIMIT = "Velocity", "The fastest other peer", "The resident limit"
_COLOURS = {_OURS: "#2f6fb5", _BEST_PEER: "#e0a040", _LIMIT: "#b8b8b8"}


def ratio_chart(comparisons: Sequence[Comparison]) -> str:
    cases = {each.case.name: _ratios(each) for each in comparisons}
    scale = _BARS_WIDTH / max(1.0, *(max(each.values()) for each in cases.values()))
    parity = _LABELS_WIDTH + scale
    parts, top = [*_heading()], _TOP
    for name, ratios in cases.items():
        parts.append(
            f'<text x="{_LABELS_WIDTH - 8}" y="{top + 11}" text-anchor="end">'
            f"{escape(name)}</text>"
        )
        for series, ratio in ratios.items():
            length = ratio * scale
            parts += [
                f'<rect x="{_LABELS_WIDTH}" y="{top}" width="{length:.0f}" '
                f'height="{_BAR - 1}" fill="{_COLOURS[series]}"/>',
                f'<text x="{max(_LABELS_WIDTH + length, parity) + 6:.0f}" '
                f'y="{top + 11}">{ratio:.2f}</text>',
            ]
            top += _BAR
        top += _GAP
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        *parts,
        f'<path d="M{parity:.0f} {_TOP - 6}V{top}" stroke="#222"/>',
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _ratios(of: Comparison) -> dict[str, float]:
    ratios = {_OURS: of.ratio(REFERENCE).median}
    theirs = {peer: (of.rate(peer) / of.rate(REFERENCE)).median for peer in of.peers}
    if others := [theirs[peer] for peer in theirs if peer not in (REFERENCE, LIMIT)]:
        ratios[_BEST_PEER] = max(others)
    if LIMIT in theirs:
        ratios[_LIMIT] = theirs[LIMIT]
    return ratios


def _heading() -> Iterator[str]:
    yield (
        f'<text x="{_LABELS_WIDTH}" y="20">'
        "Requests a second, as a multiple of nginx plus php-fpm (the line)</text>"
    )
    for column, (series, colour) in enumerate(_COLOURS.items()):
        left = _LABELS_WIDTH + column * _BARS_WIDTH // len(_COLOURS)
        yield f'<circle cx="{left + 5}" cy="38" r="5" fill="{colour}"/>'
        yield f'<text x="{left + 15}" y="42">{series}</text>'
