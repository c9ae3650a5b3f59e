"""Split a large source into buckets of whole series, which are then parsed one at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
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
from nightcast.io import limits, pieces
from nightcast.io.column_types import is_coded, is_text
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


def split(
    source: PiecedSource, count: int, settings: Data, scratch: Scratch, log: ReadLog
) -> list[Bucket]:
    """Those of the `count` buckets that have rows. Rows keep their order."""
    _ = scratch.folder
    files = map_tables(partial(_write, count, settings, scratch), source, scratch.compute, log)
    rows, offsets = np.array([f.rows for f in files]), np.array([f.offsets for f in files])
    headers = list({file.header.table.schema: file.header for file in files}.values())
    width = len({name for header in headers for name in header.names})
    limits.CELLS.enforce(int(rows.sum(axis=0).max()) * width, f"A series of {source.parts[0]}")
    common = CommonValues.combined([file.common for file in files], settings, source.parts)
    read = partial(_read, [file.path for file in files], headers, source.parts, common)
    filled, empty = (np.flatnonzero(rows.any(axis=0) == has).tolist() for has in (True, False))
    # A series that only `data.future` names needs a bucket too, so the first stands for the empty.
    return [
        Bucket(
            partial(read, offsets[:, number : number + 2].copy()),
            HashRange(count, (number, *(empty if number == filled[0] else ()))),
        )
        for number in filled
    ] or [Bucket.whole(headers[0])]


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
    results = map_partitions(_apply, groups, compute, "Pieces read", function, source.parts)
    # Without the caller's context there is no cluster, to which rows in memory would be copied.
    is_local = any(piece.is_in_memory for piece in source.pieces)
    found = []
    for own, own_log in Context().run(list, results) if is_local else results:
        found += own
        log.add(own_log)
    return found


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


def _read(
    paths: Sequence[Path],
    headers: Sequence[RawTable],
    parts: tuple[str, ...],
    common: CommonValues,
    offsets: Ints,
) -> RawTable:
    """With the `headers` of all pieces, every bucket gets the same columns and types."""
    tables = list(headers)
    for path, (start, stop) in zip(paths, offsets.tolist(), strict=True):
        if stop > start:
            with pa.OSFile(str(path)) as file:
                file.seek(start)
                table = pa.ipc.open_stream(
                    file.read_buffer(stop - start), options=_READING
                ).read_all()
            tables.append(RawTable(table.drop_columns(""), table[""].to_numpy(), parts))
    return replace(RawTable.concat(tables, parts), common=common.text, common_times=common.times)
