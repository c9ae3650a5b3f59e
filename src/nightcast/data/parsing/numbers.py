"""Parse numbers with decimal commas, thousands separators, units and Yes/No flags."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Floats
from nightcast.io.column_types import MAYBE_THOUSANDS, MISSING, as_floats, is_text
from nightcast.io.raw_table import clean_text, sample_evenly

_COMMON_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N", "-", "?"])
FLAG_WORDS = {"yes": 1, "no": 0, "true": 1, "false": 0, "y": 1, "n": 0, "t": 1, "f": 0}
_GROUPS = {".": "[,' \u2019]", ",": "[.' \u2019]"}
_UNIT = r"^[-+(]?([$€£¥₹₩]) ?[-\d.]|\d ?([$€£¥%]|°[CF]?)\)?$|\d ([^\W\d][^\s\d]{0,7})$"


def cast_numbers(column: pa.ChunkedArray, decimal: str = ".") -> Floats | None:
    """The fast path: the column as floats if Arrow can cast it, else None."""
    try:
        # A failing cast is slow and does not stop at the first failure, so try a few rows first.
        _cast(column[:100], decimal)
        chunks = _cast(column, decimal).chunks
        return np.concatenate([np.empty(0), *(c.to_numpy(zero_copy_only=False) for c in chunks)])
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def holds_numbers(column: pa.ChunkedArray, share: float = 0.1) -> bool:
    """Whether a sample shows numbers in more than this share of its distinct values."""
    if cast_numbers(sample_evenly(column)) is not None:
        return True
    text = _sample(column)
    return any(text.str.fullmatch(_pattern(mark)).mean() > share for mark in ".,")


def is_free_text(column: pa.ChunkedArray) -> bool:
    """Whether a sample has over 50 distinct values and hardly a number."""
    return len(sample_evenly(column).unique()) > 50 and not holds_numbers(column)


def parse_numbers(text: pd.Series, decimal: str) -> Floats:
    """Each text as a number, or NaN. Flags are 1 and 0, and a unit that all share is ignored."""
    text = _strip_symbols(text)
    if text.isin(MISSING | FLAG_WORDS.keys() | {"0", "1"}).all():
        return np.asarray(text.map(FLAG_WORDS | {"0": 0, "1": 1}), float)
    text = text.where(text.str.fullmatch(_pattern(decimal)))
    text = text.str.replace(_GROUPS[decimal], "", regex=True).str.replace(",", ".")
    return np.asarray(pa.array(text).cast(pa.float64()), float)


def decimal_marks(column: pa.ChunkedArray) -> tuple[set[str], str | None]:
    """The decimal marks that a sample requires, and one value that is valid with either."""
    if not is_text(column) or not len(column):
        return set(), None
    text = _sample(column)
    point, comma = (text.str.fullmatch(_pattern(mark)) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    ambiguous = text[point & comma & text.str.contains("[.,]")]
    certain = {mark for mark, count in votes.items() if count and count == max(votes.values())}
    return certain, next(iter(ambiguous), None)


def may_group_with_points(column: pa.ChunkedArray) -> bool:
    """Whether a sample has values like 1.234, whose point may separate thousands."""
    if not is_text(column):
        return False
    matches = pc.match_substring_regex(sample_evenly(column), MAYBE_THOUSANDS)
    return bool(pc.any(matches).as_py())


def common_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The decimal mark that the text columns of numbers agree on, if they show one."""
    numeric = (column for column in columns if is_text(column) and holds_numbers(column, 0.5))
    certain = {mark for column in numeric for mark in decimal_marks(column)[0]}
    return certain.pop() if len(certain) == 1 else None


def _cast(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    if not is_text(column):
        return as_floats(column)
    if decimal == ",":
        # Make the cast fail on thousands separators, which `parse_numbers` handles.
        column = pc.replace_substring(pc.replace_substring(column, ".", " "), ",", ".")
    try:
        return column.cast(pa.float64())
    except pa.ArrowInvalid:
        return pc.if_else(pc.is_in(column, _COMMON_MISSING), None, column).cast(pa.float64())


def _sample(column: pa.ChunkedArray) -> pd.Series:
    return _strip_symbols(clean_text(sample_evenly(column).drop_null().unique()))


def _pattern(decimal: str) -> str:
    mark, group = re.escape(decimal), _GROUPS[decimal]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"[-+]?(?:(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"


def _strip_symbols(text: pd.Series) -> pd.Series:
    """In lower case and ASCII, without a shared unit, and with any minus sign in front."""
    text = text.str.normalize("NFKC").str.strip().str.replace("[−–]", "-", regex=True)
    units = text[~text.str.lower().isin(MISSING)]
    if len(units) and (match := re.search(_UNIT, units.iloc[0])):
        unit = match[match.lastindex or 0]
        if units.str.contains(unit, regex=False).all():
            text = text.str.replace(rf" ?{re.escape(unit)} ?", "", regex=True)
    text = text.str.replace(r"^\(([\d.,' ]+)\)$", r"-\1", regex=True)
    return text.str.replace(r"^(\d[\d.,' ]*)-$", r"-\1", regex=True).str.lower()
