"""A scikit-learn regressor behind an encoder, and its use on a plain table."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from nightcast.arrays import Floats
from nightcast.config.entry import FeatureSet
from nightcast.data.table import Table
from nightcast.features.design import Design, table_design
from nightcast.features.encoder import Encoder
from nightcast.models.contract import Findings


class Regression:
    """A regressor may offer `findings(encoder)`, to report on itself by feature name."""

    def __init__(self, regressor: Any, features: FeatureSet) -> None:
        self.regressor = regressor
        self.features = features

    def fit(self, design: Design, target: Floats, weights: Floats | None = None) -> Self:
        self.encoder_ = Encoder(self.features).fit(design)
        self.regressor_ = clone(self.regressor) if self.encoder_.names_ else DummyRegressor()
        weighted = weights is not None and has_fit_parameter(self.regressor_, "sample_weight")
        extra = {"sample_weight": weights} if weighted else {}
        self.regressor_.fit(self.encoder_.transform(design), target, **extra)
        return self

    def predict(self, design: Design) -> Floats:
        return np.asarray(self.regressor_.predict(self.encoder_.transform(design)), float).ravel()

    def findings(self) -> Findings:
        report = getattr(self.regressor_, "findings", None)
        return report(self.encoder_) if report else Findings()


class TableRegression:
    def __init__(self, regression: Regression) -> None:
        self.regression = regression

    def fit(self, table: Table) -> Self:
        table = table.take(np.flatnonzero(~np.isnan(table.target)))
        self.regression.fit(table_design(table, self.regression.features), table.target)
        self.floor_ = 0.0 if table.target.min() >= 0 else -np.inf
        return self

    def predict(self, table: Table) -> Floats:
        design = table_design(table, self.regression.features)
        return np.maximum(self.regression.predict(design), self.floor_)

    def findings(self) -> Findings:
        return self.regression.findings()
