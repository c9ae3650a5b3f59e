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
    shared = static_attributes(panel).items()
    return {name: groups_by(panel, rows, name) for name, values in shared if forms_groups(values)}


def forms_groups(values: Floats) -> bool:
    return 1 < len(np.unique(values)) <= len(values) // 2


def groups_by(panel: Panel, rows: Ints, attribute: str) -> Ints:
    """The calendar groups, split by that attribute."""
    labels, codes = np.unique(panel.static[attribute], return_inverse=True)
    pairs = calendar_groups(panel, rows) * len(labels) + codes[rows]
    return np.unique(pairs, return_inverse=True)[1]
