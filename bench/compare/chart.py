"""The ratios of requests a second as an SVG bar chart."""

from collections.abc import Mapping
from html import escape

_WIDTH, _LABELS_WIDTH, _BARS_WIDTH = 720, 130, 540
_TOP, _ROW = 36, 24


def ratio_chart(ratios: Mapping[str, float]) -> str:
    scale = _BARS_WIDTH / max(1.0, *ratios.values())
    height = _TOP + _ROW * len(ratios) + 8
    parity = _LABELS_WIDTH + scale
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{_LABELS_WIDTH}" y="20">'
        "Requests a second, as a multiple of nginx plus php-fpm (the line)</text>",
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        top, length = _TOP + _ROW * row, ratio * scale
        parts += [
            f'<text x="{_LABELS_WIDTH - 8}" y="{top + 14}" text-anchor="end">'
            f"{escape(name)}</text>",
            f'<rect x="{_LABELS_WIDTH}" y="{top}" width="{length:.0f}" height="18" '
            'fill="#2f6fb5"/>',
            f'<text x="{max(_LABELS_WIDTH + length, parity) + 6:.0f}" y="{top + 14}">'
            f"{ratio:.2f}</text>",
        ]
    parts += [f'<path d="M{parity:.0f} {_TOP - 6}V{height}" stroke="#222"/>', "</svg>"]
    return "\n".join(parts) + "\n"
