"""Labels that number the weeks, periods or quarters of a year: 201901, FY17-P01, Q3 2024.

In their formats `%V` is a week, `%m` one of 12 periods, `%K` one of 13, and `%q` a quarter.
"""

import re
from datetime import date
from itertools import chain

import numpy as np
import pandas as pd

from nightcast.arrays import Times
from nightcast.data.calendars import in_weeks, year_ends_on, year_starts
from nightcast.data.grid import DAY, WEEK
from nightcast.errors import InputError

_UNITS = {"%V": "w|wk|week|kw|cw|fw", "%m": "p|pd|per|period|m|fp|fm", "%q": "q|qtr|quarter|fq"}
_YEAR = r"(?:fy ?'?)?(?P<year>(?:19|20)?\d\d)"
_NUMBER = rf"(?P<unit>{'|'.join(_UNITS.values())})?(?(unit)[-. ]?)(?P<number>\d{{1,3}})"
_LABELS = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?=fy){_YEAR}",
        rf"(?!\d{{1,5}}$|\d{{8}}){_YEAR}[-/_.,: ]*{_NUMBER}",
        rf"(?!\w?\d+$){_NUMBER}(?:[-/_.,: ']+|(?=fy|\d{{4}}$)){_YEAR}",
    )
]
_NUMBERED = re.compile(r"%[VKqm]")
_RETAIL_FIRST = [5, 6, 4, 0, 1, 2, 3]


def is_period_format(form: str) -> bool:
    directives = set(re.findall("%(.)", form))
    return directives <= set("YGyVKqm") and len(re.findall("%[YGy]", form)) == 1


def is_fiscal(form: str) -> bool:
    """Whether the labels are those of a year that need not be the calendar's."""
    return is_period_format(form) and bool(re.search(r"(?i:f|p)|%K", form))


def latest_year() -> int:
    """The last that two digits can stand for."""
    return date.today().year + 10


def find_period_format(text: pd.Series) -> str | None:
    """Bare numbers are months, unless they run to 13 every year, or higher."""
    for example in text.iloc[:: len(text) // 3 + 1]:
        for label in filter(None, (pattern.fullmatch(example) for pattern in _LABELS)):
            if form := _format_of(label, text):
                return form
    return None


def parse_periods(text: pd.Series, form: str, year_end: str | None) -> Times:
    """The first day of each period; NaT where a text does not fit, or its year has no such week."""
    parts = _parts(text, form)
    is_read = parts.notna().all(axis=1).to_numpy()
    years, earlier = parts.fillna(2000).astype(int).to_numpy().T - [[0], [1]]
    if "%V" in form or "%K" in form:
        first, following = (year_starts(in_weeks(year_end), years + n) for n in (0, 1))
        dates = first + earlier * (WEEK if "%V" in form else 4 * WEEK)
        is_read = is_read & (dates < following) & (earlier < (53 if "%V" in form else 13))
    else:
        months = earlier * (3 if "%q" in form else 1)
        first = year_starts((year_end or "DEC")[-3:], years).astype("datetime64[M]")
        dates, is_read = (first + months).astype("datetime64[us]"), is_read & (months < 12)
    return np.where(is_read & (earlier >= 0), dates, np.datetime64("NaT"))


def find_year_end(text: pd.Series, form: str) -> str | None:
    """For weeks that are not ISO's: a fiscal year that has a 53rd week just when they do."""
    if "%V" not in form:
        return None
    if (text := text[_parts(text, form)["number"].between(1, 53)]).empty:
        return None
    iso = parse_periods(text, form, None)
    # A week that is missing from plain labels is more likely a closed week than another calendar.
    if not np.isnat(iso).any() and (
        "fy" not in form.lower() or not _skips_week_53(text, form, iso)
    ):
        return None
    months = [1, 12, *range(2, 12)]
    for year_end in chain(*(year_ends_on(weekday, months) for weekday in _RETAIL_FIRST)):
        dates = parse_periods(text, form, year_end)
        if not np.isnat(dates).any() and not _skips_week_53(text, form, dates):
            return year_end
    return None


def refuse_week_out_of_place(dates: Times, text: pd.Series, form: str, name: str) -> None:
    """An ISO week beside the calendar year labels 30 December 2019 as week 1 of 2019."""
    steps, skips = np.diff(dates)[:-1], dates[2:] - dates[:-2]
    if "%V" in form and (odd := (np.abs(skips) == 2 * WEEK) & (np.abs(steps) > 50 * WEEK)).any():
        before, label, after = text.iloc[odd.argmax() :][:3]
        raise InputError(
            f"Column {name!r} has {label!r} between {before!r} and {after!r}. Correct its year: "
            "a week at New Year belongs to the year of its Thursday."
        )


def _skips_week_53(text: pd.Series, form: str, dates: Times) -> bool:
    weeks = _parts(text, form)["number"].to_numpy()
    return bool(
        np.isin(dates[weeks == 52] + 14 * DAY, np.setdiff1d(dates[weeks == 1], dates + WEEK)).any()
    )


def _format_of(label: re.Match[str], text: pd.Series) -> str | None:
    spans = {label.span("year"): "%Y" if len(label["year"]) == 4 else "%y"}
    unit = (label.groupdict().get("unit") or "").lower()
    if "number" in label.groupdict():
        spans[label.span("number")] = next(
            (directive for directive, names in _UNITS.items() if unit in names.split("|")), "%m"
        )
    form = label[0]
    for (start, stop), directive in sorted(spans.items(), reverse=True):
        form = form[:start] + directive + form[stop:]
    if "%y" in form and not re.search("[A-Za-z]", label[0]):
        return None
    if "%m" in form:
        form = form.replace("%m", _by_range(_parts(text, form).dropna(), is_named=bool(unit)))
    return form.replace("%Y", "%G") if "%V" in form else form


def _by_range(parts: pd.DataFrame, is_named: bool) -> str:
    """One mistyped month makes no weeks, nor do days written as 200131, which stop at 31."""
    years, numbers = parts["year"].nunique(), parts["number"]
    if not is_named and numbers.between(14, 53).mean() > 0.2 and numbers.max() <= 53:
        return "%V" if years == 1 or numbers.max() > 47 else "%m"
    years_with_13 = parts["year"][numbers == 13].nunique()
    is_usual = years_with_13 >= max(years - 1, 1 if is_named else 2)
    return "%K" if is_usual and (numbers > 13).mean() < 0.1 else "%m"


def _parts(text: pd.Series, form: str) -> pd.DataFrame:
    """The year and the number; 1 for the label of a whole year."""
    pattern = re.sub("%[YG]", lambda _: r"(?P<year>[12]\d{3})", re.escape(form), count=1)
    pattern = pattern.replace("%y", r"(?P<year>\d\d)", 1)
    pattern = _NUMBERED.sub(lambda _: r"(?P<number>\d{1,3})", pattern, count=1)
    parts = text.str.extract(f"(?i)^{pattern}$").astype(float)
    years = parts["year"]
    years = years.where(years > 99, latest_year() - (latest_year() - years) % 100)
    return pd.DataFrame({"year": years, "number": parts.get("number", 1.0)})
