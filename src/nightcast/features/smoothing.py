"""Means and medians along time."""

import numpy as np

from nightcast.arrays import Floats

_PRIOR_WEIGHT = 1e-3
_WEEKS_AROUND = 3


def smooth(
    values: Floats,
    weights: Floats | float,
    half_life: float,
    season: int = 1,
    prior: Floats | float = 0.0,
) -> Floats:
    """[series, column]: the mean of the values so far at the same point of `season`.

    `half_life` counts seasons. Where little weight is left, as in a gap, it fades to `prior`.
    """
    from scipy.signal import lfilter  # Slow to import, and only the hybrids need it.

    (count, length), keep = values.shape, 0.5 ** (1 / half_life)
    pair = np.zeros((2, count, length + -length % season))
    pair[0, :, :length], pair[1, :, :length] = values * weights, weights
    sums = lfilter([1.0], [1.0, -keep], pair.reshape(2, count, -1, season), axis=2)
    total, weight = sums.reshape(2, count, -1)[:, :, :length]
    return np.asarray((total + _PRIOR_WEIGHT * prior) / (weight + _PRIOR_WEIGHT))


def mean_of(values: Floats, weights: Floats | bool = True) -> Floats:
    """[series, 1]: the weighted mean of the values present, and 0 where there are none."""
    weights = ~np.isnan(values) * weights
    total = (np.nan_to_num(values) * weights).sum(axis=1, keepdims=True)
    return np.asarray(total / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12))


def median_present(values: Floats) -> Floats:
    """Along the last axis, of the values that are not NaN; NaN where there are none."""
    count = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0), count], axis=-1) // 2
    return np.asarray(np.take_along_axis(np.sort(values), middle, axis=-1).mean(axis=-1))


def usual_for_week(values: Floats, week: int) -> Floats:
    """[series, column]: the median of the same time in the weeks before and after."""
    reach, length = _WEEKS_AROUND * week, values.shape[1]
    padded = np.pad(values, ((0, 0), (reach, reach)), constant_values=np.nan)
    around = [padded[:, at : at + length] for at in range(0, 2 * reach + 1, week) if at != reach]
    return median_present(np.stack(around, axis=-1))
