"""Excel and OpenDocument workbooks. Cells keep their types."""

import io
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.config.data import Data
from nightcast.errors import InputError, suggest
from nightcast.io import limits
from nightcast.io.column_types import to_arrow
from nightcast.io.layout import HEAD_ROWS, find_header, trim, used_columns
from nightcast.io.raw_table import RawTable, normalise_name
from nightcast.io.read_log import ReadLog


def read_workbook(
    content: bytes, name: str, settings: Data, wanted: Collection[str], log: ReadLog
) -> RawTable:
    """The job's sheet, or every visible one with the header that has most of the wanted names."""
    sheets = {
        t: rows for t, rows in _sheets(content, name, settings.sheet, log).items() if rows.size
    }
    if not sheets:
        raise InputError(f"{name} is empty.")
    heads = {title: _as_text(rows[:HEAD_ROWS]).tolist() for title, rows in sheets.items()}
    above = {title: find_header(head, wanted) for title, head in heads.items()}
    headers = {
        title: set(map(normalise_name, heads[title][above[title]])) - {""} for title in sheets
    }
    names = set(map(normalise_name, wanted))
    best = max(sheets, key=lambda title: (len(headers[title] & names), len(sheets[title])))
    chosen = [title for title in sheets if headers[title] == headers[best]]
    log.name("Sheets stacked", chosen if chosen[1:] else [], "`data.sheet` picks one.")
    log.name("Sheets with another header left out", [t for t in sheets if t not in chosen])
    tables = [_cells(sheets[t], above[t], f"{name}, sheet {t}", log) for t in chosen]
    matches = [*tables[0].with_matched_names(wanted, ReadLog()).names]
    return RawTable.stack([part.with_matched_names(matches, log) for part in tables])


def _sheets(content: bytes, name: str, only: str | None, log: ReadLog) -> dict[str, np.ndarray]:
    from python_calamine import CalamineError, SheetVisibleEnum

    try:
        with pd.ExcelFile(io.BytesIO(content), engine="calamine") as book:
            if only and only not in book.sheet_names:
                raise InputError(f"{name} has no sheet {only!r}. {suggest(only, book.sheet_names)}")
            sheets = book.book.sheets_metadata
            hidden = [s.name for s in sheets if s.visible != SheetVisibleEnum.Visible and not only]
            titles = [only] if only else [t for t in book.sheet_names if t not in hidden]
            frames = pd.read_excel(book, titles, header=None, dtype=object, na_filter=False)
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}") from None
    log.name("Hidden sheets left out", hidden, "`data.sheet` reads one.")
    return {title: frame.to_numpy(object, na_value="") for title, frame in frames.items()}


def _cells(rows: np.ndarray, above: int, name: str, log: ReadLog) -> RawTable:
    limits.COLUMNS.enforce(rows.shape[1], name)
    log.count("Rows above the header skipped", above)
    text = _as_text(rows[above:])
    columns = [pa.array(column, pa.string(), mask=column == "") for column in text[1:].T]
    page = RawTable(
        pa.table(columns, names=list(text[0])),
        np.arange(above + 2, len(rows) + 1),
        (name,),
        decimal=None,
    )
    # The text shows which rows are data. Their values are then taken with their types.
    raw = trim(page, log)
    values = pd.DataFrame(rows[raw.row_numbers - 1][:, used_columns(page)], dtype=object)
    typed = [to_arrow(column.mask(column == "")) for _, column in values.items()]
    return replace(raw, table=pa.table(typed, names=raw.names))


def _as_text(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.frompyfunc(str, 1, 1)(rows))
