"""Draws percentages against catalog size, as SVG."""

import math

WIDTH, HEIGHT = 760, 400
LEFT, RIGHT, TOP, BOTTOM = 60, 590, 45, 345
# Series come in pairs: a colour for each pair, and dashes for the first of each.
COLOURS = ["#0b62a4", "#b4560a"]
LABEL_HEIGHT = 16


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#333") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def by_size(sizes: list[int], series: dict[str, list[float]]) -> str:
    span = math.log(sizes[-1] / sizes[0]) or 1
    xs = [LEFT + (RIGHT - LEFT) * math.log(size / sizes[0]) / span for size in sizes]

    def y(percent: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * percent / 100

    shapes = [
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 24, "Requests with a right tool first, and among the first five", "start"),
        text((LEFT + RIGHT) / 2, BOTTOM + 42, "Tools in the catalog (log scale)"),
        *(text(x, BOTTOM + 20, f"{size:,}") for x, size in zip(xs, sizes, strict=True)),
    ]
    for percent in range(0, 101, 20):
        shapes.append(f'<path d="M{LEFT} {y(percent):.0f}H{RIGHT}" stroke="#ddd"/>')
        shapes.append(text(LEFT - 10, y(percent) + 4, f"{percent}%", "end"))

    label_y = 0.0
    for number, (name, values) in sorted(enumerate(series.items()), key=lambda each: -each[1][1][-1]):
        colour, dashes = COLOURS[number // 2], "none" if number % 2 else "6 4"
        points = [(round(x), round(y(value))) for x, value in zip(xs, values, strict=True)]
        path = " ".join(f"{across},{down}" for across, down in points)
        shapes.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"/>'
        )
        shapes += [f'<circle cx="{across}" cy="{down}" r="3" fill="{colour}"/>' for across, down in points]
        label_y = max(y(values[-1]) + 4, label_y + LABEL_HEIGHT)
        shapes.append(text(RIGHT + 12, label_y, name, "start", colour))
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13"'
    return "\n".join([f"<svg {frame}>", *shapes, "</svg>\n"])
