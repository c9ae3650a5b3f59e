"""The calendar terms of the additive model, each with its penalties."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.models.hybrid.day_types import DayTypes
from nightcast.models.hybrid.timeframe import Timeframe

CALENDAR = "calendar"
_HOLIDAY_TERMS = ("holiday", "before_holiday", "after_holiday", "bridge_day")
_HARMONICS = 10
_MAX_KNOTS = 40
_SHARE_OFF = 0.3


@dataclass(frozen=True, eq=False)
class Term:
    source: str
    """A known column, or `CALENDAR`."""
    values: Floats
    """[feature, series or 1, column]."""
    ridge: Floats | float
    smoothness: float
    """The two penalties of `VaryingRidge`."""


@dataclass(frozen=True)
class CalendarTerms:
    years: float
    """How long a history they are fitted on."""
    holidays: tuple[str, ...]

    @classmethod
    def of(cls, timeframe: Timeframe) -> "CalendarTerms":
        columns = np.flatnonzero(~np.isnan(timeframe.actual).all(axis=0))
        years = np.ptp(columns) / timeframe.resolution.year if len(columns) else 0.0
        return cls(years, tuple(term for term in _HOLIDAY_TERMS if timeframe.calendar(term).any()))

    def terms(self, timeframe: Timeframe, day_types: DayTypes) -> Iterator[Term]:
        yield Term(CALENDAR, np.ones((1, *timeframe.slot.shape)), 1e-4, 0.01)
        yield Term(CALENDAR, day_types.off[None], 0.05, 0.1)
        if timeframe.resolution.day:
            yield from _weekly(timeframe, day_types)
        for term in self.holidays:
            yield Term(CALENDAR, timeframe.calendar(term)[None], 0.5, 10)
        if self.years > 1.05:
            yield from self._yearly(timeframe, day_types)

    def _yearly(self, timeframe: Timeframe, day_types: DayTypes) -> Iterator[Term]:
        order = np.repeat(np.arange(min(_HARMONICS, round(timeframe.resolution.year / 2))) + 1, 2)
        phase = np.pi / 2 * (np.arange(len(order)) % 2)
        waves = np.sin(np.outer(order, np.arange(367)) * 2 * np.pi / 365.25 + phase[:, None])
        waves = waves[:, timeframe.calendar("day_of_year").astype(int)]
        if timeframe.resolution.day:
            yield Term(CALENDAR, waves, 4 * order**2 / self.years, 100)
            yield Term(CALENDAR, on_days_off(waves[:4], day_types), 10, 30)
        else:
            yield Term(CALENDAR, waves, 0.3, 0)


def on_days_off(values: Floats, day_types: DayTypes) -> Floats:
    """The interaction of `values` with the centred day-off flag."""
    return values * (day_types.off - _SHARE_OFF)


def trend(timeframe: Timeframe) -> Term:
    """A piecewise linear trend that is zero at the origin. It keeps growth out of other terms."""
    columns, panel = np.arange(timeframe.slot.shape[1]), timeframe.context.panel
    length = len(columns) - panel.horizon
    gap = 14 * timeframe.resolution.day or max(panel.seasons[-1] / 4, 3)
    count = int(np.clip(length / gap, 1, _MAX_KNOTS))
    ramps = np.clip(columns * count / length - np.arange(1, count + 1)[:, None, None], -1, 0)
    return Term(CALENDAR, ramps, gap * count / length, 100)


def _weekly(timeframe: Timeframe, day_types: DayTypes) -> Iterator[Term]:
    weekday, day = timeframe.calendar("weekday"), timeframe.resolution.day
    yield Term(CALENDAR, np.equal.outer(np.arange(7), weekday), 3, 3)
    holiday = day_types.off * (weekday < 5)
    yesterday = np.pad(holiday, ((0, 0), (day, 0)))[:, :-day]
    special = (
        holiday,
        yesterday,
        yesterday * (weekday == 4),
        day_types.likely_off,
        3 * day_types.lift,
    )
    yield Term(CALENDAR, np.array(np.broadcast_arrays(*special)), 0.5, 10)
