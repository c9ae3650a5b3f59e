"""A chart: marks between two axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nightcast.arrays import Floats
from nightcast.report import marks, style
from nightcast.report.marks import Spec, literal
from nightcast.report.wording import shortened

_MOST_TICKS = 12


@dataclass(frozen=True, eq=False)
class Chart:
    traces: Sequence[Spec]
    layout: Spec
    height: int
    title: str
    least_width: int = 0
    """On a narrower screen it scrolls sideways."""


def chart(
    traces: Sequence[Spec], x: Spec, y: Spec, height: int = 280, title: str = "", **layout: Any
) -> Chart:
    named = sum(1 for trace in traces if trace.get("name") and trace.get("showlegend", True))
    usual = {"xaxis": x, "yaxis": y, "showlegend": named > 1, "hovermode": "x unified"}
    return Chart(traces, usual | {"dragmode": False} | layout, height, title)


def by_label(trace: Spec, labels: Sequence[str], x: Spec, title: str = "", row: int = 26) -> Chart:
    """A row of that height for each label, the first on top."""
    y = label_axis("", labels, range=[len(labels) - 0.5, -0.5], showgrid=False)
    x = x | {"showgrid": True, "zeroline": True}
    named = trace | marks.named_points("x", labels)
    return chart([named], x, y, 70 + row * len(labels), title, hovermode="closest")


def ranking(labels: Sequence[str], values: Floats, x: Spec) -> Chart:
    """Horizontal bars, the first on top."""
    trace = marks.bars(values, np.arange(len(labels)), "", style.FORECAST, "h")
    return by_label(trace, labels, x)


def axis(title: str, size: float = 0, **settings: Any) -> Spec:
    """`size` is the magnitude of the values, which decides how many digits a tooltip shows."""
    return {
        "title": {"text": literal(shortened(title, 44))},
        "fixedrange": True,
        "hoverformat": ",.0f" if size >= 100 else ",.4~r",
    } | settings


def share_axis(title: str, **settings: Any) -> Spec:
    return axis(title, tickformat=".1~%", hoverformat=".1~%", rangemode="tozero") | settings


def time_axis(title: str, hours: bool, **settings: Any) -> Spec:
    """`hours` is whether the time of day matters."""
    return axis(title, type="date", hoverformat="%a %-d %b %Y" + ", %H:%M" * hours) | settings


def label_axis(title: str, labels: Sequence[str], **settings: Any) -> Spec:
    """Values on this axis are positions in `labels`, so a label is never taken for a number."""
    ticks = [literal(shortened(label, 24)) for label in labels]
    return axis(title, tickvals=list(range(len(ticks))), ticktext=ticks, zeroline=False) | settings


def group_axis(title: str, labels: Sequence[str]) -> Spec:
    """A horizontal `label_axis` that leaves some labels to the tooltip when they would collide."""
    every = label_axis(title, labels, range=[-0.5, len(labels) - 0.5])
    if len(labels) <= _MOST_TICKS:
        return every
    aliases = dict(zip(map(str, every.pop("tickvals")), every.pop("ticktext"), strict=True))
    return every | {"labelalias": aliases, "dtick": -(-len(labels) // 8)}
