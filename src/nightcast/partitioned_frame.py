"""A table that may be too large to hold: data frames with the same columns, in memory or files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from nightcast.csv_text import csv_text
from nightcast.scratch import ScratchFile, ScratchFolder


@dataclass(frozen=True)
class _StoredPartition:
    frame: ScratchFile[pd.DataFrame]
    text: ScratchFile[list[str]] | None
    """Its `csv_text`."""


@dataclass(frozen=True, eq=False)
class PartitionedFrame:
    """Iterating reads one partition at a time. There is at least one, and a series is in one."""

    partitions: tuple[pd.DataFrame | _StoredPartition, ...]
    length: int
    folder: ScratchFolder | None = field(default=None, repr=False)
    """What keeps the files from being deleted."""

    @classmethod
    def of(
        cls, frame: pd.DataFrame, folder: ScratchFolder | None = None, as_csv: bool = False
    ) -> "PartitionedFrame":
        """With a `folder` it goes to a file there; `as_csv` also formats it for `csv_text`."""
        if folder is None:
            return cls((frame,), len(frame))
        text = folder.save(list(csv_text(frame))) if as_csv else None
        return cls((_StoredPartition(folder.save(frame), text),), len(frame), folder)

    @classmethod
    def concatenate(
        cls, parts: Sequence["PartitionedFrame"], folder: ScratchFolder | None
    ) -> "PartitionedFrame":
        partitions = tuple(own for part in parts for own in part.partitions)
        return cls(partitions, sum(map(len, parts)), folder)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(_loaded, self.partitions)

    @property
    def first(self) -> pd.DataFrame:
        return next(iter(self))

    def map(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> "PartitionedFrame":
        return self.concatenate([self.of(function(own), self.folder) for own in self], self.folder)

    def to_frame(self, keep: Callable[[pd.DataFrame], pd.DataFrame] | None = None) -> pd.DataFrame:
        """All of it, or what `keep` gives of each partition."""
        return concatenated(list(map(keep, self) if keep else self))

    def csv_text(self) -> Iterator[str]:
        for number, own in enumerate(self.partitions):
            text = own.text if isinstance(own, _StoredPartition) else None
            yield from islice(text.load() if text else csv_text(_loaded(own)), number > 0, None)


def write_parquet(frames: Iterable[pd.DataFrame], path: Path, **options: Any) -> None:
    """Partitions with few labels have narrower codes, so all get those of the widest kind."""
    from pyarrow.parquet import ParquetWriter

    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    schema = (first := next(tables)).schema
    for at, column in enumerate(schema):
        if pa.types.is_dictionary(column.type):
            schema = schema.set(at, column.with_type(pa.dictionary(pa.int32(), pa.string())))
    with ParquetWriter(path, schema, **options) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def concatenated(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """A column that is categorical in all of them stays so, which `pd.concat` does not give."""
    if len(frames) == 1:
        return frames[0]

    def joined(columns: list[pd.Series]) -> object:
        if all(isinstance(own.dtype, pd.CategoricalDtype) for own in columns):
            return pd.api.types.union_categoricals(columns, sort_categories=True)
        return pd.concat(columns, ignore_index=True)

    return pd.DataFrame({n: joined([frame[n] for frame in frames]) for n in frames[0]}, copy=False)


def _loaded(partition: pd.DataFrame | _StoredPartition) -> pd.DataFrame:
    return partition.frame.load() if isinstance(partition, _StoredPartition) else partition
