"""How the backtest's errors are spread, and whether the interval allows for them."""

import numpy as np
import pandas as pd

from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData, sample_note
from nightcast.report.figure import Figure
from nightcast.report.wording import compact, counted, percent

_SIZE_GROUPS = 5


def by_step(report: ReportData) -> Figure | None:
    errors = report.means_by("step", _errors_by_step)
    if errors.index.max() == 1:
        return None
    steps, own = errors.index, errors["forecast"]
    chart = Chart(
        [
            marks.marked_line(steps, own, report.result.name, style.FORECAST),
            marks.marked_line(steps, errors["naive"], "Naive", style.NAIVE),
        ],
        report.step_axis(),
        charts.axis(f"Average error in {report.unit}", zero=True),
    )
    caption = (
        f"The error is lowest {counted(own.idxmin(), report.step)} ahead ({number(own.min())} "
        f"{report.unit}) and highest {own.idxmax():,} ahead ({number(own.max())})."
    )
    if len(steps) % report.panel.seasons[0] == 0 and report.panel.seasons[0] > 1:
        caption += " It also follows how busy each step is."
    return Figure(caption, [chart])


def residuals(report: ReportData) -> Figure:
    error = report.rows["error"].to_numpy()
    chart = Chart(
        [marks.histogram(error, "Rows", style.FORECAST)],
        _error_axis(report),
        charts.share_axis("Share of rows"),
    )
    mean = report.result.metrics["bias"]
    bias, side = number(abs(mean)), "high" if mean > 0 else "low"
    leans = abs(mean) > 0.01 * report.result.metrics["mae"]
    lean = (
        f"are {bias} {report.unit} too {side} on average" if leans else "lean neither high nor low"
    )
    half, most = np.quantile(np.abs(error), [0.5, 0.9])
    caption = (
        f"{report.noun.capitalize()}s {lean}. Half are within {number(half)} of the actual, "
        f"and nine in ten within {number(most)}."
    )
    notes = ["Each end bar includes the 0.5% of rows beyond it.", *_rows_note(report)]
    return Figure(caption, [chart], notes=notes)


def residuals_by_size(report: ReportData) -> Figure:
    rows = report.sample
    chart = Chart(
        [marks.cloud(rows["forecast"].to_numpy(), rows["error"].to_numpy())],
        charts.axis(f"{report.noun.capitalize()} of {report.unit}"),
        _error_axis(report),
    )
    caption = (
        f"A fan means that errors grow with the {report.noun}. "
        "A tilt or a bend is a pattern that the model has missed."
    )
    return Figure(caption, [chart], notes=sample_note(len(report.scored)))


def calibration(report: ReportData) -> Figure | None:
    if "coverage" not in report.result.metrics:
        return None
    rows, aim = report.rows, report.job.forecast.interval
    forecast = rows["forecast"].to_numpy()
    edges = np.quantile(forecast, np.linspace(0, 1, _SIZE_GROUPS + 1))
    below, above = rows["actual"] < rows["lower"], rows["actual"] > rows["upper"]
    sides = pd.DataFrame({"Inside": ~below & ~above, "Actual below": below, "Actual above": above})
    shares = sides.groupby(np.searchsorted(edges[1:-1], forecast)).mean()
    labels = [f"{compact(edges[group])} to {compact(edges[group + 1])}" for group in shares.index]
    colours = (style.FORECAST, style.PALETTE[4], style.PALETTE[1])
    traces = [
        marks.bars(np.arange(len(labels)), shares[side], side, colour)
        for side, colour in zip(shares, colours, strict=True)
    ]
    chart = Chart(
        traces,
        charts.label_axis(f"Size of the {report.noun}", labels),
        charts.share_axis("Share of actuals", range=[0, 1], guide=aim),
        stacked=True,
        sideways=True,
    )
    caption = (
        f"It aims to hold {percent(aim)} of actuals (the dotted line) and held "
        f"{percent(sides['Inside'].mean())}; {percent(below.mean())} fell below it and "
        f"{percent(above.mean())} above."
    )
    return Figure(caption, [chart], notes=_rows_note(report))


def _errors_by_step(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["forecast", "naive"]].sub(rows["actual"], axis=0).abs().assign(step=rows["step"])


def _rows_note(report: ReportData) -> list[str]:
    return sample_note(len(report.scored)) if report.result.stored else []


def _error_axis(report: ReportData) -> marks.Spec:
    return charts.axis(f"{report.noun.capitalize()} − actual", guide=0)
