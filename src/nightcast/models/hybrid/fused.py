"""Robust ridge regression whose coefficients vary smoothly from one slot to the next.

A slot is a time of day for the base, and a step of the horizon for the tracker.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg

from nightcast.arrays import Floats, Ints

_POOLED_ROWS = 20_000
_REWEIGHTINGS = 2
_BEND = 0.7
"""Where Huber's loss turns from squares to absolute values, in mean absolute errors."""


@dataclass(frozen=True, eq=False)
class FusedRidge:
    slots: int
    ridge: Floats
    """[feature]: the pull of each coefficient to zero, in rows' worth of evidence."""
    fuse: Floats
    """[feature]: its pull to the coefficient of the next slot."""
    pool: float = 0.0
    """A further pull on each series. With many, all pulls are to the fit that they share."""
    by_noise: bool = False
    """Count a row for more where its slot's errors are under 1, and for less where over."""

    def fit(self, features: Floats, target: Floats, weights: Floats, slot: Ints) -> Floats:
        """[series, slot, feature], from arrays of [series or 1, row, ...].

        Weights are about 1 on average. A row of weight 0 is ignored.
        """
        count, length = target.shape
        features = np.broadcast_to(features, (count, *features.shape[1:]))
        slot = np.broadcast_to(slot, target.shape)
        shared: Floats = np.zeros((self.slots, len(self.ridge)))
        pull = 0.0
        if count > 1:
            size = min(_POOLED_ROWS, target.size)
            sample = np.random.default_rng(0).choice(target.size, size, replace=False)
            at = np.divmod(np.sort(sample), length)
            pooled = _Rows.of(self.slots, features[at], target[at], weights[at], slot[at])
            shared, pull = self._fit_one(pooled, shared, 0.0), self.pool
        each = (
            _Rows.of(self.slots, *own) for own in zip(features, target, weights, slot, strict=True)
        )
        return np.array([self._fit_one(rows, shared, pull) for rows in each], np.float32)

    def _fit_one(self, rows: "_Rows", prior: Floats, pull: float) -> Floats:
        if not len(rows.target):
            return prior
        unexplained = rows.errors(prior)
        fit = prior + self._solve(rows, unexplained, rows.weights, pull)
        for _ in range(_REWEIGHTINGS):
            fit = prior + self._solve(rows, unexplained, self._trusted(rows, fit), pull)
        return fit

    def _trusted(self, rows: "_Rows", fit: Floats) -> Floats:
        """The weights, lowered for the rows that `fit` misses by far."""
        errors = np.abs(rows.errors(fit)) * np.sqrt(rows.weights / rows.weights.mean())
        noise, weights = errors.mean() + 1e-12, rows.weights
        if self.by_noise:
            in_slot = np.bincount(rows.slot, errors) / np.maximum(np.bincount(rows.slot), 1)
            noise = 0.9 * in_slot[rows.slot] + 0.1 * noise + 1e-3
            weights = weights / noise**2
        return np.asarray(weights / np.maximum(errors / (_BEND * noise), 1))

    def _solve(self, rows: "_Rows", target: Floats, weights: Floats, pull: float) -> Floats:
        """Only neighbouring slots are tied, so the normal equations are a narrow band."""
        width, root = len(self.ridge), np.sqrt(weights)
        # Written in rows of 2·width and read in rows one longer, a matrix shears into its band.
        flat = np.zeros((self.slots, width * (2 * width + 1)))
        blocks = flat[:, : 2 * width * width].reshape(self.slots, width, 2 * width)
        moments = np.empty((self.slots, width))
        for slot, at in enumerate(rows.spans):
            weighted = rows.features[at] * root[at, None]
            blocks[slot, :, :width] = weighted.T @ weighted
            moments[slot] = (target[at] * root[at]) @ weighted
        band = flat.reshape(self.slots, width, -1)[:, :, : width + 1].copy()
        band[:, :, 0] = band[:, :, 0] * (1 + 1e-10) + self.ridge + pull
        band[:-1, :, 0] += self.fuse
        band[1:, :, 0] += self.fuse
        band[:-1, :, width] = -self.fuse
        lower = band.reshape(-1, width + 1).T
        factor = linalg.cholesky_banded(lower, overwrite_ab=True, lower=True, check_finite=False)
        solution: Floats = linalg.cho_solve_banded((factor, True), moments.ravel(), False, False)
        return solution.reshape(self.slots, width)


def apply(coefficients: Floats, features: Floats, slot: Ints) -> Floats:
    """[series, row]: the fit at rows laid out as for `FusedRidge.fit`."""
    series = np.arange(len(coefficients))[:, None]
    return np.asarray(np.einsum("srf,srf->sr", features, coefficients[series, slot], dtype=float))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Those with any weight, sorted by slot."""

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
        return cls(features[order], target[order], weights[order], slot[order], spans)

    def errors(self, fit: Floats) -> Floats:
        fitted = [self.features[at] @ own for at, own in zip(self.spans, fit, strict=True)]
        return np.asarray(self.target - np.concatenate(fitted))
