"""Timed rows in long form: a series, a time and a target each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from nightcast.arrays import Flags, Floats, Ints, Times
from nightcast.config.data import Data
from nightcast.data.parsing.columns import Column, ColumnParser
from nightcast.data.parsing.timestamps import read_timestamps
from nightcast.io import limits
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog


@dataclass(frozen=True, eq=False)
class Rows:
    raw: RawTable
    sources: Ints
    """Each row's position in `raw`."""
    names: tuple[str, ...]
    series: Ints
    """Positions in `names`."""
    times: Times
    """As in the source, until `convert_timezone` is applied."""
    target: Floats
    inputs: Mapping[str, Column]
    utc: Times | None = None
    zone: str | None = None
    later_files_win: bool = True
    """Whether a later file may replace the known values of an earlier one."""

    @classmethod
    def of_samples(cls, samples: Sequence["Rows"]) -> "Rows":
        """The times and targets of rows from several buckets, without names or other cells."""
        counts = np.cumsum([0, *(rows.series.max(initial=-1) + 1 for rows in samples)])
        numbers = np.concatenate([rows.raw.row_numbers[rows.sources] for rows in samples])
        instants = [rows.utc for rows in samples if rows.utc is not None]
        return cls(
            RawTable(pa.table({}), numbers, ()),
            np.arange(len(numbers)),
            (),
            np.concatenate([rows.series + n for rows, n in zip(samples, counts, strict=False)]),
            np.concatenate([rows.times for rows in samples]),
            np.concatenate([rows.target for rows in samples]),
            {},
            np.concatenate(instants) if instants else None,
            samples[0].zone if len({rows.zone for rows in samples}) == 1 else None,
        )

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def has_actual(self) -> Flags:
        return ~np.isnan(self.target)

    @cached_property
    def actuals(self) -> "Rows":
        """The rows that have a target, without their inputs."""
        return replace(self, inputs={}).take(self.has_actual)

    def take(self, rows: Ints | Flags) -> "Rows":
        if rows.dtype == bool and rows.all():
            return self
        return replace(
            self,
            sources=self.sources[rows],
            series=self.series[rows],
            times=self.times[rows],
            target=self.target[rows],
            inputs={n: replace(c, values=c.values[rows]) for n, c in self.inputs.items()},
            utc=None if self.utc is None else self.utc[rows],
        )

    def drop(self, rows: Flags, log: ReadLog, what: str, detail: str = "") -> "Rows":
        log.count(what, len(np.unique(self.sources[rows])), detail)
        return self.take(~rows)

    def among(self, names: tuple[str, ...]) -> "Rows":
        """Only the rows of these series, numbered as they are."""
        if names == self.names:
            return self
        position = {name: number for number, name in enumerate(names)}
        series = np.array([position.get(name, -1) for name in self.names], np.int32)[self.series]
        return replace(self, names=names, series=series).take(series >= 0)

    def names_where(self, rows: Flags) -> set[str]:
        """The series that have any of these rows."""
        found = np.zeros(len(self.names), bool)
        found[self.series[rows]] = True
        return {self.names[number] for number in np.flatnonzero(found)}

    def where(self, row: int | np.integer) -> str:
        return self.raw.where(self.sources[row])


def read_rows(
    columns: ColumnParser, settings: Data, inputs: Mapping[str, Column], log: ReadLog
) -> Rows:
    """A target column that the source lacks is read as blank."""
    raw = columns.raw
    stamps = read_timestamps(raw, settings, log)
    series, names = columns.series
    limits.SERIES.enforce(len(names) * len(settings.target), raw.title)
    sources = np.arange(len(raw), dtype=np.int32)
    targets = [_target(columns, settings, name) for name in settings.target]
    rows = Rows(
        raw,
        sources,
        names,
        series,
        stamps.wall,
        targets[0],
        inputs,
        stamps.utc,
        stamps.zone,
    )
    rows = rows.drop(np.isnat(rows.times), log, "Rows without a time dropped")
    rows = rows.drop(rows.series < 0, log, "Rows without a series dropped")
    if len(targets) > 1:
        rows = _one_series_per_target(rows, settings.target, targets)
    elif not settings.series:
        rows = replace(rows, names=settings.target)
    return rows.among(tuple(sorted(rows.names)))


def _target(columns: ColumnParser, settings: Data, name: str) -> Floats:
    if name in settings.measured and name in columns.raw.names:
        return columns.numbers(name)
    return np.full(len(columns.raw), np.nan if settings.measured else 1.0)


def _one_series_per_target(rows: Rows, names: tuple[str, ...], targets: list[Floats]) -> Rows:
    limits.CELLS.enforce(len(rows) * len(names) * (1 + len(rows.inputs)), rows.raw.title)
    long = rows.take(np.tile(np.arange(len(rows)), len(names)))
    return replace(
        long,
        names=tuple(
            f"{series}/{name}" if series else name for name in names for series in rows.names
        ),
        series=long.series + len(rows.names) * np.repeat(np.arange(len(names)), len(rows)),
        target=np.concatenate([target[rows.sources] for target in targets]),
    )
