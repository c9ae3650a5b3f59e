"""Recognise a sheet whose column headers are times."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from nightcast.data.drafting.identifiers import date_columns, find_time
from nightcast.data.parsing.headers import date_headers, part_headers
from nightcast.data.parsing.timestamps import parse_text
from nightcast.data.parsing.years import is_year
from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable

_FEWEST_HEADERS = 4


def unpivot_hints(raw: RawTable, hints: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that unpivot such a sheet; none for any other table."""
    given, target = hints.get("time", ()), hints.get("target", ())
    if given and given[-1] in raw.names:
        return {}
    time, headers = _time_and_headers(raw, hints)
    if not hints.get("unpivot"):
        if len(headers) < _FEWEST_HEADERS:
            return {}
        if columns := [name for name in target if name in raw.names]:
            if time[1:] or target[1:] or (columns[0] not in headers and date_columns(raw)):
                return {}
            raise InputError(
                f"The dates of {raw.title} are in its header, from {headers[0]!r} to "
                f"{headers[-1]!r}. To forecast each row, leave out --target, or give it a new name "
                f"for the values. To predict {columns[0]!r} from the others, pass --table."
            )
    names = {"time": given or time, "target": target or (_new_name(raw, "demand"),)}
    return {"unpivot": True} | names


def _time_and_headers(raw: RawTable, hints: Mapping[str, Any]) -> tuple[tuple[str, ...], list[str]]:
    """`data.time` once unpivoted, and the headers that make its last column."""
    part, headers = part_headers(raw.names)
    time = find_time(raw, tuple(headers)) if len(headers) >= _FEWEST_HEADERS else ()
    if len(time) == 1 and is_year(raw[time[0]]) != (part == "hour"):
        return (*time, _new_name(raw, part)), headers
    found = date_headers(raw.names, hints.get("date_format"))
    text = pd.Series(list(found.values()), dtype="str")
    if len(text) > 1 and text.str.isdigit().all() and not _are_dates(raw, text):
        found = {}
    return (_new_name(raw, "time"),), list(found)


def _are_dates(raw: RawTable, numbers: pd.Series) -> bool:
    """Headers that are plain numbers may as well be shops, beside a column of dates."""
    dates = parse_text(numbers, "").wall
    gaps, years = np.diff(dates).astype(float), pd.DatetimeIndex(dates).year
    is_even = np.isclose(gaps, np.median(gaps), rtol=0.3).mean() > 0.8
    is_timed = any(raw.distinct(name)[1].size > 0.9 * len(raw) for name in date_columns(raw))
    return bool(is_even and years.min() >= 1900 and years.max() < 2100 and not is_timed)


def _new_name(raw: RawTable, name: str) -> str:
    taken = {existing.lower() for existing in raw.names}
    return name if name not in taken else _new_name(raw, f"{name}2")
