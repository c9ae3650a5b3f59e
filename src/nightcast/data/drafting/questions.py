"""Ask about a column that may be the time.

Scoring timed rows as a shuffled table overstates every model's accuracy, and forecasts nothing.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nightcast.config.calendars import MONTHS
from nightcast.data.parsing.timestamps import holds_dates
from nightcast.errors import InputError
from nightcast.io.raw_table import RawTable

_MONTH = rf"(?<![a-z])(?:{'|'.join(MONTHS)})(?:[a-z]*\W*\d|(?![a-z]))"
_DATE_LIKE = re.compile(r"\d:\d\d|\d[-/.]\d\d?[-/.]\d|[A-Za-z]{3}.{0,9} (?:19|20)\d\d\b")
_PERIOD_LIKE = re.compile(
    rf"{_MONTH}|fy\W?\d\d|^(?:w|wk|week|d|day|month|period)[\W_]?\d+$"
    r"|(?<!\d)(?:19|20)\d\d\D+\d|\d\D+(?:19|20)\d\d(?!\d)|^[^\W\d]+\W+(?:19|20)\d\d$",
    re.I,
)
_TIME_WORDS = re.compile(
    r"\b(date|datum|fecha|time|timestamp|year|yr|fy|quarter|qtr|month|monat|mois|mes|period|periode"
    r"|week|wk|kw|woche|day|hour|hr|t|ds)\b|year(week|month)|yyyy"
)
_FEWEST_TIMES = 8


def ask_about_possible_times(raw: RawTable, names: Sequence[str]) -> None:
    """Before a table job: `names` are the columns that have no role yet."""
    for name in names:
        if _may_be_time(raw, name):
            raise question(raw, name)
    headers = [name for name in raw.names if _DATE_LIKE.search(name) or _PERIOD_LIKE.search(name)]
    if len(headers) >= max(_FEWEST_TIMES, len(raw.names) / 2):
        raise InputError(
            f"{raw.title} has headers like {headers[0]!r}. If they are times, pass --unpivot and "
            "--date-format. If the rows have no order in time, pass --table."
        )


def ask_about_series(raw: RawTable, series: Sequence[str]) -> None:
    """A column that tells apart the rows of one date may be a part of the time."""
    for name in series:
        text = raw.distinct(name)[1]
        is_like_a_time = text[:500].str.fullmatch(r"[0-2]\d(\D[0-5][05]){1,2}").mean() > 0.7
        if len(text) > 4 and (_has_time_name(name) or is_like_a_time):
            raise InputError(
                f"Column {name!r} tells apart the rows of one time, with values like "
                f"{text.iloc[0]!r}. If it is a part of the time, pass --time for "
                "each part, largest first. If it names series, pass --series."
            )


def question(raw: RawTable, name: str) -> InputError:
    return InputError(
        f"Column {name!r} has values like {raw.distinct(name)[1].iloc[0]!r}. If they are times, "
        "pass --time and --date-format. If the rows have no order in time, pass --table."
    )


def _may_be_time(raw: RawTable, name: str) -> bool:
    rows, text = raw.distinct(name)
    counts, text = np.bincount(rows, minlength=len(text))[:-1], text[:-1]
    if len(text) < _FEWEST_TIMES:
        return False
    if len(text) > 10 and text[:500].str.contains(_DATE_LIKE).mean() > 0.9:
        return True
    # A time has a row for each series. A feature, such as a car's year, has any number.
    is_balanced = (np.abs(counts / np.median(counts) - 1) < 0.1).mean() > 0.7
    numbers = np.sort(pd.to_numeric(text, errors="coerce").dropna().to_numpy(float))
    if len(numbers) < 0.9 * len(text):
        is_period = text[:500].str.contains(_PERIOD_LIKE).mean() > 0.9
        return bool(
            (is_balanced and is_period)
            or (_has_time_name(name) and (is_period or (is_balanced and len(text) > 12)))
        )
    gaps = np.diff(numbers).round(2)
    is_even = np.isclose(gaps, np.median(gaps), rtol=0.15).mean() > 0.7 and np.median(gaps) > 0
    turns_a_year = 190_000 < numbers[0] < 21_000_000 and gaps.max() > 40 * np.median(gaps)
    if turns_a_year and is_even and (_has_time_name(name) or holds_dates(raw[name])):
        return True
    is_cycle = counts.min() > 1 and len(text) <= (31 if re.search("(?i)h(ou)?r|day", name) else 12)
    return bool(is_balanced and is_even and _has_time_name(name) and not is_cycle)


def _has_time_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    return bool(_TIME_WORDS.search(words)) and "zone" not in words
