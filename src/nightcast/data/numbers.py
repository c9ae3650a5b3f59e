"""Numbers as people and spreadsheets write them."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcast.arrays import Floats
from nightcast.data.cells import Cells, is_text

MISSING = frozenset(
    ["", "-", "--", "–", "—", ".", "..", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "none"]
    + ["missing", "\\n", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"]
)
"""In a column of numbers or times, in any case."""
_FLAGS = {"yes": 1, "no": 0, "true": 1, "false": 0, "y": 1, "n": 0, "t": 1, "f": 0}
_GROUPS = {".": r"[,' ’]", ",": r"[.' ’]"}
_UNIT = r"^[-+(]?([$€£¥₹₩]) ?[-\d.]|\d ?([$€£¥%]|°[CF]?)\)?$|\d ([^\W\d][^\s\d]{0,7})$"
_SAMPLE_ROWS = 500


def plain_numbers(column: pa.ChunkedArray) -> Floats | None:
    """The column, if its cells are numbers as a program writes them."""
    # A cast goes on past its first failure, and failing is slow, so a few rows go first.
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        column[:_SAMPLE_ROWS].cast(pa.float64(), safe=False)
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())
    return None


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
    sample = column.take(np.arange(0, len(column), len(column) // _SAMPLE_ROWS + 1)).drop_null()
    text = _bare(pd.Series(sample.unique(), dtype="str"))
    point, comma = (text.str.fullmatch(_pattern(mark)) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    doubtful = text[point & comma & text.str.contains("[.,]")]
    proved = {mark for mark, count in votes.items() if count and count == max(votes.values())}
    return proved, next(iter(doubtful), None)


def usual_mark(cells: Cells) -> str | None:
    """The decimal mark that the source's columns agree on."""
    proved = set().union(*(decimal_marks(column)[0] for column in cells.table.columns[:100]))
    return proved.pop() if len(proved) == 1 else cells.decimal


def _pattern(decimal: str) -> str:
    mark, group = re.escape(decimal), _GROUPS[decimal]
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"[-+]?(?:(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"


def _bare(text: pd.Series) -> pd.Series:
    """In lower case and ASCII, without a shared unit, and with any minus sign in front."""
    text = text.str.normalize("NFKC").str.strip().str.replace("−", "-")
    units = text[~text.str.lower().isin(MISSING)]
    if len(units) and (match := re.search(_UNIT, units.iloc[0])):
        unit = match[match.lastindex or 0]
        if units.str.contains(unit, regex=False).all():
            text = text.str.replace(rf" ?{re.escape(unit)} ?", "", regex=True)
    text = text.str.replace(r"^\(([\d.,' ]+)\)$", r"-\1", regex=True)
    return text.str.replace(r"^(\d[\d.,' ]*)-$", r"-\1", regex=True).str.lower()
