"""Ways to sort rows into a few labelled groups: by calendar, by code or by flag."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints
from nightcast.data.panel import pick
from nightcast.numerals import number
from nightcast.report.data import ReportData

_MOST_GROUPS = 24


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    codes: Floats
    labels: Sequence[str]
    """By code."""
    ordered: bool = False
    """Whether neighbours follow one another, so that a line may join them."""

    def shown(self, fewest_rows: int = 1) -> tuple[dict[float, str], str]:
        """The most common codes with their labels, by value if those are numbers; and a title."""
        sizes = pd.Series(self.codes).value_counts()
        sizes = sizes[sizes >= fewest_rows]
        codes = sorted(sizes.index[:_MOST_GROUPS])
        labels = [self.labels[int(code)] for code in codes]
        order = np.argsort(pd.to_numeric(labels, errors="coerce"), kind="stable")
        title = self.name + f" (the {len(codes)} most common)" * (len(codes) < len(sizes))
        return {codes[at]: labels[at] for at in order}, title


def by_calendar(report: ReportData, series: Ints, columns: Ints) -> Iterator[Grouping]:
    """Of those cells of the panel."""

    def grouping(name: str, term: str, labels: list[str]) -> Grouping:
        codes = pick(report.calendar[term], series, columns)
        return Grouping(name, codes, labels, ordered=True)

    if report.hours:
        yield grouping("Hour of the day", "hour", [str(hour) for hour in range(24)])
    if report.hours or report.step == "day":
        yield grouping("Day of the week", "weekday", list(calendar.day_abbr))
    yield grouping("Month of the year", "month", list(calendar.month_abbr))


def by_column(report: ReportData, name: str, values: Floats) -> Grouping | None:
    """For a column of codes, or of only two numbers, such as a holiday flag."""
    if name in report.data.categories:
        return Grouping(name, values, report.data.categories[name])
    distinct = pd.unique(values[~np.isnan(values)])
    if len(distinct) != 2:
        return None
    codes = np.where(np.isnan(values), np.nan, values == distinct.max())
    return Grouping(name, codes, [number(value) for value in sorted(distinct)])
