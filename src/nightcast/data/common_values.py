"""The distinct values of a whole source, from which every bucket infers how it is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from nightcast.config.data import Data
from nightcast.io.column_types import MIXED, is_coded, is_text
from nightcast.io.raw_table import RawTable, encode

MOST_VALUES = 10_000


@dataclass(frozen=True, eq=False)
class CommonValues:
    """The first `MOST_VALUES` of each, in the order of the source."""

    text: Mapping[str, pa.Array]
    """As `RawTable.common`."""
    times: RawTable | None
    """As `RawTable.common_times`."""

    @classmethod
    def of(cls, raw: RawTable, settings: Data) -> "CommonValues":
        text = {}
        for name, column in zip(raw.names, raw.table.columns, strict=True):
            if name in settings.inputs or name not in settings.identifiers:
                if column.type == MIXED:
                    text[name] = _first(encode(raw.split(name)[0])[1])
                elif is_text(column) or is_coded(column):
                    text[name] = _first(raw.encoded(name)[1])
        is_typed = not settings.time[1:] and pa.types.is_temporal(raw.table[settings.time[0]].type)
        return cls(text, None if is_typed else _first_times(raw, settings))

    @classmethod
    def combined(
        cls, pieces: Sequence["CommonValues"], settings: Data, parts: tuple[str, ...]
    ) -> "CommonValues":
        text = {
            name: _first(
                pa.concat_arrays([p.text[name] for p in pieces if name in p.text]).unique()
            )
            for name in {name for piece in pieces for name in piece.text}
        }
        times = [piece.times for piece in pieces if piece.times]
        return cls(
            {name: values for name, values in text.items() if len(values)},
            _first_times(RawTable.concat(times, parts), settings) if times else None,
        )


def _first(values: pa.Array) -> pa.Array:
    """A copy, as a slice would keep all the values in memory."""
    return pa.concat_arrays([values.drop_null()[:MOST_VALUES].cast(pa.string())])


def _first_times(raw: RawTable, settings: Data) -> RawTable:
    times = raw.select(settings.time)
    first = times.take(raw.distinct_rows(settings.time)[1][:MOST_VALUES])
    columns = {n: first[n] if is_coded(first.table[n]) else first.table[n] for n in first.names}
    return replace(first, table=pa.table(columns))
