"""Infer one date format for a column, and parse with it."""

import re

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.config.calendars import MONTHS
from nightcast.data.parsing.periods import (
    find_period_format,
    is_period_format,
    latest_year,
    parse_periods,
)
from nightcast.errors import InputError

ISO = "%Y-%m-%d"
_COUNTS = {
    "excel": (r"\d{5}(\.\d+)?", 86_400, "1899-12-30"),
    "unix": (r"\d{9,10}(\.\d+)?", 1, "1970-01-01"),
    "unix_ms": (r"\d{12,13}(\.0)?", 0.001, "1970-01-01"),
}
"""Times written as one number: its pattern, its unit in seconds, and its epoch."""
_ORDERS = ["Y m d", "m d Y", "d m Y", "m d y", "d m y", "y m d", "Y m", "m Y"]
_NAMED = ["d b Y", "d b y", "b d Y", "Y b d", "b Y", "b y", "Y b", "y b"]
_FORMATS = [
    *(
        mark.join(f"%{part}" for part in order.split())
        for order in _ORDERS + _NAMED
        for mark in "-/. "
    ),
    *[
        "%b '%y",
        "%b%y",
        "%b %d, %Y",
        "%d. %b %Y",
        "%d%b%Y",
        "%Y年%m月%d日",
        "%Y%m%d",
        "%Y%m%d%H",
        "%Y%m%d%H%M",
        "%Y%m%dT%H%M",
        "%Y%m%dT%H%M%S",
        "%Y%m",
        "%Y",
    ],
    *_COUNTS,
]
_PARTS = {
    "Y": r"[12]\d{3}",
    "y": r"\d\d",
    "b": r"[A-Za-z]{3,9}\.?",
}
_MONTH = rf"(?i)(?<![a-z])({'|'.join(MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "


class DateOrderError(InputError):
    """The dates read equally well in two ways."""


def parse_dates(text: pd.Series, form: str, year_end: str | None = None) -> Times:
    """NaT where a text does not fit."""
    if is_period_format(form):
        return parse_periods(text, form, year_end)
    if form in _COUNTS:
        shape, unit, zero = _COUNTS[form]
        seconds = (text.where(text.str.fullmatch(shape)).astype(float) * unit).round()
        return np.asarray(np.datetime64(zero, "us") + seconds.to_numpy().astype("timedelta64[s]"))
    text = text.str.replace(_WEEKDAY, "", regex=True) if "%a" not in form.lower() else text
    if "%b" in form and "%a" not in form.lower():
        text = text.str.replace(_MONTH, r"\1", regex=True)
    if "%y" in form:  # Excel shows 03-Jan, for January 2003, as 3-Jan.
        text = text.str.replace(r"\b(\d)\b", r"0\1", regex=True)
    if re.search("%[UW]", form) and not re.search("%[uwaA]", form):
        text, form = text + (" 0" if "%U" in form else " 1"), form + " %w"
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(text, format=form, errors="coerce"))
    except (ValueError, re.error) as error:
        raise InputError(f"`data.date_format` cannot be {form!r}: {error}") from None
    if "%y" in form:
        dates = dates.where(~(dates.year > latest_year()), dates - pd.DateOffset(years=100))
    return np.asarray(dates.tz_localize(None).as_unit("us"))


def find_format(text: pd.Series, column: str) -> str | None:
    """The format that fits most texts; among equals, the one that gives a regular series."""
    examples = [re.sub(_WEEKDAY, "", example) for example in text.iloc[:: len(text) // 3 + 1]]
    forms = [form for form in _FORMATS if any(re.fullmatch(_shape(form), e) for e in examples)]
    forms += [form for form in [find_period_format(text)] if form and form not in forms]
    forms = [form for form in forms if not _are_days(text, form)]
    readings = {form: parse_dates(text, form) for form in forms}
    fitted = {form: int((~np.isnat(dates)).sum()) for form, dates in readings.items()}
    best = [form for form in forms if fitted[form] == max(fitted.values()) > 0]
    best.sort(key=lambda form: -_regularity(readings[form]))
    for runner_up in best[1:2]:
        first, second = readings[best[0]], readings[runner_up]
        differs = np.flatnonzero(first != second)
        if (
            fitted[runner_up] == len(text)
            and len(differs)
            and _regularity(first) < 1.5 * _regularity(second)
        ):
            raise DateOrderError(
                f"Column {column!r} has dates like {text.iloc[differs[0]]!r}, which fit both "
                f"{best[0]!r} and {runner_up!r}. Set `data.date_format` (--date-format) to one."
            )
    return best[0] if best else None


def _are_days(text: pd.Series, form: str) -> bool:
    """3-Jan and Jan 03 may be January 2003, or days without a year. The rows' order tells."""
    if sorted(re.findall("%(.)", form)) != ["b", "y"]:
        return False
    dates = pd.DatetimeIndex(parse_dates(text, form)).dropna()
    runs_by_month = len(dates) > 12 and np.median(np.abs(np.diff(dates.year))) == 0
    spans_a_month = len(dates) > 0 and dates.year.min() <= 2007 and dates.year.max() >= 2028
    return not runs_by_month and (form.startswith("%y") or spans_a_month)


def _shape(form: str) -> str:
    if form in _COUNTS:
        return _COUNTS[form][0]
    digits = r"\d\d" if re.fullmatch(r"(%\w)+", form) else r"\d\d?"
    parts = _PARTS | ({"y": digits} if "%b" in form and "%d" not in form else {})
    return re.sub(r"%(\w)", lambda part: parts.get(part[1], digits), form.replace(".", r"\."))


def _regularity(dates: Times) -> float:
    """The median gap over the mean gap: 1 for evenly spaced dates."""
    gaps = np.diff(np.unique(dates[~np.isnat(dates)])).astype(float)
    return min(float(np.median(gaps) / gaps.mean()), 1.0) if len(gaps) else 1.0
