"""Forecasts and actuals along time, one series at a time."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nightcast.arrays import Floats, Ints, Times
from nightcast.models.pipeline import FALLBACK
from nightcast.report import charts, marks, style
from nightcast.report.data import ReportData, label_of, wall_clock
from nightcast.report.figure import Figure, Picker
from nightcast.report.marks import Spec
from nightcast.report.wording import counted, listed

_MOST_SERIES = 1_000
_MOST_CELLS = 120_000
"""Series times steps in one picker. Each cell weighs about 20 bytes in the page."""
_MOST_STEPS = 10_000
_BOUNDED = ("forecast", "lower", "upper")


def forecasts(report: ReportData, forecast: pd.DataFrame) -> Figure:
    """Recent actuals, the last forecast of them, and the new one. Largest series first."""
    panel, ahead, last = report.panel, _Tracks(forecast), _Tracks(report.last_live)
    sizes = forecast["forecast"].abs().groupby(forecast["series"], observed=True).mean()
    names = sizes.nlargest(min(_MOST_SERIES, max(_MOST_CELLS // panel.horizon, 1))).index
    recent = max(3 * panel.horizon, 2 * min(panel.seasons[0], 27), 28)
    recent = min(recent, max(2 * _MOST_CELLS // len(names), 1), panel.end)
    clocks = list(report.clock(np.arange(panel.end - recent, panel.end)))
    x, choices = report.time_axis(), {}
    for name, row in zip(names, pd.Index(panel.series).get_indexer(names), strict=True):
        actual = panel.target[row, -recent:]
        times, point, lower, upper = ahead[name]
        traces = [_actuals(clocks[row % len(clocks)], actual)]
        if name in last.rows:
            traces.append(_last_forecast(*last[name][:2]))
        traces += _forecast(times, point, lower, upper, report.interval)
        y = charts.axis(report.target, np.abs(point).max())
        choices[name] = [charts.chart(traces, x, y, height=320)]
    notes = _left_out(names, sizes, "largest")
    if short := forecast.loc[forecast["model"] == FALLBACK, "series"].unique().tolist():
        notes.append(f"Too short to learn from, so given the naive forecast: {listed(short)}.")
    return Figure("", picker=Picker(f"{report.series}, largest first", choices), notes=notes)


def backtest(report: ReportData) -> Figure | None:
    if not report.timed:
        return None
    panel, rows = report.panel, report.rows
    series, columns = report.locate(rows)
    errors = rows["error"].abs().groupby(series).mean()
    chosen = errors.nlargest(_MOST_SERIES).index.to_numpy()
    stop = int(columns.max()) + 1
    start = max(int(columns.min()), stop - min(_MOST_STEPS, _MOST_CELLS // len(chosen)))
    clocks = list(report.clock(np.arange(start, stop)))
    grids = _grids(rows, pd.Index(chosen).get_indexer(series), columns - start, stop - start)
    slider = {"thickness": 0.1, "bordercolor": "#c9d0d8", "borderwidth": 1}
    x, choices = report.time_axis(fixedrange=False, rangeslider=slider), {}
    for row, (point, lower, upper) in zip(chosen, grids, strict=False):
        times = clocks[row % len(clocks)]
        traces = [_actuals(times, panel.target[row, start:stop], width=1.2)]
        traces += _forecast(times, point, lower, upper, report.interval, width=1.2)
        y = charts.axis(report.target, np.nanmax(np.abs(point), initial=0))
        opening = x | {"range": [str(times[max(len(times) - 336, 0)]), str(times[-1])]}
        choices[panel.series[row]] = [charts.chart(traces, opening, y, 400, dragmode="zoom")]
    notes = _left_out(chosen, errors, "hardest")
    if start > columns.min():
        notes.append(f"Only the last {counted(stop - start, report.step)} are drawn.")
    caption = (
        f"The forecasts of {label_of(report.result)}. Drag across the chart or move the "
        "slider to zoom; double-click to see it all."
    )
    return Figure(
        caption, picker=Picker(f"{report.series}, largest error first", choices), notes=notes
    )


class _Tracks:
    """A frame of forecasts as arrays: each series' times, forecasts and bounds."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.rows: Mapping[str, Ints] = {}
        if len(frame):
            self.rows = frame.groupby("series", observed=True).indices
            self.columns = [wall_clock(frame["time"]).to_numpy()]
            self.columns += [frame[name].to_numpy() for name in _BOUNDED]

    def __getitem__(self, series: str) -> list[np.ndarray]:
        return [column[self.rows[series]] for column in self.columns]


def _grids(rows: pd.DataFrame, places: Ints, steps: Ints, width: int) -> Floats:
    """[place, forecast or bound, step], and NaN where nothing was scored."""
    shown = (places >= 0) & (steps >= 0)
    grids = np.full((places.max() + 1, len(_BOUNDED), width), np.nan)
    for layer, name in enumerate(_BOUNDED):
        grids[places[shown], layer, steps[shown]] = rows[name].to_numpy()[shown]
    return grids


def _actuals(times: Times, actual: Floats, width: float = 1.8) -> Spec:
    return marks.line(times, actual, "Actual", style.ACTUAL, width=width)


def _last_forecast(times: Times, point: Floats) -> Spec:
    if len(times) == 1:
        return marks.dots(times, point, "Last forecast", style.FAINT)
    return marks.line(times, point, "Last forecast", style.FORECAST, "dot")


def _forecast(
    times: Times, point: Floats, lower: Floats, upper: Floats, interval: str, width: float = 2.6
) -> list[Spec]:
    present = ~np.isnan(point)
    if np.sum(present[1:] & present[:-1]) < present.sum() / 2:
        # Most points have no neighbour to draw a line to.
        dots = marks.dots(times, point, f"Forecast, {interval}", style.FORECAST, size=6)
        return [dots | marks.whiskers("y", point, lower, upper)]
    line = marks.line(times, point, "Forecast", style.FORECAST, width=width)
    return [line, *marks.band(times, lower, upper, interval)]


def _left_out(shown: pd.Index | Ints, every: pd.Series, which: str) -> list[str]:
    note = f"The picker holds the {len(shown):,} {which} of {len(every):,} series."
    return [note] * (len(shown) < len(every))
