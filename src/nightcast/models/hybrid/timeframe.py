"""The part of a feature context that the linear stage reads, and the data's time resolution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcast.arrays import Floats, Ints
from nightcast.features.calendar import day_numbers
from nightcast.features.context import FeatureContext

_MAX_SLOTS = 48
_DAY = np.timedelta64(1, "D")
_YEAR = 365.25
_SEASON_CONCENTRATION = 1.2
_HALF_LIFE_YEARS = 4


@dataclass(frozen=True)
class Resolution:
    day: int
    """Steps in a day; 0 where steps are longer than a day."""
    year: float
    """Steps in a year."""
    slots: int
    """How many times of day get their own coefficients."""

    @classmethod
    def of(cls, context: FeatureContext) -> "Resolution":
        times = context.panel.times[0]
        usual = _DAY / np.median(np.diff(times))
        year = _YEAR * (len(times) - 1) * (_DAY / (times[-1] - times[0]))
        per_day = np.unique(context.calendar["trend"][0], return_counts=True)[1]
        day = int(np.median(per_day)) if usual > 0.9 else 0
        return cls(day, float(year), int(np.clip(round(usual), 1, _MAX_SLOTS)))

    def sample_weights(self, age: Ints) -> Floats:
        """Weights for rows so many steps old: more for the recent, and for the coming season."""
        years = age / self.year
        in_season = (
            np.exp(_SEASON_CONCENTRATION * np.cos(2 * np.pi * (years + 0.05))) if self.day else 1
        )
        weights = in_season * 0.5 ** (years / _HALF_LIFE_YEARS)
        return np.asarray(weights / weights.mean())


@dataclass(frozen=True, eq=False)
class Timeframe:
    """Arrays are [series or 1, column], from column `start` to the end of the horizon."""

    context: FeatureContext
    start: int
    resolution: Resolution

    @cached_property
    def slot(self) -> Ints:
        slots = self.resolution.slots
        return np.asarray(self.calendar("time_of_day") / 24 * slots + 1e-3, int)

    @cached_property
    def days(self) -> Ints:
        return day_numbers(self.context.calendar)[:, self.start :]

    @cached_property
    def actual(self) -> Floats:
        """NaN over the horizon."""
        panel = self.context.panel
        ahead = (0, 0), (0, panel.horizon)
        return np.pad(panel.target[:, self.start :], ahead, constant_values=np.nan)

    def calendar(self, term: str) -> Floats:
        return self.context.calendar[term][:, self.start :]

    def known(self, name: str) -> Floats:
        return self.context.panel.known[name][:, self.start :]
