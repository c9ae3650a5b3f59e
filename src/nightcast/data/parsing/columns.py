"""Parse a column as numbers or as category codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Floats, Ints
from nightcast.config.data import Data
from nightcast.data.parsing.keys import as_labels
from nightcast.data.parsing.numbers import (
    cast_numbers,
    common_mark,
    decimal_marks,
    may_group_with_points,
    parse_numbers,
)
from nightcast.errors import InputError
from nightcast.io.column_types import MISSING, is_coded
from nightcast.io.raw_table import RawTable, clean_text, encode
from nightcast.io.read_log import Counted, ReadLog, count_names

Codes = tuple[Ints, tuple[str, ...]]
"""Each row's position among some labels, -1 where blank; and those labels."""
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Column:
    values: Floats
    """NaN where missing."""
    labels: tuple[str, ...] | None = None
    """For codes: a code is its label's position."""
    error: str | None = None
    """Why a column of numbers cannot be used: the first cell that is not one."""

    @cached_property
    def positions(self) -> Ints:
        """The codes as integers, -1 where missing."""
        return np.fmax(self.values, -1, out=np.empty(len(self.values), np.int32), casting="unsafe")

    def recoded(self, earlier: Sequence[str], order: Ints) -> "Column":
        """With the codes of `earlier`. Other labels follow, by the lowest `order` of their rows.

        Rows whose order is negative add no label.
        """
        labels, positions = np.array(self.labels or (), object), self.positions
        # As unsigned numbers, negative orders come after all others.
        never = np.uint32(2**31)
        firsts = np.full(len(labels) + 1, never)
        np.minimum.at(firsts, positions, order.astype(np.int32, copy=False).view(np.uint32))
        seen = np.argsort(firsts[:-1])[: (firsts[:-1] < never).sum()]
        merged = pd.Index([*earlier, *labels[seen]]).unique()
        return Column(np.append(merged.get_indexer(labels), np.nan)[positions], tuple(merged))


