"""Steps that a known column marks as closed, such as `open` = 0: their demand is always zero."""

from collections.abc import Iterator, Sequence

import numpy as np

from nightcast.arrays import Flags
from nightcast.data.panel import Panel
from nightcast.features.context import FeatureContext

Closure = tuple[str, float]
"""A known column, and its value on closed steps."""

_MOST_VALUES = 8
_SIGNIFICANCE = 1e-6


def find_closures(panel: Panel, columns: Sequence[str]) -> Iterator[Closure]:
    """Known values that have only come with zero demand, too often for it to be chance."""
    zero, nonzero = panel.target == 0, np.abs(panel.target) > 0
    if not zero.any():
        return
    zero_rate = (zero.sum(axis=1) + 1) / (zero.sum(axis=1) + nonzero.sum(axis=1) + 1)
    for name in columns:
        known = np.broadcast_to(panel.known[name][:, : panel.end], zero.shape)
        values = np.unique(known[zero])
        if len(values) > _MOST_VALUES:
            continue
        for value in values[~np.isin(values, known[nonzero])]:
            if (zero & (known == value)).sum(axis=1) @ np.log(zero_rate) < np.log(_SIGNIFICANCE):
                yield name, float(value)


def upheld_closures(panel: Panel, closures: Sequence[Closure]) -> Iterator[Closure]:
    """Those of other series, on which these have had no demand either."""
    for closure in closures:
        if not (closed_steps(panel, [closure])[:, : panel.end] & (np.abs(panel.target) > 0)).any():
            yield closure


def closed_steps(panel: Panel, closures: Sequence[Closure]) -> Flags:
    """[series or 1, column], to the end of the horizon."""
    closed = np.zeros((1, panel.times.shape[1]), bool)
    for name, value in closures:
        closed = closed | (panel.known[name] == value)
    return closed


def mask_closed(context: FeatureContext, closures: Sequence[Closure]) -> FeatureContext:
    """Closed steps as missing, so that they lower neither a model's level nor its lags."""
    if not closures:
        return context
    panel = context.panel
    # A series keeps its first actual, or it would have nothing to be forecast from.
    masked = closed_steps(panel, closures)[:, : panel.end] & (context.target.counts[:, :-1] > 0)
    return context.with_target(np.where(masked, np.nan, panel.target))
