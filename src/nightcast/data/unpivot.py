"""From a sheet with a column for each date to a row for each series and date."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Flags, Floats
from nightcast.config.data import Data
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.headers import date_headers, is_total_header, part_headers
from nightcast.data.parsing.numbers import holds_numbers
from nightcast.errors import InputError
from nightcast.io import limits
from nightcast.io.column_types import is_text, with_one_type
from nightcast.io.layout import TOTAL
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import ReadLog
from nightcast.io.source import named_columns

_FEWEST_ROWS_OF_ZEROS = 5
_ROUNDING = 0.01


def unpivot(raw: RawTable, settings: Data, log: ReadLog) -> RawTable:
    """The headers fill the last `time` column. A table that has that column is long already."""
    if not settings.unpivot or settings.time[-1] in raw.names:
        return raw
    if not len(raw):
        raise InputError(f"{raw.title} has a header but no rows. There is nothing to learn from.")
    time, target = settings.time[-1], settings.target[0]
    headers = _time_headers(raw, settings)
    others = _other_columns(raw, headers, settings, log)
    if target in others:
        raise InputError(
            f"{raw.title} has a column {target!r}. With `data.unpivot`, `data.target` (--target) "
            "is a new name for the values under the dates."
        )
    limits.CELLS.enforce(len(raw) * len(headers) * (len(others) + 2), raw.title)
    rows, columns = (axis.ravel() for axis in np.indices((len(raw), len(headers))))
    table = {name: _repeatable(raw, name).take(rows) for name in others} | {
        time: pa.array(list(headers.values())).dictionary_encode().take(columns),
        target: _stacked(raw, list(headers)).take(columns * len(raw) + rows),
    }
    long = replace(raw, table=pa.table(table), row_numbers=raw.row_numbers[rows], headers=time)
    values = ColumnParser(long, settings, ReadLog()).numbers(target).reshape(len(raw), -1)
    log.count("Columns of dates unpivoted", len(headers))
    is_total = _totals(raw, others, values)
    log.count("Rows of totals dropped", is_total.sum())
    # A blank is no row: as one, it would be a plan for a product that has ended.
    used = ~np.isnan(values)
    if not settings.time[1:]:
        used &= ~_still_to_come(values[~is_total], list(headers), log)
    # A row without any value stays, so that its series is named as having no history.
    used |= ~used.any(axis=1, keepdims=True) & np.isnan(values)
    return long.keep((used & ~is_total[:, None]).ravel())


def _time_headers(raw: RawTable, settings: Data) -> dict[str, str]:
    names = [name for name in raw.names if name not in named_columns(settings)]
    if settings.time[1:]:
        headers = {name: name for name in part_headers(names)[1]}
    else:
        headers = date_headers(names, settings.date_format)
    if not headers:
        raise InputError(
            f"`data.unpivot` is set, but no header of {raw.title} is a date: they end with "
            f"{', '.join(map(repr, raw.names[-3:]))}. Check `data.date_format` (--date-format)."
        )
    return headers


def _other_columns(
    raw: RawTable, headers: dict[str, str], settings: Data, log: ReadLog
) -> list[str]:
    """Those that describe a row. One that looks like a misspelt date must not pass for that."""
    positions = np.flatnonzero(np.isin(raw.names, list(headers)))
    first, last = positions[0], positions[-1]
    spare = [name for name in raw.names if name not in (*headers, *named_columns(settings))]
    numbers = [name for name in spare if holds_numbers(raw[name])]
    totals = [name for name in numbers if is_total_header(name)]
    for name in (name for name in numbers if name not in totals):
        if first < raw.names.index(name) < last or _is_like_a_date(name, raw.names[first]):
            raise InputError(
                f"The header {name!r} of {raw.title} is among the dates, but repeats one or is not "
                f"written like {raw.names[first]!r}. Correct it, or remove the column."
            )
    log.name("Columns of totals dropped", totals)
    # Such as "Jul-24 Fcst" or "Last 3M": as attributes, they would leak later actuals.
    dated = [
        name
        for name in numbers
        if name not in totals and re.search(r"\d", name) and raw.names.index(name) > last
    ]
    log.name("Columns of other figures after the dates dropped", dated)
    return [name for name in raw.names if name not in (*headers, *totals, *dated)]


def _is_like_a_date(name: str, header: str) -> bool:
    """Beside Jan-24: Jly-24, July 2024, or a repeat, which reading has numbered."""
    if date_headers([name]):
        return True
    name, header = (re.sub(r"\d", "0", re.sub(r"[^\W\d]", "a", text)) for text in (name, header))
    return "0" in header and re.sub(r" \(0+\)$", "", name) == header


def _repeatable(raw: RawTable, name: str) -> pa.Array | pa.ChunkedArray:
    return raw.coded(name) if is_text(raw.table[name]) else raw.table[name]


def _stacked(raw: RawTable, names: list[str]) -> pa.ChunkedArray:
    columns = with_one_type([raw.table[name] for name in names])
    return pa.chunked_array([chunk for c in columns for chunk in c.chunks], columns[0].type)


def _still_to_come(values: Floats, headers: list[str], log: ReadLog) -> Flags:
    """[header]: the last ones, if blank. Formulas leave zeros there, which no other column has."""
    is_idle = np.asarray(~np.nan_to_num(values).any(axis=0))
    to_come = _trailing(is_idle)
    if len(values) < _FEWEST_ROWS_OF_ZEROS or (is_idle & ~to_come).any() or to_come.all():
        to_come = _trailing(np.asarray(np.isnan(values).all(axis=0)))
    log.name(
        "Last columns without any demand, read as still to come",
        np.array(headers)[to_come].tolist(),
    )
    return to_come


def _trailing(flags: Flags) -> Flags:
    return np.asarray(np.logical_and.accumulate(flags[::-1])[::-1])


def _totals(raw: RawTable, others: list[str], values: Floats) -> Flags:
    """Rows that are labelled as totals, or not at all, and sum the rows above or below them.

    The sum tells a subtotal from a product called Total.
    """
    cells = map(raw.distinct, others)
    labels = pd.DataFrame(dict(enumerate(text.to_numpy()[rows] for rows, text in cells)))
    is_candidate = np.zeros(len(raw), bool)
    if others:
        is_candidate |= labels[labels.nunique().idxmax()].eq("").to_numpy()
    for _, text in labels.items():
        is_candidate |= np.array(
            [bool(TOTAL.search(cell)) or cell.lower() == "all" for cell in text]
        )
    values, is_total = np.nan_to_num(values), np.zeros(len(raw), bool)
    sums = values.sum(axis=1)
    for direction in (1, -1):
        for row in np.flatnonzero(is_candidate & ~is_total)[::direction]:
            before = np.flatnonzero(~is_total & ((row - np.arange(len(raw))) * direction > 0))
            nearest = before[::-direction]
            if len(nearest) and values[row].any():
                count = np.abs(sums[nearest].cumsum() - sums[row]).argmin() + 1
                error = np.abs(values[nearest[:count]].sum(axis=0) - values[row]).sum()
                is_total[row] = error <= _ROUNDING * np.abs(values[row]).sum()
    return is_total
