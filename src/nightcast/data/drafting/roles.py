"""Assign each remaining column to `known` or `observed`, or leave it out."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nightcast.config.calendars import FISCAL
from nightcast.config.data import Data
from nightcast.data.drafting.identifiers import date_columns
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import ColumnParser
from nightcast.data.validation import leaks_in
from nightcast.io.raw_table import normalise_name

_CALENDAR_NAME = re.compile(
    r"(is|public|school|state|bank)?"
    r"(holiday|feiertag|festivo|(work(ing)?|week|business)day|weekend|day(type|ofweek)|dow|season"
    r"|month|mnth|year|yr|week|quarter|hour|hr)s?(flag|name|type)?|event(type|name).*"
)
_MOST_CODES = 24
_MOST_LABELS = 1000
_MOST_OBSERVED = 20


@dataclass
class Roles:
    known: list[str] = field(default_factory=list)
    observed: list[str] = field(default_factory=list)
    static: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    """The reasons, for the job file."""

    def comment(self, text: str, names: list[str]) -> None:
        if names:
            more = f" and {len(names) - 8} more" if names[8:] else ""
            self.comments.append(text.format(", ".join(map(repr, names[:8])) + more))


def usable_columns(columns: ColumnParser, settings: Data) -> Roles:
    """Every column that could help, as known or static. Sorted, so order has no effect."""
    roles, dates = Roles(), date_columns(columns.raw)
    left_out: dict[str, list[str]] = {}
    for name in sorted(
        set(columns.raw.names) - {*settings.identifiers, *settings.target, *settings.static},
        key=lambda n: (normalise_name(n), n),
    ):
        if reason := "dates" if name in dates else _reason_to_omit(columns, name):
            left_out.setdefault(reason, []).append(name)
        elif settings.series and _is_static(columns, name):
            roles.static.append(name)
        elif _is_code(columns, name):
            roles.known.append(name)
            roles.categorical.append(name)
        elif error := columns[name].error:
            roles.comments.append(f"Left out: {error}")
        else:
            roles.known.append(name)
    for reason, names in left_out.items():
        roles.comment(f"Left out, as {reason}: {{}}.", names)
    return roles


def for_table(roles: Roles, columns: ColumnParser, settings: Data) -> None:
    while leaks := leaks_in(columns, settings, roles.known):
        for leak in leaks:
            roles.comments.append(f"Left out, as a leak: {leak}.")
            roles.known = [name for name in roles.known if name not in leak.columns]


def for_panel(roles: Roles, columns: ColumnParser, settings: Data, panel: Panel) -> None:
    """`panel` has every usable column as known."""
    if settings.aggregate and panel.inferred["absent"] == "zero":
        roles.comment("Left out, as details of single events: {}.", roles.known)
        roles.known = []
    usable, calendar = roles.known, _calendar(panel)
    supplied = [name for name in usable if not np.isnan(panel.known[name][:, panel.end :]).all()]
    calendar_features = [
        name
        for name in usable
        if name not in supplied and _is_calendar_feature(panel, name, calendar)
    ]
    roles.known = [name for name in usable if name in supplied + calendar_features]
    leaking: set[str] = set()
    sums = [
        leak for leak in leaks_in(columns, settings, usable) if leak.is_sum or not leak.columns[1:]
    ]
    for leak in dict.fromkeys(sums + leaks_in(columns, settings, roles.known)):
        roles.comments.append(f"Observed, as they would leak the target: {leak}.")
        leaking.update(leak.columns)
    roles.known = [name for name in roles.known if name not in leaking]
    roles.categorical = [name for name in roles.categorical if name not in leaking]
    rest = [name for name in usable if name not in (*roles.known, *leaking)]
    by_correlation = sorted(rest, key=lambda name: -_correlation(panel, name))
    roles.observed = [
        name for name in usable if name in (*leaking, *by_correlation[:_MOST_OBSERVED])
    ]
    roles.comment(
        "Observed, as they have no values for the horizon: {}. To use forecasts or plans of them, "
        "add rows with a blank target (or a `future` file) and move them to `known`.",
        [name for name in rest if name in roles.observed],
    )
    roles.comment(
        "Known, as calendar features: {}. Without rows for the horizon, they count as observed.",
        [name for name in calendar_features if name in roles.known],
    )
    if FISCAL.fullmatch(panel.frequency) and not settings.frequency:
        roles.comments.append(
            "Check `frequency`: the year's end says when a 53rd week comes, and a short history "
            "fits several."
        )
    if panel.timezone == "UTC" and not settings.timezone:
        roles.comments.append("Hours and days are those of UTC until `timezone` is set.")
    roles.comment("Left out, as the least related of many: {}.", by_correlation[_MOST_OBSERVED:])


def _reason_to_omit(columns: ColumnParser, name: str) -> str | None:
    if "${" in name:
        return "named like a variable of the environment"
    column = columns[name]
    values = column.values[~np.isnan(column.values)]
    count = len(pd.unique(values))
    if count < 2:
        return None if column.error else "blank or constant"
    if column.labels is not None:
        return (
            "free text or ids"
            if count > min(_MOST_LABELS, max(len(values) / 2, _MOST_CODES))
            else None
        )
    is_whole = count == len(values) > 10 and (values == np.round(values)).all()
    is_id = re.search(r"(?i:(^|[\W_])(id|no|number|index))$|[a-z]I[dD]$", name)
    return "row numbers" if is_whole and (is_id or np.ptp(values) < 1.05 * count) else None


def _is_static(columns: ColumnParser, name: str) -> bool:
    """Constant within each series. A mark in a few of its rows, such as a promotion's, is not."""
    series, names = columns.series
    if len(pd.unique(columns[name].values)) > len(names) + 1:
        return False
    codes = columns.codes(name).positions
    is_given = (codes >= 0) & (series >= 0)
    groups = pd.Series(codes[is_given]).groupby(series[is_given])
    filled = groups.size().sum() / np.isin(series, groups.size().index).sum()
    return bool((groups.min() == groups.max()).all() and filled > 0.5)


