"""The rules that hold for every forecaster, in the backtest and in production alike."""

from typing import Self

import numpy as np

from nightcast.arrays import Flags, Floats, Ints
from nightcast.features.context import FeatureContext
from nightcast.models.contract import Findings, Model, completed, contributions_of, findings_of
from nightcast.models.naive import SeasonalNaive

FALLBACK = "naive (fallback)"


class Guarded:
    """A series too short to learn gets the naive forecast, and none goes below its floor."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def fit(self, context: FeatureContext) -> Self:
        self.short_ = too_short(context)
        if self.short_.all():
            self.model = SeasonalNaive()
        self.model.fit(context)
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        forecast = self.model.predict(context, origins)
        if self.short_.any():
            naive = SeasonalNaive().predict(context, origins)
            forecast = np.where(self.short_[:, None, None], naive, forecast)
        return np.maximum(forecast, floor(context, origins))

    def contributions(self, context: FeatureContext, origins: Ints) -> dict[str, Floats]:
        learned = ~self.short_[:, None, None]
        parts = contributions_of(self.model, context, origins)
        parts = {name: part * learned for name, part in parts.items()}
        return completed(parts, self.predict(context, origins))

    def findings(self) -> Findings:
        return findings_of(self.model)


def shortest_history(context: FeatureContext) -> int:
    """The fewest actuals that a model learns a series from."""
    return max(min(context.panel.seasons[0], 24) + context.panel.horizon, 8)


def too_short(context: FeatureContext) -> Flags:
    """[series]: those that a fit on `context` leaves to the fallback."""
    short: Flags = context.target.counts[:, -1] < shortest_history(context)
    return short


def floor(context: FeatureContext, origins: Ints) -> Floats:
    """[series, origin, 1]: zero, unless the series has been negative before."""
    index = context.index(origins)
    return np.where(context.target.signed(index.series, index.origin), -np.inf, 0.0)
