"""Public holidays and weekends of a country, day by day."""

import re
import warnings
import zlib
from collections import Counter
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints, Times
from nightcast.errors import InputError, suggest

if TYPE_CHECKING:
    from holidays import HolidayBase


def country_calendar(code: str) -> "HolidayBase":
    """The holidays of an ISO 3166 code, such as `US` or `DE-BY`."""
    import holidays

    country, _, subdivision = code.upper().partition("-")
    if not (country.isalpha() and len(country) <= 3 and hasattr(holidays, country)):
        raise InputError(
            f"`data.country` is {code!r}, for which no holidays are known. "
            "Give an ISO 3166 code, such as US, GB or DE-BY."
        )
    nation = holidays.country_holidays(country)
    if not subdivision:
        return nation
    regions = {region.upper(): region for region in nation.subdivisions}
    if subdivision not in regions:
        choices = [country, *(f"{country}-{region}" for region in regions)]
        raise InputError(
            f"`data.country` is {code!r}, but {country} has no subdivision {subdivision!r}. "
            + suggest(code.upper(), choices)
        )
    return holidays.country_holidays(country, subdiv=regions[subdivision])


@cache
def _kept_by_most_subdivisions(country: str, year: int) -> list[date]:
    """A national calendar has only the days that all keep: GB's lacks Easter Monday."""
    import holidays

    subdivisions = holidays.country_holidays(country).subdivisions
    counts = Counter(
        day for name in subdivisions for day in holidays.country_holidays(country, name, year)
    )
    return [day for day, count in counts.items() if 2 * count > len(subdivisions)]


@cache
def countries() -> list[str]:
    """Without territories, which could be mistaken for the countries that they belong to."""
    import holidays

    codes = holidays.list_supported_countries(include_aliases=False)
    return [code for code in codes if not getattr(getattr(holidays, code), "parent_entity", None)]


@cache
def subdivisions(country: str) -> list[str]:
    return [f"{country}-{name}" for name in country_calendar(country).subdivisions]


@cache
def holidays_of_years(code: str, first: int, last: int) -> Ints:
    """As days since 1970. A country has only those that all its subdivisions keep."""
    return np.concatenate([_holidays_of_year(code, year) for year in range(first, last + 1)])


@cache
def _holidays_of_year(code: str, year: int) -> Ints:
    import holidays

    country, _, subdivision = code.partition("-")
    # Some calendars warn of years that they cover only in part.
    with warnings.catch_warnings(action="ignore"):
        calendar = holidays.country_holidays(country, subdivision or None, year)
    return np.array(list(calendar), "datetime64[D]").astype(int)


@lru_cache(maxsize=16)
def _days_of_years(country: str, first: int, last: int) -> pd.DataFrame:
    """Every fit of a backtest asks for about the same days."""
    days = np.arange(f"{first:04}-01-01", f"{last + 1:04}-01-01", dtype="datetime64[D]")
    calendar, dates = country_calendar(country), days.tolist()
    # The name of a substituted day holds a date, and that of an observed one a remark.
    names = [re.sub(r".*\d/\d.*|\s*[(\uff08;].*", "", calendar.get(day, "")) for day in dates]
    if calendar.subdiv is None:
        for year in range(first, last + 1):
            calendar.update(*_kept_by_most_subdivisions(calendar.country, year))
    columns = {
        "name": names,
        "holiday": [day in calendar for day in dates],
        "off": [not calendar.is_working_day(day) for day in dates],
        "weekend": [calendar.is_weekend(day) for day in dates],
    }
    return pd.DataFrame(columns, days.astype(int))


def _facts(days: Times, country: str, *names: str) -> list[np.ndarray]:
    """Those columns of `_days_of_years`, for consecutive `days`."""
    table = _days_of_years(country, days[0].item().year, days[-1].item().year)
    first, last = days[[0, -1]].astype(int)
    return [table[name].loc[first:last].to_numpy() for name in names]


def day_flags(days: Times, country: str | None) -> dict[str, Flags]:
    """Flags of consecutive `days`. Those of the first and last lack a neighbour: pad the range."""
    if country is None:
        holiday, off = np.zeros(len(days), bool), ~np.is_busday(days)
    else:
        holiday, off = _facts(days, country, "holiday", "off")
    between_days_off = np.roll(off, -1) & np.roll(off, 1)
    beside_holiday = np.roll(holiday, -1) | np.roll(holiday, 1)
    bridge = ~off & between_days_off & beside_holiday
    return {"day_off": off, "holiday": holiday, "bridge_day": bridge}


def holiday_codes(days: Times, country: str | None) -> Ints:
    """Of consecutive `days`: a number for each named holiday and kind of day, and 0 for none.

    The number modulo 3 is the kind: a holiday on a working day, a holiday on a weekend, or a
    weekend day in the same break. A substituted day off goes by the nearest holiday of its break.
    """
    codes = np.zeros(len(days), int)
    if country is None:
        return codes
    flags, (names, weekend) = day_flags(days, country), _facts(days, country, "name", "weekend")
    named, breaks = np.flatnonzero(names), np.cumsum(~flags["day_off"])
    for at in np.flatnonzero(flags["day_off"] & np.isin(breaks, breaks[named])):
        near = named[breaks[named] == breaks[at]]
        name = names[near[np.abs(near - at).argmin()]]
        kind = int(weekend[at]) if flags["holiday"][at] else 2
        codes[at] = 3 * (1 + zlib.crc32(name.encode()) % 2**22) + kind
    return codes
