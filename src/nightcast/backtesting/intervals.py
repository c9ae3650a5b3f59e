"""Each quantile's distance from a point forecast, from earlier out-of-sample errors.

A gamma regression predicts the size of each forecast's error. A Laplace distribution of that size,
mixed with a model's own quantiles if it gives any, is then stretched at each level until it holds
its share of the earlier errors (normalised conformal prediction).
"""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.models.distribution import LEVELS, MEDIAN

_EXPONENTS = np.array([0.6, 0.15, 0.3])
"""The prior for how errors grow with each predictor."""
_LEAST_EXPONENTS = np.array([0.05, 0.02, 0.0])
_PRIOR_ERRORS = 100
"""The weight of that prior, in errors."""
_SHARED_ERRORS = 2.5
"""The weight of the mean over all series, in errors of one series."""
_FITTED_ERRORS = 5_000
_HALF_LIFE_ORIGINS, _HALF_LIFE_STEPS = 3, 25
_LAPLACE = -np.sign(LEVELS - 0.5) * np.log(1 - np.abs(2 * LEVELS - 1))
_ANCHOR = 0.8
"""The coverage at which the Laplace distribution is fitted to the errors."""
_LEARNED_SHARE, _LEARNED_SHARE_ALONE = 0.95, 0.6
"""The weight of a model's own quantiles: given very many series, and given one."""
_YOUTH = 4.0
"""With this many actuals, a series' errors are taken to have twice the variance."""
_GROWN = 4
"""With fewer actuals, a model's own quantiles count less: it has seen few such series."""
_PRIOR_ORIGINS, _PRIOR_LEARNED_ORIGINS = 5, 8
"""At so many origins 63% of a correction is applied; for a model's own quantiles, so many more."""
_PRIOR_TAIL_ERRORS = 3
_MOST_STRETCH = 4.0
_OPPOSITE_SHARE = 0.25
_MEDIAN_SHARES = (0.0, 0.3, 0.6, 0.9)
_PRIOR_SERIES = 20


@dataclass(frozen=True, eq=False)
class ErrorPredictors:
    """What is known of a forecast's uncertainty when it is made, as [series, origin, step]."""

    forecast: Floats
    level: Floats
    """Each series' recent magnitude at each origin."""
    predictors: Floats
    """[predictor, ...], as logarithms: the forecast's size, its step and the members' spread."""

    @classmethod
    def of(cls, members: Floats, weights: Floats, level: Floats) -> "ErrorPredictors":
        forecast = (weights * members).sum(axis=0)
        predictors = [np.abs(forecast) / level + 0.03, np.arange(1.0, forecast.shape[-1] + 1)]
        if len(members) > 1:
            spread_of_members = (np.sqrt(weights) * np.abs(members - forecast)).sum(axis=0) / level
            predictors.append(
                spread_of_members + 0.5 * spread_of_members.mean(axis=-1, keepdims=True) + 1e-4
            )
        return cls(forecast, level, np.array(np.broadcast_arrays(*map(np.log, predictors))))


