"""The summary of checked data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.parsing.numbers import is_free_text
from nightcast.data.summary import ColumnSummary
from nightcast.io.read_log import ReadLog

_MOST_HASHES = 2**22
"""Of a column, in all buckets."""
_KINDS = ("flag", "number", "mixed", "category", "text", "time")
"""Where buckets differ, the column is of the last kind that any has."""


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """A column in one bucket."""

    kind: str
    distinct: int
    missing: int
    hashes: Ints
    """The lowest of those of its distinct values, from which buckets' counts are combined."""


def roles_of(settings: Data, demoted: Collection[str] = ()) -> dict[str, str]:
    if not settings.time:
        return dict.fromkeys(settings.known, "known") | dict.fromkeys(settings.target, "target")
    known = set(settings.known).difference(demoted)
    return (
        dict.fromkeys(settings.series, "series")
        | dict.fromkeys(settings.time, "time")
        | {name: "known" if name in known else "observed" for name in settings.inputs}
        | dict.fromkeys(settings.target, "target")
        | {name: "static" for name in settings.static if name not in settings.series}
    )


def profile_columns(
    columns: ColumnParser, settings: Data, buckets: int
) -> dict[str, ColumnProfile]:
    roles, profiles = roles_of(settings), {}
    for name in columns.raw.names:
        kind, values, missing = _column(columns, name, role := roles.get(name, "unused"))
        hashes = np.sort(pd.util.hash_array(np.asarray(values if buckets > 1 else values[:0])))
        kept = hashes if role == "series" else hashes[: _MOST_HASHES // buckets].copy()
        profiles[name] = ColumnProfile(kind, len(values), missing, kept)
    return profiles


def summarise_columns(
    buckets: Sequence[Mapping[str, ColumnProfile]], roles: Mapping[str, str], log: ReadLog
) -> tuple[ColumnSummary, ...]:
    summaries, estimated = [], []
    for name in buckets[0]:
        profiles = [bucket[name] for bucket in buckets]
        distinct, is_exact = _count_distinct(profiles)
        kind = max((profile.kind for profile in profiles), key=_KINDS.index)
        kind = "number" if kind == "flag" and not distinct else kind
        missing = sum(profile.missing for profile in profiles)
        summaries.append(ColumnSummary(name, kind, roles.get(name, "unused"), distinct, missing))
        estimated += [] if is_exact else [name]
    log.name("Columns whose distinct values are estimated", estimated)
    return tuple(summaries)


def _count_distinct(profiles: Sequence[ColumnProfile]) -> tuple[int, bool]:
    """And whether that is exact. Otherwise it follows from the density of the lowest hashes."""
    if len(profiles) == 1:
        return profiles[0].distinct, True
    hashes = _distinct(np.concatenate([profile.hashes for profile in profiles]))
    if not (cut := [len(own.hashes) for own in profiles if len(own.hashes) < own.distinct]):
        return len(hashes), True
    return round((cut[0] - 1) * 2**64 / int(hashes[cut[0] - 1])), False


def _column(columns: ColumnParser, name: str, role: str) -> tuple[str, np.ndarray | pa.Array, int]:
    """Its kind, its distinct values, and how many are missing."""
    raw = columns.raw
    if role in ("time", "series") or (role == "unused" and is_free_text(raw.typical(name))):
        kind = {"time": "time", "series": "category", "unused": "text"}[role]
        if pa.types.is_timestamp((cells := raw.table[name]).type):
            return kind, _distinct(cells.drop_null().to_numpy().view(np.int64)), cells.null_count
        rows, values = raw.encoded(name)
        return kind, values[:-1], int(np.count_nonzero(rows == len(values) - 1))
    column = columns[name]
    missing = int(np.count_nonzero(np.isnan(column.values)))
    if column.labels is not None:
        return "category", np.array(column.labels, object), missing
    # Adding zero makes -0.0 hash as 0.0 does.
    numbers = _distinct(column.values[~np.isnan(column.values)] if missing else column.values) + 0.0
    is_flag = len(numbers) <= 2 and np.isin(numbers, (0, 1)).all()
    return "mixed" if column.error else "flag" if is_flag else "number", numbers, missing


def _distinct(values: np.ndarray) -> np.ndarray:
    """By sorting. `np.unique` takes a second on two million distinct times."""
    values = np.sort(values)
    return np.asarray(values[np.append(True, values[1:] != values[:-1])[: len(values)]])
