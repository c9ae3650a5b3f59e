"""One-hot codes, filling and scaling, all learned from training rows only."""

from typing import Self

import numpy as np

from nightcast.arrays import Floats
from nightcast.config.entry import FeatureSet
from nightcast.features.design import Design

MAX_CATEGORIES = 64
"""One-hot columns per code. Rarer and unseen values are all zeros."""


class Encoder:
    """Turns a design into a finite matrix: numbers first, then one-hot columns.

    Features that are constant in training are dropped, and a missing number takes the training
    mean. Column `i` is `(feature - offset_[i]) / scale_[i]`.
    """

    def __init__(self, features: FeatureSet) -> None:
        self.features = features

    def fit(self, design: Design) -> Self:
        values = design.values
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        varies = np.flatnonzero(high > low)
        codes = [i for i in varies if self.features.one_hot and design.names[i] in design.codes]
        self.numbers_ = np.setdiff1d(varies, codes).astype(int)
        self.categories_ = {int(i): _commonest(values[:, i]) for i in codes}
        self.names_ = [design.names[i] for i in self.numbers_] + [
            _label(design, i, code) for i, kept in self.categories_.items() for code in kept
        ]
        numbers = values[:, self.numbers_]
        self.fill_ = np.nanmean(numbers, axis=0)
        self.offset_, self.scale_ = np.zeros(len(self.names_)), np.ones(len(self.names_))
        scaled = slice(len(self.numbers_))
        if self.features.scale == "minmax":
            self.offset_[scaled] = low[self.numbers_]
            self.scale_[scaled] = (high - low)[self.numbers_]
        elif self.features.scale == "zscore":
            self.offset_[scaled], self.scale_[scaled] = self.fill_, np.nanstd(numbers, axis=0)
        return self

    def transform(self, design: Design) -> Floats:
        numbers, scaled = design.values[:, self.numbers_], slice(len(self.numbers_))
        numbers = np.where(np.isnan(numbers), self.fill_, numbers)
        blocks = [design.values[:, [i]] == kept for i, kept in self.categories_.items()]
        return np.hstack([(numbers - self.offset_[scaled]) / self.scale_[scaled], *blocks])


def _commonest(codes: Floats) -> Floats:
    values, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    return np.sort(values[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]])


def _label(design: Design, feature: int, code: float) -> str:
    name = design.names[feature]
    labels = design.codes[name]
    return f"{name}={labels[int(code)] if labels else int(code)}"
