"""A year column, and the columns of its months, weeks or periods."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightcast.arrays import Floats, Ints, Times
from nightcast.config.calendars import MONTHS
from nightcast.config.data import Data
from nightcast.data.parsing.cells import month_numbers, read_part, time_text
from nightcast.data.parsing.numbers import cast_numbers
from nightcast.errors import InputError
from nightcast.io.column_types import is_text
from nightcast.io.raw_table import RawTable, normalise_name
from nightcast.io.read_log import ReadLog

_PERIOD_NAMES = {
    "W": r"(fiscal|iso|calendar|cal)?(week|wk|kw|woche|semaine|semana)(no|nr|num|number|ofyear)?",
    "P": r"(fiscal|accounting)?(period|periode|per|pd)(no|nr|num|number)?|fiscalmonth",
    "Q": r"(fiscal)?(quarter|qtr|quartal|trimestre)(no|nr|num|number)?",
}


def is_year(column: pa.ChunkedArray) -> bool:
    first = column.drop_null()[:100]
    if is_text(first) and pc.all(pc.match_substring_regex(first, r"^ *FY ?(\d\d){1,2} *$")).as_py():
        return True
    years = cast_numbers(first)
    return years is not None and bool(((years >= 1000) & (years < 3000)).all())


def period_unit(raw: RawTable, name: str) -> str | None:
    """W, P or Q for a column that numbers the weeks, periods or quarters of a year."""
    letters = raw.distinct(name)[1].str.extract(r"(?i)^([a-z]+)[-. ]?\d\d?$")[0].dropna()
    words = [normalise_name(name).strip(".#"), *letters[:1].str.lower()]
    return next(
        (
            unit
            for word in reversed(words)
            for unit, pattern in _PERIOD_NAMES.items()
            if re.fullmatch(pattern, word) or word == unit.lower()
        ),
        None,
    )


def period_labels(raw: RawTable, settings: Data, log: ReadLog) -> RawTable | None:
    """A year and its part as one column of labels like `2024 W5`. None for calendar months."""
    year, number, *days = settings.time
    (year_rows, years), (rows, numbers) = raw.encoded(year), raw.encoded(number)
    years, numbers = time_text(years), time_text(numbers)
    unit, named = period_unit(raw, number), month_numbers(numbers)
    if not days and (named.notna().any() or not unit):
        months = pd.to_numeric(numbers, errors="coerce").fillna(named)
        year_end = _year_end(year_rows, months.to_numpy(float)[rows], settings, log)
        unit = "P" if year_end or years.str.startswith("FY").any() else None
        periods = (months - MONTHS.index((year_end or "DEC")[-3:]) - 2) % 12 + 1
        numbers = periods.where(months.between(1, 12), months).astype("str").fillna(numbers)
    if not unit:
        return None
    numbers = numbers.str.replace(r"^\D*0*(\d+)(?:\.0)?$", rf"{unit}\1", regex=True)
    parts = [pa.array(text.replace("", None), pa.string()) for text in (years, numbers)]
    labels = pc.binary_join_element_wise(parts[0].take(year_rows), parts[1].take(rows), " ")
    return replace(raw, table=pa.table({f"{year} and {number}": labels}), headers=None)


def read_date_parts(raw: RawTable, names: tuple[str, ...]) -> Times:
    bounds = {"year": (1000, 2999), "month": (1, 12), "day": (1, 31)}
    parts = pd.DataFrame(
        {key: read_part(raw, name, *bounds[key]) for key, name in zip(bounds, names, strict=False)}
    )
    dates = pd.to_datetime(parts if "day" in parts else parts.assign(day=1), errors="coerce")
    if (wrong := (dates.isna() & parts.notna().all(axis=1)).to_numpy()).any():
        raise InputError(
            f"{raw.quote(names[-1], wrong.argmax())}, a day that its month does not have."
        )
    return np.asarray(dates.dt.as_unit("us"))


def _year_end(years: Ints, months: Floats, settings: Data, log: ReadLog) -> str | None:
    """The job's, or the month after which the rows go on into another year, unless December."""
    turns = np.flatnonzero((np.diff(years) != 0) & (np.diff(months) % 12 == 1))
    last = np.unique(months[turns])
    found = MONTHS[int(last[0]) - 1] if len(last) == 1 and 1 <= last[0] <= 12 else None
    if found and settings.year_end and not settings.year_end.endswith(found):
        raise InputError(
            f"`data.year_end` is {settings.year_end}, but the years end with {found} in column "
            f"{settings.time[1]!r}. If it counts the months of the fiscal year, rename it Period."
        )
    if settings.year_end or found in (None, "DEC"):
        return settings.year_end
    log.inferred["year_end"] = found
    return found
