"""A chart: marks between two axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nightcast.arrays import Floats
from nightcast.report import marks, style
from nightcast.report.marks import Spec


@dataclass(frozen=True, eq=False)
class Chart:
    marks: Sequence[Spec]
    x: Spec
    y: Spec
    height: int = 260
    title: str = ""
    stacked: bool = False
    """Whether bars are stacked, and not side by side."""
    legend: bool = True
    zoom: bool = False
    sideways: bool = False
    """Whether the marks' `x` runs down the left side, and their `y` along the bottom."""


def by_label(mark: Spec, labels: Sequence[str], y: Spec, title: str = "", row: int = 26) -> Chart:
    """A row of that height for each label, the first on top."""
    return Chart([mark], label_axis("", labels), y, 36 + row * len(labels), title, sideways=True)


def ranking(labels: Sequence[str], values: Floats, y: Spec) -> Chart:
    """Horizontal bars, the first on top."""
    return by_label(marks.bars(np.arange(len(labels)), values, "", style.FORECAST), labels, y)


def axis(title: str, **settings: Any) -> Spec:
    """Settings: `zero` to include it, a fixed `range`, a dotted `guide` at a value, `whole` ticks,
    `reversed`, `log`, and the value to `start` at on a wide screen, or on a `narrow` one."""
    return {"title": title, **settings}


def share_axis(title: str, **settings: Any) -> Spec:
    return axis(title, share=True, zero=True, **settings)


def time_axis(title: str, hours: bool, **settings: Any) -> Spec:
    """`hours` is whether the time of day matters."""
    return axis(title, time=True, hours=hours, **settings)


def label_axis(title: str, labels: Sequence[str]) -> Spec:
    """Values on this axis are positions in `labels`."""
    return axis(title, labels=list(labels), range=[-0.5, len(labels) - 0.5])
