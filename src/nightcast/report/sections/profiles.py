"""Actual against predicted mean, median and variance, by hour, weekday and each code."""

import numpy as np

from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, label_of, sample_note
from nightcast.report.figure import Figure, Picker
from nightcast.report.groupings import Grouping, by_calendar, by_column

_FEWEST_ROWS = 5
_STATISTICS = {"mean": "Mean", "median": "Median", "var": "Variance"}


def profiles(report: ReportData) -> Figure | None:
    cells = report.locate(report.sample)
    groupings = list(by_calendar(report, *cells)) if report.timed else []
    columns = report.inputs(*cells)
    groupings += filter(None, (by_column(report, *column) for column in columns.items()))
    choices = {g.name: drawn for g in groupings if (drawn := _charts(report, g))}
    if not choices:
        return None
    caption = (
        f"A gap in mean or median shows a group that {label_of(report.result)} gets wrong. "
        f"Variance should be a little below the actual, as no {report.noun} can follow chance."
    )
    notes = sample_note(len(report.scored))
    return Figure(caption, picker=Picker("Group by", choices), notes=notes)


def _charts(report: ReportData, grouping: Grouping) -> list[Chart]:
    shown, title = grouping.shown(_FEWEST_ROWS)
    if len(shown) < 2:
        return []
    groups = report.sample[["actual", "forecast"]].groupby(grouping.codes)
    places, x = np.arange(len(shown)), charts.label_axis(title, list(shown.values()))
    draw = marks.marked_line if grouping.ordered else marks.bars
    drawn = []
    for statistic, name in _STATISTICS.items():
        values = groups.agg(statistic).loc[list(shown)]
        traces = [
            draw(places, values["actual"], "Actual", style.ACTUAL),
            draw(places, values["forecast"], report.noun.capitalize(), style.FORECAST),
        ]
        y = charts.axis(f"{name} of {report.target}")
        drawn.append(Chart(traces, x, y, 220))
    return drawn
