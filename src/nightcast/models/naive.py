"""The seasonal naive baseline."""

from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.context import FeatureContext

_SEASONS_BACK = 4


class SeasonalNaive:
    """The latest value at the same point of the longest season: last week, for hours and days.

    Where that is missing it looks further back, then at shorter seasons, then at the latest value.
    """

    def __init__(self, season: int | None = None) -> None:
        self.season = season

    def fit(self, context: FeatureContext) -> Self:
        return self

    def predict(self, context: FeatureContext, origins: Ints) -> Floats:
        index, past = context.index(origins), context.target
        forecast = np.full(index.shape, np.nan)
        for season in [self.season] if self.season else reversed(context.panel.seasons):
            for back in range(1, _SEASONS_BACK + 1):
                lag = past.seasonal(index.series, index.origin, index.step, season, back)
                forecast = np.where(np.isnan(forecast), lag, forecast)
                if not np.isnan(forecast).any():
                    return forecast
        return np.where(np.isnan(forecast), past.memory(index.series, index.origin), forecast)
