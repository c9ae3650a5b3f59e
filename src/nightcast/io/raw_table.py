"""A source's table before parsing, with the file and row number of each row."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Flags, Ints
from nightcast.errors import InputError, suggest
from nightcast.io import limits
from nightcast.io.column_types import MIXED, as_mixed, as_text, is_scalar, to_arrow
from nightcast.io.read_log import ReadLog

_PART_OFFSET = np.int64(2**32)
_SAMPLE_ROWS = 500


@dataclass(frozen=True, eq=False)
class RawTable:
    table: pa.Table
    """Columns of text, or of the types that the source stored. A blank cell is null."""
    row_numbers: Ints
    """Each row's number as a spreadsheet shows it, plus `_PART_OFFSET` for each earlier part."""
    parts: tuple[str, ...]
    """The files or sheets that were stacked, as messages name them."""
    decimal: str | None = "."
    """The decimal mark to assume where no number shows it; None where either is usual."""
    headers: str | None = None
    """In an unpivoted table, the column that holds the header that each value was under."""
    _encoded: dict[str, tuple[Ints, pa.Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, frame: pd.DataFrame, name: str = "the data frame") -> "RawTable":
        if (
            any(frame.index.names)
            or frame.index.dtype.kind == "M"
            or isinstance(frame.index, pd.PeriodIndex)
        ):
            frame = frame.reset_index(allow_duplicates=True)
        limits.COLUMNS.enforce(frame.shape[1], name)
        arrays = [to_arrow(column) for _, column in frame.items()]
        table = pa.table(arrays, names=[str(label) for label in frame.columns])
        return cls(table, np.arange(1, len(table) + 1), (name,))

    @classmethod
    def stack(cls, tables: Sequence["RawTable"]) -> "RawTable":
        """One below the other, by column name. A column whose type varies becomes `MIXED`."""
        if len(tables) == 1:
            return tables[0]
        types: dict[str, set[pa.DataType]] = {}
        for raw in tables:
            for column in raw.table.schema:
                types.setdefault(column.name, set()).add(column.type)
        converted, numbers, parts = [], [], list[str]()
        for raw in tables:
            columns = {name: raw.table[name] for name in raw.names}
            mixed = {name: as_mixed(c) for name, c in columns.items() if len(types[name]) > 1}
            converted.append(pa.table(columns | mixed))
            numbers.append(raw.row_numbers + len(parts) * _PART_OFFSET)
            parts += raw.parts
        table = pa.concat_tables(converted, promote_options="default")
        return cls(table, np.concatenate(numbers), tuple(parts), tables[0].decimal)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        """A column. One of mixed types is given as text."""
        column = self.table[name]
        return pc.struct_field(column, "text") if column.type == MIXED else column

    def typical(self, name: str) -> pa.ChunkedArray:
        """Cells that show how a column is written."""
        return self[name]

    def split(self, name: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
        """A column, and None; or a mixed column's text cells, and its cells that are numbers."""
        if self.table[name].type != MIXED:
            return self.table[name], None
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
            self._encoded[name] = encode(self[name])
        return self._encoded[name]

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


def encode(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each row's position among the column's distinct values, and those values, with null last.

    Parsing is done on the values, which are usually far fewer than the rows.
    """
    chunks = column.dictionary_encode().chunks
    values = chunks[-1].dictionary if chunks else pa.array([], column.type)
    rows, start = np.empty(len(column), np.int32), 0
    for chunk in chunks:
        rows[start : start + len(chunk)] = chunk.indices.fill_null(len(values))
        start += len(chunk)
    return rows, pa.concat_arrays([values, pa.nulls(1, values.type)])


def clean_text(values: pa.Array) -> pd.Series:
    """As text, with single spaces inside and none around. Null is the empty text."""
    text = pd.Series(as_text(values).fill_null(""), dtype="str")
    return text.str.replace("[\\s\xa0\u202f]+", " ", regex=True).str.strip()
