"""Least squares on products of the features."""

from typing import Self

from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import PolynomialFeatures

from nightcast.arrays import Floats
from nightcast.models.linear import Linear


class Polynomial(RegressorMixin, BaseEstimator):
    def __init__(self, degree: int = 2, alpha: float = 1.0) -> None:
        self.degree = degree
        self.alpha = alpha

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        self.terms_ = PolynomialFeatures(self.degree, include_bias=False)
        terms = self.terms_.fit_transform(sparse.csr_array(X))
        self.linear_ = Linear(alpha=self.alpha).fit(terms, y, sample_weight)
        return self

    def predict(self, X: Floats) -> Floats:
        return self.linear_.predict(self.terms_.transform(sparse.csr_array(X)))
