"""The older steps of a large panel, in a file for each partition of its series."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Floats
from nightcast.data.digest_files import checked, write_into
from nightcast.data.grid import MONDAY, Grid

if TYPE_CHECKING:
    from nightcast.data.panel import Panel

TARGET = ""
"""The target's name among a file's columns."""
_FEWEST_RECENT_STEPS = 64


@dataclass(frozen=True, eq=False)
class ArchiveFile:
    """An Arrow file, named by its digest. Each column is [series, step], flattened."""

    path: Path
    series: tuple[str, ...]
    """Empty text for a row that is not used."""
    stops: tuple[int, ...]
    """Each series' first step after those in the file, as a time in microseconds."""
    counts: tuple[int, ...]
    """Of each series' actuals."""
    lengths: tuple[int, ...]
    """The steps from each series' first actual to its stop, or 0."""
    lasts: tuple[int, ...]
    """The time of each series' last actual, where it has any."""
    categories: Mapping[str, tuple[str, ...]]

    def read(self, names: Collection[str]) -> list[tuple[str, Floats]]:
        """Those of the columns that it has."""
        table = pa.ipc.open_file(checked(self.path).read_bytes()).read_all()
        held = [name for name in table.column_names if name in names]
        return [(name, table[name].to_numpy().reshape(len(self.series), -1)) for name in held]


@dataclass(frozen=True, eq=False)
class Archive:
    files: tuple[ArchiveFile, ...] = ()
    """Where several have a series, the first counts."""
    owners: tuple[object, ...] = field(default=(), repr=False)
    """What keeps the files from being deleted, such as their `ScratchFolder`."""

    def find(self, series: Sequence[str]) -> pd.DataFrame:
        """Each one's `file`, `row`, `stop`, `count`, `length` and `last`; all -1 if not held."""
        return self._index.reindex(pd.Index(series, object), fill_value=-1)

    def of_series(self, series: Collection[str]) -> "Archive":
        wanted = set(series)
        files = [file for file in self.files if not wanted.isdisjoint(file.series)]
        kept = (replace(f, series=tuple(n * (n in wanted) for n in f.series)) for f in files)
        return Archive(tuple(kept), self.owners)

    def __add__(self, other: "Archive") -> "Archive":
        return Archive(self.files + other.files, self.owners + other.owners)

    def __bool__(self) -> bool:
        return bool(self.files)

    @cached_property
    def _index(self) -> pd.DataFrame:
        parts = [
            np.column_stack(
                np.broadcast_arrays(n, range(len(f.series)), f.stops, f.counts, f.lengths, f.lasts)
            )
            for n, f in enumerate(self.files)
        ]
        index = pd.DataFrame(
            np.concatenate([np.empty((0, 6), int), *parts]),
            pd.Index([name for file in self.files for name in file.series], object),
            ["file", "row", "stop", "count", "length", "last"],
        )
        return index[~index.index.duplicated()]


def recent_steps(grid: Grid, horizon: int, last: int) -> int:
    """How many steps stay in memory, up to step number `last`: enough for the gate and the report.

    The first of them moves only now and then, so that most nights' files are the same.
    """
    span = max(3 * grid.seasons[-1], 3 * horizon, _FEWEST_RECENT_STEPS)
    span = span * grid.per_week // len(grid.open_steps) if grid.open_steps else span
    since_epoch = last - int(grid.floor(np.array([MONDAY]))[0])
    first = last - span - since_epoch % (span // 3)
    return int(grid.is_open(np.arange(first, last) + 1).sum())


def archived(panel: "Panel", steps: int, folder: Path) -> "Panel":
    """The panel's last `steps` steps of history, with the others in a file in `folder`."""
    if (cut := panel.end - steps) <= 0:
        return panel
    shape, present = (len(panel.series), cut), ~np.isnan(panel.target[:, :cut])
    columns = {TARGET: panel.target, **panel.inputs}
    table = pa.table({n: np.broadcast_to(v[:, :cut], shape).ravel() for n, v in columns.items()})
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    counts = present.sum(axis=1)
    times = np.broadcast_to(panel.times[:, : cut + 1], (shape[0], cut + 1))
    lasts = times[np.arange(shape[0]), cut - 1 - present[:, ::-1].argmax(axis=1)]
    file = ArchiveFile(
        write_into(folder, bytes(sink.getvalue()), ".arrow"),
        panel.series,
        tuple(times[:, cut].astype(np.int64).tolist()),
        tuple(counts.tolist()),
        tuple(((cut - present.argmax(axis=1)) * (counts > 0)).tolist()),
        tuple(lasts.astype(np.int64).tolist()),
        panel.categories,
    )
    return replace(
        panel,
        times=panel.times[:, cut:].copy(),
        target=panel.target[:, cut:].copy(),
        known={name: values[:, cut:].copy() for name, values in panel.known.items()},
        observed={name: values[:, cut:].copy() for name, values in panel.observed.items()},
        archive=Archive((file,)),
    )
