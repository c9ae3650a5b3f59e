"""Find the twice-monthly or fiscal calendar that some dates follow."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.config.calendars import WEEKS_IN_PERIODS
from nightcast.data.calendars import dates_within, year_ends_on
from nightcast.data.grid import DAY, MOST_DAYS_OFF, Grid, length_of

_FEWEST_DATES = 7


def find_calendar(times: Times, column: str) -> str | None:
    """The frequency that has the most of the dates, and is within days of the others."""
    days = pd.DatetimeIndex(np.unique(times.astype("datetime64[D]"))).as_unit("us")
    if len(days) < _FEWEST_DATES or not 1902 < days[0].year <= days[-1].year < 2198:
        return None
    gap, years = np.median(np.diff(days)) / DAY, range(days[0].year - 2, days[-1].year + 3)
    if 12 <= gap <= 18:
        grids = [calendar_in_phase(frequency, days.to_numpy()) for frequency in _semi_monthly(days)]
        dates = {grid.frequency: grid.dates for grid in grids}
    else:
        dates = {
            frequency: dates_within(frequency, years) for frequency in _fiscal(days, gap, column)
        }
    shares = {frequency: _share_on(own, days.to_numpy()) for frequency, own in dates.items()}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= 0.5 else None


def calendar_in_phase(frequency: str, times: Times) -> Grid:
    """The calendar, as much later as most times are: the 5th and 20th are SMS-16 and four days."""
    grid = Grid.on_calendar(frequency)
    phase = pd.Series(times - grid.times(grid.floor(times))).mode().to_numpy()[0]
    limit = 13 * DAY if frequency.startswith("SMS") else DAY
    return Grid(frequency, grid.anchor + phase) if phase < limit else grid


def _semi_monthly(days: pd.DatetimeIndex) -> list[str]:
    first, second = np.sort(np.resize(days.day.value_counts().index, 2))
    names = ["SMS", "SME", "SME-14", "SME-16"]
    return [*names, f"SMS-{second - first + 1}"] if 12 < second - first < 18 else names


def _fiscal(days: pd.DatetimeIndex, gap: float, column: str) -> Iterator[str]:
    """The likeliest first, as a history without a 53rd week fits several.

    An export tends to start with a fiscal year, and most years end in December or January.
    Mondays start periods, and so do Sundays unless the column is named for their end.
    """
    weekday = int(days.day_of_week.value_counts().index[0])
    starts = weekday == 0 or (weekday == 6 and "end" not in column.lower())
    for is_start in (starts, not starts):
        ends = days - pd.Timedelta(days=int(is_start))
        before = ends[0] - pd.Timedelta(days=15 + gap * (not is_start))
        months = list(dict.fromkeys([before.month, 1, 12, *range(2, 12)]))
        year_ends = [*year_ends_on((weekday - is_start) % 7, months), f"{ends[0]:%Y-%m-%d}"]
        for long, year_end, weeks in product(("", "-P11"), year_ends, WEEKS_IN_PERIODS):
            if abs(length_of(f"{weeks}-{year_end}") / DAY / gap - 1) < 0.2:
                yield f"{weeks}-{year_end}{long}{'-start' * is_start}"


def _share_on(dates: Times, days: Times) -> float:
    """The share of `days` that are among `dates`; 0 if any is far off, or many are skipped."""
    found = np.searchsorted(dates, days - MOST_DAYS_OFF * DAY)
    distances = np.abs(dates.take(found, mode="clip") - days)
    is_near = (distances <= MOST_DAYS_OFF * DAY).all() and np.median(np.diff(found)) == 1
    return float((distances < DAY).mean()) if is_near else 0.0
