"""Values that say nothing about what comes next. Time is the last axis."""

import numpy as np

from nightcast.arrays import Floats
from nightcast.features.launches import is_launch
from nightcast.models.decomposition.averages import average

_OUTLIER = 4.0
"""Mean absolute changes by which a value must stand out from its neighbours to be clipped."""


def since_launch(actual: Floats) -> Floats:
    """Hides leading zeros that are too many to be chance, given the share of zeros after them."""
    started, zero = np.logical_or.accumulate(np.abs(actual) > 0, axis=-1), actual == 0
    before, after, steps = (
        flags.sum(axis=-1, keepdims=True)
        for flags in (zero & ~started, zero & started, started & ~np.isnan(actual))
    )
    return np.where(is_launch(before, after, steps) & ~started, np.nan, actual)


def without_outliers(values: Floats) -> Floats:
    """Clips a value that is far from both neighbours. Two in a row are taken as a new level."""
    changes = np.abs(np.diff(values))
    usual = average(np.minimum(changes, _OUTLIER * average(changes)))
    before = np.concatenate([values[..., 2:3], values[..., :-1]], axis=-1)
    after = np.concatenate([values[..., 1:], values[..., -3:-2]], axis=-1)
    low, high = np.fmin(before, after), np.fmax(before, after)
    outlier = (values < low - _OUTLIER * usual) | (values > high + _OUTLIER * usual)
    return np.where(outlier, np.clip(values, low - usual, high + usual), values)
