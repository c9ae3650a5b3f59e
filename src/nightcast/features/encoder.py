"""One-hot codes, filling and scaling, all learned from training rows only."""

from typing import Self

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.config.model import FeatureSet
from nightcast.features.design import Design

MAX_CATEGORIES = 64
"""One-hot columns per code. Rarer and unseen values are all zeros."""
MAX_ONE_HOT = 1_024
"""One-hot columns in all. Many codes share them equally."""


class Encoder:
    """Turns a design into a finite matrix: numbers first, then one-hot columns.

    Features that are constant in training are dropped, and a missing number takes the training
    mean. Column `i` is `(feature - offset_[i]) / scale_[i]`. Without `one_hot`, a code whose
    labels are numbers is passed as those numbers. With `baselines`, the first value of each code
    gets no column, so that the others' weights are differences from it.
    """

    def __init__(self, features: FeatureSet, baselines: bool = False) -> None:
        self.features = features
        self.baselines = baselines

    def fit(self, design: Design) -> Self:
        values = design.values
        varies = np.flatnonzero(np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0))
        codes = [int(i) for i in varies if design.names[i] in design.codes]
        one_hot = codes if self.features.one_hot else []
        self.numbers_ = np.setdiff1d(varies, one_hot).astype(int)
        self.numerals_ = [i for i in codes if not one_hot and _has_numeric_labels(design, i)]
        most = int(np.clip(MAX_ONE_HOT // max(len(one_hot), 1), 2, MAX_CATEGORIES))
        self.categories_ = {i: _commonest(values[:, i], most)[self.baselines :] for i in one_hot}
        self.names_ = [design.names[i] for i in self.numbers_] + [
            _label(design, i, code) for i, kept in self.categories_.items() for code in kept
        ]
        numbers = self._numbers(design)
        self.fill_ = np.nanmean(numbers, axis=0)
        offset, scale = np.zeros_like(self.fill_), np.ones_like(self.fill_)
        if self.features.scale == "minmax":
            offset = np.fmin.reduce(numbers, axis=0)
            scale = np.fmax.reduce(numbers, axis=0) - offset
        elif self.features.scale == "zscore":
            offset, scale = self.fill_, np.nanstd(numbers, axis=0)
        rest = (0, len(self.names_) - len(self.numbers_))
        self.offset_ = np.pad(offset, rest)
        self.scale_ = np.pad(np.where(scale > 0, scale, 1.0), rest, constant_values=1.0)
        return self

    def transform(self, design: Design) -> Floats:
        numbers, start = self._numbers(design), len(self.numbers_)
        np.copyto(numbers, self.fill_, where=np.isnan(numbers))
        numbers -= self.offset_[:start]
        numbers /= self.scale_[:start]
        blocks = [design.values[:, [i]] == kept for i, kept in self.categories_.items()]
        return np.hstack([numbers, *blocks]) if blocks else numbers

    def unscaling(self) -> Floats:
        """The matrix that takes an intercept and weights on the columns to the data's units."""
        matrix = np.diag(np.append(1.0, 1 / self.scale_))
        matrix[0, 1:] = -self.offset_ / self.scale_
        return matrix

    def _numbers(self, design: Design) -> Floats:
        numbers = design.values[:, self.numbers_].astype(float, copy=False)
        for feature in self.numerals_:
            numbers[:, np.searchsorted(self.numbers_, feature)] = _as_numbers(design, feature)
        return numbers


def _commonest(codes: Floats, most: int) -> Floats:
    values, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:most]])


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
