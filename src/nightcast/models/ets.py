"""Damped-trend exponential smoothing of seasonally adjusted series."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from nightcast.arrays import Flags, Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns
from nightcast.models.decomposition.averages import (
    TINY,
    average,
    decay,
    empty_steps,
    group_mean,
    median,
    moving_average,
    zero_filled,
    zero_share,
)
from nightcast.models.decomposition.effects import select_terms
from nightcast.models.decomposition.windows import MANY_ZEROS, Decomposition, decompose

_ALPHAS = np.array([0.03, 0.08, 0.16, 0.3, 0.5, 0.75, 1.0])
_TREND_PENALTY = 1.0
_TREND_ACTUALS = 12
"""The slope of fewer actuals is mostly noise, and is shrunk toward zero."""
_TREND_LIMIT = 4.0
"""In median absolute changes."""
_SPARSE_PENALTY = 12.0
"""On fast smoothing of a series of mostly zeros, where two sales in a row are no new level."""
_EVIDENCE = 0.7
"""The power of the likelihood. Below 1, since the errors of a series are not independent."""
_PANEL_STEPS = 10.0
"""How many of a series' own errors the mean loss of all series is worth."""
_HALF_LIFE_WINDOWS = 0.6
_SCORED_SHARE = 0.25
"""Parameters are judged on the mean of this share of a horizon, not on one step."""


class ETS:
    """Every origin is estimated afresh from the window before it; a fit only picks known columns.

    The smoothing parameters are not optimised. The forecasts of a grid of them are averaged by
    likelihood, which is steadier on short series.
    """

    trends: tuple[tuple[float, float, float], ...] = (
        (0.0, 0.0, 0.0),
        (0.0, 1.0, 1.0),
        (0.1, 0.95, 1.0),
        (0.3, 0.85, 1.0),
    )
    """Beta, phi, and the share of the window's linear slope at which the trend starts."""

    def __init__(self, features: FeatureSet | None = None) -> None:
        self.features = features or FeatureSet()

    def fit(self, context: FeatureContext) -> Self:
        self.terms_ = select_terms(context.panel, known_columns(context, self.features))
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        rows = np.arange(len(context.panel.series))
        batches = decompose(context.panel, rows, origins, self.terms_)
        return np.concatenate([self.forecast(parts) * parts.size for parts in batches], axis=1)

    @classmethod
    def forecast(cls, parts: Decomposition) -> Floats:
        """[series, origin, step], in units of `parts.size`."""
        first = min(empty_steps(parts.adjusted), parts.length - 2)
        values, precision = parts.expand(parts.adjusted[..., first:]), parts.precision[..., first:]
        # The states are [trend, alpha, series, origin].
        beta, phi, share = np.array(cls.trends).T[:, :, None, None, None]
        support = np.minimum((~np.isnan(values)).sum(axis=-1) / _TREND_ACTUALS, 1) ** 2
        trend = share * support * linear_slope(values)[..., 0]
        level = _first_level(values, trend)
        alpha, zeros = _ALPHAS[:, None, None], zero_share(parts.actual)[..., 0]
        limit = _TREND_LIMIT * zero_filled(median(np.abs(np.diff(values))))[..., 0]
        states = holt(values, precision, level, trend, alpha, beta, phi, limit)
        excess, errors = _excess_loss(states, values, parts, zeros > MANY_ZEROS)
        penalty = _TREND_PENALTY * (share > 0) + _SPARSE_PENALTY * zeros * (alpha + beta)
        weights = softmax(-_EVIDENCE * excess * errors - penalty, axis=(0, 1))
        level, trend = ((weights * state).sum(axis=1)[..., None] for state in next(states))
        growth = np.cumsum(phi ** np.arange(parts.horizon), axis=-1) - 1
        return parts.recompose((level + trend * growth).sum(axis=0))


