"""What a chart draws, as plain dictionaries for `templates/charts.js`. NaN leaves a gap."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nightcast.arrays import Floats
from nightcast.report import style

Spec = dict[str, Any]

_MOST_DOTS = 1_500
_MOST_MARKERS = 48
_DENSITY_BINS = 36


def line(
    x: ArrayLike, y: ArrayLike, name: str, colour: str, width: float = 1.8, dotted: bool = False
) -> Spec:
    """A point between two gaps is drawn as a dot."""
    return _mark("line", x, y, name, colour) | {"width": width, "dotted": dotted}


def marked_line(x: ArrayLike, y: ArrayLike, name: str, colour: str) -> Spec:
    """A line that shows its points while they are few."""
    return line(x, y, name, colour) | {"radius": 3 if np.size(x) <= _MOST_MARKERS else 0}


def band(lower: Floats, upper: Floats, name: str) -> Spec:
    """To add to a line: a shaded interval around it."""
    return {"lower": lower, "upper": upper, "band": name}


def dots(x: ArrayLike, y: ArrayLike, name: str, colour: str, radius: float = 4) -> Spec:
    """With `lower` and `upper` added, each has whiskers; with `labels`, its own tooltip."""
    return _mark("dots", x, y, name, colour) | {"radius": radius}


def bars(x: ArrayLike, y: ArrayLike, name: str, colour: str) -> Spec:
    return _mark("bars", x, y, name, colour)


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
    """Points while they can be told apart, and beyond that the count in each cell of a grid."""
    if len(x) <= _MOST_DOTS:
        return dots(x, y, "", style.FAINT, radius=2.5)
    counts, across, up = np.histogram2d(x, y, (_edges(x), _edges(y)))
    return _mark("cells", across, up, "", style.FORECAST) | {"counts": counts.ravel()}


def _mark(kind: str, x: ArrayLike, y: ArrayLike, name: str, colour: str) -> Spec:
    return {"kind": kind, "x": np.asarray(x), "y": np.asarray(y), "name": name, "colour": colour}


def _edges(values: Floats) -> Floats:
    """Bins that hold a whole number of the values' own steps, since others leave stripes."""
    distinct = np.unique(values)
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else 1.0
    span = distinct[-1] - distinct[0] + step
    width = step * np.ceil(span / step / _DENSITY_BINS)
    return np.asarray(distinct[0] - step / 2 + width * np.arange(np.ceil(span / width) + 1))


def _middles(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2
