"""The calendar terms of the additive base, and how firmly each is held back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcast.arrays import Floats
from nightcast.models.hybrid.days import DayKinds
from nightcast.models.hybrid.window import Window

CALENDAR = "calendar"
_HOLIDAY_TERMS = ("holiday", "before_holiday", "after_holiday", "bridge_day")
_HARMONICS = 10
_MOST_KNOTS = 40
_SHARE_OFF = 0.3


@dataclass(frozen=True, eq=False)
class Term:
    source: str
    """A known column, or `CALENDAR`."""
    values: Floats
    """[feature, series or 1, column]."""
    ridge: Floats | float
    fuse: float
    """With `ridge`, as in `FusedRidge`."""


@dataclass(frozen=True)
class CalendarTerms:
    years: float
    """How long a history they are fitted on."""
    holidays: tuple[str, ...]

    @classmethod
    def of(cls, window: Window) -> "CalendarTerms":
        columns = np.flatnonzero(~np.isnan(window.actual).all(axis=0))
        years = np.ptp(columns) / window.pace.year if len(columns) else 0.0
        return cls(years, tuple(term for term in _HOLIDAY_TERMS if window.calendar(term).any()))

    def terms(self, window: Window, kinds: DayKinds) -> Iterator[Term]:
        yield Term(CALENDAR, np.ones((1, *window.slot.shape)), 1e-4, 0.01)
        yield Term(CALENDAR, kinds.off[None], 0.05, 0.1)
        if window.pace.day:
            yield from _weekly(window, kinds)
        for term in self.holidays:
            yield Term(CALENDAR, window.calendar(term)[None], 0.5, 10)
        if self.years > 1.05:
            yield from self._yearly(window, kinds)

    def _yearly(self, window: Window, kinds: DayKinds) -> Iterator[Term]:
        order = np.repeat(np.arange(min(_HARMONICS, round(window.pace.year / 2))) + 1, 2)
        phase = np.pi / 2 * (np.arange(len(order)) % 2)
        waves = np.sin(np.outer(order, np.arange(367)) * 2 * np.pi / 365.25 + phase[:, None])
        waves = waves[:, window.calendar("day_of_year").astype(int)]
        if window.pace.day:
            yield Term(CALENDAR, waves, 4 * order**2 / self.years, 100)
            yield Term(CALENDAR, on_days_off(waves[:4], kinds), 10, 30)
        else:
            yield Term(CALENDAR, waves, 0.3, 0)


def on_days_off(values: Floats, kinds: DayKinds) -> Floats:
    """Features for how much more `values` matter on a day off."""
    return values * (kinds.off - _SHARE_OFF)


def drift(window: Window) -> Term:
    """Slow changes of the past, which are zero by the end. They keep growth out of other terms."""
    columns, panel = np.arange(window.slot.shape[1]), window.context.panel
    length = len(columns) - panel.horizon
    gap = 14 * window.pace.day or max(panel.seasons[-1] / 4, 3)
    count = int(np.clip(length / gap, 1, _MOST_KNOTS))
    ramps = np.clip(columns * count / length - np.arange(1, count + 1)[:, None, None], -1, 0)
    return Term(CALENDAR, ramps, gap * count / length, 100)


def _weekly(window: Window, kinds: DayKinds) -> Iterator[Term]:
    weekday, day = window.calendar("weekday"), window.pace.day
    yield Term(CALENDAR, np.equal.outer(np.arange(7), weekday), 3, 3)
    holiday = kinds.off * (weekday < 5)
    yesterday = np.pad(holiday, ((0, 0), (day, 0)))[:, :-day]
    special = holiday, yesterday, yesterday * (weekday == 4), kinds.likely_off, 3 * kinds.lift
    yield Term(CALENDAR, np.array(np.broadcast_arrays(*special)), 0.5, 10)
