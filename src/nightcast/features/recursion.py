"""Lags of the next step, for recursive forecasting."""

from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.history import History

_TYPICAL_SEASONS = 28


@dataclass(frozen=True)
class Lags:
    """The previous `window` steps, then `seasonal` values at the same point of each season.

    A missing value takes the mean of the rest of its group. A window with nothing in it takes the
    typical values of its points in the shortest season: for hourly data, of those hours of the day.
    """

    window: int
    seasonal: int
    seasons: tuple[int, ...]

    @property
    def groups(self) -> list[Ints]:
        """The distances of each group's lags from the step to forecast."""
        backs = np.arange(1, self.seasonal + 1)
        cycles = [season * backs for season in self.seasons if season > 1 and self.seasonal]
        return [np.arange(1, self.window + 1), *cycles]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"lag {distance}" for group in self.groups for distance in group)

    def after(self, past: History, series: Ints, origin: Ints, path: Floats) -> Floats:
        """[row, lag] of the step that follows `path`, the [row, step] forecasts made so far."""
        window, *cycles = (_read(past, series, origin, path, group) for group in self.groups)
        empty = np.isnan(window).all(axis=1)
        window[empty] = self._typical(past, series[empty], origin[empty])
        return np.hstack([_fill(group) for group in (window, *cycles)])

    def _typical(self, past: History, series: Ints, origin: Ints) -> Floats:
        """[row, window]. Only a first step can have an empty window, so it ends at the origin."""
        total = np.zeros((len(series), self.window))
        count = np.zeros_like(total)
        for back in range(1, _TYPICAL_SEASONS + 1):
            distances = self.groups[0] + back * self.seasons[0]
            values = past.lag(series[:, None], origin[:, None], distances)
            total += np.nan_to_num(values)
            count += ~np.isnan(values)
        memory = past.memory(series, origin)[:, None]
        return np.where(count > 0, total / np.maximum(count, 1), memory)


def _read(past: History, series: Ints, origin: Ints, path: Floats, distances: Ints) -> Floats:
    """Forecasts from the origin on, and actuals before it."""
    step = path.shape[1]
    forecasts = path[:, step - distances[distances <= step]]
    actuals = past.lag(series[:, None], origin[:, None], distances[distances > step] - step)
    return np.hstack([forecasts, actuals])


def _fill(group: Floats) -> Floats:
    missing = np.isnan(group)
    present = (~missing).sum(axis=1, keepdims=True)
    mean = np.nansum(group, axis=1, keepdims=True) / np.where(present, present, np.nan)
    return np.where(missing, mean, group)
