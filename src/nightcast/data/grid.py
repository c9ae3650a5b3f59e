"""The regular time grid of a panel."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints, Times
from nightcast.data.calendars import is_dated_by_end, period_dates, periods_per_year
from nightcast.io import limits

SECOND = np.timedelta64(1_000_000, "us")
HOUR, DAY, WEEK = 3600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
MONTH = 2_629_746 * SECOND
MONDAY = np.datetime64("2001-01-01", "us")
"""A midnight that starts a week, a month, a quarter and a year."""
MOST_DAYS_OFF = 3
"""How far an uneven calendar's date may move, to a working day. A week is another calendar."""
_LENGTHS = {"s": SECOND, "min": 60 * SECOND, "h": HOUR, "D": DAY, "W": WEEK}
_MONTHS = {"M": 1, "Q": 3, "Y": 12}


def length_of(frequency: str) -> np.timedelta64:
    """How long a step is; for months and other uneven periods, on average."""
    if count_per_year := periods_per_year(frequency):
        return 12 * MONTH // count_per_year
    count, unit = re.split(r"(?=[^\d])", frequency, maxsplit=1)
    return int(count or 1) * (_LENGTHS[unit] if unit in _LENGTHS else _MONTHS[unit[0]] * MONTH)


def local(times: Times, zone: str | None) -> Times:
    """UTC times as naive local times in `zone`."""
    if zone is None:
        return times
    return np.asarray(pd.DatetimeIndex(times, tz="UTC").tz_convert(zone).tz_localize(None))


def from_local(times: Times, zone: str | None) -> Times:
    """Undoes `local`. A repeated time is the earlier one, and a skipped time moves forward."""
    if zone is None:
        return times
    stamps = pd.DatetimeIndex(times).tz_localize(zone, np.ones(len(times), bool), "shift_forward")
    return np.asarray(stamps.tz_convert(None).as_unit("us"))


