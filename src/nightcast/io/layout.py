"""Find the header of a file or sheet, and drop the rows around the table that are not data."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.errors import InputError
from nightcast.io.column_types import MISSING, is_text
from nightcast.io.raw_table import RawTable, normalise_name
from nightcast.io.read_log import ReadLog

HEAD_ROWS = 100
"""The header is looked for among this many rows."""
_FOOT_ROWS = 10
_VALUE = re.compile(r"[-+−(]?[$€£¥]?\s?[.,]?\d|([^\W\d]{1,9}\.?[ -]?\d[\d\s,:./-]*){1,2}$")
TOTAL = re.compile(r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|gesamt|合計|合计)\b\W*", re.I)


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The row that has most of the wanted names, or else the first that spans the table."""
    names = {normalise_name(name) for name in wanted}
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    wide = 0.6 * float(np.median([len(row) for row in filled if row]))
    ranks = [
        (len(row) > wide, len(names.intersection(map(normalise_name, row))), -number)
        for number, row in enumerate(filled)
    ]
    return -max(ranks)[2]


def trim(raw: RawTable, log: ReadLog) -> RawTable:
    """Without blank rows and columns, units, repeats of the header, totals and footnotes."""
    used = used_columns(raw)
    log.count("Blank columns dropped", len(raw.names) - len(used))
    if not used:
        raise InputError(f"{raw.title} is empty.")
    return trim_rows(replace(raw, table=raw.table.select(used)), log)


def trim_rows(raw: RawTable, log: ReadLog, is_first: bool = True, is_last: bool = True) -> RawTable:
    """Only a file's first piece can have units, and only its last one footnotes."""
    raw = _without_repeated_header(_without_blank_rows(raw, log), log)
    start, stop = int(is_first and _has_units(raw.table)), len(raw)
    while (
        is_last and stop > max(start + 1, len(raw) - _FOOT_ROWS) and _is_footer(raw.table, stop - 1)
    ):
        stop -= 1
    log.count("Rows of units under the header dropped", start)
    log.count("Totals and footnotes under the table dropped", len(raw) - stop)
    return raw.slice(slice(start, stop))


def used_columns(raw: RawTable) -> list[int]:
    """The positions of the columns that have a name or a value."""
    table = raw.table
    return [i for i, name in enumerate(raw.names) if name or table[i].null_count < len(table)]


def _without_blank_rows(raw: RawTable, log: ReadLog) -> RawTable:
    first, *others = raw.table.columns
    if any(column.null_count == 0 for column in others):
        return raw
    marked = (
        pc.not_equal(pc.utf8_trim_whitespace(first), "") if is_text(first) else first.is_valid()
    )
    filled = marked.fill_null(False).to_numpy()
    for column in others:
        filled = filled | column.is_valid().to_numpy()
    log.count("Blank rows dropped", (~filled).sum())
    return raw.keep(filled)


def _without_repeated_header(raw: RawTable, log: ReadLog) -> RawTable:
    repeats = np.full(len(raw), all(map(is_text, raw.table.columns)))
    for column, name in zip(raw.table.columns, raw.names, strict=True):
        if name and repeats.any():
            repeats &= pc.equal(column, name).fill_null(False).to_numpy()
    log.count("Repeats of the header dropped", repeats.sum())
    return raw.keep(~repeats)


def _row(table: pa.Table, number: int) -> list[str]:
    raw = (column[number].as_py() for column in table.columns)
    return ["" if cell is None else str(cell).strip() for cell in raw]


def _has_units(table: pa.Table) -> bool:
    """Whether the first row has no value at all, and words where the next has values."""
    if len(table) < 2 or any(map(_VALUE.match, first := _row(table, 0))):
        return False
    pairs = zip(first, _row(table, 1), strict=True)
    return any(above.lower() not in MISSING and _VALUE.match(below) for above, below in pairs)


def _is_footer(table: pa.Table, number: int) -> bool:
    filled = {i: cell for i, cell in enumerate(_row(table, number)) if cell}
    if not filled:
        return True
    column, label = next(iter(filled.items()))
    if TOTAL.fullmatch(label):
        # A series may well be called Total, but then it has more than one row.
        return bool(pc.sum(pc.equal(pc.utf8_trim_whitespace(table[column]), label)).as_py() == 1)
    return list(filled) == [0] and table.num_columns > 1 and not _VALUE.match(label)
