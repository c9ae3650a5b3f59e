"""Actual against predicted mean, median and variance, by hour, weekday and each code."""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.report import charts, style
from nightcast.report.charts import Chart
from nightcast.report.figure import Figure, Picker
from nightcast.report.subject import Subject, label_of, sample_note, wall_clock
from nightcast.report.wording import number

_MOST_GROUPS = 31
_FEWEST_ROWS = 5
_STATISTICS = {"mean": "Mean", "median": "Median", "var": "Variance"}


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    codes: Floats
    labels: Sequence[str]
    """By code."""
    ordered: bool = False
    """Whether neighbours follow one another, so that a line may join them."""


def profiles(subject: Subject) -> Figure | None:
    groupings = [*_calendar(subject), *_columns(subject)]
    choices = {g.name: drawn for g in groupings if (drawn := _charts(subject, g))}
    if not choices:
        return None
    caption = (
        f"Where the two part, {label_of(subject.result)} is off for that group. Its variance "
        f"should lie a little below the actual one, as no {subject.guess} follows chance."
    )
    notes = sample_note(len(subject.rows))
    return Figure(caption, picker=Picker("Group by", choices), notes=notes)


def _calendar(subject: Subject) -> Iterator[Grouping]:
    if not subject.timed:
        return
    times = wall_clock(subject.sample["time"])
    if subject.hours:
        yield Grouping("Hour of the day", times.hour, [str(hour) for hour in range(24)], True)
    if subject.hours or subject.step == "day":
        yield Grouping("Day of the week", times.dayofweek, list(calendar.day_abbr), True)
    yield Grouping("Month of the year", times.month, list(calendar.month_abbr), True)


def _columns(subject: Subject) -> Iterator[Grouping]:
    """Codes, and numbers that take only two values, such as a holiday flag."""
    for name, values in subject.inputs(*subject.locate(subject.sample)).items():
        if name in subject.data.categories:
            yield Grouping(name, values, subject.data.categories[name])
        elif len(distinct := pd.Series(values).dropna().unique()) == 2:
            codes = np.where(np.isnan(values), np.nan, values == distinct.max())
            yield Grouping(name, codes, [number(value) for value in sorted(distinct)])


def _charts(subject: Subject, grouping: Grouping) -> list[Chart]:
    groups = subject.sample[["actual", "forecast"]].groupby(np.asarray(grouping.codes))
    sizes = groups.size()
    codes = sizes[sizes >= _FEWEST_ROWS].nlargest(_MOST_GROUPS).index
    if len(codes) < 2:
        return []
    shown, places = charts.in_reading_order(codes, grouping.labels), np.arange(len(codes))
    x = charts.label_axis(grouping.name, list(shown.values()))
    draw = charts.marked_line if grouping.ordered else charts.bars
    drawn = []
    for statistic, title in _STATISTICS.items():
        values = groups.agg(statistic).loc[list(shown)]
        traces = [
            draw(places, values["actual"], "Actual", style.ACTUAL),
            draw(places, values["forecast"], subject.guess.capitalize(), style.PALETTE[4]),
        ]
        y = charts.axis(f"{title} of {subject.target}", values["actual"].abs().max())
        drawn.append(charts.chart(traces, x, y, height=260))
    return drawn
