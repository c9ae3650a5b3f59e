"""Which of a sheet's column headers are times."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nightcast.config.calendars import MONTHS
from nightcast.data.parsing.dates import DateOrderError
from nightcast.data.parsing.timestamps import parse_text

_PARTS = {
    "month": rf"({'|'.join(MONTHS)})(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?",
    "week": r"(w|wk|week|kw) ?\d\d?",
    "period": r"(p|period) ?\d\d?",
    "quarter": r"(q|qtr|quarter) ?[1-4]",
    "hour": r"\d\d?(:\d\d){1,2}( ?[ap]m)?( ?- ?\d\d?:\d\d)?|\d\d? ?[ap]m",
}
_ISO = r"\d{4}-\d\d-\d\d\b.*"
_TOTAL = r"(?i)total|sum\b|ytd|avg|average|mean|^fy\W*\d+$|^(?:19|20)\d\d$"
_SUBTOTAL = r"(?i)(?<![a-z])[qh][1-4]\b"


def date_headers(names: Sequence[str], form: str | None = None) -> dict[str, str]:
    """Those that are dates, each with its text for the time column.

    Years and quarters among months are totals. Where Excel has typed only some of the headers,
    the others are given in ISO 8601 too.
    """
    text = pd.Series(names, dtype="str")
    text = text[text.str.contains(r"\d")]
    is_iso = text.str.fullmatch(_ISO) & (not (form or "").startswith("%Y-%d"))
    typed, rest = text[is_iso], text[~is_iso]
    for coarser in (_TOTAL, _SUBTOTAL):
        is_coarser = rest.str.contains(re.compile(coarser))
        if len(typed) + (~is_coarser).sum() > is_coarser.sum():
            rest = rest[~is_coarser]
    labels = rest.str.replace(r"\s+", " ", regex=True)
    try:
        dates = parse_text(labels, "the header", form).wall if len(rest) else np.zeros(0, "M8[us]")
    except DateOrderError as error:
        raise DateOrderError(str(error).replace("Column 'the header'", "The header")) from None
    written = np.datetime_as_string(dates, "s") if len(typed) else labels
    found = pd.Series(written, rest.index)[~np.isnat(dates)]
    return {names[i]: label for i, label in pd.concat([typed, found]).sort_index().items()}


def part_headers(names: Sequence[str]) -> tuple[str, list[str]]:
    """Those that name the months, weeks or periods of a year or the hours of a day, and which."""
    found = {
        part: [name for name in names if re.fullmatch(pattern, name, re.I)]
        for part, pattern in _PARTS.items()
    }
    return max(found.items(), key=lambda item: len(item[1]))


def is_total_header(name: str) -> bool:
    return bool(re.search(_TOTAL, name) or re.search(_SUBTOTAL, name))
