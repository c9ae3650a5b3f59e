"""The summary of checked data."""

import numpy as np
import pyarrow as pa

from nightcast.config.data import Data
from nightcast.data.ledger import Ledger
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.parsing.numbers import is_wordy
from nightcast.data.summary import ColumnSummary, Summary
from nightcast.data.table import Table


def summarise(data: Panel | Table, columns: Columns, spec: Data, ledger: Ledger) -> Summary:
    roles = dict.fromkeys(data.known, "known") | dict.fromkeys(spec.target, "target")
    if isinstance(data, Panel):
        roles |= dict.fromkeys(data.observed, "observed")
        roles = dict.fromkeys(spec.identifiers, "series") | dict.fromkeys(spec.time, "time") | roles
    described = tuple(
        _column(columns, name, roles.get(name, "unused")) for name in columns.cells.names
    )
    rows = len(columns.cells)
    if isinstance(data, Table):
        return Summary(rows, 1, None, None, None, described, ledger.notes)
    present, series = ~np.isnan(data.target), np.arange(len(data.series))
    start = data.stamps(series, present.argmax(axis=1)).min().isoformat()
    end = data.stamps(series, data.end - 1 - present[:, ::-1].argmax(axis=1)).max().isoformat()
    return Summary(rows, len(series), data.frequency, start, end, described, ledger.notes)


def _column(columns: Columns, name: str, role: str) -> ColumnSummary:
    cells = columns.cells[name]
    if role in ("time", "series") or (role == "unused" and is_wordy(cells)):
        kind = {"time": "time", "series": "category", "unused": "text"}[role]
        is_typed = pa.types.is_timestamp(cells.type)
        count = (
            _count(cells.drop_null().to_numpy().view(np.int64))
            if is_typed
            else len(columns.cells.encoded(name)[1]) - 1
        )
        return ColumnSummary(name, kind, role, count, cells.null_count)
    column = columns[name]
    missing = int(np.isnan(column.values).sum())
    if column.labels is not None:
        return ColumnSummary(name, "category", role, len(column.labels), missing)
    values = column.values[~np.isnan(column.values)] if missing else column.values
    count = _count(values)
    kind = "flag" if 0 < count <= 2 and np.isin(values, (0, 1)).all() else "number"
    return ColumnSummary(name, "mixed" if column.fault else kind, role, count, missing)


def _count(values: np.ndarray) -> int:
    """Distinct values. Sorting is quick however many there are; hashing is not."""
    values = np.sort(values)
    return int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
