"""Zeros from before a series was launched, which say nothing about its demand."""

import numpy as np

from nightcast.arrays import Flags, Ints
from nightcast.features.history import History

_CHANCE = 1e-4


def is_launch(zeros_before: Ints, zeros_since: Ints, actuals_since: Ints) -> Flags:
    """Whether the zeros before the first sale are too many to be chance, given those since."""
    # Three more zeros, so that one late sale of a slow item is not taken for a launch.
    chance = ((zeros_since + 3) / (actuals_since + 3)) ** zeros_before
    return np.asarray((chance < _CHANCE) & (actuals_since > 2 * zeros_since + 2))


def launch_columns(past: History, origins: Ints) -> Ints:
    """[series, origin]: the column of the launch as judged at each origin, and 0 for none."""
    first = np.maximum((past.largest > 0).argmax(axis=1, keepdims=True) - 1, 0)
    first = np.minimum(first, origins)
    before = np.take_along_axis(past.zeros, first, axis=1)
    launched = is_launch(before, past.zeros[:, origins] - before, past.counts[:, origins] - before)
    return np.where(launched, first, 0)
