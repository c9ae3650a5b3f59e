"""The range of a forecast: the job's bounds, and never negative unless the series has been."""

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.context import FeatureContext


def floor_at_zero(values: Floats, was_negative: Flags | bool) -> Floats:
    return np.maximum(values, limits_of(was_negative)[0])


def limits_of(
    was_negative: Flags | bool, bounds: tuple[float | None, float | None] = (None, None)
) -> tuple[Floats, float]:
    """The floor and the ceiling."""
    low, high = bounds
    floor = np.where(was_negative, -np.inf, 0.0) if low is None else np.array(low)
    return floor, np.inf if high is None else high


def was_negative(context: FeatureContext, origins: Ints) -> Flags:
    """[series, origin, 1]: whether an actual before that origin is below zero."""
    index = context.index(origins)
    return context.target.signed(index.series, index.origin)
