"""Parquet files, a few row groups at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.column_types import is_text
from nightcast.io.pieces import Piece, PiecedSource, rows_per_piece
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog

_BUFFER_BYTES = 2**20


def open_parquet(path: Path, name: str) -> PiecedSource:
    with _parquet_errors(name):
        metadata = pyarrow.parquet.read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
    limits.COLUMNS.enforce(width := len(schema), name)
    text = [column.name for column in schema if is_text(column)]
    runs, rows = [list[int]()], [0]
    for group in range(metadata.num_row_groups):
        count = metadata.row_group(group).num_rows
        if rows[-1] and rows[-1] + count > rows_per_piece(width):
            runs, rows = [*runs, []], [*rows, 0]
        runs[-1].append(group)
        rows[-1] += count
    pieces = [
        Piece(partial(_read, path, name, text, groups, 1 + sum(rows[:n]), rows[n]), rows[n], width)
        for n, groups in enumerate(runs)
    ]
    return PiecedSource((name,), pieces)


def _read(
    path: Path, name: str, text: list[str], groups: list[int], first_row: int, rows: int, _: ReadLog
) -> Iterator[RawTable]:
    """Text stays in the file's dictionaries. A large row group comes in equal batches."""
    options = {"read_dictionary": text, "buffer_size": _BUFFER_BYTES, "pre_buffer": False}
    with _parquet_errors(name), pyarrow.parquet.ParquetFile(path, **options) as file:
        count = round(rows / rows_per_piece(len(file.schema_arrow)))
        batches = (
            file.iter_batches(rows // count + 1, groups, use_threads=False)
            if count > 1
            else [file.read_row_groups(groups, use_threads=False)]
        )
        for batch in batches:
            yield RawTable.of(batch.to_pandas(types_mapper=_arrow_dtype), name, first_row)
            first_row += len(batch)


@contextmanager
def _parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet. Is it complete? ({error})") from None


def _arrow_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Columns keep their Arrow types, except extensions such as pandas' periods."""
    return None if isinstance(kind, pa.BaseExtensionType) else pd.ArrowDtype(kind)
