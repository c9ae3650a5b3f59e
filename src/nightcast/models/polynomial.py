"""Ridge regression on products of the features.

`PolynomialFeatures` with `Ridge` takes five times the CPU (benchmarks/solvers.py): it also builds
the products of one-hot columns that are all zero.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement, pairwise
from typing import Any, Self

import numpy as np
from scipy import linalg

from nightcast.arrays import Flags, Floats, Ints
from nightcast.errors import InputError
from nightcast.features.encoder import Encoder
from nightcast.models.contract import Findings
from nightcast.models.moments import Moments, dense
from nightcast.models.regressor import Regressor

_ROWS_AT_ONCE = 768
_VALUES_SORTED_AT_ONCE = 2**21
_MAX_DEGREE = 6
_MAX_TERMS = 10_000
_MAX_EXTRAPOLATION = 0.5
"""In products, a feature is clipped this many training ranges beyond its training range."""


class Polynomial(Regressor):
    """Features are scaled to [0, 1] first, so `alpha` means the same whatever their units.

    Args:
        degree: The most features in one product.
        alpha: The ridge penalty.
        max_terms: The most products. Beyond it, only the features that weigh most in a linear
            fit are multiplied; the others keep their linear term.
    """

    def __init__(self, degree: int = 2, alpha: float = 1.0, max_terms: int = 2_000) -> None:
        self.degree = degree
        self.alpha = alpha
        self.max_terms = max_terms

    def check_params(self) -> None:
        self._require_positive("alpha")
        for name, limit in ("degree", _MAX_DEGREE), ("max_terms", _MAX_TERMS):
            self._require_positive(name, whole=True)
            if getattr(self, name) > limit:
                raise InputError(f"`{name}` is {getattr(self, name):,}. The limit is {limit:,}.")

    def fit(self, X: Any, y: Floats, sample_weight: Floats | None = None) -> Self:
        X, y, weights = self._training_rows(X, y, sample_weight)
        moments = Moments.of(X, y, weights)
        self.low_, span = moments.low[:-1], (moments.high - moments.low)[:-1]
        self.span_ = np.where(span > 0, span, 1.0)
        self.multiplied_ = _strongest(moments, self.degree, self.max_terms)
        self.terms_ = _terms(self.multiplied_, _is_flag(moments), self.degree)
        gram, cross = np.zeros((len(self.terms_),) * 2), np.zeros(len(self.terms_))
        root, centred = np.sqrt(weights), y - moments.means[-1]
        for rows, active, values in self._blocks(X):
            values *= root[rows]
            gram[np.ix_(active, active)] += values @ values.T
            cross[active] += values @ (root[rows] * centred[rows])
        seen = np.diag(gram) > 0
        self.terms_, gram, cross = self.terms_[seen], gram[np.ix_(seen, seen)], cross[seen]
        # The first term is the constant, which is not penalised.
        np.einsum("ii->i", gram)[1:] += max(self.alpha, 1e-12 * moments.weight)
        self.weights_ = linalg.cho_solve(linalg.cho_factor(gram.T, overwrite_a=True), cross)
        self.weights_[0] += moments.means[-1]
        return self

    def predict(self, X: Any) -> Floats:
        X = self._new_rows(X)
        predictions = np.empty(X.shape[0])
        for rows, active, values in self._blocks(X):
            predictions[rows] = self.weights_[active] @ values
        return predictions

    def findings(self, encoder: Encoder) -> Findings:
        if len(self.multiplied_) == len(encoder.names_):
            return Findings()
        note = (
            f"Only the {len(self.multiplied_)} strongest of {len(encoder.names_)} features were "
            f"multiplied, to stay within `max_terms: {self.max_terms}`."
        )
        return Findings(warnings=(note,))

    def _blocks(self, X: Any) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Rows, the terms that are not all zero on them, and those terms' [term, row] values.

        Rows with the same one-hot columns are taken together, so most terms are skipped.
        """
        size = max(_VALUES_SORTED_AT_ONCE // X.shape[1], _ROWS_AT_ONCE)
        for start in range(0, X.shape[0], size):
            scaled = (dense(X[start : start + size]) - self.low_) / self.span_
            present = scaled[:, self.multiplied_] != 0
            rare = np.argsort(-present.sum(axis=0), kind="stable")
            order = np.lexsort([np.zeros(len(scaled)), *present.T[rare]])
            for rows in np.array_split(order, math.ceil(len(order) / _ROWS_AT_ONCE)):
                yield start + rows, *self._expand(scaled[rows].T)

    def _expand(self, scaled: Floats) -> tuple[Ints, Floats]:
        factors = np.vstack(
            [
                scaled,
                np.clip(scaled, -_MAX_EXTRAPOLATION, 1 + _MAX_EXTRAPOLATION),
                np.ones(scaled.shape[1]),
            ]
        )
        active = np.flatnonzero(np.take(factors.any(axis=1), self.terms_).all(axis=1))
        first, *others = self.terms_[active].T
        values = factors[first]
        for other in others:
            values *= factors[other]
        nonzero = values.any(axis=1)
        return active[nonzero], values[nonzero]


def _strongest(moments: Moments, degree: int, max_terms: int) -> Ints:
    """The features to multiply: as many as `max_terms` allows, by their effect in a linear fit."""
    count = len(moments.gram)
    while math.comb(count + degree, degree) - 1 - count > max_terms:
        count -= 1
    effects = np.abs(moments.least_squares()) * moments.deviations[:-1]
    return np.sort(np.argsort(-effects, kind="stable")[:count])


def _is_flag(moments: Moments) -> Flags:
    """Only a feature with two values has the largest variance that its mean and range allow."""
    largest = (moments.means - moments.low) * (moments.high - moments.means)
    flags: Flags = np.isclose(np.diag(moments.products) / moments.weight, largest, 1e-9, 0)[:-1]
    return flags


def _terms(multiplied: Ints, flags: Flags, degree: int) -> Ints:
    """[term, factor]: positions among the features, then the clipped features, then a one."""
    count = len(flags)
    products = (
        [count + feature for feature in product]
        for size in range(2, degree + 1)
        for product in combinations_with_replacement(multiplied.tolist(), size)
        # A flag's powers are the flag itself.
        if not any(a == b and flags[a] for a, b in pairwise(product))
    )
    terms = [[], *([feature] for feature in range(count)), *products]
    return np.array([term + [2 * count] * (degree - len(term)) for term in terms])
