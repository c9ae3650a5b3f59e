"""The first screen: what to expect, from which model, and how accurate it has been."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.data import ReportData, label_of
from nightcast.report.figure import Figure
from nightcast.report.sections.timelines import forecasts
from nightcast.report.wording import compact, compared, counted, moment, percent


def outlook(report: ReportData) -> Figure:
    forecast = report.run.forecast
    if report.timed and forecast is not None and len(forecast):
        headline, caption = _expectation(report, forecast)
        figure = replace(forecasts(report, forecast), caption=caption)
    else:
        headline, figure = _fit(report)
    return replace(figure, template="outlook.html", context={"headline": headline})


def champion(report: ReportData) -> Figure:
    run = report.run
    version = f"version {run.version}" if run.version else ""
    return _card(run.champion or "None", version, run.reason)


def accuracy(report: ReportData) -> Figure:
    result, rows = report.result, report.rows
    mae, naive = result.metrics["mae"], (rows["naive"] - rows["actual"]).abs().mean()
    if result.method.optimistic:
        text = f"The score of {label_of(result)} is optimistic, so expect worse on new data."
    else:
        text = f"Measured in testing{f' {result.name}' * (result.name != report.run.champion)}."
    text += f" {_against_naive(report, mae, naive)}"
    if "coverage" in result.metrics:
        text += f" The {report.interval} held {percent(result.metrics['coverage'])} of actuals."
    return _card(number(mae), report.target, text)


def last_forecast(report: ReportData) -> Figure | None:
    if not report.timed or report.run.forecast is None:
        return None
    rows = report.last_live
    if rows.empty:
        return _card("Not scored yet", "", "Each forecast is scored here once its actuals arrive.")
    mae, naive = ((rows[name] - rows["actual"]).abs().mean() for name in ("forecast", "naive"))
    inside = int(rows["actual"].between(rows["lower"], rows["upper"]).sum())
    text = (
        f"{_against_naive(report, mae, naive)} The interval held {inside:,} of "
        f"{counted(len(rows), 'actual')} from {moment(rows['time'].min(), hours=False)}."
    )
    return _card(f"Off by {number(mae)}", "on average", text)


def _card(value: str, unit: str, text: str) -> Figure:
    return Figure(text, template="card.html", context={"value": value, "unit": unit})


def _against_naive(report: ReportData, mae: float, naive: float) -> str:
    return f"That is {compared(mae, naive, 'better', 'worse')} {report.naive} ({number(naive)})."


def _expectation(report: ReportData, forecast: pd.DataFrame) -> tuple[str, str]:
    horizon, mean = report.panel.horizon, forecast["forecast"].mean()
    count = forecast["series"].nunique()
    each = f" per {report.series}" if count > 1 else ""
    if horizon == 1 and count == 1:
        headline = f"Expect {report.target} to be {compact(mean)} in the next {report.step}"
    else:
        span = counted(horizon, report.step) if horizon > 1 else report.step
        headline = f"Expect {report.target} to average {compact(mean)}{each} over the next {span}"
    peak = forecast.iloc[int(forecast["forecast"].argmax())]
    when, bounds = (
        moment(peak["time"], report.hours),
        (number(peak[e]) for e in ("lower", "upper")),
    )
    likely = "{} to {}".format(*bounds)
    if count > 1:
        detail = f"Of {count:,} series, “{peak['series']}” peaks highest: "
        detail += f"{number(peak['forecast'])} on {when}."
    elif horizon > 1:
        detail = f"The peak is {number(peak['forecast'])} (likely {likely}) on {when}."
    else:
        detail = f"The likely range for {when} is {likely}."
    return headline, f"{_change(report, forecast)} {detail}".strip()


def _change(report: ReportData, forecast: pd.DataFrame) -> str:
    """Against as many steps before the origin, on the steps that have an actual to compare."""
    panel = report.panel
    series, columns = report.locate(forecast)
    earlier = columns - panel.horizon
    if earlier.min() < 0 or earlier.max() >= panel.end:
        return ""
    before = panel.target[series, earlier]
    known = ~np.isnan(before)
    if known.mean() < 0.5:
        return ""
    change = compared(forecast["forecast"][known].mean(), before[known].mean(), "lower", "higher")
    span = counted(panel.horizon, report.step) if panel.horizon > 1 else report.step
    return f"That is {change} the {span} before."


def _fit(report: ReportData) -> tuple[str, Figure]:
    """With nothing to forecast, the news is how well the target can be predicted."""
    result, rows = report.result, report.sample
    actual, predicted = rows["actual"].to_numpy(), rows["forecast"].to_numpy()
    ends = np.array([actual.min(), actual.max()])
    size = np.abs(ends).max()
    chart = charts.chart(
        [marks.cloud(actual, predicted), marks.line(ends, ends, "Exact", style.ACCENT)],
        charts.axis(f"Actual {report.target}", size),
        charts.axis(f"Predicted {report.target}", size),
        height=340,
        hovermode="closest",
    )
    mae = number(result.metrics["mae"])
    caption = "The closer a row lies to the line, the better it was predicted."
    if (r2 := result.metrics.get("r2", 0)) > 0:
        caption = f"The model, {result.name}, explains {percent(r2)} of the variation. {caption}"
    headline = f"Predictions of {report.target} are off by {mae} on average"
    if result.method.optimistic:
        headline += f" ({result.method.optimistic})"
    return headline, Figure(caption, [chart])
