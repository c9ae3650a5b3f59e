"""Conformal prediction intervals from earlier out-of-sample errors.

A gamma regression predicts the size of each forecast's error. The bounds are quantiles of the
earlier errors, each divided by its predicted size (normalised conformal prediction).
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
_SHARED_ERRORS = 5
"""The weight of the mean over all series, in errors of one series."""
_FITTED_ERRORS = 5_000
_HALF_LIFE_ORIGINS, _HALF_LIFE_STEPS = 7, 50
_WIDENING = 1.03
"""The same errors set the weights, exponents and quantiles, so they run a little small."""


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
class ConformalIntervals:
    exponents: Floats
    scale: Floats
    """[series]: the recent size of its normalised errors."""
    multiples: Floats
    """[level]: of the predicted size, from the forecast to each quantile."""

    @classmethod
    def of(cls, inputs: ErrorPredictors, actual: Floats) -> "ConformalIntervals":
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
            return cls(_EXPONENTS[: len(predictors)], np.ones(count), np.zeros(len(LEVELS)))
        series, origin = np.divmod(seen // horizon, origins)
        exponents = _fit_exponents(np.abs(errors), predictors, series, count)
        errors = errors / np.exp(exponents @ predictors)
        scale = _shrunk_means(np.abs(errors), np.ones(len(errors)), series, count)
        exact = ~erred.ravel() & (actual == inputs.forecast).any(axis=(1, 2))
        half_life = max(_HALF_LIFE_ORIGINS, _HALF_LIFE_STEPS / horizon)
        recency = (0.5 ** (np.arange(origins)[::-1] / half_life))[origin]
        recent = _shrunk_means(np.abs(errors), recency, series, count)
        return cls(exponents, recent * ~exact, _multiples(errors / scale[series]))

    def quantiles(self, inputs: ErrorPredictors) -> Floats:
        """[series, origin, step, level]."""
        growth = np.exp(np.tensordot(self.exponents, inputs.predictors, axes=1))
        spread = self.scale[:, None, None] * inputs.level * growth
        return np.asarray(inputs.forecast[..., None] + spread[..., None] * self.multiples)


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


def _multiples(scores: Floats) -> Floats:
    below, above = np.transpose(
        [_quantiles(scores, 2 * level - 1) for level in LEVELS[MEDIAN + 1 :]]
    )
    return np.sort(np.concatenate([-below, [0], above]))


def _quantiles(scores: Floats, coverage: float) -> tuple[float, float]:
    """The lower and upper multiples. One tail is noisy, so each is averaged with the two-sided."""
    both = conformal_quantile(np.abs(scores), coverage)
    below, above = (
        (both + max(conformal_quantile(side * scores, (1 + coverage) / 2), 0)) / 2 + 1e-12
        for side in (-1, 1)
    )
    stretch = _WIDENING * conformal_quantile(np.maximum(scores / above, -scores / below), coverage)
    return below * stretch, above * stretch
