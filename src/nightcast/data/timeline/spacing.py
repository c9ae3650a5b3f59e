"""Rows that do not come at one fixed step, and which frequency they can be aggregated to."""

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.config.data import Data
from nightcast.data.calendars import periods_per_year
from nightcast.data.grid import DAY, MONDAY, MONTH, length_of
from nightcast.data.timeline.frequency import calendar_grid, fit_grid
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError

_FEWEST_GAPS = 6


def aggregation_advice(frequency: str) -> str:
    return (
        "To combine rows into periods, set `data.frequency` and `data.aggregate` "
        f"(--frequency {frequency} --aggregate sum; or mean, or count)."
    )


def refuse_wrong_frequency(rows: Rows, gaps: np.ndarray, own: str | None, settings: Data) -> None:
    """`own` is the rows' own frequency, if they have one, and `gaps` are those within series."""
    subject, stated = f"The times in {settings.time[0]!r}", settings.frequency
    if own and periods_per_year(own):
        _refuse_another_calendar(np.unique(rows.times), own, subject, settings)
    elif own is None and _is_uneven_calendar(gaps):
        _refuse_unequal_periods(np.unique(rows.times), subject, settings)
    if not (stated or own):
        if not gaps.astype(bool).any():
            raise InputError("Too little history: no series has actuals at more than one time.")
        advice = aggregation_advice(_filled_frequency(rows.times, gaps))
        raise InputError(f"{subject} are not evenly spaced. {advice}")
    if not stated or len(gaps) <= 20:
        return
    if length_of(stated) < DAY and _are_dates(rows.times):
        raise InputError(
            f"`data.frequency` is {stated}, but {settings.time[0]!r} has dates without a time of "
            f"day. Set it to {_filled_frequency(rows.times, gaps)}, or add the hour to `data.time`."
        )
    may_be_sparse = settings.aggregate or settings.absent == "zero"
    if own and length_of(own) > 1.2 * length_of(stated) and not may_be_sparse:
        raise InputError(f"`data.frequency` is {stated}, but the rows are {own} apart. Correct it.")


def _are_dates(times: Times) -> bool:
    return not any(((part - MONDAY) % DAY).any() for part in (times[:1000], times))


def _filled_frequency(times: Times, gaps: np.ndarray) -> str:
    """The shortest usual period that holds a row of a series on average."""
    shortest = max(gaps.mean() * 0.9, DAY * int(_are_dates(times)))
    return next((f for f in ("h", "D", "W", "MS", "QS") if length_of(f) >= shortest), "YS")


def _is_uneven_calendar(gaps: np.ndarray) -> bool:
    """One to four periods a month, of unequal lengths."""
    gaps = gaps[gaps.astype(bool)]
    if len(gaps) < _FEWEST_GAPS:
        return False
    usual = gaps[np.abs(gaps / np.median(gaps) - 1) < 0.3]
    if len(usual) < 0.9 * len(gaps):
        return False
    return bool((np.abs(MONTH / usual.mean() / np.arange(1, 5) - 1) < 0.04).any())


def _refuse_another_calendar(times: Times, own: str, subject: str, settings: Data) -> None:
    stated = settings.frequency
    if stated in (None, own) or _fits(times, str(stated), aggregated=False):
        return
    if not (settings.aggregate and _fits(times, str(stated), aggregated=True)):
        raise InputError(
            f"{subject} follow an uneven calendar, {own}, and frequency {stated} would merge, move "
            f"or invent periods. Set `data.frequency` (--frequency) to {own}."
        )


def _refuse_unequal_periods(times: Times, subject: str, settings: Data) -> None:
    if settings.frequency and _fits(times, settings.frequency, aggregated=bool(settings.aggregate)):
        return
    remedy = (
        aggregation_advice("MS")
        if _fits(times, "MS", aggregated=True)
        else "Correct any wrong date, label the periods like FY2024-P01, or export days or weeks."
    )
    raise InputError(
        f"{subject} follow an uneven calendar that is neither twice a month nor fiscal periods "
        f"with a rule for their 53rd week. {remedy}"
    )


def _fits(times: Times, frequency: str, aggregated: bool) -> bool:
    """Whether each period, of half a month or more, gets as many of the distinct `times`."""
    grid = calendar_grid(frequency, None, times) if aggregated else fit_grid(frequency, times, None)
    if grid.step < MONTH // 2:
        return False
    if not aggregated:
        return bool((np.abs(times - grid.times(grid.nearest(times))) < grid.tolerance).all())
    counts = np.bincount(grid.period(times) - grid.period(times).min())
    usual = pd.Series(counts).mode().max()
    return bool(counts.max() == usual and (counts[1:-1] < usual).sum() <= 0.2 * len(counts))
