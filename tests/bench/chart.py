"""The ratios as an SVG bar chart."""

import math
from html import escape

from results import Line, figure

WIDTH, LEFT, RIGHT, TOP, PITCH = 900, 400, 830, 56, 24
AHEAD, BEHIND, INK, GRID = "#2a7ab0", "#c8553d", "#24292f", "#d8dee4"


def svg(lines: list[Line]) -> str:
    """On a logarithmic axis, so that one huge ratio does not flatten the rest."""
    bars = [(line.row, line.ratio) for line in lines if line.ratio]
    spread = [1, 2, *(ratio for _, ratio in bars), *(row.target or 1 for row, _ in bars)]
    low, high = math.floor(math.log2(min(spread))), math.ceil(math.log2(max(spread)))
    bottom = TOP + PITCH * len(bars)

    def x(ratio: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low), 1)

    def text(left: float, baseline: float, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{baseline}" text-anchor="{anchor}">{escape(words)}</text>'

    def rule(ratio: float, top: float, end: float, colour: str) -> str:
        return f'<path d="M{x(ratio)} {top}V{end}" stroke="{colour}" stroke-width="1.5"/>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 16}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 20, "middle", "Times better than ZooKeeper (a dark mark is the target)"),
    ]
    for power in range(low, high + 1):
        parts.append(rule(2**power, TOP - 4, bottom, GRID))
        parts.append(text(x(2**power), TOP - 10, "middle", figure(2**power, "x")))
    for index, (row, ratio) in enumerate(bars):
        y = TOP + PITCH * index
        colour = AHEAD if ratio >= 1 else BEHIND
        parts.append(text(LEFT - 10, y + 16, "end", row.title))
        parts.append(f'<path d="M{x(1)} {y + 4}H{x(ratio)}v16H{x(1)}z" fill="{colour}"/>')
        if row.target:
            parts.append(rule(row.target, y + 1, y + PITCH - 1, INK))
        parts.append(text(WIDTH - 12, y + 16, "end", figure(ratio, "x")))
    return "\n".join([*parts, "</svg>", ""])
