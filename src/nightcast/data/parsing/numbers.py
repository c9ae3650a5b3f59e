"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Floats
from nightcast.data.cells import spread_sample, tidy
from nightcast.io.column_types import as_floats, is_text

MISSING = frozenset(
    {"", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "none"}
    | {"missing", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
"""In a column of numbers or times, in any case."""
_COMMON_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N", "-", "?"])
_FLAGS = {"yes": 1, "no": 0, "true": 1, "false": 0, "y": 1, "n": 0, "t": 1, "f": 0}
_GROUPS = {".": "[,' \u2019]", ",": "[.' \u2019]"}
_UNIT = r"^[-+(]?([$€£¥₹₩]) ?[-\d.]|\d ?([$€£¥%]|°[CF]?)\)?$|\d ([^\W\d][^\s\d]{0,7})$"


def plain_numbers(column: pa.ChunkedArray, decimal: str = ".") -> Floats | None:
    """The column, if its cells are numbers as a program writes them. This is the quick way."""
    values, start = np.empty(len(column)), 0
    try:
        # A cast goes on past its first failure, and failing is slow, so a few rows go first.
        _cast(column[:100].combine_chunks(), decimal)
        for chunk in column.chunks:
            values[start : start + len(chunk)] = _cast(chunk, decimal)
            start += len(chunk)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return values


def holds_numbers(column: pa.ChunkedArray, share: float = 0.1) -> bool:
    """Whether a sample shows numbers in more than this share of its distinct values."""
    if plain_numbers(spread_sample(column)) is not None:
        return True
    text = _sample(column)
    return any(text.str.fullmatch(_pattern(mark)).mean() > share for mark in ".,")


def is_wordy(column: pa.ChunkedArray) -> bool:
    """Whether a sample shows so many words, and so few numbers, that the rest need not be read."""
    return not holds_numbers(column) and len(spread_sample(column).unique()) > 50


def written_numbers(text: pd.Series, decimal: str) -> Floats:
    """Each text as a number, or NaN. Flags are 1 and 0, and a unit that all share is ignored."""
    text = _bare(text)
    if text.isin(MISSING | _FLAGS.keys() | {"0", "1"}).all():
        return np.asarray(text.map(_FLAGS | {"0": 0, "1": 1}), float)
    text = text.where(text.str.fullmatch(_pattern(decimal)))
    text = text.str.replace(_GROUPS[decimal], "", regex=True).str.replace(",", ".")
    return np.asarray(pa.array(text).cast(pa.float64()), float)


def decimal_marks(column: pa.ChunkedArray) -> tuple[set[str], str | None]:
    """The marks that a sample of the column proves, and a value that either mark could explain."""
    if not is_text(column) or not len(column):
        return set(), None
    text = _sample(column)
    point, comma = (text.str.fullmatch(_pattern(mark)) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    doubtful = text[point & comma & text.str.contains("[.,]")]
    proved = {mark for mark, count in votes.items() if count and count == max(votes.values())}
    return proved, next(iter(doubtful), None)


def may_group_with_points(column: pa.ChunkedArray) -> bool:
    """A quick look for values like 1.234, which a plain cast could misread."""
    if not is_text(column):
        return False
    matches = pc.match_substring_regex(spread_sample(column), r"^-?[1-9]\d{0,2}\.\d{3}$")
    return bool(pc.any(matches).as_py())


def common_mark(columns: Iterable[pa.ChunkedArray]) -> str | None:
    """The decimal mark that the text columns of numbers agree on, if they show one."""
    numeric = (column for column in columns if is_text(column) and holds_numbers(column, 0.5))
    proved = {mark for column in numeric for mark in decimal_marks(column)[0]}
    return proved.pop() if len(proved) == 1 else None


def _cast(chunk: pa.Array, decimal: str) -> pa.Array:
    if not is_text(chunk):
        return as_floats(chunk)
    if decimal == ",":
        # A point would be a thousands mark, which is for the slow way.
        chunk = pc.replace_substring(pc.replace_substring(chunk, ".", " "), ",", ".")
    try:
        return chunk.cast(pa.float64())
    except pa.ArrowInvalid:
        return pc.if_else(pc.is_in(chunk, _COMMON_MISSING), None, chunk).cast(pa.float64())


def _sample(column: pa.ChunkedArray) -> pd.Series:
    return _bare(tidy(spread_sample(column).drop_null().unique()))


def _pattern(decimal: str) -> str:
    mark, group = re.escape(decimal), _GROUPS[decimal]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"[-+]?(?:(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"


def _bare(text: pd.Series) -> pd.Series:
    """In lower case and ASCII, without a shared unit, and with any minus sign in front."""
    text = text.str.normalize("NFKC").str.strip().str.replace("[−–]", "-", regex=True)
    units = text[~text.str.lower().isin(MISSING)]
    if len(units) and (match := re.search(_UNIT, units.iloc[0])):
        unit = match[match.lastindex or 0]
        if units.str.contains(unit, regex=False).all():
            text = text.str.replace(rf" ?{re.escape(unit)} ?", "", regex=True)
    text = text.str.replace(r"^\(([\d.,' ]+)\)$", r"-\1", regex=True)
    return text.str.replace(r"^(\d[\d.,' ]*)-$", r"-\1", regex=True).str.lower()
