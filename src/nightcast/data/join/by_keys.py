"""A source without a time: its columns are looked up for each row of the main one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Ints
from nightcast.config.data import Data
from nightcast.data.common_values import MOST_VALUES
from nightcast.data.join.source import JoinedSource
from nightcast.data.panel import Panel, one_row_if_equal
from nightcast.data.parsing.columns import ColumnParser
from nightcast.errors import InputError, suggest
from nightcast.io.column_types import as_text, is_coded, is_text
from nightcast.io.raw_table import RawTable
from nightcast.io.read_log import Counted, ReadLog, count_names


def with_columns_from(raw: RawTable, source: JoinedSource, log: ReadLog) -> RawTable:
    raw = raw.with_matched_names(source.keys, ReadLog())
    raw.require(source.keys)
    for name in set(source.columns).intersection(raw.names):
        raise InputError(
            f"Both {raw.title} and {source.title}, have the column {name!r}. Remove one, or give "
            "the joined one another name under `columns`."
        )
    if "by keys" not in source.parsed:
        source.parsed["by keys"] = _one_row_per_key(source)
    labels, values = source.parsed["by keys"]
    rows, wanted = key_codes(raw, source.keys, source.settings)
    found = matches(source, wanted, labels, log)
    log.count(
        f"Rows matched with {source.raw.title}",
        (np.append(found, -1)[rows] >= 0).sum(),
        f"On {', '.join(source.keys)}, for {', '.join(source.columns)}.",
    )
    positions = np.append(found, -1)[rows]
    table, common = raw.table, dict(raw.common)
    for name, column in values.items():
        table = table.append_column(name, column.take(pa.array(positions, mask=positions < 0)))
        if is_coded(column) and log.consensus.buckets > 1:
            common[name] = column.dictionary[:MOST_VALUES]
    return replace(raw, table=table, common=common)


def _one_row_per_key(source: JoinedSource) -> tuple[tuple[str, ...], dict[str, pa.Array]]:
    """Its keys, and the value of each column for each."""
    own, labels = key_codes(source.raw, source.keys, source.settings)
    _refuse_conflicts(source, own)
    first_rows = np.unique(own, return_index=True)[1][int((own < 0).any()) :]
    values = {
        name: _parsed(source, name).take(first_rows).combine_chunks() for name in source.columns
    }
    return labels, {
        name: as_text(column).dictionary_encode() if is_text(column) else column
        for name, column in values.items()
    }


def key_codes(raw: RawTable, keys: Sequence[str], settings: Data) -> tuple[Ints, tuple[str, ...]]:
    """Each row's position among the labels of those columns, spelt as series' names are."""
    return ColumnParser(raw, settings.model_copy(update={"series": tuple(keys)}), ReadLog()).series


def matches(
    source: JoinedSource, wanted: Sequence[str], labels: Sequence[str], log: ReadLog
) -> Ints:
    """The position of each wanted key among the source's `labels`, or -1."""
    found, keys = np.asarray(pd.Index(labels).get_indexer(wanted)), "/".join(source.keys)
    examples = None if (found >= 0).any() else (list(labels[:1]), list(wanted[:100]))
    decide = partial(_require_match, source.title)
    log.consensus.settle(f"keys of {source.title} for {source.columns}", examples, decide)
    if not source.is_future:
        title, lacking = source.raw.title, set(compress(wanted, found < 0))
        log.name(f"Values of {keys!r} that {title} lacks", sorted(lacking))
        if source.is_split:
            log.name(f"Values of {keys!r} only in {title}", _unmatched(labels, [found]))
        else:
            log.note(
                f"Values of {keys!r} only in {title}", found, partial(_count_unmatched, labels)
            )
    return found


def _require_match(title: str, unmatched: list[tuple[list[str], list[str]] | None]) -> None:
    """Each bucket gives a key of the source and some of its own, or None if any matches."""
    if None not in unmatched:
        labels, wanted = zip(*filter(None, unmatched), strict=True)
        first = min(chain(*labels), default="")
        raise InputError(
            f"{title}, has none of the job's series: it has {first!r}. "
            + suggest(first, sorted(set(chain(*wanted)))[:100])
        )


def _unmatched(labels: Sequence[str], found: list[Ints]) -> list[str]:
    unused = np.setdiff1d(np.arange(len(labels)), np.concatenate(found))
    return sorted(labels[position] for position in unused)


def _count_unmatched(labels: Sequence[str], found: list[Ints]) -> Counted:
    return count_names(_unmatched(labels, found))


def with_constants(panel: Panel, names: Sequence[str], log: ReadLog | None = None) -> Panel:
    """Those known columns filled at every step, where they have one value for each series."""
    known, consensus = dict(panel.known), (log or ReadLog()).consensus
    for name in sorted(known.keys() & set(names)):
        low, high = (f.reduce(known[name], axis=1, keepdims=True) for f in (np.fmin, np.fmax))
        if consensus.settle(f"constant {name}", np.array_equal(low, high, equal_nan=True), all):
            known[name] = one_row_if_equal(np.repeat(low, known[name].shape[1], axis=1))
    return replace(panel, known=known)


def _parsed(source: JoinedSource, name: str) -> pa.ChunkedArray:
    """Numbers are read here, by their own file's decimal mark, and an error names their row."""
    if name in source.settings.static:
        return source.raw[name]
    column = ColumnParser(source.raw, source.settings, ReadLog()).usable(name)
    return (
        source.raw[name]
        if column.labels
        else pa.chunked_array([pa.array(column.values, from_pandas=True)])
    )


def _refuse_conflicts(source: JoinedSource, codes: Ints) -> None:
    rows = pd.Series(np.arange(len(codes))).groupby(codes).transform("first").to_numpy()
    for name in source.columns:
        values = source.raw.encoded(name)[0]
        if (wrong := (values != values[rows]) & (codes >= 0)).any():
            row = wrong.argmax()
            raise InputError(
                f"{source.raw.quote(name, row)} and another value in "
                f"{source.raw.where(rows[row])}, for the same {', '.join(source.keys)}. Keep one "
                "row for each, or name the source's time column as `time` in its entry."
            )
