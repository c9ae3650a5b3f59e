"""Excel and OpenDocument workbooks, read as cells of text."""

import io
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.config.data import Data
from nightcast.data import limits
from nightcast.data.cells import Cells, plain
from nightcast.data.ledger import Ledger
from nightcast.data.sources.layout import HEAD_ROWS, find_header, trim
from nightcast.errors import InputError, suggest


def read_workbook(
    content: bytes, name: str, spec: Data, wanted: Collection[str], ledger: Ledger
) -> Cells:
    """The job's sheet, or every sheet with the header that has most of the wanted names."""
    sheets = {
        title: rows for title, rows in _sheets(content, name, spec.sheet).items() if rows.size
    }
    if not sheets:
        raise InputError(f"{name} is empty.")
    above = {
        title: find_header(rows[:HEAD_ROWS].tolist(), wanted) for title, rows in sheets.items()
    }
    headers = {title: set(map(plain, sheets[title][above[title]])) - {""} for title in sheets}
    names = set(map(plain, wanted))
    best = max(sheets, key=lambda title: (len(headers[title] & names), len(sheets[title])))
    chosen = [title for title in sheets if headers[title] == headers[best]]
    ledger.name("Sheets stacked", chosen if chosen[1:] else [], "`data.sheet` picks one.")
    ledger.name("Sheets with another header left out", [t for t in sheets if t not in chosen])
    pieces = [_cells(sheets[t], above[t], f"{name}, sheet {t}", ledger) for t in chosen]
    spelling = [*pieces[0].spelled(wanted, Ledger()).names]
    return Cells.stack([piece.spelled(spelling, ledger) for piece in pieces])


def _sheets(content: bytes, name: str, only: str | None) -> dict[str, np.ndarray]:
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(io.BytesIO(content), engine="calamine") as book:
            if only and only not in book.sheet_names:
                raise InputError(f"{name} has no sheet {only!r}. {suggest(only, book.sheet_names)}")
            frames = pd.read_excel(
                book, [only] if only else None, header=None, dtype=str, na_filter=False
            )
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as a workbook: {error}") from None
    return {title: frame.to_numpy(object, na_value="") for title, frame in frames.items()}


def _cells(rows: np.ndarray, above: int, name: str, ledger: Ledger) -> Cells:
    limits.COLUMNS.enforce(rows.shape[1], name)
    ledger.count("Rows above the header skipped", above)
    columns = [pa.array(column, pa.string(), mask=column == "") for column in rows[above + 1 :].T]
    table = pa.table(columns, names=list(rows[above]))
    return trim(Cells(table, np.arange(above + 2, len(rows) + 1), (name,)), ledger)