@dataclass(frozen=True, eq=False)
class ErrorSizes:
    exponents: Floats
    scale: Floats
    """[series]: the recent size of its normalised errors."""
    usual_scale: Floats
    """[series]: the same over all the earlier origins alike."""
    own_scale: Floats
    """[series]: `scale`, not shrunk toward that of the others. 0 without errors."""

    @classmethod
    def of(cls, inputs: ErrorPredictors, actual: Floats) -> "ErrorSizes":
        count, origins, horizon = actual.shape
        errors = (actual - inputs.forecast) / inputs.level
        # A series that never erred, such as one of zeros, would narrow the bounds of the rest.
        erred = (np.abs(errors) > 0).any(axis=(1, 2), keepdims=True)
        seen = np.flatnonzero(~np.isnan(errors) & erred)
        errors, predictors = (
            errors.ravel()[seen],
            inputs.predictors.reshape(len(inputs.predictors), -1)[:, seen],
        )
        if not len(seen):
            return cls(_EXPONENTS[: len(predictors)], *np.zeros((3, count)))
        series, origin = np.divmod(seen // horizon, origins)
        exponents = _fit_exponents(np.abs(errors), predictors, series, count)
        errors = errors / np.exp(exponents @ predictors)
        scale = _shrunk_means(np.abs(errors), np.ones(len(errors)), series, count)
        exact = ~erred.ravel() & (actual == inputs.forecast).any(axis=(1, 2))
        half_life = max(_HALF_LIFE_ORIGINS, _HALF_LIFE_STEPS / horizon)
        recency = (0.5 ** (np.arange(origins)[::-1] / half_life))[origin]
        recent = _shrunk_means(np.abs(errors), recency, series, count)
        bound = conformal_quantile(np.abs(errors) / scale[series], _ANCHOR)
        # Where most errors are exactly zero, the few others must still count.
        unit = max(bound / -np.log(1 - _ANCHOR), 0.5)
        total, weight = (np.bincount(series, v, count) for v in (np.abs(errors) * recency, recency))
        own = total / np.where(weight > 0, weight, 1)
        return cls(exponents, recent * ~exact * unit, scale * ~exact * unit, own * unit)

    def predict(self, inputs: ErrorPredictors, usual: bool = False) -> Floats:
        """[series, origin, step]: the scale of a Laplace distribution of each error."""
        growth = np.exp(np.tensordot(self.exponents, inputs.predictors, axes=1))
        scale = self.usual_scale if usual else self.scale
        return np.asarray(scale[:, None, None] * inputs.level * growth)


def learned_share(series: int, weight: float) -> float:
    """How much members' own quantiles count, given their `weight` in the point forecast."""
    share = _LEARNED_SHARE - (_LEARNED_SHARE - _LEARNED_SHARE_ALONE) / np.sqrt(max(series, 1))
    # Those of a member that is far behind the rest are no guide to the ensemble's errors.
    return float(share * min(2 * weight, 1))


def offsets_of(
    size: Floats, history: Ints, learned: Floats | None = None, share: float = 0.0
) -> Floats:
    """[series, origin, step, level]: each quantile's distance from the median, before stretching.

    `history` is the number of actuals before each origin. `learned` are a model's own quantiles,
    which count by `share`.
    """
    offsets = (size * np.sqrt(1 + _YOUTH / np.maximum(history, 1)))[..., None] * _LAPLACE
    if learned is not None:
        own = learned - learned[..., MEDIAN, None]
        # A model that had nothing to learn from gives a single point.
        shares = share * own.any() * np.minimum(history / _GROWN, 1)
        offsets += shares[..., None] * (own - offsets)
    return np.asarray(offsets)


def stretch_factors(offsets: Floats, errors: Floats, share: float = 0.0) -> Floats:
    """[level]: by how much to multiply `offsets` so that each holds its share of the errors.

    Both are of earlier origins, and `errors` are the actuals minus the median. One origin's errors
    share their causes, so on few origins the factors stay near 1. `share` is as for `offsets_of`.
    """
    usable = ~np.isnan(errors) & (offsets[..., -1] > 0)
    if not (count := int(usable.sum())):
        return np.ones(len(LEVELS))
    offsets, tails = offsets[usable].T, np.minimum(LEVELS, 1 - LEVELS)
    ratios = errors[usable] / np.where(offsets == 0, np.inf, offsets)
    logs = _log_quantiles(ratios, 1 - tails)
    # One tail is noisy, so it borrows from the other. Both then stretch to hold their share.
    logs += _OPPOSITE_SHARE * (logs[::-1] - logs)
    ratios /= np.exp(logs)[:, None]
    both = _log_quantiles(np.maximum(ratios, ratios[::-1])[:MEDIAN], 1 - 2 * tails[:MEDIAN])
    logs += np.concatenate([both, [0], both[::-1]])
    trust = _trust(errors, _PRIOR_ORIGINS + share * _PRIOR_LEARNED_ORIGINS)
    logs *= trust * tails * count / (tails * count + _PRIOR_TAIL_ERRORS)
    return np.asarray(np.exp(logs))


def mean_mixing(medians: Floats, means: Floats, actuals: Floats) -> tuple[float, float]:
    """The weights of the median and the mean whose sum gave the least squared error earlier.

    A mean rests on the outer quantiles, which are the least certain. The median is scaled to the
    means' total, so that it adds no bias.
    """
    seen = ~np.isnan(actuals + means)
    if not min(totals := (means[seen].sum(), medians[seen].sum())) > 0:
        return 0.0, 1.0
    ratio = totals[0] / totals[1]
    errors = [means + share * (ratio * medians - means) - actuals for share in _MEDIAN_SHARES]
    losses = np.nansum(np.square(errors), axis=(2, 3))
    # Each series counts alike, whatever its size.
    best = _MEDIAN_SHARES[(losses / (losses.sum(axis=0) + 1e-300)).sum(axis=1).argmin()]
    share = best * _trust(actuals) * len(means) / (len(means) + _PRIOR_SERIES)
    return float(share * ratio), 1 - share


def mean_factor(means: Floats, actuals: Floats) -> float:
    """By how much to multiply means of a target that is never negative, given earlier ones.

    Only a bias that recurs from origin to origin is corrected.
    """
    seen = ~np.isnan(actuals)
    expected, actual = np.where(seen, means, 0).sum(axis=(0, 2)), np.nansum(actuals, axis=(0, 2))
    usable = (expected > 0) & (actual > 0)
    if usable.sum() < 2:
        return 1.0
    bias = np.log(actual[usable].sum() / expected[usable].sum())
    variance = np.log(actual[usable] / expected[usable]).var(ddof=1) / usable.sum()
    return float(np.exp(bias * _trust(actuals) * bias**2 / (bias**2 + variance + 1e-12)))


def conformal_quantile(scores: Floats, coverage: float) -> float:
    """The score that a new one stays under with probability `coverage`; 0 without scores."""
    if not len(scores):
        return 0.0
    rank = min(int(np.ceil((len(scores) + 1) * coverage)), len(scores)) - 1
    return float(np.partition(scores, rank)[rank])


def _fit_exponents(sizes: Floats, predictors: Floats, series: Ints, count: int) -> Floats:
    """One scoring step of a gamma regression within series, from the prior."""
    prior = _EXPONENTS[: len(predictors)]
    ratio = sizes / np.exp(prior @ predictors)
    ratio /= _shrunk_means(ratio, np.ones(len(ratio)), series, count)[series]
    rows = np.maximum(np.bincount(series), 1)
    means = np.array([np.bincount(series, predictor) / rows for predictor in predictors])
    # Steps of the golden ratio spread evenly, whatever the horizon.
    sample = (np.arange(_FITTED_ERRORS) * 0.618034 % 1 * len(sizes)).astype(int)
    sample = sample if len(sizes) > _FITTED_ERRORS else np.arange(len(sizes))
    centred = predictors[:, sample] - means[:, series[sample]]
    gram = centred @ centred.T + _PRIOR_ERRORS * np.eye(len(prior))
    change = np.linalg.solve(gram, centred @ (np.minimum(ratio[sample], 4) - 1))
    return np.asarray(np.clip(prior + change, _LEAST_EXPONENTS[: len(prior)], 1))


def _shrunk_means(sizes: Floats, weights: Floats, series: Ints, count: int) -> Floats:
    """[series]: the weighted mean, shrunk to that of all series where it rests on few errors."""
    total, weight = np.bincount(series, sizes * weights, count), np.bincount(series, weights, count)
    # In logarithms, since one series' errors may be a thousandth of another's.
    weight = weight * (total > 0)
    own = np.log(np.divide(total, weight, out=np.ones(count), where=weight > 0))
    shared = np.average(own, weights=weight)
    return np.asarray(np.exp((weight * own + _SHARED_ERRORS * shared) / (weight + _SHARED_ERRORS)))


def _log_quantiles(ratios: Floats, levels: Floats) -> Floats:
    """Of each row, at its level."""
    ranks = np.minimum((levels * ratios.shape[1]).astype(int), ratios.shape[1] - 1)
    found = np.sort(ratios, axis=1)[np.arange(len(levels)), ranks]
    return np.asarray(np.log(np.clip(found, 1 / _MOST_STRETCH, _MOST_STRETCH)))


def _trust(values: Floats, prior: float = _PRIOR_ORIGINS) -> float:
    origins = int((~np.isnan(values)).any(axis=(0, 2)).sum())
    return float(1 - np.exp(-origins / prior))
