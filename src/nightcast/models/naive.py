"""The forecast to beat."""

from typing import Self

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.basis import Basis

_SEASONS_BACK = 4


class SeasonalNaive:
    """The latest value at the same point of the longest season: last week, for hours and days.

    Where that is missing it looks further back, then at shorter seasons, then at the latest value.
    """

    def __init__(self, season: int | None = None) -> None:
        self.season = season

    def fit(self, basis: Basis) -> Self:
        return self

    def predict(self, basis: Basis, origins: Ints) -> Floats:
        cells, past = basis.cells(origins), basis.target
        forecast = np.full(cells.shape, np.nan)
        for season in [self.season] if self.season else reversed(basis.panel.seasons):
            for back in range(1, _SEASONS_BACK + 1):
                lag = past.seasonal(cells.series, cells.origin, cells.step, season, back)
                forecast = np.where(np.isnan(forecast), lag, forecast)
                if not np.isnan(forecast).any():
                    return forecast
        return np.where(np.isnan(forecast), past.memory(cells.series, cells.origin), forecast)
