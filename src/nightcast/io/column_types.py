"""Arrow columns that keep the types which Parquet, SQL, Excel, JSON or a data frame gave them.

A column with values of several types, such as numbers and "n/a", has the type `MIXED`: every value
as text, and beside it those that were numbers, so that they are never parsed from their text.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MIXED = pa.struct({"text": pa.string(), "number": pa.float64()})
CODED = pa.dictionary(pa.int32(), pa.string())
"""Text that is held as positions among its distinct values."""
MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "none"}
    | {"missing", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
"""Markers of a missing value in a column of numbers or times, in lower case."""
MAYBE_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"
"""A number such as 1.234, whose point may separate thousands."""
_UNIFORM = {"string", "bytes", "boolean", "integer", "integer-na", "floating", "decimal"}


def to_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype == object:
        return _from_objects(column)
    try:
        array = pa.array(column, from_pandas=True)
        if pa.types.is_dictionary(array.type):
            values = pa.field("", array.type.value_type)
            array = array.cast(CODED if is_text(values) else values.type)
    except pa.ArrowException:  # Such as sparse columns, and the intervals of `pd.cut`.
        return _from_objects(column.astype(object))
    if pa.types.is_duration(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return _from_objects(column.astype(object))
    if pa.types.is_null(array.type) or pa.types.is_string_view(array.type):
        return array.cast(pa.string())
    return array.cast(pa.float64()) if pa.types.is_float16(array.type) else array


def is_coded(column: pa.Array | pa.ChunkedArray) -> bool:
    return bool(column.type == CODED)


def is_text(column: pa.Array | pa.ChunkedArray | pa.Field) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def is_scalar(column: pa.ChunkedArray) -> bool:
    """False for lists, records and bytes that are not UTF-8."""
    if "binary" in str(column.type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return is_text(column.cast(pa.large_string()))
        return False
    return column.type == MIXED or not pa.types.is_nested(column.type)


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Whole numbers are written in full: 12345678901, not 1.2345678901e+10."""
    text = column.cast(pa.string())
    if not pa.types.is_floating(column.type):
        return text
    whole = column.cast(pa.int64(), safe=False)
    is_whole = pc.equal(whole.cast(column.type, safe=False), column)
    return pc.if_else(is_whole, whole.cast(pa.string()), text)


def as_floats(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    # Arrow's direct cast of a decimal can miss the nearest float.
    exact = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
    return exact.cast(pa.float64(), safe=False)


def as_mixed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == MIXED:
        return column
    is_number = any(
        test(column.type)
        for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    )
    numbers = as_floats(column) if is_number else pa.nulls(len(column), pa.float64())
    return pc.make_struct(as_text(column), numbers, field_names=MIXED.names)


def with_one_type(columns: Sequence[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """The parts of a column, as `MIXED` if their types vary. A blank part has no say in that."""
    if len({column.type for column in columns}) == 1:
        return list(columns)
    given = [column for column in columns if not is_blank(column)] or columns
    kind = given[0].type
    if any(column.type != kind for column in given):
        is_all_text = all(is_text(column) or is_coded(column) for column in given)
        kind = CODED if is_all_text else MIXED

    def converted(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type == kind:
            return column
        if is_blank(column):
            return pa.chunked_array([pa.nulls(len(column), kind)])
        return as_mixed(column) if kind == MIXED else as_text(column).dictionary_encode()

    return [converted(column) for column in columns]


def is_blank(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_null(column.type) or 0 < len(column) == column.null_count)


def _from_objects(column: pd.Series) -> pa.Array:
    kind = pd.api.types.infer_dtype(column)
    # Conversion fails for times with several offsets, and for integers beyond 64 bits.
    with suppress(ValueError, TypeError, OverflowError):
        if kind == "datetime" or (kind == "date" and column.map(type).nunique() > 1):
            return pa.array(pd.to_datetime(column))
        if kind in _UNIFORM or kind == "date":
            return pa.array(column, from_pandas=True)
    values = column.where(column.notna(), None).tolist()
    text = pa.array([None if value is None else _text(value) for value in values], pa.string())
    numbers = pa.array([float(v) if _is_number(v) else None for v in values], pa.float64())
    if numbers.null_count == len(numbers):
        return text
    return pa.StructArray.from_arrays([text, numbers], fields=list(MIXED))


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)
