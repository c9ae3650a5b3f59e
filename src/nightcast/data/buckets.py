"""Split a large source into buckets of whole series, which are then parsed one at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import Context
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.config.job import Compute
from nightcast.data.common_values import CommonValues
from nightcast.data.parsing.keys import HashRange, hash_rows
from nightcast.errors import InputError
from nightcast.io import limits, pieces
from nightcast.io.column_types import is_coded, is_text
from nightcast.io.consensus import attempt
from nightcast.io.pieces import Piece, PiecedSource
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.scratch import Scratch
from nightcast.workers import map_partitions

Result = TypeVar("Result")
BUCKET_CELLS = 8_000_000
_MOST_UNCOMPRESSED = 16
"""Buckets. Up to here, compression would add a tenth to the time, to save under a gigabyte."""
_READING = pa.ipc.IpcReadOptions(use_threads=False)


@dataclass(frozen=True, eq=False)
class Bucket:
    read: Callable[[], RawTable]
    series: HashRange = field(default_factory=HashRange)
    joined: Mapping[int, Callable[[], RawTable]] = field(default_factory=dict)
    """Its rows of the joined sources that were split too, by `JoinedSource.number`."""

    @classmethod
    def whole(cls, raw: RawTable) -> "Bucket":
        return cls(lambda: raw)


@dataclass(frozen=True, eq=False)
class SplitFile:
    """Some rows of the source, as an Arrow stream for each bucket, one after the other."""

    path: Path
    offsets: Ints
    """[bucket + 1], in bytes."""
    rows: Ints
    """[bucket]."""
    header: RawTable
    """The columns, without rows."""
    common: CommonValues


def bucket_count(cells: int) -> int:
    """A power of two, so that it seldom changes as the source grows."""
    return 1 if cells <= 2 * BUCKET_CELLS else 1 << math.ceil(math.log2(cells / BUCKET_CELLS))


@dataclass(frozen=True, eq=False)
class SplitSource:
    """Within a bucket, rows keep their order."""

    paths: Sequence[Path]
    offsets: Ints
    """[file, bucket + 1]."""
    headers: Sequence[RawTable]
    """With these, every bucket gets the same columns and types."""
    parts: tuple[str, ...]
    common: CommonValues

    @classmethod
    def of(
        cls, source: PiecedSource, count: int, settings: Data, scratch: Scratch, log: ReadLog
    ) -> "SplitSource":
        _ = scratch.folder
        files = map_tables(partial(_write, count, settings, scratch), source, scratch.compute, log)
        others = {file.header.table.schema: file.header for file in files[1:]}
        headers = [files[0].header, *others.values()]
        width = len({name for header in headers for name in header.names})
        most = int(np.sum([file.rows for file in files], axis=0).max())
        limits.CELLS.enforce(most * width, f"A series of {source.parts[0]}")
        common = CommonValues.combined([file.common for file in files], settings, source.parts)
        offsets = np.array([file.offsets for file in files])
        return cls([file.path for file in files], offsets, headers, source.parts, common)

    def ranges(self) -> list[HashRange]:
        """Of the buckets with rows. The first takes the others' series, which `future` may name."""
        has_rows = np.diff(self.offsets).sum(axis=0) > 0
        first, *others = np.flatnonzero(has_rows).tolist() or [0]
        empty = np.setdiff1d(np.flatnonzero(~has_rows), first).tolist()
        return [HashRange(len(has_rows), own) for own in [(first, *empty), *zip(others)]]

    def reader(self, series: HashRange) -> Callable[[], RawTable]:
        """It has only its own offsets, as it is sent to a worker."""
        own = np.array(series.remainders, int)
        spans = np.stack([self.offsets[:, own], self.offsets[:, own + 1]], axis=-1)
        return partial(replace(self, offsets=np.empty(0, int))._read, spans)

    def header(self) -> RawTable:
        return self._read(np.empty((len(self.paths), 0, 2), int))

    def _read(self, spans: Ints) -> RawTable:
        tables = list(self.headers)
        for path, own in zip(self.paths, spans.tolist(), strict=True):
            for start, stop in (span for span in own if span[1] > span[0]):
                with pa.OSFile(str(path)) as file:
                    stream = pa.ipc.open_stream(file.read_at(stop - start, start), options=_READING)
                table = stream.read_all()
                tables.append(RawTable(table.drop_columns(""), table[""].to_numpy(), self.parts))
        raw = RawTable.concat(tables, self.parts)
        return replace(raw, common=self.common.text, common_times=self.common.times)


