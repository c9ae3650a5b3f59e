"""Features of the additive model's residuals before an origin: level, lags and seasonal means."""

from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.features.context import ForecastIndex
from nightcast.features.history import value_at
from nightcast.features.smoothing import smooth
from nightcast.models.hybrid.timeframe import Timeframe

SUMMARY_FEATURES = 4
"""The first so many features are moving averages at the origin; the others add lags and seasons."""
_OUTLIER = 2.0
"""An error this many times the usual size counts half."""
_LARGEST_JUMP = 5.0
"""In usual errors, from the steps just before. One odd day then cannot move a whole horizon."""


class Residuals:
    """Arrays are [series, column]. A forecast reads residuals only before its origin."""

    def __init__(self, timeframe: Timeframe, errors: Floats, weights: Floats, off: Floats) -> None:
        self.off = np.broadcast_to(off, errors.shape)
        self.seasons, self.day = timeframe.context.panel.seasons, max(timeframe.resolution.day, 1)
        self.unit = max(self.day, 2)
        size = np.abs(errors - smooth(errors, weights, 4 * self.unit))
        usual = smooth(size, weights, 16 * self.unit) + 1e-9
        self.weights = weights / (1 + (size / usual / _OUTLIER) ** 2)
        self.level = smooth(errors, self.weights, 4 * self.unit)
        before = np.pad(smooth(errors, weights, 1, prior=self.level), ((0, 0), (1, 0)), "edge")[
            :, :-1
        ]
        self.errors = before + np.clip(
            errors - before, -_LARGEST_JUMP * usual, _LARGEST_JUMP * usual
        )

    def level_at(self, index: ForecastIndex) -> Floats:
        return np.nan_to_num(value_at(self.level, index.series, index.origin - 1))

    def features(self, index: ForecastIndex) -> list[Floats]:
        """Estimates of each forecast step's residual, less the level at its origin."""
        level = self.level_at(index)
        residual_features = (*self._at_origin(index), *self._at_step(index, level))
        return [np.nan_to_num(feature - level, copy=False) for feature in residual_features]

    def _at_origin(self, index: ForecastIndex) -> Iterator[Floats]:
        def before(values: Floats, steps: int = 0) -> Floats:
            return value_at(values, index.series, index.origin - 1 - steps)

        latest = smooth(self.errors, self.weights, 0.1, prior=self._smooth(2))
        quick, slower = self._smooth(max(self.day / 8, 1)), self._smooth(max(self.day / 2, 3))
        yield from map(before, (latest, quick, slower, self._smooth(16 * self.unit)))
        yield from (before(latest, steps) for steps in (1, 2))
        for season in self.seasons:
            yield from (before(values, season) for values in (latest, quick, slower))
        if self.day >= 8:
            hourly = self._smooth(self.day / 24)
            yield from (before(hourly, self.day * eighth // 8) for eighth in range(1, 8))
            yield before(latest, self.day + 2)
        else:
            lags = np.array([before(latest, steps) for steps in range(14)])
            yield from (np.median(lags[:5], axis=0), np.median(lags, axis=0))

    def _at_step(self, index: ForecastIndex, level: Floats) -> Iterator[Floats]:
        def seasonal(values: Floats, season: int, back: int = 1) -> Floats:
            columns = index.origin - season * back + index.step % season
            return value_at(values, index.series, columns)

        shape = self.errors - self.level
        for season in self.seasons:
            usual = smooth(shape, self.weights, 4, season)
            filled = np.where(self.weights > 0, self.errors, self.level + usual)
            last, second, third = (seasonal(filled, season, back) for back in (1, 2, 3))
            median = np.clip(last, np.minimum(second, third), np.maximum(second, third))
            yield from (last, second, median, seasonal(self.level, season))
            yield level + seasonal(usual, season)
        off = self.off[index.series, index.column]
        for days in 3, 14:
            free, working = (
                seasonal(smooth(shape, self.weights * kind, days, self.day), self.day)
                for kind in (self.off, 1 - self.off)
            )
            yield level + off * free + (1 - off) * working

    def _smooth(self, half_life: float) -> Floats:
        return smooth(self.errors, self.weights, half_life, prior=self.level)
