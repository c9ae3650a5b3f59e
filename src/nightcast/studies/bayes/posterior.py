"""The exact posterior of Gaussian linear regression with Normal and HalfNormal priors.

Given σ the weights are Gaussian, and in rotated coordinates independent. That leaves one integral,
over σ, which a grid evaluates to rounding error. Weights are the intercept, then the coefficients.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from nightcast.arrays import Floats
from nightcast.models.moments import Moments

WIDTH = 2.5
"""Default priors allow this many deviations of the target per deviation of a feature."""
_GRID = 201
_NEGLIGIBLE = 30.0
"""A log density this far below the peak adds nothing."""


@dataclass(frozen=True, eq=False)
class Prior:
    """Weights are `mean + root @ z` with standard normal `z`; σ is HalfNormal(`sigma`)."""

    mean: Floats
    root: Floats
    sigma: float

    @classmethod
    def of(
        cls, moments: Moments, coefficients: float | None = None, sigma: float | None = None
    ) -> "Prior":
        """Normal(0, `coefficients`) on every weight. A scale left out is taken from the data."""
        size, spread = len(moments.means), float(moments.deviations[-1])
        mean = np.zeros(size)
        if coefficients is None:
            # The prior is on the prediction at the features' means, not at their zeros.
            mean[0] = moments.means[-1]
            root = np.diag(WIDTH * spread / np.append(1.0, moments.deviations[:-1]))
            root[0, 1:] = -moments.means[:-1] * np.diag(root)[1:]
        else:
            root = coefficients * np.eye(size)
        return cls(mean, root, sigma or spread)

    def widened(self, factor: float) -> "Prior":
        return Prior(self.mean, self.root * factor, self.sigma * factor)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """[draw, parameter]: the weights, then σ."""
        weights = self.mean + random.standard_normal((count, len(self.mean))) @ self.root.T
        return np.column_stack([weights, self.sigma * np.abs(random.standard_normal(count))])


@dataclass(frozen=True, eq=False)
class Rotated:
    """The model in coordinates `z` that are independent under both prior and likelihood.

    The sum of squared residuals is `residual + sum((observed - gains * z) ** 2)`.
    """

    prior: Prior
    gains: Floats
    observed: Floats
    residual: float
    rows: float

    @classmethod
    def of(cls, prior: Prior, moments: Moments) -> "Rotated":
        best, size = moments.least_squares(), len(prior.mean)
        # |root @ (weights - least squares)|² is what other weights add to the squared residuals.
        root = np.zeros((size, size))
        root[0] = np.append(1.0, moments.means[:-1])
        root[1 : 1 + moments.whitener.shape[1], 1:] = (
            moments.whitener.T @ moments.gram / moments.weight
        )
        root *= np.sqrt(moments.weight)
        left, gains, right = linalg.svd(root @ prior.root)
        observed = left.T @ root @ (np.append(moments.intercept(best), best) - prior.mean)
        # A perfect fit would put infinite density on σ = 0.
        least = 1e-14 * moments.weight * float(moments.deviations[-1]) ** 2
        return cls(
            Prior(prior.mean, prior.root @ right.T, prior.sigma),
            gains,
            observed,
            max(moments.squared_error(best), least),
            moments.weight,
        )

    def weights(self, z: Floats) -> Floats:
        return self.prior.mean + z @ self.prior.root.T

    def given(self, sigma: Floats) -> tuple[Floats, Floats]:
        """[σ, coordinate]: the posterior mean and variance of `z` at each σ."""
        noise = sigma[:, None] ** 2
        total = noise + self.gains**2
        return self.gains * self.observed / total, noise / total

    def log_density(self, log_sigma: Floats) -> Floats:
        """Of log σ, with the weights integrated out, up to a constant."""
        noise = np.exp(2 * log_sigma)
        total = noise[:, None] + self.gains**2
        misfit = self.residual / noise + (np.log(total) + self.observed**2 / total).sum(axis=1)
        power = 1 - (self.rows - len(self.gains))
        return np.asarray(power * log_sigma - (misfit + noise / self.prior.sigma**2) / 2)


@dataclass(frozen=True, eq=False)
class Posterior:
    """A mixture of Gaussians, one for each σ of an even grid of log σ."""

    model: Rotated
    log_sigma: Floats
    mass: Floats

    @classmethod
    def of(cls, prior: Prior, moments: Moments) -> "Posterior":
        model = Rotated.of(prior, moments)
        scales = np.log([np.sqrt(model.residual / model.rows), prior.sigma])
        widest = np.log(np.abs(model.observed).max() + prior.sigma)
        grid = np.linspace(scales.min() - 15, max(scales.max(), widest) + 5, _GRID)
        # Each pass refines the grid around the mode, which is very narrow with many rows.
        for _ in range(4):
            density = model.log_density(grid)
            inside = np.flatnonzero(density > density.max() - _NEGLIGIBLE)
            grid = np.linspace(
                grid[max(inside[0] - 1, 0)], grid[min(inside[-1] + 1, _GRID - 1)], _GRID
            )
        density = model.log_density(grid)
        mass = np.exp(density - density.max())
        return cls(model, grid, mass / mass.sum())

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance of the weights, then σ."""
        sigma, root = np.exp(self.log_sigma), self.model.prior.root
        centres, variances = self.model.given(sigma)
        points = np.column_stack([self.model.weights(centres), sigma])
        mean = self.mass @ points
        covariance = (points - mean).T * self.mass @ (points - mean)
        covariance[:-1, :-1] += root * (self.mass @ variances) @ root.T
        return mean, covariance

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """[draw, parameter]: independent draws of the weights, then σ."""
        below = np.cumsum(self.mass) - self.mass / 2
        sigma = np.exp(np.interp(random.random(count), below, self.log_sigma))
        centres, variances = self.model.given(sigma)
        z = centres + np.sqrt(variances) * random.standard_normal(centres.shape)
        return np.column_stack([self.model.weights(z), sigma])
