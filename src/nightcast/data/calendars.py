"""The dates of calendars whose periods differ in length: half-months and fiscal periods."""

from functools import cache

import numpy as np
import pandas as pd

from nightcast.arrays import Ints, Times
from nightcast.config.calendars import (
    FISCAL,
    MONTHS,
    SEMI_MONTHLY,
    WEEKDAYS,
    WEEKS_IN_PERIODS,
    YEAR_END,
)

_YEARS = range(1900, 2200)
_DAY, _WEEK = np.timedelta64(1, "D"), np.timedelta64(7, "D")


@cache
def periods_per_year(frequency: str) -> int:
    """0 for a frequency that is not such a calendar."""
    if fiscal := FISCAL.fullmatch(frequency):
        return len(WEEKS_IN_PERIODS[fiscal["weeks"]])
    return 24 if SEMI_MONTHLY.fullmatch(frequency) else 0


def is_dated_by_end(frequency: str) -> bool:
    if fiscal := FISCAL.fullmatch(frequency):
        return not fiscal["start"]
    return frequency.partition("-")[0].endswith("E")


@cache
def period_dates(frequency: str) -> Times:
    """Every period's date from 1900 to 2200."""
    return dates_within(frequency, _YEARS)


def dates_within(frequency: str, years: range) -> Times:
    if not (fiscal := FISCAL.fullmatch(frequency)):
        return np.asarray(pd.date_range(str(years[0]), str(years.stop), freq=frequency, unit="us"))
    ends, weeks = _year_ends(fiscal["year_end"], years), WEEKS_IN_PERIODS[fiscal["weeks"]]
    lengths = np.tile(weeks, (len(ends) - 1, 1))
    lengths[:, min(int(fiscal["long"] or 13), len(weeks)) - 1] += np.diff(ends) // _WEEK - 52
    return np.asarray(ends[0] + lengths.cumsum() * _WEEK + bool(fiscal["start"]) * _DAY)


def year_starts(year_end: str, years: Ints) -> Times:
    """The first day of the fiscal years of those names.

    A year is named for the one in which it ends; if that is in January, as retailers' years do,
    for the one before.
    """
    ended = years - (not year_end.endswith("JAN"))
    first = int(ended.min())
    return np.asarray(
        _year_ends(year_end, range(first, int(ended.max()) + 1))[ended - first] + _DAY
    )


def thirteen_periods(year_end: str | None) -> str:
    """The frequency of periods that are labelled 1 to 13."""
    return f"13x4-{in_weeks(year_end)}-start"


def in_weeks(year_end: str | None) -> str:
    """A year of whole weeks that ends then. Unless a weekday is given, it is ISO's Sunday."""
    return year_end if year_end and "-" in year_end else f"SUN-nearest-{year_end or 'DEC'}"


def year_ends_on(weekday: int, months: list[int]) -> list[str]:
    """The names of the 52-53-week years that end on that weekday, by one of those months."""
    return [
        f"{WEEKDAYS[weekday]}-{variation}-{MONTHS[month - 1]}"
        for month in months
        for variation in ("nearest", "last")
    ]


@cache
def _year_ends(year_end: str, years: range) -> Times:
    if not (rule := YEAR_END.fullmatch(year_end)):
        known = pd.Timestamp(year_end)
        return np.asarray(np.datetime64(known, "us") + (np.array(years) - known.year) * 52 * _WEEK)
    weekday, variation, month = rule[1], rule[2], MONTHS.index(rule[3]) + 1
    if not weekday:
        ends = [pd.Timestamp(year, month, 1) + pd.offsets.MonthEnd() for year in years]
    else:
        offset = pd.offsets.FY5253(
            weekday=WEEKDAYS.index(weekday), startingMonth=month, variation=variation
        )
        ends = [offset.get_year_end(pd.Timestamp(year, 1, 1)) for year in years]
    return np.array(ends, "datetime64[us]")
