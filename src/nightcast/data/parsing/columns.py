"""From a column of cells to numbers or to codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Floats, Ints
from nightcast.config.data import Data
from nightcast.data.cells import Cells, encode, tidy
from nightcast.data.ledger import Ledger
from nightcast.data.parsing.numbers import (
    MISSING,
    common_mark,
    decimal_marks,
    may_group_with_points,
    plain_numbers,
    written_numbers,
)
from nightcast.errors import InputError

Labelled = tuple[Ints, tuple[str, ...]]
"""Each row's position among some labels, -1 where blank; and those labels."""
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Column:
    values: Floats
    """NaN where missing."""
    labels: tuple[str, ...] | None = None
    """For codes: a code is its label's position."""
    fault: str | None = None
    """Why a column of numbers cannot be used: the first cell that is not one."""

    @cached_property
    def positions(self) -> Ints:
        """The codes as integers, -1 where missing."""
        return np.fmax(self.values, -1, out=np.empty(len(self.values), np.int32), casting="unsafe")

    def coded_after(self, earlier: Sequence[str], order: Ints) -> "Column":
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


class Columns:
    """Reads each column of some cells at most once."""

    def __init__(self, cells: Cells, spec: Data, ledger: Ledger) -> None:
        self.cells, self._spec, self._ledger = cells, spec, ledger
        self._read: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        """Numbers, unless the column is listed as categorical or most of its values are text."""
        if name not in self._read:
            column = None if name in self._spec.categorical else self._numbers(name, insist=False)
            self._read[name] = column or self.codes(name)
        return self._read[name]

    def usable(self, name: str) -> Column:
        if fault := self[name].fault:
            raise InputError(fault)
        return self[name]

    def numbers(self, name: str) -> Floats:
        if name not in self._read or self._read[name].labels is not None:
            self._read[name] = self._numbers(name, insist=True) or self[name]
        return self.usable(name).values

    def codes(self, name: str) -> Column:
        positions, labels = self._labelled(name)
        return Column(np.append(np.arange(len(labels)), np.nan)[positions], labels)

    def _labelled(self, name: str) -> Labelled:
        """Labels stay as typed, and are sorted: by value if all are numbers."""
        rows, text = self.cells.distinct(name)
        if name in self._spec.series:
            self._refuse_rounded_ids(name)
        text = text.str.normalize("NFC").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        text = text.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})
        labels = pd.Index(text[text != ""].unique()).sort_values()
        if labels.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?").all():
            labels = labels[np.argsort(labels.astype(float), kind="stable")]
        alike = labels.str.normalize("NFKC").str.lower().str.strip(". ").duplicated(keep=False)
        if name in (*self._spec.series, *self._spec.inputs):
            self._ledger.name(
                f"Values of {name!r} that look alike, kept apart", list(labels[alike])
            )
        return labels.get_indexer(text).astype(np.int32)[rows], tuple(labels)

    @cached_property
    def series(self) -> Labelled:
        """Each row's series. Several columns make labels like `store/item`."""
        if not self._spec.series:
            return np.zeros(len(self.cells), np.int32), ("",)
        return reduce(_paired, map(self._labelled, self._spec.series))

    def _refuse_rounded_ids(self, name: str) -> None:
        column = self.cells[name]
        if pa.types.is_floating(column.type):
            exact = 2.0 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
            if (row := pc.index(pc.greater_equal(pc.abs(column), exact), True).as_py()) >= 0:
                raise InputError(
                    f"{self.cells.quote(name, row)}, a floating-point number too large to tell "
                    "series apart. Store the ids as integers or as text."
                )

    def _mark_for(self, doubtful: str) -> str | None:
        """The decimal mark of text like 1.234, or None if the job must set it.

        Columns that the job does not use count only in a source without a usual mark.
        """
        if mark := self._mark_of_used_columns:
            return mark
        if self.cells.decimal is None:
            return self._mark_of_all_columns
        return None if "," in doubtful and self._mark_of_all_columns == "," else "."

    @cached_property
    def _mark_of_used_columns(self) -> str | None:
        used = {*self._spec.target, *self._spec.inputs}.intersection(self.cells.names)
        return common_mark(self.cells.split(name)[0] for name in used)

    @cached_property
    def _mark_of_all_columns(self) -> str | None:
        return common_mark(self.cells.split(name)[0] for name in self.cells.names[:100])

    def _numbers(self, name: str, insist: bool) -> Column | None:
        column, typed = self.cells.split(name)
        is_plain = self.cells.decimal == "." and not may_group_with_points(column)
        if typed is None and is_plain and (values := plain_numbers(column)) is not None:
            return Column(values, fault=self._fault(name, values, np.zeros(0, bool), None))
        proved, doubtful = decimal_marks(column)
        mark: str | None = max(proved, default=".")
        if doubtful:
            mark = self._spec.decimal or (mark if proved else self._mark_for(doubtful))
        values = plain_numbers(column, mark or ".")
        stray = np.zeros(0, bool)
        if values is None:
            rows, distinct = encode(column)
            text = tidy(distinct)
            numbers, blank = written_numbers(text, mark or "."), text.str.lower().isin(MISSING)
            words = np.isnan(numbers) & ~blank.to_numpy()
            count = (~np.isnan(numbers)).sum() + (pc.count_distinct(typed).as_py() if typed else 0)
            if not insist and words.sum() > count:
                return None
            values, stray = numbers[rows], words[rows]
        if typed is not None:
            values = np.where(typed.is_valid(), typed, values)
        if proved and self.cells.decimal is None:
            self._ledger.inferred["decimal"] = mark
        return Column(values, fault=self._fault(name, values, stray, None if mark else doubtful))

    def _fault(
        self, name: str, values: Floats, stray: np.ndarray, doubtful: str | None
    ) -> str | None:
        if stray.any():
            codes = (
                "" if name in self._spec.target else ", or list the column under `data.categorical`"
            )
            return (
                f"{self.cells.quote(name, stray.argmax())}, which is not a number "
                f"({stray.sum():,} in all). Correct or clear the cell{codes}."
            )
        if (huge := (values > _LARGEST) | (values < -_LARGEST)).any():
            return (
                f"{self.cells.quote(name, huge.argmax())}, which is infinite or too large. "
                "Correct or clear the cell."
            )
        if doubtful:
            return (
                f"Column {name!r} has numbers like {doubtful!r}, whose mark may be for decimals "
                "or for thousands. Set `data.decimal` (--decimal) to '.' or ','."
            )
        return None


def _paired(first: Labelled, second: Labelled) -> Labelled:
    (left, outer), (right, inner) = first, second
    keys = np.where((left < 0) | (right < 0), np.nan, left * float(len(inner)) + right)
    codes, pairs = pd.factorize(keys, sort=True)
    labels = pd.Series(
        [f"{outer[int(p) // len(inner)]}/{inner[int(p) % len(inner)]}" for p in pairs], dtype="str"
    )
    # Two pairs can spell the same label, such as a/b with c, and a with b/c.
    repeat = labels.groupby(labels).cumcount()
    return codes, tuple(labels.where(repeat == 0, labels + " (" + (repeat + 1).astype("str") + ")"))
