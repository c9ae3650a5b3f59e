"""Correct timestamps that are slightly off, and detect local midnights stored in UTC."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.config.data import Data
from nightcast.data.grid import DAY, HOUR, MONDAY, SECOND, local
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog

_SAMPLE_ROWS = 2000
_QUARTER_HOUR = 900 * SECOND
_MILLISECOND = SECOND // 1000
_ZONES = [
    *(f"Europe/{city}" for city in ("London", "Paris", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
]
"""One zone for each common pattern of offsets and summer time."""


def round_times(rows: Rows, aggregated: bool, log: ReadLog) -> Rows:
    """Where nearly all times are very near round ones, 09:59:59.998 means 10:00.

    Otherwise it would be aggregated into the hour before. Times of events are spread evenly, and
    stay as they are. So do times like 23:59:59, which mark the last instant of their period.
    Unless rows are `aggregated`, a few that the sample misses are moved to their step later.
    """
    unit = log.consensus.settle("rounding", _sample(rows.times), partial(_round_unit, aggregated))
    if unit is None or not (rows.times.view(np.int64) % unit.astype(int)).any():
        return rows
    errors = _errors(rows.times, unit)
    errors[np.abs(errors) > unit // 30] = 0
    log.count("Times moved to the nearest round time", len(np.unique(rows.sources[errors != 0])))
    utc = None if rows.utc is None else rows.utc - errors
    return replace(rows, times=rows.times - errors, utc=utc)


def _round_unit(aggregated: bool, samples: list[Times]) -> np.timedelta64 | None:
    sample = _sample(np.concatenate(samples))
    for unit in (_QUARTER_HOUR, 60 * SECOND, SECOND) if len(sample) else ():
        errors = _errors(sample, unit)
        if (np.abs(errors) <= unit // 30).mean() >= 0.9:
            return None if _mark_ends(sample, errors) or not (aggregated or errors.any()) else unit
    return None


def with_timezone_of_midnights(rows: Rows, settings: Data, log: ReadLog) -> Data:
    """The settings, with a `timezone` if the times are its midnights in UTC.

    Read as they are written, such times fall on the day before, east of Greenwich.
    """
    if settings.timezone or (rows.utc is None and settings.aggregate):
        return settings
    times = _sample(rows.times)
    sample = times, None if rows.utc is None else bool((_sample(rows.utc) == times).all())
    decide = partial(_zone_of_midnights, settings.time[0])
    if (zone := log.consensus.settle("zone of midnights", sample, decide)) is None:
        return settings
    remedy = f"They are read as in {zone}. Set `data.timezone` to confirm or change that."
    log.count_once("Time columns of local midnights in UTC", 1, remedy)
    log.inferred["timezone"] = zone
    return settings.model_copy(update={"timezone": zone})


def _zone_of_midnights(column: str, samples: list[tuple[Times, bool | None]]) -> str | None:
    """Each sample comes with whether it is written in UTC; None if it has no offsets."""
    times = _sample(np.concatenate([times for times, _ in samples]))
    hours, in_utc = np.unique((times - MONDAY) % DAY), {is_utc for _, is_utc in samples}
    if False in in_utc or not len(times) or np.ptp(times) < 2 * DAY or len(hours) > 2:
        return None
    if len(hours) == 2 and (zone := next((z for z in _ZONES if are_midnights(times, z)), None)):
        return zone
    is_one_hour = np.ptp(hours) in (0 * HOUR, HOUR, 23 * HOUR) and not (hours % _QUARTER_HOUR).any()
    if True in in_utc and is_one_hour and hours[-1] >= 10 * HOUR:
        example = pd.Timestamp(times[(times - MONDAY) % DAY == hours[-1]][0]).isoformat()
        raise InputError(
            f"Column {column!r} has times like {example} UTC, which may be local "
            "midnight of the next day. Set `data.timezone` (--timezone) to the data's zone, like "
            "Asia/Tokyo, or to UTC to keep the dates as written."
        )
    return None


def are_midnights(utc: Times, zone: str) -> bool:
    return not ((local(_sample(utc), zone) - MONDAY) % DAY).any()


def _sample(times: Times) -> Times:
    """At random, because every n-th row of a panel can have the same time."""
    if len(times) <= _SAMPLE_ROWS:
        return times
    return times[np.random.default_rng(0).integers(len(times), size=_SAMPLE_ROWS)]


def _errors(times: Times, unit: np.timedelta64) -> np.ndarray:
    """How far each time is after the nearest multiple of `unit`."""
    return np.asarray((times - MONDAY + unit // 2) % unit - unit // 2)


def _mark_ends(times: Times, errors: np.ndarray) -> bool:
    usual = np.median(errors)
    if not usual or (errors == usual).mean() < 0.9:
        return False
    is_float_error = -SECOND < usual < -_MILLISECOND and ((times - errors - MONDAY) % DAY).any()
    return not is_float_error
