"""Plotly charts as plain dictionaries, which cost nothing to import or build.

Plotly reads tags and placeholders in its text, so every label passes through `literal` here.
"""

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nightcast.arrays import Floats
from nightcast.report import style
from nightcast.report.wording import shortened

Spec = dict[str, Any]

_MOST_DOTS = 1_500
_DENSITY_BINS = 40


@dataclass(frozen=True, eq=False)
class Chart:
    traces: Sequence[Spec]
    layout: Spec
    height: int
    title: str


def chart(
    traces: Sequence[Spec], x: Spec, y: Spec, height: int = 280, title: str = "", **layout: Any
) -> Chart:
    named = sum(1 for trace in traces if trace.get("name") and trace.get("showlegend", True))
    usual = {"xaxis": x, "yaxis": y, "showlegend": named > 1, "hovermode": "x unified"}
    return Chart(traces, usual | {"dragmode": False} | layout, height, title)


def literal(text: str) -> str:
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def axis(title: str, size: float = 0, **settings: Any) -> Spec:
    """`size` is the magnitude of the values, which decides how many digits a tooltip shows."""
    return {
        "title": {"text": literal(shortened(title, 44))},
        "fixedrange": True,
        "hoverformat": ",.0f" if size >= 100 else ",.4~r",
    } | settings


def share_axis(title: str, **settings: Any) -> Spec:
    return axis(title, tickformat=".0%", hoverformat=".0%", rangemode="tozero") | settings


def time_axis(title: str, hours: bool, **settings: Any) -> Spec:
    """`hours` is whether the time of day matters."""
    return axis(title, type="date", hoverformat="%a %-d %b %Y" + ", %H:%M" * hours) | settings


def label_axis(title: str, labels: Sequence[str], **settings: Any) -> Spec:
    """Values on this axis are positions in `labels`, so a label is never taken for a number."""
    ticks = [literal(shortened(label, 24)) for label in labels]
    return axis(title, tickvals=list(range(len(ticks))), ticktext=ticks, zeroline=False) | settings


def in_reading_order(codes: Iterable[float], labels: Sequence[str]) -> dict[float, str]:
    """Codes with their labels: by value where the labels are numbers, and else by code."""
    ordered = sorted(codes)
    values = pd.to_numeric([labels[int(code)] for code in ordered], errors="coerce")
    return {ordered[at]: labels[int(ordered[at])] for at in np.argsort(values, kind="stable")}


def line(
    x: ArrayLike,
    y: ArrayLike,
    name: str,
    colour: str,
    dash: str = "solid",
    width: float = 1.8,
    **settings: Any,
) -> Spec:
    stroke = {"color": colour, "width": width, "dash": dash}
    return _trace("scatter", x, y, name) | {"mode": "lines", "line": stroke} | settings


def marked_line(x: ArrayLike, y: ArrayLike, name: str, colour: str, dash: str = "solid") -> Spec:
    """A line that shows its points while they are few, so that a single one is not lost."""
    few = np.size(x) <= 48
    return line(x, y, name, colour, dash, mode="lines+markers" if few else "lines")


def band(x: ArrayLike, lower: ArrayLike, upper: ArrayLike, name: str) -> list[Spec]:
    edge = {"line": {"width": 0, "color": style.INTERVAL}, "legendgroup": "band"}
    return [
        line(x, upper, "Upper bound", style.INTERVAL, showlegend=False) | edge,
        line(x, lower, name, style.INTERVAL, fill="tonexty", fillcolor=style.INTERVAL)
        | edge
        | {"hovertemplate": "Lower bound : %{y}<extra></extra>"},
    ]


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str, **settings: Any) -> Spec:
    marker = {"color": colour, "size": 8}
    return _trace("scatter", x, y, name) | {"mode": "markers", "marker": marker} | settings


def whiskers(below: Floats, above: Floats) -> Spec:
    """For a trace's `error_x` or `error_y`: how far each whisker reaches from its point."""
    return {"type": "data", "arrayminus": below, "array": above, "thickness": 1.5, "width": 3}


def bars(x: ArrayLike, y: ArrayLike, name: str, colour: str, **settings: Any) -> Spec:
    return _trace("bar", x, y, name) | {"marker": {"color": colour}} | settings


def ranking(labels: Sequence[str], values: Floats, title: str) -> Chart:
    """Horizontal bars, the first on top."""
    trace = bars(values, np.arange(len(labels)), "", style.FORECAST, orientation="h")
    return by_label([trace | named_points(labels, "x")], labels, axis(title, np.abs(values).max()))


def by_label(
    traces: Sequence[Spec], labels: Sequence[str], x: Spec, title: str = "", row: int = 26
) -> Chart:
    """A row of that height for each label, the first on top."""
    y = label_axis("", labels, range=[len(labels) - 0.5, -0.5], showgrid=False, ticklabelstandoff=6)
    x = x | {"showgrid": True, "zeroline": True}
    height = 70 + row * len(labels)
    return chart(traces, x, y, height, title, hovermode="closest")


def named_points(labels: Sequence[str], along: str) -> Spec:
    """A trace's tooltip: each point's whole label, and its value `along` x or y."""
    return {
        "hovertext": [literal(label) for label in labels],
        "hovertemplate": "%{hovertext}: %{" + along + "}<extra></extra>",
    }


def histogram(values: Floats, name: str, colour: str, bins: int = 50) -> Spec:
    """Each bin's share of the values. The outer 0.5% on each side are counted in the end bins."""
    low, high = np.quantile(values, [0.005, 0.995])
    counts, edges = np.histogram(np.clip(values, low, high), bins)
    return bars(_middles(edges), counts / len(values), name, colour)


def density(
    values: Floats, name: str, colour: str, span: tuple[float, float], bins: int = 60
) -> Spec:
    """A histogram of shares as a line, so that several can overlap."""
    counts, edges = np.histogram(values, bins, span)
    return line(_middles(edges), counts / len(values), name, colour)


def cloud(x: Floats, y: Floats) -> Spec:
    """Points while they can be told apart, and beyond that their density on a log scale."""
    if len(x) <= _MOST_DOTS:
        marker = {"color": style.FORECAST, "size": 5, "opacity": 0.45}
        return dots(x, y, "", style.FORECAST, marker=marker, showlegend=False)
    counts, across, up = np.histogram2d(x, y, (_bins(x), _bins(y)))
    return _trace("heatmap", _middles(across), _middles(up), "") | {
        "z": np.log(np.where(counts > 0, counts, np.nan)).T.round(1),
        "colorscale": style.DENSITY,
        "showscale": False,
        "hoverinfo": "skip",
    }


def guide(**position: float) -> Spec:
    """A dotted line across a chart, at `x=` or `y=`, for the layout's `shapes`."""
    ((along, value),) = position.items()
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": value, f"{along}1": value, f"{across}0": 0, f"{across}1": 1}
    stroke = {"color": style.ACTUAL, "width": 1, "dash": "dot"}
    return {"type": "line", f"{across}ref": "paper", "line": stroke, **ends}


def _trace(kind: str, x: ArrayLike, y: ArrayLike, name: str) -> Spec:
    return {"type": kind, "x": np.asarray(x), "y": np.asarray(y), "name": literal(name)}


def _bins(values: Floats) -> int:
    """Fewer for values on a coarse grid, where finer bins would leave empty stripes."""
    return int(np.clip(len(np.unique(values[:5_000])) // 2, 8, _DENSITY_BINS))


def _middles(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2
