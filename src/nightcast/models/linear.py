"""Least squares that stays stable on collinear columns."""

from typing import Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, RegressorMixin

from nightcast.arrays import Floats


class Linear(RegressorMixin, BaseEstimator):
    def __init__(self, alpha: float = 1e-6) -> None:
        self.alpha = alpha

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        weighted = sparse.diags_array(weights) @ X
        mean, target_mean = weights @ X / weights.sum(), np.average(y, weights=weights)
        gram = X.T @ weighted
        gram = gram.toarray() if sparse.issparse(gram) else gram
        gram -= weights.sum() * np.outer(mean, mean)
        gram[np.diag_indices_from(gram)] += self.alpha
        self.coef_ = linalg.cho_solve(linalg.cho_factor(gram), weighted.T @ (y - target_mean))
        self.intercept_ = target_mean - mean @ self.coef_
        return self

    def predict(self, X: Floats) -> Floats:
        return np.asarray(X @ self.coef_ + self.intercept_)
