"""Mistyped years, which would stretch the grid and move its end."""

import numpy as np
import pandas as pd

from nightcast.data.grid import DAY
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError

_LONG_GAP_DAYS = 60


def refuse_stray_years(rows: Rows) -> None:
    """A few dates that lie further from the rest than the rest span, or a year from their gap."""
    # Where a thin sample reaches both ends without a long gap, no date can be far from the rest.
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
        stray, rest = sorted(np.split(days, [cut + 1]), key=len)
        far = gaps[cut] > max(np.ptp(rest), 300)
        if len(stray) <= few and (far or (len(stray) == 1 and _fills_a_gap(stray[0], rest))):
            row = (row_days == stray[0] - first).argmax()
            start, stop, odd = (
                np.datetime64(int(day), "D") for day in (rest[0], rest[-1], stray[0])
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
