"""The one rule on the range of a forecast: demand that has never been negative stays so."""

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.context import FeatureContext


def floor_at_zero(values: Floats, was_negative: Flags | bool) -> Floats:
    return np.where(was_negative, values, np.maximum(values, 0.0))


def was_negative(context: FeatureContext, origins: Ints) -> Flags:
    """[series, origin, 1]: whether an actual before that origin is below zero."""
    index = context.index(origins)
    return context.target.signed(index.series, index.origin)
