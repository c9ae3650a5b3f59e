"""Gaussian process regression with a weighted sum of fixed kernels.

Only the weights are learned, by a fixed-point iteration on the marginal likelihood. That takes five
factorisations, and none of the derivative matrices that scikit-learn's optimiser builds.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import linalg

from nightcast.arrays import Floats, Ints
from nightcast.config.model import FeatureSet
from nightcast.features.context import FeatureContext
from nightcast.features.design import known_columns
from nightcast.models.gaussian_process.kernels import KernelWindow

_ITERATIONS = 5
_FIRST_WEIGHT = 0.03
_DAMPING = 0.5
"""In steps. A kernel that explains no more than these keeps about its first weight."""
_LEAST_NOISE = 1e-3
_KNEE = 1.2
"""In mean deviations from the median: where the scale turns logarithmic, which tames spikes."""
_OUTLIER = 2.0
"""In standard deviations: beyond it, a step counts as noisier than the rest."""


class GaussianProcess:
    """Every origin is conditioned on its own window, so effects follow the latest weeks."""

    def __init__(self, features: FeatureSet | None = None) -> None:
        self.features = features or FeatureSet()

    def fit(self, context: FeatureContext) -> Self:
        self.columns_ = known_columns(context, self.features)
        self.weights_ = [
            _fit_weights(KernelWindow.of(context, row, context.panel.end, self.columns_))
            for row in range(len(context.panel.series))
        ]
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        return np.array(
            [
                [_forecast(KernelWindow.of(context, row, at, self.columns_), own) for at in origins]
                for row, own in enumerate(self.weights_)
            ]
        )


def _fit_weights(window: KernelWindow) -> Floats:
    """Each grows by the ratio of the variance that its kernel explains to what it should."""
    weights, count = np.full(len(window.kernels), _FIRST_WEIGHT, np.float32), len(window.actual)
    if not count:
        return weights
    values, _ = _standardised(window.actual)
    matrices = np.array([kernel.matrix(window.lags)[:count].ravel() for kernel in window.kernels])
    for _step in range(_ITERATIONS):
        precision = _inverse((weights @ matrices).reshape(count, count)).astype(np.float32)
        slope = precision @ values.astype(np.float32)
        found, expected = (matrices @ own.ravel() for own in (np.outer(slope, slope), precision))
        weights = weights * (weights * found + _DAMPING) / (weights * expected + _DAMPING)
    return weights


def _forecast(window: KernelWindow, weights: Floats) -> Floats:
    if not len(window.actual):
        return np.zeros(len(window.lags))
    values, restore = _standardised(window.actual)
    past, ahead = np.split(window.covariance(weights), [len(values)])
    precision = _inverse(past)
    variances = 1 / np.diag(precision)
    left_out_errors = precision @ values * variances
    noise = _LEAST_NOISE + np.maximum((left_out_errors / _OUTLIER) ** 2 - variances, 0)
    return restore(ahead @ linalg.cho_solve((_cholesky(past, noise), True), values))


def _standardised(actual: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
    """With the way back, which is exponential and so is held near the range of `actual`."""
    centre = np.median(actual)
    unit = _KNEE * np.abs(actual - centre).mean()
    if not unit:
        return np.zeros(len(actual)), lambda values: np.full(len(values), centre)
    compressed = np.arcsinh((actual - centre) / unit)
    mean, deviation, limit = compressed.mean(), compressed.std(), np.abs(compressed).max() + 1

    def restore(values: Floats) -> Floats:
        return np.asarray(
            centre + unit * np.sinh(np.clip(mean + deviation * values, -limit, limit))
        )

    return (compressed - mean) / deviation, restore


def _cholesky(covariance: Floats, noise: Floats | float) -> Floats:
    noisy = covariance.astype(float).T
    noisy[np.diag_indices_from(noisy)] += noise
    return np.asarray(linalg.cholesky(noisy, lower=True, overwrite_a=True, check_finite=False))


def _inverse(covariance: Floats) -> Floats:
    lower = linalg.lapack.dpotri(_cholesky(covariance, _LEAST_NOISE), lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)
