"""Timed data on a regular grid: the type every later stage reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nightcast.arrays import Flags, Floats, Ints, Times
from nightcast.data.archive import Archive
from nightcast.data.grid import Grid
from nightcast.data.horizon import Horizon
from nightcast.data.partitioning import is_large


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
    attributes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each series' label in every key column and static column. Empty text where it has none."""
    delivery: Horizon | None = None
    """For a job with issue times. The horizon is then a gap, followed by the delivered steps."""
    excluded: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """By series, how many actuals arrived and were excluded, and the time of the last."""
    archive: Archive = field(default_factory=Archive)
    """A large job's steps before these, on disk. `restore.with_history` reads them."""

    @property
    def end(self) -> int:
        return int(self.target.shape[1])

    @property
    def horizon(self) -> int:
        return int(self.times.shape[1]) - self.end

    @cached_property
    def gap(self) -> int:
        return int(self.gaps(np.array([self.end]))[0])

    @cached_property
    def due(self) -> Flags:
        """[step]: those of the horizon that are published: delivered, and not already over."""
        due = np.arange(self.horizon) >= self.gap
        if self.delivery:
            now = self.grid.period(np.array([self.delivery.now], "datetime64[us]"))
            due &= self.grid.floor(self.times[0, self.end :]) >= now
        return due

    @property
    def grid(self) -> Grid:
        return Grid(self.frequency, self.times[0, -1], self.timezone, self.open_steps)

    @cached_property
    def active(self) -> Flags:
        """[series]: those that have not ended."""
        return np.array([name not in self.ended for name in self.series])

    @property
    def origins(self) -> Times:
        """[series]: the time of the first step to forecast, as `times` holds it."""
        return np.broadcast_to(self.times[:, self.end], len(self.series))

    @property
    def origin(self) -> pd.Timestamp:
        """The published origin: the latest first delivered step, in the panel's time zone."""
        return self.stamps(np.arange(len(self.times)), np.array(self.end + self.gap)).max()

    @property
    def inputs(self) -> Mapping[str, Floats]:
        return {**self.known, **self.observed}

    @cached_property
    def last_actual(self) -> np.datetime64:
        """Of any series."""
        latest: np.datetime64 = np.fmax.reduce(self.last_actuals())
        return latest

    @cached_property
    def static(self) -> Mapping[str, Floats]:
        """The attributes as [series] features: numbers where all labels are, and else codes."""
        features = {}
        for name, labels in self.attributes.items():
            given = pd.Series(labels).replace("", None)
            numbers = pd.to_numeric(given, errors="coerce").to_numpy(float)
            is_numeric = np.array_equal(np.isfinite(numbers), given.notna())
            codes = np.where(given.notna(), pd.factorize(given, sort=True)[0], np.nan)
            features[name] = numbers if is_numeric else codes
        return features

    @property
    def has_groups(self) -> bool:
        """Whether any series share a label."""
        return any(len(set(labels)) < len(labels) for labels in self.attributes.values())

    @cached_property
    def counts(self) -> Ints:
        """[series]: of its actuals, archived ones too."""
        counts: Ints = (~np.isnan(self.target)).sum(axis=1)
        if self.archive:
            counts += self.archive.find(self.series)["count"].clip(lower=0).to_numpy()
        return counts

    @cached_property
    def lengths(self) -> Ints:
        """[series]: the steps from its first actual, archived or not, to the origin; or 0."""
        present = ~np.isnan(self.target)
        lengths: Ints = (self.end - present.argmax(axis=1)) * present.any(axis=1)
        if not self.archive:
            return lengths
        older, stops = self.archive.find(self.series)[["length", "stop"]].to_numpy().T
        since = self.end - self.columns_of(np.arange(len(stops)), stops.astype(self.times.dtype))
        return np.where(older > 0, older + since, lengths)

    @cached_property
    def is_large(self) -> bool:
        """Whether it is backtested, fitted and forecast through a sample and partitions."""
        return bool(self.archive) or is_large(self.lengths)

    def last_actuals(self) -> Times:
        """[series]: the time of each one's last actual, or NaT. An excluded one has arrived too."""
        present = ~np.isnan(self.target)
        columns = self.end - 1 - present[:, ::-1].argmax(axis=1)
        times = pick(self.times, np.arange(len(columns)), columns)
        times = np.where(present.any(axis=1), times, np.datetime64("NaT"))
        if self.archive:
            counts, lasts = self.archive.find(self.series)[["count", "last"]].to_numpy().T
            times = np.where(counts > 0, np.fmax(times, lasts.astype(times.dtype)), times)
        excluded = [self.excluded.get(name, (0, "NaT"))[1] for name in self.series]
        return np.asarray(np.fmax(times, np.array(excluded, "datetime64[us]")))

    def gaps(self, origins: Ints) -> Ints:
        """[origin]: the steps from each to its first delivered one. Clock changes vary them."""
        if self.delivery is None:
            return np.zeros(len(origins), int)
        return self.delivery.gaps(self.grid, self.times[0], origins, self.horizon)

    def delivered(self, origins: Ints) -> Flags:
        """[origin, step]."""
        return np.asarray(np.arange(self.horizon) >= self.gaps(origins)[:, None])

    def rows_of(self, names: Sequence[str]) -> Ints:
        """The row of each series of those names, or -1."""
        return np.asarray(pd.Index(self.series).get_indexer(names))

    def columns_of(self, rows: Ints, times: Times) -> Ints:
        """The column of each time in its row's series, or -1. The arguments broadcast."""
        if len(self.times) == 1:
            rows = np.array(0)
            columns = np.searchsorted(self.times[0], times)
        else:  # Every row is a run of the same steps, so its columns are those steps, shifted.
            steps = np.unique(self.times)
            columns = np.searchsorted(steps, times) - np.searchsorted(steps, self.times[rows, 0])
        columns = np.clip(columns, 0, self.times.shape[1] - 1)
        return np.where(self.times[rows, columns] == times, columns, -1)

    def locate(self, rows: Ints, stamps: pd.Series) -> Ints:
        """`columns_of`, for times as `stamps` gives them."""
        return self.columns_of(rows, stamps.to_numpy("datetime64[us]"))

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

    def take(self, rows: slice | Ints) -> "Panel":
        """Some of the series; as views, for a slice."""

        def of(labels: tuple[str, ...]) -> tuple[str, ...]:
            return labels[rows] if isinstance(rows, slice) else tuple(labels[row] for row in rows)

        series = of(self.series)
        return replace(
            self,
            series=series,
            times=self.times if len(self.times) == 1 else self.times[rows],
            target=self.target[rows],
            known={name: v if len(v) == 1 else v[rows] for name, v in self.known.items()},
            observed={name: values[rows] for name, values in self.observed.items()},
            attributes={name: of(labels) for name, labels in self.attributes.items()},
            archive=self.archive.of_series(series) if self.archive else self.archive,
        )

    def steps(self, origins: Ints) -> Ints:
        """[origin, horizon]: the columns that each origin forecasts."""
        return origins[:, None] + np.arange(self.horizon)

    def stamps(self, series: Ints, columns: Ints) -> pd.DatetimeIndex:
        """The times of those cells, flattened, in the panel's time zone."""
        stamps = pd.DatetimeIndex(pick(self.times, series, columns).ravel())
        return stamps.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else stamps

    def time_text(self, series: int, column: int) -> str:
        return self.format_time(self.times[series if len(self.times) > 1 else 0, column])

    def format_time(self, time: np.datetime64) -> str:
        """One of `times` for a message, on the local clock: `2024-05-31`, or `2024-05-31 14:00`."""
        stamp = pd.Timestamp(time, tz="UTC").tz_convert(self.timezone)
        return str(stamp.strftime("%Y-%m-%d %H:%M" if self.is_sub_daily else "%Y-%m-%d"))

    @property
    def is_sub_daily(self) -> bool:
        return self.frequency.endswith(("s", "min", "h"))


def pick(values: np.ndarray, series: Ints, columns: Ints) -> np.ndarray:
    """`values[series, columns]`, also for an array whose one row every series shares."""
    picked: np.ndarray = values[series if len(values) > 1 else np.zeros_like(series), columns]
    return picked


def one_row_if_equal(values: Floats) -> Floats:
    """A known column as a single row, where all series have the same values."""
    is_shared = all(np.array_equal(row, values[0], equal_nan=True) for row in values[1:])
    return values[:1].copy() if is_shared and len(values) > 1 else values
