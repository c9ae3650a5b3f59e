"""The rules that hold for every forecaster, in the backtest and in production alike."""

from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.basis import Basis
from nightcast.models.contract import Findings, Forecaster, completed, contributions_of, findings_of
from nightcast.models.naive import SeasonalNaive

FALLBACK = "naive (fallback)"


class Guarded:
    """A series too short to learn gets the naive forecast, and none goes below its floor."""

    def __init__(self, model: Forecaster) -> None:
        self.model = model

    def fit(self, basis: Basis) -> Self:
        self.short_ = too_short(basis)
        if self.short_.all():
            self.model = SeasonalNaive()
        self.model.fit(basis)
        return self

    def predict(self, basis: Basis, origins: Ints) -> Floats:
        forecast = self.model.predict(basis, origins)
        if self.short_.any():
            naive = SeasonalNaive().predict(basis, origins)
            forecast = np.where(self.short_[:, None, None], naive, forecast)
        return np.maximum(forecast, floor(basis, origins))

    def contributions(self, basis: Basis, origins: Ints) -> dict[str, Floats]:
        learned = ~self.short_[:, None, None]
        parts = contributions_of(self.model, basis, origins)
        parts = {name: part * learned for name, part in parts.items()}
        return completed(parts, self.predict(basis, origins))

    def findings(self) -> Findings:
        return findings_of(self.model)


def shortest_history(basis: Basis) -> int:
    """The fewest actuals that a model learns a series from."""
    return max(min(basis.panel.seasons[0], 24) + basis.panel.horizon, 8)


def too_short(basis: Basis) -> Flags:
    """[series]: those that a fit on `basis` leaves to the fallback."""
    short: Flags = basis.target.counts[:, -1] < shortest_history(basis)
    return short


def floor(basis: Basis, origins: Ints) -> Floats:
    """[series, origin, 1]: zero, unless the series has been negative before."""
    cells = basis.cells(origins)
    return np.where(basis.target.signed(cells.series, cells.origin), -np.inf, 0.0)
