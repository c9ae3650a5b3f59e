"""Calendar facts of every step, in local time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.data.grid import DAY, Grid
from nightcast.data.panel import Panel
from nightcast.features.holidays import day_flags, holiday_codes

_LONGEST_BREAK = 21
CODES = frozenset({"hour", "weekday", "month"})
HOLIDAY_TERMS = (
    "day_off",
    "holiday",
    "before_holiday",
    "after_holiday",
    "bridge_day",
    "named_holiday",
)
PERIODS = {
    "time_of_day": 24,
    "hour": 24,
    "weekday": 7,
    "day": 31,
    "day_of_year": 365.25,
    "month": 12,
}


def calendar_of(panel: Panel, country: str | None = None) -> dict[str, Floats]:
    """Each term shaped like `panel.times`. Monday is 0; `trend` is whole days since the start.

    `day_off`, `holiday`, `before_holiday`, `after_holiday` and `bridge_day` are 0 or 1 for steps
    of up to a day. For longer steps they are the share of the step's days, and `before_holiday`
    and `after_holiday` are the `holiday` of the next and of the previous step. `named_holiday` is
    `holiday_codes` for daily data, and otherwise 0.
    """
    # Staggered series repeat the same few times, so each is worked out once.
    positions, distinct = pd.factorize(panel.times.ravel())
    local = pd.DatetimeIndex(distinct)
    if panel.timezone:
        local = local.tz_localize("UTC").tz_convert(panel.timezone).tz_localize(None)
    grid = panel.grid
    edges = _edges(local, grid)
    days, weekdays = _days_since_1970(local), local.day_of_week
    if grid.is_uneven:  # A fiscal January may end on 3 February: its middle names it every year.
        local = pd.DatetimeIndex(((edges[1] + edges[2]) // 2).astype("datetime64[D]"))
    terms = {
        "time_of_day": local.hour + local.minute / 60,
        "hour": local.hour,
        "weekday": weekdays,
        "day": local.day,
        "day_of_year": local.day_of_year,
        "month": local.month,
        "year": local.year,
        "trend": days - days.min(),
        **_days_off(edges, country),
        "named_holiday": _named_holidays(days, country if grid.step == DAY else None),
    }
    positions = positions.reshape(panel.times.shape)
    return {name: _spread(np.asarray(term, np.float32), positions) for name, term in terms.items()}


def day_numbers(calendar: Mapping[str, Floats]) -> Ints:
    """Local dates, as days since 1970."""
    years = (calendar["year"] - 1970).astype(int).astype("datetime64[Y]")
    return np.asarray(years.astype("datetime64[D]").astype(int) + calendar["day_of_year"] - 1, int)


def _spread(term: Floats, positions: Ints) -> Floats:
    """A term that never varies, as the hour of daily data, takes no memory."""
    return term[positions] if np.ptp(term) else np.broadcast_to(term[0], positions.shape)


def _days_off(edges: Ints, country: str | None) -> dict[str, Floats]:
    first = edges.min() - 1
    flags = day_flags(np.arange(first, edges.max() + 1).astype("datetime64[D]"), country)
    previous, start, stop, following = edges - first

    def share(flag: str, start: Ints, stop: Ints) -> Floats:
        running = np.cumsum(flags[flag])
        return np.asarray((running[stop - 1] - running[start - 1]) / (stop - start))

    return {flag: share(flag, start, stop) for flag in flags} | {
        "before_holiday": share("holiday", stop, following),
        "after_holiday": share("holiday", previous, start),
    }


def _named_holidays(days: Ints, country: str | None) -> Ints:
    first = days.min() - _LONGEST_BREAK
    padded = np.arange(first, days.max() + _LONGEST_BREAK).astype("datetime64[D]")
    return np.asarray(holiday_codes(padded, country)[days - first])


def _edges(local: pd.DatetimeIndex, grid: Grid) -> Ints:
    """[4, time]: the first day of the previous step, of this one, and of the next two.

    A step of up to a day counts as its day, and a week starts at its time. Months are whole,
    whichever of their days names them.
    """
    offsets = np.arange(-1, 3)[:, None]
    if grid.is_uneven:
        starts = grid.period_start(grid.floor(local.to_numpy()) + offsets)
    elif grid.months:
        first = local.to_numpy().astype("datetime64[M]") - (grid.months - 1) * grid.stamps_ends
        starts = first + offsets * grid.months
    else:
        return _days_since_1970(local) + offsets * max(round(grid.step / DAY), 1)
    return np.asarray(starts.astype("datetime64[D]").astype(np.int64))


def _days_since_1970(local: pd.DatetimeIndex) -> Ints:
    return np.asarray(local.to_numpy().astype("datetime64[D]").astype(np.int64))
