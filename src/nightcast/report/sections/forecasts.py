"""The published forecast of each selection: in a sentence, a chart, a table and by its parts."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from nightcast.arrays import Floats
from nightcast.data.grid import DAY
from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure, Listing
from nightcast.report.headline import ahead, expectation, likely, on_step, period
from nightcast.report.outlook import Outlook, SelectionForecast
from nightcast.report.wording import column, compared, counted, percent, plural, rounded, step_name

_MOST_ACTUALS = 120_000
_MOST_LISTED = 100
_MOST_STEPS = 1_000
_NEARLY_ALL = 0.8


def expectations(report: ReportData, outlook: Outlook) -> Iterator[Figure]:
    steps, selections = outlook.grid.steps, report.selections
    recent = min(max(3 * steps, 20), max(_MOST_ACTUALS // len(selections.shown), 1))
    times, reporting = outlook.recent_times(recent), outlook.reporting(recent)
    actuals = np.where(reporting >= _NEARLY_ALL, selections.by_step(outlook.recent(recent)), np.nan)
    earlier = selections.by_step(_last_forecast(report, outlook, actuals.shape[1]))
    y = charts.axis(report.step_unit, zero=not selections.averaged)
    partial = f"Some actuals lack a few {plural(report.series)}."
    staggered = f"Dates differ between {plural(report.series)}. These are the largest one's."
    for at, own in enumerate(outlook.each):
        drawn = [marks.line(times[at], actuals[at], "Actual", style.ACTUAL)]
        if not np.isnan(earlier[at]).all():
            drawn.append(
                marks.line(times[at], earlier[at], "Last forecast", style.FORECAST, dotted=True)
            )
        line = marks.line(own.times, own.values["forecast"], "Forecast", style.FORECAST, 2.6)
        drawn.append(line | marks.band(own.values["lower"], own.values["upper"], report.interval))
        x = report.time_axis(narrow=times[at, -min(max(steps * 3 // 2, 4), times.shape[1])])
        sentences = (
            likely(report.job, *own.bounds),
            _peak(report, own),
            _change(report, outlook, at),
        )
        is_partial = (reporting[at][~np.isnan(actuals[at])] < 1).any()
        yield Figure(
            " ".join(filter(None, sentences)),
            [Chart(drawn, x, y, 270)],
            title=own.selection.label if report.many else "",
            headline=expectation(report.job, own.total, _period(report, outlook, own)),
            notes=[partial] * bool(is_partial) + [staggered] * _is_staggered(outlook, own),
        )


def tables(report: ReportData, outlook: Outlook) -> Iterator[Figure]:
    levels = report.job.forecast.levels
    total = "Average" if report.selections.averaged else "Total"
    headers = {name: f"{percent(level)} quantile" for name, level in levels.items()}
    headers |= {"forecast": "Forecast", "lower": "Low", "upper": "High", "mean": "Mean"}
    when = report.step.capitalize() if report.step != "step" else "Time"
    unit = f"{report.step_unit}. Low to high is the {report.interval}."
    for own in outlook.each:
        values, notes = dict(own.values), []
        if np.array_equal(values["mean"], values["forecast"]):
            del values["mean"]
        else:
            notes.append(
                "The forecast is the median. Only means add up: the total has its own range."
            )
        like = np.abs(own.values["mean"]).mean() or 1
        cells = [column(each[:_MOST_STEPS], like) for each in values.values()]
        names = _step_names(
            own.times[:_MOST_STEPS].tobytes(), own.times.dtype, report.step, report.hours
        )
        summed = "mean" if "mean" in values else "forecast", "lower", "upper"
        totals = column(np.array([own.total, *own.bounds]), abs(own.total) or 1)
        sums = dict(zip(summed, totals, strict=True))
        if len(own.times) > _MOST_STEPS:
            notes.append(f"The first {_MOST_STEPS:,} of {counted(len(own.times), report.step)}.")
        if np.isnan(own.values["lower"]).any():
            notes.append("In a job of this size, only the sums in `forecast.totals` have ranges.")
        listing = Listing(
            [when, *(headers[name] for name in values)],
            list(zip(names, *cells, strict=True)),
            footer=[total, *(sums.get(name, "") for name in values)] * (len(own.times) > 1),
        )
        yield Figure(
            f"{own.selection.label}: {unit}" if report.many else f"In {unit}",
            listing=listing,
            notes=notes,
        )


def breakdowns(report: ReportData, outlook: Outlook) -> Iterator[Figure]:
    """What each selection divides into; for a series, what it belongs to."""
    if not report.many or len(outlook.each) == 1:
        return
    shown, members = report.selections.shown, report.selections.members
    now, before = outlook.changes
    with np.errstate(all="ignore"):
        changes = np.where(before > 0, now / before - 1, np.nan)
    rows = [
        [own.selection.label, number(own.total), "+" * bool(change >= 0.005) + percent(change)]
        for own, change in zip(outlook.each, changes, strict=True)
    ]

    def listing(title: str, positions: list[int]) -> Listing:
        positions = positions[:_MOST_LISTED]
        return Listing(
            [title[:1].upper() + title[1:], "Forecast", "Change"],
            [rows[at] for at in positions],
            opens=positions,
        )

    sums = [at for at, each in enumerate(shown) if each.by is not None]
    alone = np.array(list(report.selections.positions.values()))
    within = members[sums][:, [shown[at].members[0] for at in alone]].toarray() > 0
    groupings: dict[str, list[int]] = {}
    for at in sums[1:]:
        groupings.setdefault(" and ".join(shown[at].by or ()), []).append(at)
    caption = (
        f"Each one's {report.target} over the whole forecast, and the change from the latest "
        f"{_steps(report, outlook)} of actuals. Choose a row to open it."
    )
    for at in sums:
        own, count = alone[within[at]].tolist(), len(shown[at].members)
        lists = {name: listing(name, groups) for name, groups in groupings.items() if at == 0}
        lists[report.series] = listing(report.series, own)
        listed = len(lists[report.series].rows)
        notes = [f"{listed:,} of its {counted(count, report.series)} are listed."] * (
            listed < count
        )
        first, *others = sorted(
            lists, key=lambda name: (name == report.series, len(lists[name].rows))
        )
        details = {f"By {name}": lists[name] for name in others}
        yield Figure(
            caption, listing=lists[first], details=details, notes=notes, title=f"By {first}"
        )
    for parents in within.T:
        yield Figure(
            caption, listing=listing("", np.flatnonzero(parents).tolist()), title="Part of"
        )


def _steps(report: ReportData, outlook: Outlook) -> str:
    return counted(outlook.grid.steps, report.step) if outlook.grid.steps > 1 else report.step


def _is_staggered(outlook: Outlook, own: SelectionForecast) -> bool:
    return own.selection.by is not None and len(outlook.history.times) > 1


def _period(report: ReportData, outlook: Outlook, own: SelectionForecast) -> str:
    if _is_staggered(outlook, own):
        return ahead(len(own.times), report.panel.frequency)
    return period(own.times, report.panel.frequency)


def _peak(report: ReportData, own: SelectionForecast) -> str:
    if len(own.times) == 1:
        return ""
    at = own.values["forecast"].argmax()
    time, peak = pd.Timestamp(own.times[at]), rounded(own.values["forecast"][at])
    if not report.hours:
        return f"It peaks at {peak} {on_step(time, report.step)}."
    when = f"at {time:%H:%M}" if np.ptp(own.times) < DAY else on_step(time, report.step, True)
    return f"It peaks at {peak}{f' per {report.step}' * (not report.selections.averaged)} {when}."


def _change(report: ReportData, outlook: Outlook, at: int) -> str:
    now, before = (each[at] for each in outlook.changes)
    if np.isnan(before):
        return ""
    change = compared(now, before, "lower", "higher")
    return f"Overall it is {change} the latest {_steps(report, outlook)} of actuals."


def _last_forecast(report: ReportData, outlook: Outlook, steps: int) -> Floats:
    """[series, step], over the latest actuals. Of many series the means, which add up."""
    grid, live = np.full((len(outlook.panel_rows), steps), np.nan), report.last_live
    if len(live):
        series = report.selections.series.get_indexer(live["series"])
        columns = (
            outlook.history.locate(outlook.panel_rows[series], live["time"]) - outlook.end + steps
        )
        shown = (series >= 0) & (columns >= 0) & (columns < steps)
        values = (
            live["mean"].fillna(live["forecast"])
            if report.many and "mean" in live
            else live["forecast"]
        )
        grid[series[shown], columns[shown]] = values[shown]
    return grid


@lru_cache(maxsize=8)
def _step_names(times: bytes, kind: np.dtype, noun: str, hours: bool) -> list[str]:
    """Cached, as most selections have the same times."""
    stamps = pd.DatetimeIndex(np.frombuffer(times, kind))
    if hours and stamps[-1] - stamps[0] < 6 * DAY:
        return list(stamps.strftime("%a %H:%M"))
    return [step_name(time, noun, hours) for time in stamps]
