"""A scikit-learn regressor behind an encoder, and its use on a plain table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.errors import InputError
from nightcast.features.design import Design
from nightcast.features.encoder import Encoder
from nightcast.models.contract import Findings
from nightcast.models.linear import Linear
from nightcast.models.regressor import Regressor
from nightcast.models.xgboost_scale import adapt_to_target

_VALUES_AT_ONCE = 2**23


class Regression:
    """A regressor may offer `findings(encoder)`, to report on itself by feature name."""

    def __init__(self, regressor: Any, features: FeatureSet) -> None:
        self.regressor = regressor
        self.features = features

    def fit(self, design: Design, target: Floats, weights: Floats | None = None) -> Self:
        if self.features.log_target:
            target = log_of(target)
        self.encoder_ = Encoder(self.features).fit(design)
        self.regressor_ = clone(self.regressor) if self.encoder_.names_ else DummyRegressor()
        weighted = weights is not None and has_fit_parameter(self.regressor_, "sample_weight")
        extra = {"sample_weight": weights} if weighted else {}
        matrix, self.base_ = self._training_matrix(design), None
        if self.features.linear_base and self.encoder_.names_:
            self.base_ = Linear().fit(matrix, target, weights)
            target = target - self.base_.predict(matrix)
        self.divisor_ = adapt_to_target(self.regressor_, target, weights)
        self.regressor_.fit(matrix, target / self.divisor_, **extra)
        return self

    def predict(self, design: Design) -> Floats:
        predictions = np.concatenate([np.empty(0), *map(self._predict, self._slices(design))])
        return np.expm1(predictions) if self.features.log_target else predictions

    def findings(self, target: str = "target") -> Findings:
        """`target` says what was fitted, such as `target / recent level`."""
        report = getattr(self.regressor_, "findings", None)
        findings: Findings = report(self.encoder_) if report else Findings()
        tables = {**findings.tables, "features": pd.DataFrame({"feature": self.encoder_.names_})}
        if "coefficients" in tables:
            fitted = f"log(1 + {target})" if self.features.log_target else target
            fitted += " − linear base" if self.base_ else ""
            tables["coefficients"] = tables["coefficients"].assign(effect_on=fitted)
        return replace(findings, tables=tables)

    def _predict(self, matrix: Floats) -> Floats:
        predictions = np.ravel(self.regressor_.predict(matrix)) * self.divisor_
        return predictions + self.base_.predict(matrix) if self.base_ else predictions

    def _training_matrix(self, design: Design) -> Any:
        """Sparse where it is large and mostly one-hot, for regressors that fit either alike."""
        width, stored = len(self.encoder_.names_), len(design.names)
        wasteful = width > 4 * stored and len(design.values) * width > _VALUES_AT_ONCE
        if wasteful and isinstance(self.regressor_, Regressor):
            return sparse.vstack([sparse.csr_array(rows) for rows in self._slices(design)], "csr")
        return self.encoder_.transform(design)

    def _slices(self, design: Design) -> Iterator[Floats]:
        size = _VALUES_AT_ONCE // max(len(self.encoder_.names_), 1)
        for start in range(0, len(design.values), size):
            yield self.encoder_.transform(
                replace(design, values=design.values[start : start + size])
            )


def log_of(target: Floats) -> Floats:
    if target.min() < 0:
        raise InputError("`log_target` needs a target that is never negative. Remove that key.")
    return np.log1p(target)
