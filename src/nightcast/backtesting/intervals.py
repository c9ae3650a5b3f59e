"""Conformal prediction intervals from earlier out-of-sample errors.

A small regression says how large an error to expect of each forecast. Quantiles of the earlier
errors, each divided by what was expected of it, then say how many times that to go either way.
"""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints

_POWERS = np.array([0.6, 0.15, 0.3])
"""How errors usually grow with each of an outlook's signs. The data adjusts these."""
_LEAST_POWERS = np.array([0.05, 0.02, 0.0])
_FIRMNESS = 100
"""How many errors the usual powers are worth."""
_SHARED_ERRORS = 5
"""How many of a series' own errors the mean error of all series is worth."""
_FITTED_ERRORS = 5_000
_HALF_LIFE_ORIGINS, _HALF_LIFE_STEPS = 7, 50
_OPTIMISM = 1.03
"""The same errors set the weights, the powers and the quantiles, so they run a little small."""


@dataclass(frozen=True, eq=False)
class Outlook:
    """What is known of a forecast's uncertainty when it is made, as [series, origin, step]."""

    forecast: Floats
    level: Floats
    """Each series' recent magnitude at each origin."""
    signs: Floats
    """[sign, ...], as logarithms: the forecast's size, its step and the members' disagreement."""

    @classmethod
    def of(cls, members: Floats, weights: Floats, level: Floats) -> "Outlook":
        forecast = (weights * members).sum(axis=0)
        signs = [np.abs(forecast) / level + 0.03, np.arange(1.0, forecast.shape[-1] + 1)]
        if len(members) > 1:
            apart = (np.sqrt(weights) * np.abs(members - forecast)).sum(axis=0) / level
            signs.append(apart + 0.5 * apart.mean(axis=-1, keepdims=True) + 1e-4)
        return cls(forecast, level, np.array(np.broadcast_arrays(*map(np.log, signs))))


@dataclass(frozen=True, eq=False)
class Calibration:
    powers: Floats
    scale: Floats
    """[series]: the size of its errors lately, once the signs are allowed for."""
    below: float
    above: float

    @classmethod
    def of(cls, outlook: Outlook, actual: Floats, coverage: float) -> "Calibration":
        count, origins, horizon = actual.shape
        errors = (actual - outlook.forecast) / outlook.level
        # A series that never erred, such as one of zeros, would narrow the bounds of the rest.
        erred = (np.abs(errors) > 0).any(axis=(1, 2), keepdims=True)
        seen = np.flatnonzero(~np.isnan(errors) & erred)
        errors, signs = errors.ravel()[seen], outlook.signs.reshape(len(outlook.signs), -1)[:, seen]
        if not len(seen):
            return cls(_POWERS[: len(signs)], np.ones(count), 0.0, 0.0)
        series, origin = np.divmod(seen // horizon, origins)
        powers = _fit_powers(np.abs(errors), signs, series, count)
        errors = errors / np.exp(powers @ signs)
        scale = _sizes(np.abs(errors), np.ones(len(errors)), series, count)
        flawless = ~erred.ravel() & (actual == outlook.forecast).any(axis=(1, 2))
        half_life = max(_HALF_LIFE_ORIGINS, _HALF_LIFE_STEPS / horizon)
        recency = (0.5 ** (np.arange(origins)[::-1] / half_life))[origin]
        lately = _sizes(np.abs(errors), recency, series, count)
        return cls(powers, lately * ~flawless, *_reach(errors / scale[series], coverage))

    def bounds(self, outlook: Outlook) -> tuple[Floats, Floats]:
        growth = np.exp(np.tensordot(self.powers, outlook.signs, axes=1))
        spread = self.scale[:, None, None] * outlook.level * growth
        return outlook.forecast - self.below * spread, outlook.forecast + self.above * spread


def conformal_quantile(scores: Floats, coverage: float) -> float:
    """The score that a new one stays under with probability `coverage`; 0 without scores."""
    if not len(scores):
        return 0.0
    rank = min(int(np.ceil((len(scores) + 1) * coverage)), len(scores)) - 1
    return float(np.partition(scores, rank)[rank])


def _fit_powers(sizes: Floats, signs: Floats, series: Ints, count: int) -> Floats:
    """One scoring step of a gamma regression within series, from the usual powers."""
    usual = _POWERS[: len(signs)]
    ratio = sizes / np.exp(usual @ signs)
    ratio /= _sizes(ratio, np.ones(len(ratio)), series, count)[series]
    rows = np.maximum(np.bincount(series), 1)
    means = np.array([np.bincount(series, sign) / rows for sign in signs])
    # Steps of the golden ratio spread evenly, whatever the horizon.
    sample = (np.arange(_FITTED_ERRORS) * 0.618034 % 1 * len(sizes)).astype(int)
    sample = sample if len(sizes) > _FITTED_ERRORS else np.arange(len(sizes))
    centred = signs[:, sample] - means[:, series[sample]]
    gram = centred @ centred.T + _FIRMNESS * np.eye(len(usual))
    change = np.linalg.solve(gram, centred @ (np.minimum(ratio[sample], 4) - 1))
    return np.asarray(np.clip(usual + change, _LEAST_POWERS[: len(usual)], 1))


def _sizes(sizes: Floats, weights: Floats, series: Ints, count: int) -> Floats:
    """[series]: the weighted mean, pulled to that of all series where it rests on few errors."""
    total, weight = np.bincount(series, sizes * weights, count), np.bincount(series, weights, count)
    # In logarithms, since one series' errors may be a thousandth of another's.
    weight = weight * (total > 0)
    own = np.log(np.divide(total, weight, out=np.ones(count), where=weight > 0))
    shared = np.average(own, weights=weight)
    return np.asarray(np.exp((weight * own + _SHARED_ERRORS * shared) / (weight + _SHARED_ERRORS)))


def _reach(scores: Floats, coverage: float) -> tuple[float, float]:
    """How far below and above to go. A tail alone is noisy, so each is averaged with both."""
    both = conformal_quantile(np.abs(scores), coverage)
    below, above = (
        (both + max(conformal_quantile(side * scores, (1 + coverage) / 2), 0)) / 2 + 1e-12
        for side in (-1, 1)
    )
    stretch = _OPTIMISM * conformal_quantile(np.maximum(scores / above, -scores / below), coverage)
    return below * stretch, above * stretch
