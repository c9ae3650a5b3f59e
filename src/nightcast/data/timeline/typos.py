"""Mistyped years, which would stretch the grid and move its end."""

import numpy as np
import pandas as pd

from nightcast.data.grid import DAY
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError

_LONG_GAP_DAYS = 60


def refuse_mistyped_years(rows: Rows) -> None:
    """Refuse a few dates that are far from the rest, or one that fills a gap in another year."""
    # If a sample that includes both ends has no long gap, neither has the whole column.
    sample = np.sort([*rows.times[:: len(rows) // 5000 + 1], rows.times.min(), rows.times.max()])
    if (np.diff(sample) <= _LONG_GAP_DAYS * DAY).all():
        return
    row_days = rows.times.view(np.int64) // DAY.astype(np.int64)
    first = row_days.min()
    row_days -= first
    days = np.flatnonzero(np.bincount(row_days)) + first
    if len(days) < 6:
        return
    gaps, few = np.diff(days), max(1, len(days) // 50)
    for cut in np.flatnonzero((gaps > _LONG_GAP_DAYS) & (gaps > 12 * np.median(gaps))):
        outliers, rest = sorted(np.split(days, [cut + 1]), key=len)
        far = gaps[cut] > max(np.ptp(rest), 300)
        if len(outliers) <= few and (
            far or (len(outliers) == 1 and _fills_a_gap(outliers[0], rest))
        ):
            row = (row_days == outliers[0] - first).argmax()
            start, stop, odd = (
                np.datetime64(int(day), "D") for day in (rest[0], rest[-1], outliers[0])
            )
            raise InputError(
                f"The date {odd} in {rows.where(row)} is far from the others, which run from "
                f"{start} to {stop}. Correct its year, or remove the row."
            )


def _fills_a_gap(day: int, days: np.ndarray) -> bool:
    """Whether the day, in another year, is missing from between two days that are there."""
    between = days[:-1][np.diff(days) == 2] + 1
    dates = pd.to_datetime([day, *between], unit="D").strftime("%m-%d")
    return len(between) < 5 and dates[0] in dates[1:]
