"""An SVG chart of a peer's times beside shunt's."""

from collections.abc import Callable
from html import escape
from math import log10
from typing import NamedTuple

LEFT, TOP, ROW, DECADE, WIDTH = 250, 64, 40, 52, 820
SHORTEST_NS, DECADES = 10, 10
PEER_COLOUR, SHUNT_COLOUR = "#9aa4b2", "#1565c0"


class Bar(NamedTuple):
    label: str
    peer_ns: float
    shunt_ns: float


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="14" fill="{colour}"/>'


def draw(title: str, peer: str, bars: list[Bar], show: Callable[[float], str]) -> str:
    bottom = TOP + ROW * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" font-family="sans-serif" '
        f'font-size="12" fill="#1f2933" role="img"><title>{escape(title)}</title>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(12, 24, title, ' font-size="15" font-weight="bold"'),
    ]
    for x, name, colour in ((LEFT, peer, PEER_COLOUR), (LEFT + 120, "shunt", SHUNT_COLOUR)):
        parts += [box(x, 36, 14, colour), text(x + 20, 48, name)]
    for decade in range(1, DECADES):
        x = LEFT + decade * DECADE
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="#e4e7eb"/>')
        parts.append(text(x, bottom + 16, show(SHORTEST_NS * 10**decade), ' text-anchor="middle"'))
    for row, bar in enumerate(bars):
        y = TOP + row * ROW
        parts.append(text(LEFT - 10, y + 19, bar.label, ' text-anchor="end"'))
        for at, ns, colour in ((y, bar.peer_ns, PEER_COLOUR), (y + 16, bar.shunt_ns, SHUNT_COLOUR)):
            width = max(1, DECADE * log10(ns / SHORTEST_NS))
            parts += [box(LEFT, at, width, colour), text(LEFT + width + 6, at + 11, show(ns))]
    return "\n".join([*parts, "</svg>\n"])
