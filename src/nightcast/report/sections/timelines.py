"""The backtest's forecasts and actuals along time, for each selection."""

from collections.abc import Iterator

import numpy as np

from nightcast.arrays import Floats
from nightcast.data.panel import pick
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, label_of
from nightcast.report.figure import Figure
from nightcast.report.outlook import local_times
from nightcast.report.wording import counted, percent

_MOST_CELLS = 120_000
"""Selections times steps. Each cell weighs about 20 bytes in the page."""
_MOST_STEPS = 10_000
_OPENING_STEPS, _NARROW_STEPS = 336, 96


def backtests(report: ReportData) -> Iterator[Figure]:
    if not report.timed:
        return
    panel, selections = report.panel, report.selections
    panel_rows, columns = np.hstack([report.locate(rows) for rows in report.scored])
    stop = int(columns.max()) + 1
    start = max(int(columns.min()), stop - min(_MOST_STEPS, _MOST_CELLS // len(selections.shown)))
    series = selections.series.get_indexer(panel.series)[panel_rows]
    kept = (series >= 0) & (columns >= start)

    def combined(name: str) -> Floats:
        """[selection, step], over the rows that were scored."""
        grid = np.full((len(selections.series), stop - start), np.nan)
        values = np.concatenate([rows[name] for rows in report.scored])
        grid[series[kept], columns[kept] - start] = values[kept]
        return selections.by_step(grid)

    actual, mean, point, lower, upper = map(
        combined, ("actual", "mean", "forecast", "lower", "upper")
    )
    firsts = panel.rows_of(selections.series[[each.members[0] for each in selections.shown]])
    clocks = pick(
        local_times(panel, np.arange(start, stop)), firsts[:, None], np.arange(stop - start)
    )
    notes = [f"Only the last {counted(stop - start, report.step)} are drawn."] * bool(
        start > columns.min()
    )
    for at, (selection, times) in enumerate(zip(selections.shown, clocks, strict=True)):
        own = point[at] if selection.by is None else mean[at]
        line = marks.line(times, own, "Forecast", style.FORECAST, 1.4)
        if selection.by is None:
            line |= marks.band(lower[at], upper[at], report.interval)
        x = report.time_axis(start=times[-_OPENING_STEPS:][0], narrow=times[-_NARROW_STEPS:][0])
        drawn = [line, marks.line(times, actual[at], "Actual", style.ACTUAL, 1.4)]
        caption = f"{selection.label}: the" if report.many else "The"
        caption += f" forecasts of {label_of(report.result)}"
        if size := np.nansum(np.abs(actual[at])):
            caption += (
                f" were off by {percent(np.nansum(np.abs(own - actual[at])) / size)} of the actuals"
            )
        chart = Chart(drawn, x, charts.axis(report.step_unit), 320, zoom=True)
        yield Figure(f"{caption}. Drag across the chart to zoom.", [chart], notes=notes)
