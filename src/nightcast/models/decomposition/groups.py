"""Which series share estimates. A group is a code from 0 for each series."""

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import Panel

_MOST_ATTRIBUTES = 6


def calendar_groups(panel: Panel, rows: Ints) -> Ints:
    """Series that end at the same time. For others, one column is another season or the future."""
    starts = np.broadcast_to(panel.times[:, 0], len(panel.series))
    return np.unique(starts[rows], return_inverse=True)[1]


def static_attributes(panel: Panel) -> dict[str, Floats]:
    """Those that some series share: one that only names a series would be learned by heart."""
    shared = [(n, v) for n, v in panel.static.items() if len(np.unique(v)) < len(v)]
    return dict(shared[:_MOST_ATTRIBUTES])


def static_groups(panel: Panel, rows: Ints) -> dict[str, Ints]:
    """The calendar groups, split by each attribute whose values several series share."""
    groups: dict[str, Ints] = {}
    for name, values in static_attributes(panel).items():
        labels, codes = np.unique(values, return_inverse=True)
        if 1 < len(labels) <= len(values) // 2:
            pairs = calendar_groups(panel, rows) * len(labels) + codes[rows]
            groups[name] = np.unique(pairs, return_inverse=True)[1]
    return groups
