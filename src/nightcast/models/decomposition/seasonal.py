"""Seasonal shapes, shrunk toward the panel's as far as a series' own cycles disagree."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from nightcast.arrays import Floats, Ints
from nightcast.models.decomposition.averages import (
    TINY,
    average,
    by_cycle,
    decay,
    group_mean,
    median,
    zero_filled,
)

_HALF_LIVES = {0.5: 2.0, 1.5: 0.0, 4.0: 0.0, 10.0: 0.0}
"""In cycles, each with its penalty: the shortest all but copies the last cycle, noise included."""
_CLIP = 3.0
"""Values are held within this many mean deviations of the median at their point of the season."""
_LOADING_PRIOR = 2.0
_COMMON_NOISE, _OWN_NOISE = 0.3, 0.7
"""The share taken as noise when there is only one cycle: of a shape, and of a deviation from it."""
_CAUTION = 1.5
_BAND = 5


def seasonal_shape(
    detrended: Floats, season: int, groups: Ints, subgroups: Iterable[Ints], window: int = 0
) -> Floats:
    """[series, origin, season], starting at the origin's point of the season.

    `detrended` is [series, origin, time] and spans whole seasons. The shape of each series' group,
    corrected by those of its subgroups, is the prior for its own. `window` is the number of cycles
    with any empty ones before them.
    """
    cycles = _clipped(by_cycle(detrended, season))
    recency = _recency(cycles, groups, window or cycles.shape[2])
    own = _mean_cycle(cycles, recency)[:, :, None]
    # Noisy series say less about the common shape.
    spread = average(np.abs(detrended))[..., None]
    weights = 1 / (spread + group_mean(spread, groups) + TINY)
    common = group_mean(cycles, groups, weights)
    shared = _mean_cycle(common, recency)[:, :, None]
    loading = _loading(np.where(np.isnan(cycles).all(2, keepdims=True), np.nan, own), shared)
    prior = loading * _shrunk(common, recency, _COMMON_NOISE)[:, :, None]
    for subgroup in subgroups:
        left = group_mean(cycles - prior, subgroup, weights)
        prior = prior + _shrunk(left, recency, _OWN_NOISE)[:, :, None]
    alone = np.bincount(groups)[groups, None, None] == 1
    rest = np.where(alone, 0, _shrunk(cycles - prior, recency, _OWN_NOISE))
    return np.asarray(prior[:, :, 0] + rest)


def _recency(cycles: Floats, groups: Ints, window: int) -> Floats:
    """[series, origin, cycle, 1]: weights that fade as fast as best predicted the later cycles."""
    count = cycles.shape[2]
    present, filled = (~np.isnan(cycles)).astype(cycles.dtype), zero_filled(cycles)
    options = np.array([decay(window, half_life) for half_life in _HALF_LIVES])
    options = (options / options.sum(axis=1, keepdims=True))[:, -count:]
    losses = []
    for weights in options:
        earlier = np.tril(weights / weights[:, None], -1)
        total = earlier @ present
        errors = np.abs(cycles - earlier @ filled / np.where(total > 0, total, np.nan))
        losses.append(zero_filled(errors).sum(axis=-1) @ decay(count, window / 3))
    excess = np.log(np.stack(losses, axis=-1) + TINY)
    excess -= excess.min(axis=-1, keepdims=True)
    steps = np.sqrt(present.sum(axis=(2, 3)))[..., None]
    score = steps * (excess + group_mean(excess, groups)) + list(_HALF_LIVES.values())
    weights = softmax(-score, axis=-1) @ options
    return np.asarray(weights[..., None])


def _clipped(cycles: Floats) -> Floats:
    middle = median(cycles, axis=2)
    apart = np.abs(cycles - middle).reshape(*cycles.shape[:2], 1, -1)
    reach = _CLIP * average(np.minimum(apart, 3 * average(apart)))
    return np.clip(cycles, middle - reach, middle + reach)


def _mean_cycle(cycles: Floats, recency: Floats) -> Floats:
    shape = average(cycles, recency, axis=2)[:, :, 0]
    return np.asarray(shape - shape.mean(axis=-1, keepdims=True))


def _loading(own: Floats, shared: Floats) -> Floats:
    """How strongly a series follows the common shape: a regression with a prior of 1."""
    shared = shared * ~np.isnan(own)
    prior = _LOADING_PRIOR * average((own - shared) ** 2) + TINY
    product = (zero_filled(own) * shared).sum(axis=-1, keepdims=True)
    loading = (product + prior) / ((shared**2).sum(axis=-1, keepdims=True) + prior)
    return np.asarray(np.clip(loading, 0, 3))


def _shrunk(cycles: Floats, recency: Floats, assumed_noise: float) -> Floats:
    """The mean cycle, with each harmonic scaled by the share of its power that is not noise.

    The noise is measured between cycles. Up to about one cycle it cannot be, and is taken to be
    `assumed_noise` of the power.
    """
    shape, season = _mean_cycle(cycles, recency), cycles.shape[-1]
    weights = ~np.isnan(cycles) * recency
    total = weights.sum(axis=2, keepdims=True)
    weights /= total + TINY
    residuals = zero_filled(cycles - average(cycles, weights, axis=2))
    concentration = (weights**2).sum(axis=2)
    repeated = ((total[:, :, 0] > 0) * (1 - concentration)).sum(axis=-1, keepdims=True)
    scatter = (np.abs(np.fft.rfft(residuals * np.sqrt(weights))) ** 2).sum(axis=2)
    harmonics = np.fft.rfft(shape)
    power = np.abs(harmonics) ** 2
    measured = _banded(scatter) * concentration.sum(axis=-1, keepdims=True) / (repeated + 1e-6)
    trust = repeated / (repeated + 0.05 * season)
    power = (power + _banded(power)) / 2
    noise = _CAUTION * trust * measured + (1 - trust) * assumed_noise * power
    return np.fft.irfft(harmonics * np.clip(1 - noise / (power + TINY), 0, 1), season)


def _banded(spectrum: Floats) -> Floats:
    """Averaged over neighbouring harmonics, leaving out the constant."""
    banded = np.zeros_like(spectrum)
    banded[..., 1:] = uniform_filter1d(spectrum[..., 1:], _BAND, mode="reflect")
    return banded
