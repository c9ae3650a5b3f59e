"""Timed data on a regular grid: the type every later stage reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints, Times


@dataclass(frozen=True, eq=False)
class Panel:
    """One row per series and one column per step. A missing value is NaN.

    Series are aligned on their ends: column `end` is the first step to forecast for all of them.
    `times` and each `known` array have a single row when every series shares it, so read them
    with `pick`, or by broadcasting.
    """

    series: tuple[str, ...]
    times: Times
    """[1 or series, end + horizon], in microseconds. UTC when there is a `timezone`."""
    target: Floats
    """[series, end]."""
    frequency: str
    """A pandas frequency, such as `h`, `D` or `MS`."""
    seasons: tuple[int, ...]
    """Steps in each cycle, shortest first: (24, 168) for hours, (7,) for days, (1,) for none."""
    known: Mapping[str, Floats] = field(default_factory=dict)
    """Each [1 or series, end + horizon]."""
    observed: Mapping[str, Floats] = field(default_factory=dict)
    """Each [series, end]."""
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Labels of the columns that hold codes. A code is its label's position. Labels are in order
    of first appearance in time, so later rows never change an earlier row's code."""
    timezone: str | None = None
    ended: frozenset[str] = frozenset()
    """Series that stopped. Models learn from them, but they are not forecast."""
    parts: tuple[str, ...] = ()
    """The observed columns that sum to the target."""
    open_steps: tuple[int, ...] = ()
    """The steps of the local week that occur, counted from Monday 00:00. Empty for all of them."""
    inferred: Mapping[str, str | int] = field(default_factory=dict)
    """Keys of the job's `data` section as reading settled them, so newer rows are read alike."""

    @property
    def end(self) -> int:
        return int(self.target.shape[1])

    @property
    def horizon(self) -> int:
        return int(self.times.shape[1]) - self.end

    @property
    def active(self) -> Flags:
        """[series]: those that have not ended."""
        return np.array([name not in self.ended for name in self.series])

    def known_at(self, origin: int) -> "Panel":
        """What was known at `origin`, as views."""
        ahead = origin + self.horizon
        return replace(
            self,
            times=self.times[:, :ahead],
            target=self.target[:, :origin],
            known={name: values[:, :ahead] for name, values in self.known.items()},
            observed={name: values[:, :origin] for name, values in self.observed.items()},
        )

    def take(self, rows: slice) -> "Panel":
        """Some of the series, as views."""
        return replace(
            self,
            series=self.series[rows],
            times=self.times if len(self.times) == 1 else self.times[rows],
            target=self.target[rows],
            known={name: v if len(v) == 1 else v[rows] for name, v in self.known.items()},
            observed={name: values[rows] for name, values in self.observed.items()},
        )

    def steps(self, origins: Ints) -> Ints:
        """[origin, horizon]: the columns that each origin forecasts."""
        return origins[:, None] + np.arange(self.horizon)

    def stamps(self, series: Ints, columns: Ints) -> pd.DatetimeIndex:
        """The times of those cells, flattened, in the panel's time zone."""
        stamps = pd.DatetimeIndex(pick(self.times, series, columns).ravel())
        return stamps.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else stamps

    def time_text(self, series: int, column: int) -> str:
        """A step's local time for a message: `2024-05-31`, or `2024-05-31 14:00`."""
        stamp = self.stamps(np.array([series]), np.array([column]))[0]
        return str(stamp.strftime("%Y-%m-%d %H:%M" if self.is_sub_daily else "%Y-%m-%d"))

    @property
    def is_sub_daily(self) -> bool:
        return self.frequency.endswith(("s", "min", "h"))


def pick(values: np.ndarray, series: Ints, columns: Ints) -> np.ndarray:
    """`values[series, columns]`, also for an array whose one row every series shares."""
    picked: np.ndarray = values[series if len(values) > 1 else np.zeros_like(series), columns]
    return picked