class ColumnParser:
    """Parses the columns of a raw table, each at most once."""

    def __init__(self, raw: RawTable, settings: Data, log: ReadLog) -> None:
        self.raw, self._settings, self._log = raw, settings, log
        self._read: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        """Numbers, unless the column is listed as categorical or most of its values are text."""
        if name not in self._read:
            column = (
                None if name in self._settings.categorical else self._numbers(name, force=False)
            )
            self._read[name] = column or self.codes(name)
        return self._read[name]

    def usable(self, name: str) -> Column:
        if error := self[name].error:
            raise InputError(error)
        return self[name]

    def numbers(self, name: str) -> Floats:
        if name not in self._read or self._read[name].labels is not None:
            self._read[name] = self._numbers(name, force=True) or self[name]
        return self.usable(name).values

    def codes(self, name: str) -> Column:
        positions, labels = self.factorise(name)
        return Column(np.append(np.arange(len(labels)), np.nan).take(positions), labels)

    def factorise(self, name: str) -> Codes:
        """Labels stay as typed, and are sorted: by value if all are numbers."""
        rows, values = self.raw.encoded(name)
        if name in self._settings.series:
            self._refuse_rounded_ids(name)
        text = as_labels(values)
        labels = _sorted(pd.Index(text[text != ""].unique()))
        if name in (*self._settings.series, *self._settings.inputs):
            self._log.note(f"Values of {name!r} that look alike, kept apart", labels, _count_alike)
        return labels.get_indexer(text).astype(np.int32).take(rows), tuple(labels)

    @cached_property
    def series(self) -> Codes:
        """Each row's series. Several columns make labels like `store/item`."""
        if not self._settings.series:
            return np.zeros(len(self.raw), np.int32), ("",)
        return reduce(_combine_codes, map(self.factorise, self._settings.series))

    def _refuse_rounded_ids(self, name: str) -> None:
        if pa.types.is_floating((column := self.raw.table[name]).type):
            exact = 2.0 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
            if (row := pc.index(pc.greater_equal(pc.abs(column), exact), True).as_py()) >= 0:
                raise InputError(
                    f"{self.raw.quote(name, row)}, a floating-point number too large to tell "
                    "series apart. Store the ids as integers or as text."
                )

    def _mark_for(self, ambiguous: str) -> str | None:
        """The decimal mark of text like 1.234, or None if the job must set it.

        Columns that the job does not use count only in a source without a usual mark.
        """
        if mark := self._mark_of_used_columns:
            return mark
        if self.raw.decimal is None:
            return self._mark_of_all_columns
        return None if "," in ambiguous and self._mark_of_all_columns == "," else "."

    @cached_property
    def _mark_of_used_columns(self) -> str | None:
        used = {*self._settings.target, *self._settings.inputs}.intersection(self.raw.names)
        return common_mark(map(self._written, used))

    @cached_property
    def _mark_of_all_columns(self) -> str | None:
        return common_mark(map(self._written, self.raw.names[:100]))

    def _written(self, name: str) -> pa.ChunkedArray:
        return self.raw.typical(name) if name in self.raw.common else self.raw.split(name)[0]

    def _cells(self, name: str) -> tuple[Ints | slice, pa.ChunkedArray, pa.ChunkedArray | None]:
        """Each row's position among some cells, those cells, and a mixed column's numbers."""
        if is_coded(self.raw.table[name]):
            rows, distinct = self.raw.encoded(name)
            return rows, pa.chunked_array([distinct]), None
        column, typed = self.raw.split(name)
        if name not in self.raw.common:
            return slice(None), column, typed
        rows, distinct = encode(column, self.raw.common[name])
        return rows, pa.chunked_array([distinct]), typed

    def _numbers(self, name: str, force: bool) -> Column | None:
        rows, column, typed = self._cells(name)
        written = self.raw.typical(name) if name in self.raw.common else column
        is_plain = self.raw.decimal == "." and not may_group_with_points(written)
        if typed is None and is_plain and (values := cast_numbers(column)) is not None:
            values = values[rows]
            return Column(values, error=self._error(name, values, np.zeros(0, bool), None))
        certain, ambiguous = decimal_marks(written)
        mark: str | None = max(certain, default=".")
        if ambiguous:
            mark = self._settings.decimal or (mark if certain else self._mark_for(ambiguous))
        values = cast_numbers(column, mark or ".")
        invalid = np.zeros(0, bool)
        if values is None:
            is_whole = typed is None and isinstance(rows, slice)
            cells, distinct = self.raw.encoded(name) if is_whole else encode(column)
            text = clean_text(distinct)
            numbers, blank = parse_numbers(text, mark or "."), text.str.lower().isin(MISSING)
            words = np.isnan(numbers) & ~blank.to_numpy()
            count = (~np.isnan(numbers)).sum() + (pc.count_distinct(typed).as_py() if typed else 0)
            if not force and words.sum() > count:
                return None
            values, invalid = numbers[cells], words[cells][rows]
        values = values[rows]
        if typed is not None:
            values = np.where(typed.is_valid(), typed, values)
        if certain and self.raw.decimal is None:
            self._log.inferred["decimal"] = mark
        return Column(values, error=self._error(name, values, invalid, None if mark else ambiguous))

    def _error(
        self, name: str, values: Floats, invalid: np.ndarray, ambiguous: str | None
    ) -> str | None:
        if invalid.any():
            codes = (
                ""
                if name in self._settings.target
                else ", or list the column under `data.categorical`"
            )
            return (
                f"{self.raw.quote(name, invalid.argmax())}, which is not a number "
                f"({invalid.sum():,} in all). Correct or clear the cell{codes}."
            )
        if (huge := (values > _LARGEST) | (values < -_LARGEST)).any():
            return (
                f"{self.raw.quote(name, huge.argmax())}, which is infinite or too large. "
                "Correct or clear the cell."
            )
        if ambiguous:
            return (
                f"Column {name!r} has numbers like {ambiguous!r}, whose mark may be for decimals "
                "or for thousands. Set `data.decimal` (--decimal) to '.' or ','."
            )
        return None


def _sorted(labels: pd.Index) -> pd.Index:
    labels = labels.sort_values()
    if labels.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?").all():
        return labels[np.argsort(labels.astype(float), kind="stable")]
    return labels


def _count_alike(found: list[pd.Index]) -> Counted:
    labels = found[0].append(found[1:]).unique()
    alike = labels.str.normalize("NFKC").str.lower().str.strip(". ").duplicated(keep=False)
    return count_names(list(_sorted(labels[alike])) if alike.any() else [])


def _combine_codes(first: Codes, second: Codes) -> Codes:
    (left, outer), (right, inner) = first, second
    keys = np.where((left < 0) | (right < 0), np.nan, left * float(len(inner)) + right)
    codes, pairs = pd.factorize(keys, sort=True)
    labels = pd.Series(
        [f"{outer[int(p) // len(inner)]}/{inner[int(p) % len(inner)]}" for p in pairs], dtype="str"
    )
    # Two pairs can spell the same label, such as a/b with c, and a with b/c.
    repeat = labels.groupby(labels).cumcount()
    return codes, tuple(labels.where(repeat == 0, labels + " (" + (repeat + 1).astype("str") + ")"))
