"""Plotly's traces as plain dictionaries, which cost nothing to import or build.

Plotly reads tags and placeholders in its text, so every label passes through `literal`.
"""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nightcast.arrays import Floats
from nightcast.report import style

Spec = dict[str, Any]

_MOST_DOTS = 1_500
_MOST_MARKERS = 48
_DENSITY_BINS = 36


def literal(text: str) -> str:
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def line(
    x: ArrayLike, y: ArrayLike, name: str, colour: str, dash: str = "solid", width: float = 1.8
) -> Spec:
    stroke = {"color": colour, "width": width, "dash": dash}
    return _trace("scatter", x, y, name) | {"mode": "lines", "line": stroke}


def marked_line(x: ArrayLike, y: ArrayLike, name: str, colour: str) -> Spec:
    """A line that shows its points while they are few, so that a single one is not lost."""
    mode = "lines+markers" if np.size(x) <= _MOST_MARKERS else "lines"
    return line(x, y, name, colour) | {"mode": mode}


def band(x: ArrayLike, lower: Floats, upper: Floats, name: str) -> list[Spec]:
    hidden = {"showlegend": False, "legendgroup": "band"}
    edges = [
        line(x, bound, label, style.INTERVAL, width=0) | hidden
        for label, bound in (("Upper bound", upper), ("Lower bound", lower))
    ]
    # Plotly fills straight across a gap, so the shading is drawn apart and pinched shut there.
    gaps = np.isnan(lower)
    if gaps.any() and not gaps.all():
        middle = np.interp(np.arange(len(gaps)), np.flatnonzero(~gaps), (lower + upper)[~gaps] / 2)
        lower, upper = np.where(gaps, middle, lower), np.where(gaps, middle, upper)
    top, bottom = (
        line(x, bound, name, style.INTERVAL, width=0) | hidden | {"hoverinfo": "skip"}
        for bound in (upper, lower)
    )
    shaded = {"fill": "tonexty", "fillcolor": style.INTERVAL, "showlegend": True}
    return [*edges, top, bottom | shaded]


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str, size: int = 8) -> Spec:
    marker = {"color": colour, "size": size}
    return _trace("scatter", x, y, name) | {"mode": "markers", "marker": marker}


def whiskers(along: str, point: Floats, lower: Floats, upper: Floats) -> Spec:
    """To add to a trace: an interval around each point, `along` x or y."""
    reach = {"arrayminus": point - lower, "array": upper - point}
    return {f"error_{along}": reach | {"type": "data", "thickness": 1.5, "width": 3}}


def named_points(along: str, labels: Sequence[str]) -> Spec:
    """To add to a trace: a tooltip with each point's label, and its value `along` x or y."""
    return {
        "hovertext": [literal(label) for label in labels],
        "hovertemplate": "%{hovertext}: %{" + along + "}<extra></extra>",
    }


def bars(x: ArrayLike, y: ArrayLike, name: str, colour: str, orientation: str = "v") -> Spec:
    return _trace("bar", x, y, name) | {"marker": {"color": colour}, "orientation": orientation}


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
        return dots(x, y, "", style.FAINT, size=5)
    counts, across, up = np.histogram2d(x, y, (_edges(x), _edges(y)))
    return _trace("heatmap", across, up, "") | {
        "z": np.log(np.where(counts > 0, counts, np.nan)).T.round(1),
        "colorscale": style.DENSITY,
        "showscale": False,
        "hoverinfo": "skip",
    }


def guide(along: str, value: float) -> Spec:
    """For a layout's `shapes`: a dotted line across the chart, at that value `along` x or y."""
    across = "y" if along == "x" else "x"
    ends = {f"{along}0": value, f"{along}1": value, f"{across}0": 0, f"{across}1": 1}
    stroke = {"color": style.ACTUAL, "width": 1, "dash": "dot"}
    return {"type": "line", f"{across}ref": "paper", "line": stroke, **ends}


def _trace(kind: str, x: ArrayLike, y: ArrayLike, name: str) -> Spec:
    return {"type": kind, "x": np.asarray(x), "y": np.asarray(y), "name": literal(name)}


def _edges(values: Floats) -> Floats:
    """Bins that hold a whole number of the values' own steps, since others leave stripes."""
    distinct = np.unique(values)
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 1.0
    span = distinct[-1] - distinct[0] + step
    width = step * np.ceil(span / step / _DENSITY_BINS)
    return np.asarray(distinct[0] - step / 2 + width * np.arange(np.ceil(span / width) + 1))


def _middles(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2
