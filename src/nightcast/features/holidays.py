"""Public holidays and weekends of a country, day by day."""

from typing import TYPE_CHECKING

import numpy as np

from nightcast.arrays import Flags, Times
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


def kinds_of_day(days: Times, country: str | None) -> dict[str, Flags]:
    """Facts of consecutive `days`. Those of the first and last lack a neighbour: pad the range."""
    if country is None:
        holiday, off = np.zeros(len(days), bool), ~np.is_busday(days)
    else:
        calendar, dates = country_calendar(country), days.tolist()
        holiday = np.array([date in calendar for date in dates])
        off = np.array([not calendar.is_working_day(date) for date in dates])
    between_days_off = np.roll(off, -1) & np.roll(off, 1)
    beside_holiday = np.roll(holiday, -1) | np.roll(holiday, 1)
    bridge = ~off & between_days_off & beside_holiday
    return {"day_off": off, "holiday": holiday, "bridge_day": bridge}