def holt(
    values: Floats,
    precision: Floats,
    level: Floats,
    trend: Floats,
    alpha: Floats,
    beta: Floats,
    phi: Floats,
    limit: Floats | float = np.inf,
) -> Iterator[tuple[Floats, Floats]]:
    """The one-step forecast and the damped trend in it: before each value, and after the last.

    `values` has time last, and `precision` scales its errors. The rest broadcast with one step of
    it. The states given hold until the first value, and run on through later gaps. The trend
    learns from errors up to `limit` only, or it would take a level shift for growth.
    """
    present = ~np.isnan(values)
    arrays = zero_filled(values), present * precision, np.logical_or.accumulate(present, axis=-1)
    gain, fade = alpha * beta, phi - 1
    for value, weight, started in zip(*map(_time_first, arrays), strict=True):
        yield level, trend
        if not started.any():
            continue
        error = (value - level) * weight
        trend = (trend + gain * np.minimum(np.maximum(error, -limit), limit)) * (1 + fade * started)
        level = level + alpha * error + (trend if started.all() else started * trend)
    yield level, trend


def linear_slope(values: Floats) -> Floats:
    """Per step, by least squares along the last axis, which is kept."""
    time = np.where(np.isnan(values), np.nan, np.arange(values.shape[-1]))
    time -= average(time)
    return average(time * values) / (average(time**2) + TINY)


def _first_level(values: Floats, trend: Floats) -> Floats:
    """The first values, smoothed backward at each alpha and moved back along the trend."""
    present = ~np.isnan(values)
    age = np.maximum(np.cumsum(present, axis=-1) - 1, 0)
    keep = np.clip(1 - _ALPHAS, 1e-3, 0.92)[:, None]
    weights = (keep ** np.arange(values.shape[-1]))[:, age] * present
    total = np.maximum(weights.sum(axis=-1), TINY)
    centre, lag = (np.vecdot(weights, array) / total for array in (zero_filled(values), age))
    return np.asarray(centre - trend * lag)


def _excess_loss(
    states: Iterator[tuple[Floats, Floats]], values: Floats, parts: Decomposition, sparse: Flags
) -> tuple[Floats, Floats]:
    """Each model's log loss above the best one's, and how many independent errors it rests on.

    Takes one of `states` for each value. The loss is shrunk toward the panel's.
    """
    span = max(int(parts.horizon * _SCORED_SHARE), 1)
    precision = parts.precision[..., -values.shape[-1] :]
    recency = ~np.isnan(values) * decay(values.shape[-1], _HALF_LIFE_WINDOWS * parts.length)
    size = np.sqrt(zero_filled(moving_average(np.abs(values), 13)) + 0.3)
    arrays = *_mean_ahead(values, precision, span), recency * precision / size
    # Absolute errors would favour copying the last value of a series that is mostly zero.
    loss, any_sparse = np.zeros(1), sparse.any()
    for ahead, lead, weight, (level, trend) in zip(*map(_time_first, arrays), states, strict=False):
        error = ahead - level
        error -= lead * trend
        np.abs(error, out=error)
        error *= weight * np.where(sparse, error, 1) if any_sparse else weight
        loss = np.add(error, loss, out=error)
    excess = np.log(loss + 1e-9) / (1 + sparse)
    excess = np.moveaxis(excess - excess.min(axis=(0, 1)), (2, 3), (0, 1))
    errors = recency.sum(axis=-1)[..., None, None] / span
    shared = zero_filled(group_mean(excess, parts.groups, errors))
    excess = (errors * excess + _PANEL_STEPS * shared) / (errors + _PANEL_STEPS)
    return np.moveaxis(excess, (0, 1), (2, 3)), errors[..., 0, 0] + _PANEL_STEPS


def _mean_ahead(values: Floats, precision: Floats, span: int) -> tuple[Floats, Floats]:
    """The mean of `span` values from each step on, and how many steps ahead its centre lies."""
    weights, time = ~np.isnan(values) * precision, np.arange(values.shape[-1])
    sums = np.stack([zero_filled(values) * weights, time * weights, weights])
    sums = uniform_filter1d(sums, span, mode="constant", origin=-(span // 2))
    mean, centre = sums[:2] / np.maximum(sums[2], 1e-9)
    return mean, centre - time


def _time_first(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(values, -1, 0))
