"""Where each series stops, and what was not yet known at `as_of`."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Ints
from nightcast.data.grid import DAY, Grid
from nightcast.data.timeline.rows import Rows
from nightcast.errors import InputError


@dataclass(frozen=True, eq=False)
class Spans:
    """For each series, the step numbers of its first and its last row."""

    firsts: Ints
    lasts: Ints

    @classmethod
    def of(cls, rows: Rows, grid: Grid) -> "Spans":
        """A series without rows gets `first > last`."""
        series, numbers = rows.series, grid.floor(rows.times)
        firsts, lasts = np.full(len(rows.names), 2**60), np.full(len(rows.names), -(2**60))
        np.minimum.at(firsts, series, numbers)
        np.maximum.at(lasts, series, numbers)
        return cls(firsts, lasts)

    def stale(self, grid: Grid, horizon: int, latest: int | None = None) -> Flags:
        """The series whose last row is further behind the latest than a late delivery explains."""
        longest_delay = max(2 * horizon, grid.per_week) if grid.per_week else max(horizon, 3)
        latest = self.lasts.max() if latest is None else latest
        return np.asarray(self.lasts < latest - longest_delay)

    def have_own_ends(self, stale: Flags, last_rows: Ints) -> bool:
        """Whether the series cover different periods, rather than some being discontinued.

        `last_rows` counts rows without a target too.
        """
        if stale.all() or stale.mean() < 0.5:
            return False
        before_the_rest = self.lasts[stale] < self.firsts[~stale].min()
        has_own_horizon = (last_rows > self.lasts) & (last_rows < self.lasts.max())
        is_lone = len(stale) > 2 and (~stale).sum() == 1
        return bool(before_the_rest.mean() > 0.5 or has_own_horizon[stale].all() or is_lone)


def infer_ends(buckets: list[Ints]) -> Literal["shared", "own"]:
    """`data.ends`, from rows of each series' first and last step, `stale` and `last_rows`."""
    firsts, lasts, stale, last_rows = np.concatenate(buckets, axis=1)
    return "own" if Spans(firsts, lasts).have_own_ends(stale > 0, last_rows) else "shared"


def parse_as_of(as_of: str, option: str = "--as-of") -> pd.Timestamp:
    try:
        return pd.Timestamp(datetime.fromisoformat(as_of + "-01" * (len(as_of) == 7)))
    except ValueError:
        raise InputError(
            f"{option} {as_of!r} is not a time like 2024-05-31 or 2024-05-31T02:00."
        ) from None


def on_grid_clock(time: pd.Timestamp, grid: Grid, timezone: str | None) -> np.datetime64:
    """In UTC where the grid has a zone, and else local. A time without a zone is local."""
    if zone := grid.zone or timezone:
        time = time.tz_convert(zone) if time.tz else time.tz_localize(zone, True, "shift_forward")
    time = time.tz_convert(None) if grid.zone else time.tz_localize(None)
    return np.datetime64(time.to_datetime64(), "us")


def hide_actuals_from(rows: Rows, grid: Grid, number: int) -> Rows:
    hidden = rows.times >= grid.times(np.array(number))
    return replace(rows, target=np.where(hidden, np.nan, rows.target))


def extend_to_as_of(lasts: Ints, hidden: int, grid: Grid, horizon: int) -> Ints:
    """Up to the first hidden step, unless the actuals stopped well before it."""
    longest_delay = max(int(DAY // grid.step), horizon)
    return np.where(hidden - 1 - lasts < longest_delay, hidden - 1, lasts)
