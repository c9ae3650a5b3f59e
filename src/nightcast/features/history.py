"""Lags and rolling statistics of one column. Every lag in nightcast goes through here.

Each method takes arrays of series rows and origins that broadcast together, and reads only
columns before the origin. Columns are steps of time, so a gap never shifts a lag.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from nightcast.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class History:
    values: Floats
    """[series, end]. The running arrays below have one more column: `[:, c]` covers `[:, :c]`."""
    latest: Ints
    counts: Ints
    sums: Floats
    magnitudes: Floats
    squares: Floats

    @classmethod
    def of(cls, values: Floats) -> "History":
        present = ~np.isnan(values)
        filled = np.where(present, values, 0.0)
        columns = np.where(present, np.arange(values.shape[1], dtype=np.int32), np.int32(-1))
        latest = np.pad(
            np.maximum.accumulate(columns, axis=1), ((0, 0), (1, 0)), constant_values=-1
        )
        sums = _running(filled, np.float64)
        magnitudes = _running(np.abs(filled), np.float64) if (filled < 0).any() else sums
        squares = _running(filled**2, np.float64)
        return cls(values, latest, _running(present, np.int32), sums, magnitudes, squares)

    def __reduce__(self) -> tuple[Any, ...]:
        """The running arrays are several times the values, and quicker to compute than to send."""
        return History.of, (self.values,)

    def known_at(self, origin: int) -> "History":
        running = (getattr(self, field.name)[:, : origin + 1] for field in fields(self)[1:])
        return self._with_cache(History(self.values[:, :origin], *running), np.s_[:, : origin + 1])

    def take(self, rows: slice) -> "History":
        taken = History(*(getattr(self, field.name)[rows] for field in fields(self)))
        return self._with_cache(taken, rows)

    def with_rows(self, rows: Ints, values: Floats) -> "History":
        """With other values in those series."""
        own, arrays = History.of(values), []
        for field in fields(self):
            arrays.append(getattr(self, field.name).copy())
            arrays[-1][rows] = getattr(own, field.name)
        return History(*arrays)

    def _with_cache(self, view: "History", part: slice | tuple[slice, slice]) -> "History":
        """Running arrays that were computed on first use are not computed again for a view."""
        for name in vars(self).keys() & {"zeros", "largest", "usual_peak"}:
            vars(view)[name] = vars(self)[name][part]
        return view

    def lag(self, series: Ints, origin: Ints, steps: int | Ints) -> Floats:
        """The value `steps` before the origin, NaN in a gap. `steps` is at least 1."""
        return value_at(self.values, series, origin - steps)

    def memory(self, series: Ints, origin: Ints) -> Floats:
        """The latest known value."""
        return value_at(self.values, series, self.latest[series, origin])

    def slope(self, series: Ints, origin: Ints) -> Floats:
        """The latest known value minus the value one step before it."""
        latest = self.latest[series, origin]
        return value_at(self.values, series, latest) - value_at(self.values, series, latest - 1)

    def seasonal(self, series: Ints, origin: Ints, step: Ints, season: int, back: int) -> Floats:
        """The `back`-th latest known value at the same point of the season as `origin + step`."""
        return self.lag(series, origin, season * back - step % season)

    def count(self, series: Ints, origin: Ints) -> Ints:
        return self.counts[series, origin]

    def signed(self, series: Ints, origin: Ints) -> Flags:
        """Whether any value before the origin is negative."""
        signed: Flags = self.magnitudes[series, origin] > self.sums[series, origin]
        return signed

    def is_whole(self, series: Ints, origin: Ints) -> Flags:
        """Whether all values before the origin are whole numbers."""
        return np.asarray(origin <= self._first_fraction[series])

    @cached_property
    def _first_fraction(self) -> Ints:
        fractions = self.values % 1 > 0
        never = self.values.shape[1]
        return np.asarray(np.where(fractions.any(axis=1), fractions.argmax(axis=1), never))

    @cached_property
    def zeros(self) -> Ints:
        """The running count of zeros."""
        return _running(self.values == 0, np.int32)

    @cached_property
    def largest(self) -> Floats:
        """The running largest magnitude."""
        return np.maximum.accumulate(self._sizes(), axis=1)

    @cached_property
    def usual_peak(self) -> Floats:
        """The running magnitude of rank `peak_rank`, which a few outliers do not move."""
        sizes, ranks, peak = self._sizes(), peak_rank(self.counts), self.largest
        usual = np.zeros_like(sizes)
        for rank in range(2, ranks.max() + 1):
            np.minimum(sizes[:, 1:], peak[:, :-1], out=sizes[:, 1:])
            peak = np.maximum.accumulate(sizes, axis=1)
            np.copyto(usual, peak, where=ranks == rank)
        return usual

    def _sizes(self) -> Floats:
        return np.pad(np.fmax(np.abs(self.values), 0), ((0, 0), (1, 0)))

    def mean(self, series: Ints, origin: Ints, window: int | Ints) -> Floats:
        return self._average(self.sums, series, origin, window)

    def deviation(self, series: Ints, origin: Ints, window: int) -> Floats:
        square = self._average(self.squares, series, origin, window)
        return np.sqrt(np.maximum(square - self.mean(series, origin, window) ** 2, 0))

    def level(self, series: Ints, origin: Ints, window: int | Ints) -> Floats:
        """A positive scale: the recent mean magnitude, shrunk towards that of the whole past."""
        overall = self._average(self.magnitudes, series, origin, origin)
        recent = self._average(self.magnitudes, series, origin, window)
        level = 0.95 * np.where(np.isnan(recent), overall, recent) + 0.05 * overall
        return np.where(level > 0, level, 1.0)

    def _average(self, running: Floats, series: Ints, origin: Ints, window: int | Ints) -> Floats:
        start = np.maximum(origin - window, 0)
        count = self.counts[series, origin] - self.counts[series, start]
        total = running[series, origin] - running[series, start]
        average: Floats = total / np.where(count > 0, count, np.nan)
        return average


def peak_rank(count: Ints) -> Ints:
    """Among so many values, a size that this many have reached is no outlier."""
    return np.asarray(np.minimum(3 + count // 500, 8))


def value_at(values: Floats, series: Ints, columns: Ints) -> Floats:
    """`values[series, columns]`, and NaN before the first column."""
    return np.where(columns >= 0, values[series, np.maximum(columns, 0)], np.nan)


def _running(values: np.ndarray, dtype: type) -> np.ndarray:
    running = np.zeros((values.shape[0], values.shape[1] + 1), dtype)
    np.cumsum(values, axis=1, out=running[:, 1:])
    return running
