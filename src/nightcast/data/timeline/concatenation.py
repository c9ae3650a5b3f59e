"""One panel of all series, from those of the partitions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightcast.arrays import Floats
from nightcast.data.align import recoded
from nightcast.data.archive import Archive
from nightcast.data.panel import Panel
from nightcast.data.timeline.filling import FilledPartition, FirstSeen


def first_seen(partitions: Sequence[FilledPartition], name: str) -> FirstSeen:
    """A column's labels, in order of first appearance."""
    found: dict[str, tuple[int, str]] = {}
    for partition in partitions:
        for label, place in partition.labels[name].items():
            found[label] = min(place, found.get(label, place))
    return dict(sorted(found.items(), key=lambda item: item[1]))


def concatenated(partitions: Sequence[FilledPartition]) -> Panel:
    """With the series sorted by name. The panels have the same columns and number of steps."""
    panels = [partition.panel for partition in partitions]
    categories = {name: tuple(first_seen(partitions, name)) for name in panels[0].categories}
    if len(panels) == 1 and categories == panels[0].categories:
        return panels[0]
    names = [name for panel in panels for name in panel.series]
    order = sorted(range(len(names)), key=names.__getitem__)
    rows = np.split(np.argsort(order), np.cumsum([len(panel.series) for panel in panels])[:-1])

    def stacked(arrays: Sequence[NDArray[Any]], may_be_shared: bool = False) -> NDArray[Any]:
        first = arrays[0]
        if may_be_shared and all(np.array_equal(a, first[:1], equal_nan=True) for a in arrays):
            return first
        whole = np.empty((len(names), first.shape[1]), first.dtype)
        for own, values in zip(rows, arrays, strict=True):
            whole[own] = values
        return whole

    def column(name: str) -> list[Floats]:
        if name not in categories:
            return [panel.inputs[name] for panel in panels]
        return [recoded(p.inputs[name], p.categories[name], categories[name])[0] for p in panels]

    def labels(name: str) -> tuple[str, ...]:
        every = [label for panel in panels for label in panel.attributes[name]]
        return tuple(every[row] for row in order)

    return replace(
        panels[0],
        series=tuple(names[row] for row in order),
        times=stacked([panel.times for panel in panels], may_be_shared=True),
        target=stacked([panel.target for panel in panels]),
        known={name: stacked(column(name), may_be_shared=True) for name in panels[0].known},
        observed={name: stacked(column(name)) for name in panels[0].observed},
        categories=categories,
        ended=frozenset(chain.from_iterable(panel.ended for panel in panels)),
        attributes={name: labels(name) for name in panels[0].attributes},
        excluded=dict(sorted(item for panel in panels for item in panel.excluded.items())),
        archive=Archive(tuple(file for panel in panels for file in panel.archive.files)),
    )
