"""Draws figures as SVG. Each has a background of its own, and follows the reader's light or dark scheme."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape

from common import Figures

WIDTH = 760
STYLE = """<style>
svg { --page: #fff; --ink: #1f2328; --faint: #59636e; --grid: #d8dee4; --blue: #0b62a4; --orange: #b4560a }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #e6edf3; --faint: #9da7b3; --grid: #30363d; --blue: #58a6ff; --orange: #f0a35e }
}
.page { color: var(--page, #fff) } .ink { color: var(--ink) } .faint { color: var(--faint) }
.grid { color: var(--grid) } .blue { color: var(--blue) } .orange { color: var(--orange) }
.heading { color: var(--ink); font-size: 15px; font-weight: bold }
text, rect, circle { fill: currentColor } path, polyline { fill: none; stroke: currentColor }
</style>"""

CURVES_HEIGHT = 400
LEFT, RIGHT, TOP, BOTTOM = 75, 560, 50, 345
LABEL_HEIGHT = 16

MARGIN = 20
PANELS_ACROSS = 2
NAME_WIDTH, LONGEST_BAR, BAR_PITCH = 125, 170, 22


def svg(height: float, shapes: Iterable[str]) -> str:
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13"'
    page = f'<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>'
    return "\n".join([f"<svg {frame}>", STYLE, page, *shapes, "</svg>\n"])


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "ink") -> str:
    return f'<text class="{style}" x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def colour_of(contender: str) -> str:
    return "blue" if contender.startswith("toolcrib") else "orange"


def curves(
    title: str,
    sizes: Sequence[int],
    series: Iterable[tuple[str, Sequence[float], str, bool]],
    ticks: dict[float, str],
    scale: Callable[[float], float],
) -> str:
    """Each series is a label, its values, its colour and whether it is dashed. The ticks span the vertical axis."""
    span = math.log(sizes[-1] / sizes[0]) or 1
    xs = [LEFT + (RIGHT - LEFT) * math.log(size / sizes[0]) / span for size in sizes]
    low, high = scale(min(ticks)), scale(max(ticks))

    def y(value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (scale(value) - low) / (high - low)

    shapes = [
        text(MARGIN, 28, title, style="heading"),
        text((LEFT + RIGHT) / 2, BOTTOM + 42, "Tools in the catalog (log scale)", "middle", "faint"),
        *(text(x, BOTTOM + 20, f"{size:,}", "middle") for x, size in zip(xs, sizes, strict=True)),
    ]
    for value, label in ticks.items():
        shapes.append(f'<path class="grid" d="M{LEFT} {y(value):.0f}H{RIGHT}"/>')
        shapes.append(text(LEFT - 10, y(value) + 4, label, "end"))

    label_y = 0.0
    for label, values, colour, is_dashed in sorted(series, key=lambda each: -each[1][-1]):
        points = [(round(x), round(y(value))) for x, value in zip(xs, values, strict=True)]
        path, dashes = " ".join(f"{across},{down}" for across, down in points), "6 4" if is_dashed else "none"
        shapes.append(f'<polyline class="{colour}" points="{path}" stroke-width="2" stroke-dasharray="{dashes}"/>')
        shapes += [f'<circle class="{colour}" cx="{across}" cy="{down}" r="3"/>' for across, down in points]
        label_y = max(y(values[-1]) + 4, label_y + LABEL_HEIGHT)
        shapes.append(text(RIGHT + 10, label_y, label, style=colour))
    return svg(CURVES_HEIGHT, shapes)


def shares_by_size(title: str, sizes: Sequence[int], series: dict[str, list[float]]) -> str:
    """Percentages. Series come in pairs: a colour for each pair, and dashes for the first of each."""
    styles = itertools.product(["blue", "orange"], [True, False])
    styled = [(name, values, *style) for (name, values), style in zip(series.items(), styles, strict=False)]
    return curves(title, sizes, styled, {percent: f"{percent}%" for percent in range(0, 101, 20)}, float)


def times_by_size(title: str, milliseconds: dict[int, dict[str, float]]) -> str:
    """A curve for each contender. The last, which is toolcrib's second, is dashed."""
    series = {name: [row[name] for row in milliseconds.values()] for name in milliseconds[max(milliseconds)]}
    styled = [
        (f"{name}, {short(values[-1])} ms", values, colour_of(name), number == len(series))
        for number, (name, values) in enumerate(series.items(), start=1)
    ]
    powers = [math.floor(math.log10(value)) for values in series.values() for value in values]
    ticks = {10.0**power: f"{10.0**power:,g} ms" for power in range(min(powers), max(powers) + 2)}
    return curves(title, list(milliseconds), styled, ticks, math.log)


def panel(x: float, y: float, title: str, values: dict[str, float]) -> Iterator[str]:
    yield text(x, y, title, style="faint")
    for number, (name, value) in enumerate(values.items(), start=1):
        line = y + number * BAR_PITCH
        # A difference of two timings can come out below zero.
        length = max(1, LONGEST_BAR * value / max(map(abs, values.values())))
        yield text(x, line, name)
        yield f'<rect class="{colour_of(name)}" x="{x + NAME_WIDTH}" y="{line - 12}" width="{length:.0f}" height="15"/>'
        yield text(x + NAME_WIDTH + length + 6, line, short(value))


def bars(groups: dict[str, Figures], footnotes: Sequence[str]) -> str:
    """Under each group's heading, a panel for each figure, with a bar from zero for each contender."""
    shapes, y = [], 32
    for heading, figures in groups.items():
        shapes.append(text(MARGIN, y, heading, style="heading"))
        y += 24
        panels = list(figures.items())
        for start in range(0, len(panels), PANELS_ACROSS):
            row = panels[start : start + PANELS_ACROSS]
            for column, (title, values) in enumerate(row):
                shapes += panel(MARGIN + column * (WIDTH - MARGIN) // PANELS_ACROSS, y, title, values)
            y += BAR_PITCH * max(len(values) for _, values in row) + 32
        y += 6
    shapes += [text(MARGIN, y + LABEL_HEIGHT * line, words, style="faint") for line, words in enumerate(footnotes)]
    return svg(y + LABEL_HEIGHT * len(footnotes), shapes)