def sample_by(source: PiecedSource, names: Sequence[str], like: RawTable) -> RawTable:
    """All rows of a bucket's share of those columns' values, among them the first of `like`."""
    count = bucket_count(source.cells)
    wanted = HashRange(count, (int(hash_rows(like, names)[0]) % count,))
    tables = map_tables(partial(_rows_in, wanted, names), source, Compute(), ReadLog())
    return RawTable.concat(tables, source.parts)


def map_tables(
    function: Callable[[RawTable], Result], source: PiecedSource, compute: Compute, log: ReadLog
) -> list[Result]:
    """Of the whole source, in tables of about a piece's size."""
    groups, cells = [list[Piece]()], 0
    for piece in source.pieces:
        if cells and cells + piece.cells > pieces.PIECE_CELLS:
            groups, cells = [*groups, []], 0
        groups[-1].append(piece)
        cells += piece.cells
    task = partial(attempt, partial(_apply, function, source.parts))
    results = map_partitions(task, groups, compute, "Pieces read")
    is_local = any(piece.is_in_memory for piece in source.pieces)
    found = []
    for result in _without_cluster(results) if is_local else results:
        if isinstance(result, InputError):
            raise result
        found += result[0]
        log.add(result[1])
    return found


def _without_cluster(results: Iterator[Result]) -> Iterator[Result]:
    """On threads, as the cluster is found through the context. Rows in memory are not copied."""
    return iter(partial(Context().run, next, results, None), None)


def _apply(
    function: Callable[[RawTable], Result], parts: tuple[str, ...], group: list[Piece]
) -> tuple[list[Result], ReadLog]:
    log = ReadLog()
    tables: Iterator[RawTable] = (raw for piece in group for raw in piece.read(log))
    if group[1:]:
        tables = iter([RawTable.concat(list(tables), parts)])
    return list(map(function, tables)), log


def _rows_in(wanted: HashRange, names: Sequence[str], raw: RawTable) -> RawTable:
    raw.require(names)
    return raw.keep(wanted.holds(hash_rows(raw, names)))


def _write(count: int, settings: Data, scratch: Scratch, raw: RawTable) -> SplitFile:
    raw.require(settings.identifiers)
    buckets = hash_rows(raw, settings.series) % count
    columns = [
        raw.coded(name) if is_text(column) or is_coded(column) else column
        for name, column in zip(raw.names, raw.table.columns, strict=True)
    ]
    table = pa.table([*columns, raw.row_numbers], names=[*raw.names, ""]).combine_chunks()
    header = replace(raw, table=table.select(raw.names)).header()
    table, rows = table.take(buckets.argsort(kind="stable")), np.bincount(buckets, minlength=count)
    path, offsets = scratch.new_path(), [0]
    compression = "lz4" if count > _MOST_UNCOMPRESSED else None
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.OSFile(str(path), "wb") as file:
        for start, length in zip(rows.cumsum() - rows, rows, strict=True):
            for batch in table.slice(start, length).to_batches() if length else ():
                with pa.ipc.new_stream(file, table.schema, options=options) as stream:
                    stream.write_batch(_with_own_dictionaries(batch))
            offsets.append(file.tell())
    return SplitFile(path, np.array(offsets), rows, header, CommonValues.of(raw, settings))


def _with_own_dictionaries(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Otherwise every bucket would be written with the keys of all series."""

    def compact(column: pa.DictionaryArray) -> pa.DictionaryArray:
        used = column.indices.dictionary_encode()
        values = column.dictionary.take(used.dictionary)
        return pa.DictionaryArray.from_arrays(used.indices, values, safe=False)

    columns = [
        compact(column)
        if is_coded(column) and 50 * len(column.dictionary) > len(column)
        else column
        for column in batch.columns
    ]
    return pa.RecordBatch.from_arrays(columns, schema=batch.schema)
