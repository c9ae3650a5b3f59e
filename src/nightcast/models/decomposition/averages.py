"""Averages that skip gaps. Arrays are [series, origin, ..., time]."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.sparse import csr_array

from nightcast.arrays import Floats, Ints

TINY = 1e-12


def zero_filled(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0, values)


def average(values: Floats, weights: Floats | float = 1.0, axis: int = -1) -> Floats:
    """Keeps the axis. 0 where nothing is present."""
    missing = np.isnan(values)
    weights = np.where(missing, 0, weights)
    total = np.vecdot(np.where(missing, 0, values), weights, axis=axis)  # type: ignore[call-overload]
    weight = weights.sum(axis=axis, keepdims=True)
    return np.asarray(np.expand_dims(total, axis) / np.where(weight > 0, weight, 1))


def median(values: Floats, axis: int = -1) -> Floats:
    """Keeps the axis. NaN where nothing is present. Many times faster than `np.nanmedian`."""
    ordered, count = np.sort(values, axis), (~np.isnan(values)).sum(axis=axis, keepdims=True)
    below = np.take_along_axis(ordered, np.maximum(count - 1, 0) // 2, axis)
    return np.asarray((below + np.take_along_axis(ordered, count // 2, axis)) / 2)


def moving_average(values: Floats, span: int) -> Floats:
    """Centred, and over fewer steps at the ends. An even span gives the 2×`span` average."""
    pair = np.stack([zero_filled(values), ~np.isnan(values)])
    sums = uniform_filter1d(pair, span, mode="constant")
    if span % 2 == 0:
        sums += uniform_filter1d(pair, span, mode="constant", origin=-1)
    return np.asarray(sums[0] / np.where(sums[1] > 0.1 / span, sums[1], np.nan))


def decay(length: int, half_life: float) -> Floats:
    """Weights that end in 1."""
    return np.asarray(0.5 ** (np.arange(length)[::-1] / half_life))


def empty_steps(values: Floats, season: int = 1) -> int:
    """How many of the first steps are gaps in every series, in whole seasons.

    A history shorter than the window leaves them, and they can be skipped.
    """
    return int(np.isnan(values).all(axis=(0, 1)).argmin()) // season * season


def by_cycle(values: Floats, season: int) -> Floats:
    """Splits the last axis, which spans whole seasons, into [cycle, point of the season]."""
    return values.reshape(*values.shape[:-1], -1, season)


def zero_share(values: Floats, weights: Floats | float = 1.0) -> Floats:
    return average(np.where(np.isnan(values), np.nan, values == 0), weights)


def group_sum(values: Floats, groups: Ints) -> Floats:
    """For each series, the sum over its group. `groups` holds codes from 0."""
    count = len(groups)
    members = csr_array((np.ones(count), (groups, np.arange(count))))
    return np.asarray((members @ values.reshape(count, -1))[groups].reshape(values.shape))


def group_mean(values: Floats, groups: Ints, weights: Floats | float = 1.0) -> Floats:
    """For each series, the mean over its group. NaN where nothing is present."""
    weights = ~np.isnan(values) * weights
    total = group_sum(weights, groups)
    return group_sum(zero_filled(values) * weights, groups) / np.where(total > 0, total, np.nan)
