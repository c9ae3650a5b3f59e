"""The sufficient statistics of linear regression with squared loss.

Solving from them takes a third of `LinearRegression`'s CPU (benchmarks/solvers.py), and the
polynomial and Bayesian models share them.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from scipy import linalg, sparse

from nightcast.arrays import Floats

_VALUES_AT_ONCE = 2**20
_COLLINEAR = 1e-11
"""A direction with under this share of the largest variance is a rounding error."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted means and centred cross-products. The target is the last column."""

    weight: float
    means: Floats
    products: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, X: Any, y: Floats, weights: Floats | None = None) -> "Moments":
        """`X` is dense or CSR. It is read in slices, so memory does not grow with its rows."""
        weights = np.ones(len(y)) if weights is None else weights
        rows = np.flatnonzero(weights)
        parts = np.array_split(rows, min(len(rows), 1 + len(rows) * X.shape[1] // _VALUES_AT_ONCE))
        return reduce(add, (cls._of_slice(dense(X[at]), y[at], weights[at]) for at in parts))

    @classmethod
    def _of_slice(cls, X: Floats, y: Floats, weights: Floats) -> "Moments":
        values = np.column_stack([X, y]).astype(float, copy=False)
        low, high = values.min(axis=0), values.max(axis=0)
        means = np.clip(weights @ values / weights.sum(), low, high)
        values -= means
        values *= np.sqrt(weights)[:, None]
        return cls(float(weights.sum()), means, values.T @ values, low, high)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together."""
        weight, shift = self.weight + other.weight, other.means - self.means
        between = np.outer(shift, shift) * self.weight * other.weight / weight
        return Moments(
            weight,
            self.means + shift * other.weight / weight,
            self.products + other.products + between,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    @property
    def gram(self) -> Floats:
        return self.products[:-1, :-1]

    @property
    def deviations(self) -> Floats:
        """Each column's standard deviation, and 1 for a constant."""
        spread = np.sqrt(np.diag(self.products) / self.weight)
        return np.where(spread > 0, spread, 1.0)

    @cached_property
    def whitener(self) -> Floats:
        """[feature, direction]: maps centred features to uncorrelated ones of unit variance.

        Collinear directions are left out. Features are first divided by their range, so the
        weights of a category's one-hot columns sum to zero and units do not matter.
        """
        span = np.where(self.high > self.low, self.high - self.low, 1.0)[:-1]
        variances, axes = linalg.eigh(self.gram / np.outer(span, span) / self.weight)
        kept = variances > _COLLINEAR * variances.max(initial=0)
        return np.asarray(axes[:, kept] / np.sqrt(variances[kept]) / span[:, None])

    def least_squares(self) -> Floats:
        """The normal equation's solution; among equally good ones, the shortest."""
        return self.whitener @ (self.whitener.T @ self.products[:-1, -1]) / self.weight

    def squared_error(self, coefficients: Floats) -> float:
        """The weighted sum of squared residuals, at the best intercept."""
        residual = np.append(-coefficients, 1.0)
        return max(float(residual @ self.products @ residual), 0.0)

    def intercept(self, coefficients: Floats) -> float:
        return float(self.means[-1] - self.means[:-1] @ coefficients)


def dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)