@dataclass(frozen=True)
class Grid:
    frequency: str
    anchor: np.datetime64
    """The time of step number 0."""
    zone: str | None = None
    """With a zone, steps are UTC times. Without, they are naive local times."""
    open_steps: tuple[int, ...] = ()
    """The steps of the local week that occur, counted from Monday 00:00. Empty for all of them."""

    @classmethod
    def on_calendar(cls, frequency: str) -> "Grid":
        """A twice-monthly or fiscal grid whose steps are the calendar's own midnights."""
        return cls(frequency, period_dates(frequency)[0])

    @property
    def is_uneven(self) -> bool:
        """Whether the steps are half-months or fiscal periods."""
        return bool(periods_per_year(self.frequency))

    @property
    def dates(self) -> Times:
        """Every step of an uneven grid: the calendar's dates, moved as far as the anchor is."""
        dates = period_dates(self.frequency)
        return np.asarray(dates + (self.anchor - dates[self._anchor_position]))

    @property
    def step(self) -> np.timedelta64:
        return length_of(self.frequency)

    @property
    def tolerance(self) -> np.timedelta64:
        """A time must be nearer than this to a step to be moved to it."""
        return (MOST_DAYS_OFF + 1) * DAY if self.is_uneven else self.step // 4

    @property
    def months(self) -> int:
        """Months in a step; 0 for steps that are not whole months."""
        return int(self.step // MONTH) if self.frequency[-1] in "SE" and not self.is_uneven else 0

    @property
    def stamps_ends(self) -> bool:
        """Whether a step is stamped with the last day of its period."""
        return is_dated_by_end(self.frequency)

    @property
    def per_week(self) -> int:
        """Steps in a week, closed ones too; 0 where a week is not two or more whole steps."""
        return 0 if self.step >= WEEK or WEEK % self.step else int(WEEK // self.step)

    @property
    def seasons(self) -> tuple[int, ...]:
        if not self.per_week:
            per_year = round(12 * MONTH / self.step)
            return (per_year if self.step >= WEEK and per_year else 1,)
        slots = np.array(self.open_steps or range(self.per_week))
        _, per_day = np.unique(slots * 7 // self.per_week, return_counts=True)
        if per_day[0] > 1 and len(per_day) > 1 and (per_day == per_day[0]).all():
            return int(per_day[0]), len(slots)
        return (len(slots),)

    @property
    def usual_horizon(self) -> int:
        """A day of shorter steps, a week of days, four weeks, or a year of longer periods."""
        if self.open_steps and self.step < DAY:
            return int(np.bincount(np.array(self.open_steps) * 7 // self.per_week).max())
        if self.step < DAY:
            return int(DAY // self.step)
        return self.seasons[0] if self.per_week or self.months or self.is_uneven else 4

    def times(self, numbers: Ints) -> Times:
        if self.is_uneven:
            return np.asarray(self.dates.take(numbers + self._anchor_position, mode="clip"))
        if not self.months:
            elapsed = np.asarray(numbers * self._microseconds)
            elapsed += self.anchor.astype("datetime64[us]").astype(np.int64)
            return elapsed.view("datetime64[us]")
        month, offset = self._first_month
        return np.asarray(month + numbers * self.months + offset, "datetime64[us]")

    def floor(self, times: Times) -> Ints:
        """The number of the last step at or before each time."""
        if self.is_uneven:
            return np.asarray(
                np.searchsorted(self.dates, times, "right") - 1 - self._anchor_position
            )
        if not self.months:
            elapsed = times.view(np.int64) - self.anchor.astype("datetime64[us]").astype(np.int64)
            elapsed //= self._microseconds
            return np.asarray(elapsed)
        month, offset = self._first_month
        return np.asarray(
            ((times - offset).astype("datetime64[M]") - month).astype(int) // self.months
        )

    def nearest(self, times: Times) -> Ints:
        return self.floor(times + self.step // 2)

    def are_dates(self, times: Times) -> bool:
        """Whether daily times are at such varied hours that only their dates mean anything."""
        return self.has_varied_hours(self.count_far_from_steps(times), len(times))

    def count_far_from_steps(self, times: Times) -> int:
        return int((np.abs(times - self.times(self.nearest(times))) > 2 * HOUR).sum())

    def has_varied_hours(self, far: int, rows: int) -> bool:
        return bool(self.step == DAY and far > 0.1 * rows)

    def period(self, times: Times) -> Ints:
        """The number of the step whose period holds each time."""
        return self.floor(times - DAY) + 1 if self.stamps_ends else self.floor(times)

    def period_start(self, numbers: Ints) -> Times:
        return (
            np.asarray(self.times(numbers - 1) + DAY) if self.stamps_ends else self.times(numbers)
        )

    def slots(self, numbers: Ints) -> Ints:
        """Each step's place in its local week."""
        return np.asarray((local(self.times(numbers), self.zone) - MONDAY) % WEEK // self.step)

    def is_open(self, numbers: Ints) -> Flags:
        if not self.open_steps:
            return np.ones(len(numbers), bool)
        return np.isin(self.slots(numbers), self.open_steps)

    def around(self, first: int, last: int, spare: int) -> Ints:
        """The numbers of the open steps from `first` to `last`, and `spare` more on each side."""
        if self.open_steps:
            spare = (spare // len(self.open_steps) + 2) * self.per_week
        limits.STEPS.enforce(last - first + spare, f"The time grid at frequency {self.frequency}")
        numbers = np.arange(first - spare, last + spare + 1)
        return numbers[self.is_open(numbers)] if self.open_steps else numbers

    @property
    def _microseconds(self) -> np.int64:
        """Arithmetic on integers is several times quicker than on times."""
        return np.int64(self.step / np.timedelta64(1, "us"))

    @property
    def _anchor_position(self) -> int:
        return int(np.searchsorted(period_dates(self.frequency), self.anchor, side="right")) - 1

    @property
    def _first_month(self) -> tuple[np.datetime64, np.timedelta64]:
        """The month start that the anchor keeps a fixed distance from, and that distance."""
        month = self.anchor.astype("datetime64[M]") + int(self.stamps_ends)
        return month, self.anchor - month
