"""Parquet files, a few row groups at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.column_types import is_text
from nightcast.io.pieces import Piece, PiecedSource, changed_while_read, rows_per_piece
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog

_BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class ParquetFile:
    path: Path
    name: str
    size: int
    text: list[str]
    """The columns that stay in the file's dictionaries."""

    def read(self, groups: list[int], first_row: int, rows: int, _: ReadLog) -> Iterator[RawTable]:
        """A large row group comes in equal batches."""
        options = {"read_dictionary": self.text, "buffer_size": _BUFFER_BYTES, "pre_buffer": False}
        with _parquet_errors(self.name), pyarrow.parquet.ParquetFile(self.path, **options) as file:
            if self.path.stat().st_size != self.size:
                raise changed_while_read(self.name)
            count = round(rows / rows_per_piece(len(file.schema_arrow)))
            batches = (
                file.iter_batches(rows // count + 1, groups, use_threads=False)
                if count > 1
                else [file.read_row_groups(groups, use_threads=False)]
            )
            for batch in batches:
                yield RawTable.of(batch.to_pandas(types_mapper=_arrow_dtype), self.name, first_row)
                first_row += len(batch)


def open_parquet(path: Path, name: str) -> PiecedSource:
    with _parquet_errors(name):
        size, metadata = path.stat().st_size, pyarrow.parquet.read_metadata(path)
        schema = metadata.schema.to_arrow_schema()
    limits.COLUMNS.enforce(width := len(schema), name)
    file = ParquetFile(path, name, size, [column.name for column in schema if is_text(column)])
    runs, rows = [list[int]()], [0]
    for group in range(metadata.num_row_groups):
        count = metadata.row_group(group).num_rows
        if rows[-1] and rows[-1] + count > rows_per_piece(width):
            runs, rows = [*runs, []], [*rows, 0]
        runs[-1].append(group)
        rows[-1] += count
    pieces = [
        Piece(partial(file.read, groups, 1 + sum(rows[:n]), rows[n]), rows[n], width)
        for n, groups in enumerate(runs)
    ]
    return PiecedSource((name,), pieces)


@contextmanager
def _parquet_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} cannot be read as Parquet. Is it complete? ({error})") from None


def _arrow_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Columns keep their Arrow types, except extensions such as pandas' periods."""
    return None if isinstance(kind, pa.BaseExtensionType) else pd.ArrowDtype(kind)
