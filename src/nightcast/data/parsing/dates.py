"""Infer one date format for a column, and parse with it."""

import re
from datetime import date

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.errors import InputError

ISO = "%Y-%m-%d"
_COUNTS = {
    "excel": (r"\d{5}(\.\d+)?", 86_400, "1899-12-30"),
    "unix": (r"\d{9,10}(\.\d+)?", 1, "1970-01-01"),
    "unix_ms": (r"\d{12,13}(\.0)?", 0.001, "1970-01-01"),
}
"""Times written as one number: its pattern, its unit in seconds, and its epoch."""
_ORDERS = ["Y m d", "m d Y", "d m Y", "m d y", "d m y", "y m d", "Y m", "m Y"]
_NAMED = ["d b Y", "d b y", "b d Y", "Y b d", "b Y", "b y", "Y b"]
_FORMATS = [
    *(
        mark.join(f"%{part}" for part in order.split())
        for order in _ORDERS + _NAMED
        for mark in "-/. "
    ),
    *[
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
        "%YM%m",
        "%Y",
    ],
    *["%YQ%q", "%Y-Q%q", "%Y Q%q", "Q%q %Y", "Q%q-%Y", "%G-W%V", "%GW%V", *_COUNTS],
]
_PARTS = {
    "Y": r"[12]\d{3}",
    "G": r"[12]\d{3}",
    "y": r"\d\d",
    "b": r"[A-Za-z]{3,9}\.?",
    "q": "[1-4]",
}
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "


class DateOrderError(InputError):
    """The dates read equally well in two ways."""


def parse_dates(text: pd.Series, form: str) -> Times:
    """NaT where a text does not fit."""
    if form in _COUNTS:
        shape, unit, zero = _COUNTS[form]
        seconds = (text.where(text.str.fullmatch(shape)).astype(float) * unit).round()
        return np.asarray(np.datetime64(zero, "us") + seconds.to_numpy().astype("timedelta64[s]"))
    text = text.str.replace(_WEEKDAY, "", regex=True) if "%a" not in form.lower() else text
    if "%b" in form and "%a" not in form.lower():
        text = text.str.replace(r"([A-Za-z]{3})[A-Za-z]*\.?", r"\1", regex=True)
    if "%q" in form:
        for quarter in range(4):
            text = text.str.replace(f"Q{quarter + 1}", f"Q{3 * quarter + 1:02}M")
        form = form.replace("%q", "%mM")
    if "%V" in form and "%u" not in form:
        text, form = text + " 1", form + " %u"
    try:
        dates = pd.DatetimeIndex(pd.to_datetime(text, format=form, errors="coerce"))
    except (ValueError, re.error) as error:
        raise InputError(f"`data.date_format` cannot be {form!r}: {error}") from None
    if "%y" in form:
        dates = dates.where(
            ~(dates.year > date.today().year + 10), dates - pd.DateOffset(years=100)
        )
    return np.asarray(dates.tz_localize(None).as_unit("us"))


def find_format(text: pd.Series, column: str) -> str | None:
    """The format that fits most texts; among equals, the one that gives a regular series."""
    examples = [re.sub(_WEEKDAY, "", example) for example in text.iloc[:: len(text) // 3 + 1]]
    forms = [form for form in _FORMATS if any(re.fullmatch(_shape(form), e) for e in examples)]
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


def _shape(form: str) -> str:
    if form in _COUNTS:
        return _COUNTS[form][0]
    digits = r"\d\d" if re.fullmatch(r"(%\w)+", form) else r"\d\d?"
    return re.sub(r"%(\w)", lambda part: _PARTS.get(part[1], digits), form.replace(".", r"\."))


def _regularity(dates: Times) -> float:
    """The median gap over the mean gap: 1 for evenly spaced dates."""
    gaps = np.diff(np.unique(dates[~np.isnat(dates)])).astype(float)
    return min(float(np.median(gaps) / gaps.mean()), 1.0) if len(gaps) else 1.0
