"""A table as CSV text. Arrow formats numbers several times faster than `DataFrame.to_csv`.

Arrow's own writer is not used, as it quotes all text and writes 3.0 as 3.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROWS_AT_ONCE = 20_000


def csv_text(frame: pd.DataFrame) -> Iterator[str]:
    """In pieces. Times are ISO 8601, and text that a spreadsheet would run stays text."""
    yield ",".join(_quoted(pa.array([str(as_text(name)) for name in frame])).to_pylist()) + "\n"
    columns = [_labelled(column) for _, column in frame.items()]
    blank = '""' if len(columns) == 1 else ""  # A blank line would be no row.
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        cells = [_cells(column.slice(start, _ROWS_AT_ONCE)) for column in columns]
        options = pc.JoinOptions("replace", blank)
        lines = pc.binary_join_element_wise(*cells, ",", options=options)
        yield "\n".join(lines.to_pylist()) + "\n"


def with_iso_times(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes(["datetime", "datetimetz"]):
        codes, times = frame[name].factorize()
        frame[name] = np.array([*_iso(times), ""], object)[codes]
    return frame


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def _labelled(column: pd.Series) -> pa.Array:
    """Numbers as they are. Anything else as codes, so that each label is formatted once."""
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True)
    codes, labels = column.factorize()
    texts = _iso(labels) if column.dtype.kind == "M" else [str(as_text(v)) for v in labels.tolist()]
    indices = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, _quoted(pa.array(texts, pa.string())))


def _cells(column: pa.Array) -> pa.Array:
    text = column.cast(pa.string())
    if not pa.types.is_floating(column.type):
        return text
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    if not pc.any(is_whole).as_py():
        return text
    return pc.binary_join_element_wise(text, pc.if_else(is_whole, ".0", ""), "")


def _quoted(texts: pa.Array) -> pa.Array:
    escaped = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, '[",\n\r]'), escaped, texts)


def _iso(times: pd.DatetimeIndex) -> list[str]:
    return [time.isoformat() for time in times.to_pydatetime()]
