"""A source's table before parsing, with the file and row number of each row."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Flags, Ints
from nightcast.errors import InputError, suggest
from nightcast.io import limits
from nightcast.io.column_types import (
    MIXED,
    as_text,
    is_blank,
    is_coded,
    is_scalar,
    to_arrow,
    with_one_type,
)
from nightcast.io.read_log import ReadLog

_PART_OFFSET = np.int64(2**32)
_SAMPLE_ROWS = 500


@dataclass(frozen=True, eq=False)
class RawTable:
    table: pa.Table
    """Text, plain or `CODED`, or the types that the source stored. A blank cell is null."""
    row_numbers: Ints
    """Each row's number as a spreadsheet shows it, plus `_PART_OFFSET` for each earlier part."""
    parts: tuple[str, ...]
    """The files or sheets that were stacked, as messages name them."""
    decimal: str | None = "."
    """The decimal mark to assume where no number shows it; None where either is usual."""
    headers: str | None = None
    """In an unpivoted table, the column that holds the header that each value was under."""
    common: Mapping[str, pa.Array] = field(default_factory=dict)
    """In a bucket, the distinct text of the whole source, so that all buckets parse alike."""
    common_times: "RawTable | None" = None
    """Likewise the distinct rows of the time columns."""
    _encoded: dict[str, tuple[Ints, pa.Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, frame: pd.DataFrame, name: str = "the data frame", first_row: int = 1
    ) -> "RawTable":
        if (
            any(frame.index.names)
            or frame.index.dtype.kind == "M"
            or isinstance(frame.index, pd.PeriodIndex)
        ):
            frame = frame.reset_index(allow_duplicates=True)
        limits.COLUMNS.enforce(frame.shape[1], name)
        arrays = [to_arrow(column) for _, column in frame.items()]
        table = pa.table(arrays, names=[str(label) for label in frame.columns])
        return cls(table, np.arange(first_row, first_row + len(table)), (name,))

    @classmethod
    def stack(cls, tables: Sequence["RawTable"]) -> "RawTable":
        """Tables of different files or sheets, one below the other."""
        moved, parts = [], tuple[str, ...]()
        for raw in tables:
            moved.append(raw.after_parts(len(parts)))
            parts += raw.parts
        return cls.concat(moved, parts)

    @classmethod
    def concat(cls, tables: Sequence["RawTable"], parts: tuple[str, ...]) -> "RawTable":
        """By column name, with their row numbers. A column whose type varies becomes `MIXED`."""
        if len(tables) == 1 and pa.null() not in tables[0].table.schema.types:
            return replace(tables[0], parts=parts)
        given, columns = [dict(zip(t.names, t.table.columns, strict=True)) for t in tables], {}
        for name in dict.fromkeys(name for own in given for name in own):
            found = with_one_type(
                [
                    own[name] if name in own else pa.chunked_array([pa.nulls(len(raw))])
                    for own, raw in zip(given, tables, strict=True)
                ]
            )
            column = pa.chunked_array([c for own in found for c in own.chunks], found[0].type)
            columns[name] = column.cast(pa.string()) if pa.types.is_null(column.type) else column
        numbers = np.concatenate([raw.row_numbers for raw in tables])
        return cls(pa.table(columns), numbers, parts, tables[0].decimal, tables[0].headers)

    def after_parts(self, count: int) -> "RawTable":
        return replace(self, row_numbers=self.row_numbers + count * _PART_OFFSET) if count else self

    def header(self) -> "RawTable":
        """Without rows, and without a type for a column that has only blanks."""
        types = [pa.null() if is_blank(column) else column.type for column in self.table.columns]
        table = pa.schema(zip(self.names, types, strict=True)).empty_table()
        return replace(self, table=table, row_numbers=np.empty(0, int))

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        """A column. One of mixed types, or a coded one, is given as text."""
        if is_coded(column := self.table[name]):
            return column.cast(pa.string())
        return pc.struct_field(column, "text") if column.type == MIXED else column

    def typical(self, name: str) -> pa.ChunkedArray:
        """Cells that show how a column is written. They are the same in every bucket."""
        return pa.chunked_array([self.common[name]]) if name in self.common else self[name]

    def split(self, name: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
        """A column, and None; or a mixed column's text cells, and its cells that are numbers."""
        if self.table[name].type != MIXED:
            return self[name], None
        text, numbers = self.table[name].flatten()
        return pc.if_else(numbers.is_valid(), None, text), numbers

    @property
    def names(self) -> list[str]:
        return list(self.table.column_names)

    @property
    def title(self) -> str:
        return self.parts[0] + (f" and {len(self.parts) - 1} more" if self.parts[1:] else "")

    def encoded(self, name: str) -> tuple[Ints, pa.Array]:
        if name not in self._encoded:
            column = self.table[name] if is_coded(self.table[name]) else self[name]
            self._encoded[name] = encode(column, self.common.get(name))
        return self._encoded[name]

    def coded(self, name: str) -> pa.DictionaryArray:
        rows, values = self.encoded(name)
        is_null = rows == len(values) - 1 if self.table[name].null_count else None
        text = as_text(values[:-1])
        return pa.DictionaryArray.from_arrays(pa.array(rows, mask=is_null), text, safe=False)

    def distinct_rows(self, names: Iterable[str]) -> tuple[Ints, Ints]:
        """Each row's position among those columns' combinations of values, and their first rows."""
        keys = np.zeros(len(self), np.int64)
        for name in names:
            rows, values = self.encoded(name)
            keys, distinct = pd.factorize(keys * len(values) + rows)
            if len(distinct) == len(self):
                break
        return keys, np.flatnonzero(np.diff(np.maximum.accumulate(keys), prepend=-1))

    def distinct(self, name: str) -> tuple[Ints, pd.Series]:
        rows, values = self.encoded(name)
        return rows, clean_text(values)

    def part_of(self, rows: Ints) -> Ints:
        return self.row_numbers[rows] // _PART_OFFSET

    def where(self, row: int | np.integer) -> str:
        part, number = divmod(self.row_numbers[row], _PART_OFFSET)
        under = f", under {self[self.headers][int(row)].as_py()!r}" if self.headers else ""
        return f"row {number} of {self.parts[part]}{under}"

    def quote(self, name: str, row: int | np.integer) -> str:
        """The start of a message about one cell."""
        value = str(self[name][int(row)].as_py())
        return f"Column {name!r} has {value[:60]!r} in {self.where(row)}"

    def keep(self, rows: Flags) -> "RawTable":
        if rows.all():
            return self
        return replace(self, table=self.table.filter(rows), row_numbers=self.row_numbers[rows])

    def take(self, rows: Ints) -> "RawTable":
        return replace(self, table=self.table.take(rows), row_numbers=self.row_numbers[rows])

    def slice(self, rows: slice) -> "RawTable":
        return replace(self, table=self.table[rows], row_numbers=self.row_numbers[rows])

    def select(self, names: Sequence[str]) -> "RawTable":
        return replace(self, table=self.table.select(list(dict.fromkeys(names))))

    def with_matched_names(self, wanted: Iterable[str], log: ReadLog) -> "RawTable":
        """With unique column names, matched to `wanted` regardless of case and spacing.

        Columns of binary or nested values are dropped, or refused if they are wanted.
        """
        found = [name.strip() or f"column {i}" for i, name in enumerate(self.names, 1)]
        wanted = set(wanted)
        matches = {normalise_name(name): name for name in wanted.difference(found)}
        first: dict[str, int] = {}
        names = []
        for i, given in enumerate(found):
            name = given if given in wanted else matches.get(normalise_name(given), given)
            if first.setdefault(name, i) != i:
                if name in wanted and not self.table.column(i).equals(
                    self.table.column(first[name])
                ):
                    raise InputError(f"{self.title} has two columns named {name!r}. Rename one.")
                log.count("Columns with a repeated name, numbered", 1)
                name = f"{name} ({i + 1})"
            names.append(name)
        table = self.table.rename_columns(names)
        unreadable = [name for name in names if not is_scalar(table[name])]
        for name in wanted.intersection(unreadable):
            raise InputError(
                f"Column {name!r} of {self.title} holds {table[name].type} values. "
                "Export it as numbers, text or times."
            )
        log.name("Columns of binary or nested values left out", unreadable)
        return replace(self, table=table.drop_columns(unreadable))

    def require(self, wanted: Iterable[str]) -> None:
        names = self.names
        for name in wanted:
            if name not in names:
                raise InputError(
                    f"There is no column {name!r} in {self.title}. {suggest(name, names[:100])}"
                )


def normalise_name(name: str) -> str:
    """A column name without case, spaces or underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def sample_evenly(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """About 500 evenly spaced cells."""
    every = len(column) // _SAMPLE_ROWS + 1
    chunks = [chunk.take(np.arange(0, len(chunk), every)) for chunk in column.chunks]
    return pa.chunked_array(chunks, column.type)


def encode(column: pa.ChunkedArray, first: pa.Array | None = None) -> tuple[Ints, pa.Array]:
    """Each row's position among the column's distinct values, and those values, with null last.

    Parsing is done on the values, which are usually far fewer than the rows. They are in order of
    appearance, after any that are to come `first`.
    """
    if is_coded(column) and column.num_chunks:
        chunks = column.unify_dictionaries().chunks
        rows, used = encode(pa.chunked_array([chunk.indices for chunk in chunks]))
        values = chunks[0].dictionary.take(used[:-1])
    else:
        column = column.cast(pa.string()) if is_coded(column) else column
        chunks = column.dictionary_encode().chunks
        values = chunks[-1].dictionary if chunks else pa.array([], column.type)
        indices = pa.chunked_array([chunk.indices for chunk in chunks], pa.int32())
        rows = (indices.fill_null(len(values)) if indices.null_count else indices).to_numpy()
    if first is not None:
        own, values = values, pa.concat_arrays([first, as_text(values)]).unique()
        rows = np.append(pc.index_in(as_text(own), values), np.int32(len(values)))[rows]
    return rows, pa.concat_arrays([values, pa.nulls(1, values.type)])


def clean_text(values: pa.Array) -> pd.Series:
    """As text, with single spaces inside and none around. Null is the empty text."""
    text = pd.Series(as_text(values).fill_null(""), dtype="str")
    return text.str.replace("[\\s\xa0\u202f]+", " ", regex=True).str.strip()
