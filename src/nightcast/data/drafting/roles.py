"""Decide what each remaining column is for."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nightcast.config.data import Data
from nightcast.data.cells import plain
from nightcast.data.drafting.identifiers import date_columns
from nightcast.data.panel import Panel
from nightcast.data.parsing.columns import Columns
from nightcast.data.refusals import leaks_in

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
    categorical: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """Why, for the job file's comments."""

    def remark(self, text: str, names: list[str]) -> None:
        if names:
            more = f" and {len(names) - 8} more" if names[8:] else ""
            self.remarks.append(text.format(", ".join(map(repr, names[:8])) + more))


def usable_columns(columns: Columns, spec: Data) -> Roles:
    """Every column that could help, as known. Sorted, so that column order decides nothing."""
    roles, dates = Roles(), date_columns(columns.cells)
    left_out: dict[str, list[str]] = {}
    for name in sorted(
        set(columns.cells.names) - {*spec.identifiers, *spec.target}, key=lambda n: (plain(n), n)
    ):
        if reason := "dates" if name in dates else _useless(columns, name):
            left_out.setdefault(reason, []).append(name)
        elif _is_code(columns, name):
            roles.known.append(name)
            roles.categorical.append(name)
        elif fault := columns[name].fault:
            roles.remarks.append(f"Left out: {fault}")
        else:
            roles.known.append(name)
    for reason, names in left_out.items():
        roles.remark(f"Left out, as {reason}: {{}}.", names)
    return roles


def for_table(roles: Roles, columns: Columns, spec: Data) -> None:
    while leaks := leaks_in(columns, spec, roles.known):
        for leak in leaks:
            roles.remarks.append(f"Left out, as a leak: {leak}.")
            roles.known = [name for name in roles.known if name not in leak.columns]


def for_panel(roles: Roles, columns: Columns, spec: Data, panel: Panel) -> None:
    """`panel` has every usable column as known."""
    if spec.aggregate and panel.inferred["absent"] == "zero":
        roles.remark("Left out, as details of single events: {}.", roles.known)
        roles.known = []
    usable, calendar = roles.known, _calendar(panel)
    supplied = [name for name in usable if not np.isnan(panel.known[name][:, panel.end :]).all()]
    facts = [
        name for name in usable if name not in supplied and _is_calendar_fact(panel, name, calendar)
    ]
    roles.known = [name for name in usable if name in supplied + facts]
    leaking: set[str] = set()
    sums = [leak for leak in leaks_in(columns, spec, usable) if leak.is_sum or not leak.columns[1:]]
    for leak in dict.fromkeys(sums + leaks_in(columns, spec, roles.known)):
        roles.remarks.append(f"Observed, since only their past is fair to use: {leak}.")
        leaking.update(leak.columns)
    roles.known = [name for name in roles.known if name not in leaking]
    roles.categorical = [name for name in roles.categorical if name not in leaking]
    rest = [name for name in usable if name not in (*roles.known, *leaking)]
    closest = sorted(rest, key=lambda name: -_closeness(panel, name))
    roles.observed = [name for name in usable if name in (*leaking, *closest[:_MOST_OBSERVED])]
    roles.remark(
        "Observed, as they have no values for the horizon: {}. To use forecasts or plans of them, "
        "add rows with a blank target (or a `future` file) and move them to `known`.",
        [name for name in rest if name in roles.observed],
    )
    roles.remark(
        "Known, as calendar facts: {}. A run without rows for the horizon treats them as observed.",
        [name for name in facts if name in roles.known],
    )
    if panel.timezone == "UTC" and not spec.timezone:
        roles.remarks.append("Hours and days are those of UTC until `timezone` is set.")
    roles.remark("Left out, as the least related of many: {}.", closest[_MOST_OBSERVED:])


def _useless(columns: Columns, name: str) -> str | None:
    if "${" in name:
        return "named like a variable of the environment"
    column = columns[name]
    values = column.values[~np.isnan(column.values)]
    count = len(pd.unique(values))
    if count < 2:
        return None if column.fault else "blank or constant"
    if column.labels is not None:
        return (
            "free text or ids"
            if count > min(_MOST_LABELS, max(len(values) / 2, _MOST_CODES))
            else None
        )
    is_whole = count == len(values) > 10 and (values == np.round(values)).all()
    is_id = re.search(r"(?i:(^|[\W_])(id|no|number|index))$|[a-z]I[dD]$", name)
    return "row numbers" if is_whole and (is_id or np.ptp(values) < 1.05 * count) else None


def _is_code(columns: Columns, name: str) -> bool:
    """Text, numbers with leading zeros, or a few small whole numbers that are not a flag."""
    column = columns[name]
    if column.labels is not None:
        return True
    values = pd.unique(column.values[~np.isnan(column.values)])
    if column.fault or (values != np.round(values)).any():
        return False
    if columns.cells.distinct(name)[1].str.fullmatch(r"0\d+").any():
        return True
    is_few = 2 < len(values) <= min(_MOST_CODES, len(column.values) / 10)
    return bool(is_few and values.min() in (0, 1) and values.max() <= len(values))


def _calendar(panel: Panel) -> list[np.ndarray]:
    """Calendar terms of the first series' steps."""
    stamps = panel.stamps(np.zeros(1, int), np.arange(panel.end))
    return [
        np.asarray(term) for term in (stamps.day_of_week, stamps.month, stamps.hour, stamps.day)
    ]


def _is_calendar_fact(panel: Panel, name: str, calendar: list[np.ndarray]) -> bool:
    """Named like one, or settled by the weekday, month, hour or day over many cycles."""
    values = pd.Series(panel.known[name][0, : panel.end]).dropna()
    if values.nunique() > 60 or (values != values.round()).any():
        return False
    if _CALENDAR_NAME.fullmatch(re.sub(r"\W", "", plain(name))):
        return True
    groups = (values.groupby(term[values.index]) for term in calendar)
    return values.nunique() > 1 and any(
        g.nunique().max() == 1 and g.size().median() >= 4 for g in groups
    )


def _closeness(panel: Panel, name: str) -> float:
    values = pd.Series(panel.known[name][0, : panel.end])
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(abs(values.corr(pd.Series(panel.target[0]), min_periods=3))))
