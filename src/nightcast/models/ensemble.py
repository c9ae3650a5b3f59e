"""A weighted mean of other models, weighted by their earlier out-of-sample errors."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.config.entry import Entry
from nightcast.features.basis import Basis
from nightcast.models.contract import Forecaster


class Ensemble:
    """The recipe. The engine backtests the members once and asks only for the weights."""

    def __init__(self, members: Sequence[Any] = ("xgboost", "polynomial")) -> None:
        self.members = tuple(Entry.model_validate(member) for member in members)

    def weigh(self, forecasts: Floats, actuals: Floats) -> Floats:
        """[member, series or 1, 1, step or 1], from [member, series, origin, step] forecasts."""
        errors = np.nansum(np.abs(forecasts - actuals), axis=(1, 2, 3), keepdims=True)
        weights = (errors.min() / errors) ** 4 if errors.min() > 0 else np.ones_like(errors)
        return np.asarray(weights / weights.sum())


class Blend:
    """Members under fixed weights."""

    def __init__(self, members: Sequence[Forecaster], weights: Floats) -> None:
        self.members = members
        self.weights = weights

    def fit(self, basis: Basis) -> Self:
        for member in self.members:
            member.fit(basis)
        return self

    def predict(self, basis: Basis, origins: Ints) -> Floats:
        forecasts = np.array([member.predict(basis, origins) for member in self.members])
        return np.asarray((self.weights * forecasts).sum(axis=0))
