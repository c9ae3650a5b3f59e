"""Timed rows in long form: a series, a time and a target each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nightcast.arrays import Flags, Floats, Ints, Times
from nightcast.config.data import Data
from nightcast.data import limits
from nightcast.data.cells import Cells
from nightcast.data.ledger import Ledger
from nightcast.data.parsing.columns import Column, Columns
from nightcast.data.parsing.stamps import read_stamps


@dataclass(frozen=True, eq=False)
class Rows:
    cells: Cells
    sources: Ints
    """Each row's position in `cells`."""
    names: tuple[str, ...]
    series: Ints
    """Positions in `names`."""
    times: Times
    """As written, until the rows are put on a grid's clock."""
    target: Floats
    inputs: Mapping[str, Column]
    utc: Times | None = None
    zone: str | None = None
    later_files_win: bool = True
    """Whether a later file may replace the known values of an earlier one."""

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

    def drop(self, rows: Flags, ledger: Ledger, what: str, detail: str = "") -> "Rows":
        ledger.count(what, len(np.unique(self.sources[rows])), detail)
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
        return {self.names[number] for number in np.unique(self.series[rows])}

    def where(self, row: int | np.integer) -> str:
        return self.cells.where(self.sources[row])


def read_rows(columns: Columns, spec: Data, inputs: Mapping[str, Column], ledger: Ledger) -> Rows:
    """A target column that the cells lack is read as blank."""
    cells = columns.cells
    stamps = read_stamps(cells, spec, ledger)
    series, names = columns.series
    limits.SERIES.enforce(len(names) * len(spec.target), cells.title)
    sources = np.arange(len(cells), dtype=np.int32)
    targets = [_target(columns, spec, name) for name in spec.target]
    rows = Rows(
        cells,
        sources,
        names,
        series,
        stamps.wall,
        targets[0],
        inputs,
        stamps.utc,
        stamps.zone,
    )
    rows = rows.drop(np.isnat(rows.times), ledger, "Rows without a time dropped")
    rows = rows.drop(rows.series < 0, ledger, "Rows without a series dropped")
    if len(targets) > 1:
        rows = _one_series_per_target(rows, spec.target, targets)
    elif not spec.series:
        rows = replace(rows, names=spec.target)
    return rows.among(tuple(sorted(rows.names)))


def _target(columns: Columns, spec: Data, name: str) -> Floats:
    if name in spec.measured and name in columns.cells.names:
        return columns.numbers(name)
    return np.full(len(columns.cells), np.nan if spec.measured else 1.0)


def _one_series_per_target(rows: Rows, names: tuple[str, ...], targets: list[Floats]) -> Rows:
    limits.CELLS.enforce(len(rows) * len(names) * (1 + len(rows.inputs)), rows.cells.title)
    long = rows.take(np.tile(np.arange(len(rows)), len(names)))
    return replace(
        long,
        names=tuple(
            f"{series}/{name}" if series else name for name in names for series in rows.names
        ),
        series=long.series + len(rows.names) * np.repeat(np.arange(len(names)), len(rows)),
        target=np.concatenate([target[rows.sources] for target in targets]),
    )
