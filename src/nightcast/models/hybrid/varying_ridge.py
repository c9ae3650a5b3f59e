"""Robust ridge regression whose coefficients vary smoothly from one slot to the next.

A slot is a time of day in the additive model, and a horizon step in the residual regression.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg

from nightcast.arrays import Floats, Ints

_POOLED_ROWS = 20_000
_REWEIGHTINGS = 2
_HUBER_DELTA = 0.7
"""Where Huber's loss turns from squares to absolute values, in mean absolute errors."""


@dataclass(frozen=True, eq=False)
class VaryingRidge:
    slots: int
    ridge: Floats
    """[feature]: the L2 penalty on each coefficient."""
    smoothness: Floats
    """[feature]: the L2 penalty on its difference from the next slot's coefficient."""
    pooling: float = 0.0
    """With many series, penalties shrink towards their pooled fit, and this adds to `ridge`."""
    inverse_variance: bool = False
    """Divide each row's weight by the squared mean absolute error of its slot."""

    def fit(self, features: Floats, target: Floats, weights: Floats, slot: Ints) -> Floats:
        """[series, slot, feature], from arrays of [series or 1, row, ...].

        Weights are about 1 on average. A row of weight 0 is ignored.
        """
        count, length = target.shape
        features = np.broadcast_to(features, (count, *features.shape[1:]))
        slot = np.broadcast_to(slot, target.shape)
        shared: Floats = np.zeros((self.slots, len(self.ridge)))
        pooling = 0.0
        if count > 1:
            size = min(_POOLED_ROWS, target.size)
            sample = np.random.default_rng(0).choice(target.size, size, replace=False)
            at = np.divmod(np.sort(sample), length)
            pooled = _Rows.of(self.slots, features[at], target[at], weights[at], slot[at])
            shared, pooling = self._fit_one(pooled, shared, 0.0), self.pooling
        each = (
            _Rows.of(self.slots, *own) for own in zip(features, target, weights, slot, strict=True)
        )
        return np.array([self._fit_one(rows, shared, pooling) for rows in each], np.float32)

    def _fit_one(self, rows: "_Rows", prior: Floats, pooling: float) -> Floats:
        if not len(rows.target):
            return prior
        unexplained = rows.errors(prior)
        fit = prior + self._solve(rows, unexplained, rows.weights, pooling)
        for _ in range(_REWEIGHTINGS):
            fit = prior + self._solve(rows, unexplained, self._huber_weights(rows, fit), pooling)
        return fit

    def _huber_weights(self, rows: "_Rows", fit: Floats) -> Floats:
        """One step of iteratively reweighted least squares for Huber's loss."""
        errors = np.abs(rows.errors(fit)) * np.sqrt(rows.weights / rows.weights.mean())
        noise, weights = errors.mean() + 1e-12, rows.weights
        if self.inverse_variance:
            in_slot = np.bincount(rows.slot, errors) / np.maximum(np.bincount(rows.slot), 1)
            noise = 0.9 * in_slot[rows.slot] + 0.1 * noise + 1e-3
            weights = weights / noise**2
        return np.asarray(weights / np.maximum(errors / (_HUBER_DELTA * noise), 1))

    def _solve(self, rows: "_Rows", target: Floats, weights: Floats, pooling: float) -> Floats:
        """Only neighbouring slots are coupled, so the normal equations are banded."""
        precision = rows.features.dtype
        width, root = len(self.ridge), np.sqrt(weights).astype(precision)
        target = target.astype(precision)
        # Writing rows of 2·width and reading rows one longer gives LAPACK's banded layout.
        flat = np.zeros((self.slots, width * (2 * width + 1)))
        blocks = flat[:, : 2 * width * width].reshape(self.slots, width, 2 * width)
        moments = np.empty((self.slots, width))
        for slot, at in enumerate(rows.spans):
            weighted = rows.features[at] * root[at, None]
            blocks[slot, :, :width] = weighted.T @ weighted
            moments[slot] = (target[at] * root[at]) @ weighted
        band = flat.reshape(self.slots, width, -1)[:, :, : width + 1].copy()
        # The diagonal is raised by more than rounding can take from the smallest eigenvalue.
        band[:, :, 0] = (
            band[:, :, 0] * (1 + max(1e-10, 50 * float(np.finfo(precision).eps)))
            + self.ridge
            + pooling
        )
        band[:-1, :, 0] += self.smoothness
        band[1:, :, 0] += self.smoothness
        band[:-1, :, width] = -self.smoothness
        lower = band.reshape(-1, width + 1).T
        factor = linalg.cholesky_banded(lower, overwrite_ab=True, lower=True, check_finite=False)
        solution: Floats = linalg.cho_solve_banded((factor, True), moments.ravel(), False, False)
        return solution.reshape(self.slots, width)


def predict_rows(coefficients: Floats, features: Floats, slot: Ints) -> Floats:
    """[series, row]: the fit at rows laid out as for `VaryingRidge.fit`."""
    series = np.arange(len(coefficients))[:, None]
    return np.asarray(np.einsum("srf,srf->sr", features, coefficients[series, slot], dtype=float))


@dataclass(frozen=True, eq=False)
class _Rows:
    """The rows of non-zero weight, sorted by slot."""

    features: Floats
    target: Floats
    weights: Floats
    slot: Ints
    spans: list[slice]

    @classmethod
    def of(
        cls, slots: int, features: Floats, target: Floats, weights: Floats, slot: Ints
    ) -> "_Rows":
        order = np.flatnonzero(weights)
        order = order[np.argsort(slot[order].astype(np.int16), kind="stable")]
        spans = [
            slice(*edges) for edges in pairwise(np.searchsorted(slot[order], range(slots + 1)))
        ]
        # Each feature is contiguous in memory, so rows are gathered one feature at a time.
        features = features.T.take(order, axis=1).T
        return cls(features, target[order], weights[order], slot[order], spans)

    def errors(self, fit: Floats) -> Floats:
        fit = fit.astype(self.features.dtype)
        fitted = [self.features[at] @ own for at, own in zip(self.spans, fit, strict=True)]
        return np.asarray(self.target - np.concatenate(fitted))