def _is_code(columns: ColumnParser, name: str) -> bool:
    """Text, numbers with leading zeros, or a few small whole numbers that are not a flag."""
    column = columns[name]
    if column.labels is not None:
        return True
    values = pd.unique(column.values[~np.isnan(column.values)])
    if column.error or (values != np.round(values)).any():
        return False
    if columns.raw.distinct(name)[1].str.fullmatch(r"0\d+").any():
        return True
    is_few = 2 < len(values) <= min(_MOST_CODES, len(column.values) / 10)
    return bool(is_few and values.min() in (0, 1) and values.max() <= len(values))


def _calendar(panel: Panel) -> list[np.ndarray]:
    """Calendar terms of the first series' steps."""
    stamps = panel.stamps(np.zeros(1, int), np.arange(panel.end))
    return [
        np.asarray(term) for term in (stamps.day_of_week, stamps.month, stamps.hour, stamps.day)
    ]


def _is_calendar_feature(panel: Panel, name: str, calendar: list[np.ndarray]) -> bool:
    """Named like one, or determined by the weekday, month, hour or day over many cycles."""
    values = pd.Series(panel.known[name][0, : panel.end]).dropna()
    if values.nunique() > 60 or (values != values.round()).any():
        return False
    if _CALENDAR_NAME.fullmatch(re.sub(r"\W", "", normalise_name(name))):
        return True
    groups = (values.groupby(term[values.index]) for term in calendar)
    return values.nunique() > 1 and any(
        g.nunique().max() == 1 and g.size().median() >= 4 for g in groups
    )


def _correlation(panel: Panel, name: str) -> float:
    values = pd.Series(panel.known[name][0, : panel.end])
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(abs(values.corr(pd.Series(panel.target[0]), min_periods=3))))
