"""One-hot encoding, imputation and scaling, all fitted on training rows only."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.features.design import Design

MAX_CATEGORIES = 64
"""One-hot columns per categorical feature. Rarer and unseen values are all zeros."""
MAX_ONE_HOT = 1_024
"""One-hot columns in all. Many categorical features share them equally."""
_ROUNDING = 1e-11
"""A feature that varies by less is constant: scaling would turn its rounding error into signal."""
_SCALERS = {"none": FunctionTransformer, "minmax": MinMaxScaler, "zscore": StandardScaler}


class Encoder:
    """Turns a design into a finite matrix: numbers first, then one-hot columns.

    Features that are constant in training are dropped, and a missing number takes the training
    mean. Without `one_hot`, a categorical feature whose labels are numbers is passed as those
    numbers. With `baselines`, each one's first category gets no column.
    """

    def __init__(self, features: FeatureSet, baselines: bool = False) -> None:
        self.features = features
        self.baselines = baselines

    def fit(self, design: Design) -> Self:
        values = design.values
        highest, lowest = np.fmax.reduce(values, axis=0), np.fmin.reduce(values, axis=0)
        varies = np.flatnonzero(highest - lowest > _ROUNDING * np.abs(highest))
        codes = [int(i) for i in varies if design.names[i] in design.codes]
        one_hot = codes if self.features.one_hot else []
        self.numbers_ = np.setdiff1d(varies, one_hot).astype(int)
        self.numerals_ = [i for i in codes if not one_hot and _has_numeric_labels(design, i)]
        limit = int(np.clip(MAX_ONE_HOT // max(len(one_hot), 1), 2, MAX_CATEGORIES))
        categories = {i: _most_frequent(values[:, i], limit)[self.baselines :] for i in one_hot}
        self.names_ = [design.names[i] for i in self.numbers_] + [
            _label(design, i, code) for i, kept in categories.items() for code in kept
        ]
        numeric = make_pipeline(_SCALERS[self.features.scale](), SimpleImputer())
        categorical = OneHotEncoder(
            categories=list(categories.values()), handle_unknown="ignore", sparse_output=False
        )
        self.transformer_ = make_column_transformer(
            (numeric, self.numbers_), (categorical, one_hot)
        )
        if self.names_:
            self.transformer_.fit(self._values(design))
        return self

    def transform(self, design: Design) -> Floats:
        if not self.names_:
            return np.empty((len(design.values), 0))
        return np.asarray(self.transformer_.transform(self._values(design)))

    def unscaling(self) -> Floats:
        """The matrix that takes an intercept and weights on the columns to the data's units."""
        matrix, count = np.eye(1 + len(self.names_)), len(self.numbers_)
        if count:
            scaler, at = self.transformer_.named_transformers_["pipeline"][0], np.arange(count) + 1
            offset, one = scaler.inverse_transform(np.array([np.zeros(count), np.ones(count)]))
            matrix[at, at], matrix[0, at] = 1 / (one - offset), -offset / (one - offset)
        return matrix

    def _values(self, design: Design) -> Floats:
        values = design.values.astype(float, copy=bool(self.numerals_))
        for feature in self.numerals_:
            values[:, feature] = _as_numbers(design, feature)
        return values


def _most_frequent(codes: Floats, limit: int) -> Floats:
    values, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:limit]])


def _as_numbers(design: Design, feature: int) -> Floats:
    """The number that each row's label spells; NaN where it spells none."""
    labels = pd.Series(design.codes[design.names[feature]], dtype=object)
    numbers = pd.to_numeric(labels, errors="coerce").astype(float)
    return np.asarray(numbers.where(np.isfinite(numbers)).reindex(design.values[:, feature]))


def _has_numeric_labels(design: Design, feature: int) -> bool:
    blank = np.isnan(design.values[:, feature])
    return bool(np.array_equal(np.isnan(_as_numbers(design, feature)), blank))


def _label(design: Design, feature: int, code: float) -> str:
    name = design.names[feature]
    labels = design.codes[name]
    return f"{name}={labels[int(code)] if labels else int(code)}"
