"""Small SVG charts for pages and for Dagster metadata.

A chart has its own light colours, so it can stand alone. In a page, `web/base.css` themes it through its classes. Each
function returns markup in which every label is escaped, and leaves out values that are not finite.

We draw these ourselves because Matplotlib and pygal both write inline styles. The content security policy of our served
pages forbids those, and they would not follow the dark theme.
"""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

PALETTE = ("#1f7a6d", "#c9722b", "#5b63c4", "#b8456b", "#7d8a2a", "#3a8fc4", "#8a6a52")
MUTED, GRID, FAINT = "#6b675f", "#e6e1d7", "#c4bdb0"
LETTER_WIDTH = 6.4
Point = tuple[float, float]
Range = tuple[float, float]


def lines(
    series: Mapping[str, Sequence[Point]],
    *,
    title: str,
    x_label: str = "",
    width: int = 480,
    height: int = 220,
) -> Markup:
    """Draw a curve for each named series of (x, y) points, with a legend when there are several."""
    curves = {name: _finite(points) for name, points in series.items()}
    every = [point for points in curves.values() for point in points]
    legend, top = _legend(curves, width)
    plot = _Plot(_span(x for x, _ in every), _rounded(_span(y for _, y in every)), width, height, top)
    parts = [*legend, *plot.axes(x_label, whole_x=all(x == int(x) for x, _ in every))]
    for index, points in enumerate(curves.values()):
        path = " ".join(f"{plot.x(x):.1f},{plot.y(y):.1f}" for x, y in points)
        line = {"fill": "none", "stroke_width": 2, "stroke_linejoin": "round", "stroke_linecap": "round"}
        parts.append(_tag("polyline", points=path, **line, **_paint("stroke", index)))
        if len(points) <= 16:
            parts += [plot.dot(point, 3, index) for point in points]
    return _svg(parts, title, width, height)


def histogram(
    counts: Sequence[int],
    span: Range,
    *,
    title: str,
    x_label: str = "",
    threshold: float | None = None,
    width: int = 480,
    height: int = 220,
) -> Markup:
    """Draw the counts of equal bins across `span` (as from `numpy.histogram`). Bins under `threshold` are greyed."""
    plot = _Plot(span, _rounded((0, max([*counts, 1]))), width, height, top=10 if threshold is None else 24)
    parts = plot.axes(x_label, whole_y=True)
    step = (span[1] - span[0]) / max(len(counts), 1)
    for index, count in enumerate(counts):
        if count:
            low, high = span[0] + index * step, span[0] + (index + 1) * step
            under = threshold is not None and (low + high) / 2 < threshold
            tall = max(plot.y(0) - plot.y(count), 1.5)
            box = {"x": plot.x(low) + 0.75, "y": plot.y(0) - tall, "width": max(plot.x(high) - plot.x(low) - 1.5, 1)}
            paint = {"fill": FAINT, "class_": "faint"} if under else _paint("fill", 0)
            hint = _tag("title", f"{number(low)} to {number(high)}: {count:,}")
            parts.append(_tag("rect", hint, **box, height=tall, rx=1.5, **paint))
    if threshold is not None:
        at = plot.x(threshold)
        parts.append(_guide((at, plot.top - 6), (at, plot.y(0))))
        parts.append(_text(f"threshold {number(threshold)}", min(max(at, 44), width - 44), 12, "middle"))
    return _svg(parts, title, width, height)


def scatter(
    series: Mapping[str, Sequence[Sequence[float]]],
    *,
    title: str,
    x_label: str = "",
    y_label: str = "",
    reliability: bool = False,
    width: int = 360,
    height: int = 320,
) -> Markup:
    """Draw points (x, y), or (x, y, weight) to size them. `reliability` adds the unit square and its diagonal."""
    clouds = {name: _finite(points) for name, points in series.items()}
    every = [point for points in clouds.values() for point in points]
    spans = [(0.0, 1.0) if reliability else _rounded(_span(point[axis] for point in every)) for axis in (0, 1)]
    legend, top = _legend(clouds, width)
    plot = _Plot(spans[0], spans[1], width, height, top + (18 if y_label else 0))
    parts = [*legend, *plot.axes(x_label), _text(y_label, 4, top + 4, "start")]
    if reliability:
        parts.append(_guide((plot.x(0), plot.y(0)), (plot.x(1), plot.y(1))))
    heaviest = max((point[2] for point in every if len(point) > 2), default=1) or 1
    for index, points in enumerate(clouds.values()):
        for point in points:
            parts.append(plot.dot(point, 2.5 + 6 * math.sqrt(point[2] / heaviest) if len(point) > 2 else 3.5, index))
    return _svg(parts, title, width, height)


def markdown(chart: Markup) -> str:
    """Return the chart as a Markdown image, on white so that it reads in Dagster's light and dark themes."""
    opening, rest = str(chart).split(">", 1)
    svg = f'{opening}><rect width="100%" height="100%" rx="6" fill="#fff"/>{rest}'
    return f"![chart](data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()})"


def number(value: float) -> str:
    """Format a number briefly: 0.125, 42, 1,250, 12.5k, 3.1M."""
    for limit, unit, suffix in ((999.5e6, 1e9, "B"), (999.5e3, 1e6, "M"), (1e4, 1e3, "k")):
        if abs(value) >= limit:
            return f"{value / unit:.3g}{suffix}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"


