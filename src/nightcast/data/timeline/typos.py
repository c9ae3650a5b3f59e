"""Mistyped years, which would stretch the grid and move its end."""

import numpy as np
import pandas as pd

from nightcast.arrays import Ints
from nightcast.data.grid import DAY
from nightcast.data.timeline.frequency import distinct_integers
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError
from nightcast.io.read_log import ReadLog

_LONG_GAP_DAYS = 60


def refuse_mistyped_years(rows: Rows, log: ReadLog) -> None:
    """Refuse a few dates that are far from the rest, or one that fills a gap in another year."""
    days = rows.times.view(np.int64) // DAY.astype(np.int64)
    found = log.consensus.settle("mistyped year", distinct_integers(days), _mistyped_day)
    if found and (wrong := days == found[0]).any():
        odd, start, stop = (np.datetime64(day, "D") for day in found)
        raise InputError(
            f"The date {odd} in {rows.where(wrong.argmax())} is far from the others, which run "
            f"from {start} to {stop}. Correct its year, or remove the row."
        )


def _mistyped_day(found: list[Ints]) -> tuple[int, int, int] | None:
    """With the first and the last of the other days."""
    if len(days := distinct_integers(np.concatenate(found))) < 6:
        return None
    gaps, few = np.diff(days), max(1, len(days) // 50)
    for cut in np.flatnonzero((gaps > _LONG_GAP_DAYS) & (gaps > 12 * np.median(gaps))):
        outliers, rest = sorted(np.split(days, [cut + 1]), key=len)
        far = gaps[cut] > max(np.ptp(rest), 300)
        if len(outliers) <= few and (
            far or (len(outliers) == 1 and _fills_a_gap(outliers[0], rest))
        ):
            return int(outliers[0]), int(rest[0]), int(rest[-1])
    return None


def _fills_a_gap(day: int, days: np.ndarray) -> bool:
    """Whether the day, in another year, is missing from between two days that are there."""
    between = days[:-1][np.diff(days) == 2] + 1
    dates = pd.to_datetime([day, *between], unit="D").strftime("%m-%d")
    return len(between) < 5 and dates[0] in dates[1:]
