"""Time zones and daylight saving time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Times
from nightcast.config.data import Data
from nightcast.data.grid import DAY, HOUR, MONDAY, local
from nightcast.data.timeline.rounding import are_midnights
from nightcast.data.timeline.rows import Rows
from nightcast.io.read_log import ReadLog

_MONTHS_OF_CHANGE = (3, 4, 9, 10, 11)


def grid_zone(rows: Rows, step: np.timedelta64, timezone: str | None, binned: bool) -> str | None:
    """The grid's time zone, or None if its steps are naive local times.

    Steps longer than an hour usually keep their place in the local day when the clocks change.
    """
    zone = timezone or (None if rows.utc is None else rows.zone or "UTC")
    if step <= HOUR:
        return zone
    if step >= DAY or rows.utc is None or binned:
        return None
    return zone if len(np.unique((rows.utc - MONDAY) % step)) == 1 else None


def convert_timezone(
    rows: Rows, zone: str | None, step: np.timedelta64, settings: Data, log: ReadLog
) -> Rows:
    """With times in UTC if the grid has a `zone`, and else in the job's local time."""
    timezone, is_daily = settings.timezone, step >= DAY and not settings.aggregate
    settle = log.consensus.settle
    if rows.utc is None and is_daily and timezone:
        is_utc = settle("midnights in UTC", are_midnights(rows.times, timezone), all)
        rows = replace(rows, utc=rows.times) if is_utc else rows
    if rows.utc is not None:
        # Midnights that stand for whole days are dates, whatever offset they carry.
        are_dates = bool(step >= DAY) and settle(
            "dates", not ((rows.times - MONDAY) % DAY).any(), all
        )
        times = (
            rows.utc
            if zone
            else local(rows.utc, timezone)
            if timezone and not are_dates
            else rows.times
        )
        return replace(rows, times=times, utc=None)
    if zone is None:
        return rows
    times = localised(rows, rows.times, zone)
    if settle("skipped times", bool(np.isnat(times).any()), any):
        # Hour-ending timestamps are skipped and repeated one step after the clock change.
        ending = localised(rows, rows.times - step, zone) + step
        saved = int(np.isnat(times).sum() - np.isnat(ending).sum())
        times = ending if settle("hour-ending times", saved, _is_gain) else times
    rows = replace(rows, times=times)
    return rows.drop(np.isnat(times), log, "Rows at a time that a clock change skipped, dropped")


def _is_gain(numbers: list[int]) -> bool:
    return sum(numbers) > 0


def could_be_clock_change(times: Times) -> Flags:
    """Whether each local time is early on a Sunday, in a month when clocks go back."""
    stamps = pd.DatetimeIndex(times + HOUR)
    return np.asarray(
        (stamps.day_of_week == 6) & (stamps.hour <= 4) & stamps.month.isin(_MONTHS_OF_CHANGE)
    )


def localised(rows: Rows, wall: Times, zone: str) -> Times:
    """Of two rows at a time that occurs twice, the one written first is the earlier.

    It is the later in a series whose rows run backwards in time.
    """
    stamps = pd.DatetimeIndex(wall)
    early, late = (
        stamps.tz_localize(zone, ambiguous=np.full(len(wall), is_early), nonexistent="NaT")
        .tz_convert(None)
        .to_numpy()
        for is_early in (True, False)
    )
    twice = np.flatnonzero(early < late)
    if len(twice) > 1:
        steps = pd.Series(wall).groupby(rows.series).diff()
        falls = (steps < pd.Timedelta(0)).where(steps.abs() > pd.Timedelta(0)).astype(float)
        is_reversed = (falls.groupby(rows.series).transform("mean") > 0.9).to_numpy()[twice]
        twice = np.append(twice[~is_reversed], twice[is_reversed][::-1])
    keys = pd.DataFrame(
        {
            "series": rows.series[twice],
            "time": wall[twice],
            "part": rows.raw.part_of(rows.sources[twice]),
        }
    )
    is_late = np.zeros(len(wall), bool)
    is_late[twice] = keys.groupby(list(keys)).cumcount() % 2 == 1
    return np.asarray(np.where(is_late, late, early))