@dataclass(frozen=True)
class _Plot:
    """The mapping from data to pixels, and the axes that explain it."""

    across: Range
    up: Range
    width: int
    height: int
    top: float

    def x(self, value: float) -> float:
        """Convert a value to its horizontal position in the chart."""
        return 46 + (value - self.across[0]) / (self.across[1] - self.across[0]) * (self.width - 62)

    def y(self, value: float) -> float:
        """Convert a value to its vertical position in the chart."""
        bottom = self.height - 40
        return bottom - (value - self.up[0]) / (self.up[1] - self.up[0]) * (bottom - self.top)

    def axes(self, x_label: str, *, whole_x: bool = False, whole_y: bool = False) -> list[Markup]:
        """Draw the grid lines, the numbers along both axes and the horizontal axis's label."""
        parts = [_text(x_label, self.x(sum(self.across) / 2), self.height - 5, "middle")]
        for tick, label in _ticks(self.up, whole_y):
            at = self.y(tick)
            parts.append(_tag("line", x1=46, x2=self.width - 16, y1=at, y2=at, stroke=GRID, class_="grid"))
            parts.append(_text(label, 40, at + 4, "end"))
        for tick, label in _ticks(self.across, whole_x):
            parts.append(_text(label, self.x(tick), self.height - 23, "middle"))
        return parts

    def dot(self, point: Sequence[float], radius: float, index: int) -> Markup:
        """Draw a point in the colour of series `index`, with its values as a tooltip."""
        hint = _tag("title", ", ".join(map(number, point)))
        centre = {"cx": self.x(point[0]), "cy": self.y(point[1])}
        return _tag("circle", hint, **centre, r=radius, fill_opacity="0.85", **_paint("fill", index))


def _finite(points: Iterable[Sequence[float]]) -> list[Sequence[float]]:
    """Keep the points that have no missing or infinite coordinate."""
    return [point for point in points if all(value is not None and math.isfinite(value) for value in point)]


def _span(values: Iterable[float]) -> Range:
    """Return the lowest and highest of these values, moved apart if they are equal."""
    seen = list(values) or [0, 1]
    low, high = min(seen), max(seen)
    margin = (abs(low) / 2 or 1) if math.isclose(low, high) else 0
    return low - margin, high + margin


def _step(span: Range) -> float:
    """Return a round distance between ticks that gives an axis about six of them."""
    rough = (span[1] - span[0]) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))


def _rounded(span: Range) -> Range:
    """Widen a range so that both its ends fall on ticks."""
    step = _step(span)
    return math.floor(span[0] / step + 1e-9) * step, math.ceil(span[1] / step - 1e-9) * step


def _ticks(span: Range, whole: bool) -> list[tuple[float, str]]:
    """Return the position and label of each tick in a range. With `whole`, they are at least 1 apart."""
    step = max(_step(span), 1) if whole else _step(span)
    ticks = [n * step for n in range(math.ceil(span[0] / step - 1e-9), math.floor(span[1] / step + 1e-9) + 1)]
    short = [number(tick) for tick in ticks]
    return list(zip(ticks, short if len(set(short)) == len(short) else [f"{t:.6g}" for t in ticks], strict=True))


def _legend(series: Mapping[str, object], width: int) -> tuple[list[Markup], float]:
    """Return the legend's elements, and how far down the plot starts."""
    if len(series) < 2:
        return [], 10
    parts, left, line = [], 46.0, 12
    for index, name in enumerate(series):
        length = len(name) * LETTER_WIDTH + 26
        if left > 46 and left + length > width:
            left, line = 46, line + 17
        parts.append(_tag("circle", cx=left + 4, cy=line - 4, r=4, **_paint("fill", index)))
        parts.append(_text(name, left + 13, line, "start"))
        left += length
    return parts, line + 16


def _paint(how: str, index: int) -> dict[str, str]:
    """Return the attributes that give a fill or a stroke the colour of the series with this index."""
    return {how: PALETTE[index % len(PALETTE)], "class_": f"{how}-{index % len(PALETTE)}"}


def _guide(start: Point, end: Point) -> Markup:
    """Draw a dashed line between two points."""
    ends = {"x1": start[0], "y1": start[1], "x2": end[0], "y2": end[1]}
    return _tag("line", **ends, stroke=MUTED, stroke_dasharray="4 3", class_="guide")


def _text(text: str, x: float, y: float, anchor: str) -> Markup:
    """Draw a text at a position, or nothing if it is empty."""
    return _tag("text", text, x=x, y=y, text_anchor=anchor) if text else Markup()


def _tag(name: str, /, content: object = "", **attributes: object) -> Markup:
    """Return an SVG element with its content and attributes escaped."""
    written = Markup().join(
        Markup(' {}="{}"').format(key.strip("_").replace("_", "-"), round(v, 1) if isinstance(v, float) else v)
        for key, v in attributes.items()
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, content)


def _svg(parts: Iterable[Markup], title: str, width: int, height: int) -> Markup:
    """Wrap a chart's parts in an SVG element of this size, with its title for screen readers."""
    size = {"viewBox": f"0 0 {width} {height}", "width": width, "height": height}
    font = {"font_family": "system-ui, sans-serif", "font_size": 11.5, "fill": MUTED}
    role = {"xmlns": "http://www.w3.org/2000/svg", "class_": "chart", "role": "img", "aria_label": title}
    return _tag("svg", Markup().join(parts), **role, **size, **font)
