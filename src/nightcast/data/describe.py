"""The summary of checked data."""

import numpy as np
import pyarrow as pa

from nightcast.config.data import Data
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.numbers import is_free_text
from nightcast.data.summary import ColumnSummary, Summary
from nightcast.data.table import Table
from nightcast.io.read_log import ReadLog


def summarise(data: Panel | Table, columns: ColumnParser, settings: Data, log: ReadLog) -> Summary:
    roles = dict.fromkeys(data.known, "known") | dict.fromkeys(settings.target, "target")
    if isinstance(data, Panel):
        roles |= dict.fromkeys(data.observed, "observed")
        roles |= {name: "static" for name in settings.static if name not in settings.series}
        roles = (
            dict.fromkeys(settings.identifiers, "series")
            | dict.fromkeys(settings.time, "time")
            | roles
        )
    described = tuple(
        _column(columns, name, roles.get(name, "unused")) for name in columns.raw.names
    )
    rows = len(columns.raw)
    if isinstance(data, Table):
        return Summary(rows, 1, None, None, None, described, log.notes)
    present = ~np.isnan(data.target)
    series = np.flatnonzero(present.any(axis=1))
    present = present[series]
    start = data.stamps(series, present.argmax(axis=1)).min().isoformat()
    end = data.stamps(series, data.end - 1 - present[:, ::-1].argmax(axis=1)).max().isoformat()
    return Summary(rows, len(data.series), data.frequency, start, end, described, log.notes)


def _column(columns: ColumnParser, name: str, role: str) -> ColumnSummary:
    raw = columns.raw[name]
    if role in ("time", "series") or (role == "unused" and is_free_text(raw)):
        kind = {"time": "time", "series": "category", "unused": "text"}[role]
        is_typed = pa.types.is_timestamp(raw.type)
        count = (
            _count(raw.drop_null().to_numpy().view(np.int64))
            if is_typed
            else len(columns.raw.encoded(name)[1]) - 1
        )
        return ColumnSummary(name, kind, role, count, raw.null_count)
    column = columns[name]
    missing = int(np.isnan(column.values).sum())
    if column.labels is not None:
        return ColumnSummary(name, "category", role, len(column.labels), missing)
    values = column.values[~np.isnan(column.values)] if missing else column.values
    count = _count(values)
    kind = "flag" if 0 < count <= 2 and np.isin(values, (0, 1)).all() else "number"
    return ColumnSummary(name, "mixed" if column.error else kind, role, count, missing)


def _count(values: np.ndarray) -> int:
    """Distinct values, by sorting. `np.unique` takes a second on two million distinct times."""
    values = np.sort(values)
    return int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
