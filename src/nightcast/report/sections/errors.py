"""How the backtest's errors are spread, and whether the interval allows for them."""

import numpy as np
import pandas as pd

from nightcast.report import charts, marks, style
from nightcast.report.figure import Figure
from nightcast.report.subject import Subject, sample_note
from nightcast.report.wording import compact, counted, number, percent

_SIZE_GROUPS = 5


def by_step(subject: Subject) -> Figure | None:
    rows = subject.rows
    if rows["step"].max() == 1:
        return None
    errors = rows[["forecast", "naive"]].sub(rows["actual"], axis=0).abs()
    errors = errors.groupby(rows["step"]).mean()
    steps, own = errors.index, errors["forecast"]
    chart = charts.chart(
        [
            marks.marked_line(steps, own, subject.result.name, style.FORECAST),
            marks.marked_line(steps, errors["naive"], "Naive", style.NAIVE),
        ],
        subject.step_axis(),
        charts.axis(f"Average error in {subject.target}", own.max(), rangemode="tozero"),
    )
    caption = (
        f"The error is lowest {counted(own.idxmin(), subject.step)} ahead ({number(own.min())}) "
        f"and highest {own.idxmax():,} ahead ({number(own.max())})."
    )
    if len(steps) % subject.panel.seasons[0] == 0 and subject.panel.seasons[0] > 1:
        caption += " It also follows how busy each step is."
    return Figure(caption, [chart])


def residuals(subject: Subject) -> Figure:
    error = subject.rows["error"].to_numpy()
    chart = charts.chart(
        [marks.histogram(error, "Rows", style.FORECAST)],
        _error_axis(subject),
        charts.share_axis("Share of rows"),
        bargap=0.05,
        shapes=[marks.guide("x", 0)],
    )
    bias, side = number(abs(error.mean())), "high" if error.mean() > 0 else "low"
    leans = abs(error.mean()) > 0.01 * subject.result.metrics["mae"]
    lean = f"are {bias} too {side} on average" if leans else "lean neither high nor low"
    half, most = np.quantile(np.abs(error), [0.5, 0.9])
    caption = (
        f"{subject.guess.capitalize()}s {lean}. Half are within {number(half)} of the actual, "
        f"and nine in ten within {number(most)}."
    )
    return Figure(caption, [chart], notes=["Each end bar includes the 0.5% of rows beyond it."])


def residuals_by_size(subject: Subject) -> Figure:
    rows = subject.sample
    chart = charts.chart(
        [marks.cloud(rows["forecast"].to_numpy(), rows["error"].to_numpy())],
        charts.axis(f"{subject.guess.capitalize()} of {subject.target}", rows["forecast"].max()),
        _error_axis(subject),
        shapes=[marks.guide("y", 0)],
        hovermode="closest",
    )
    caption = (
        f"A fan means that errors grow with the {subject.guess}. "
        "A tilt or a bend is a pattern that the model has missed."
    )
    return Figure(caption, [chart], notes=sample_note(len(subject.rows)))


def calibration(subject: Subject) -> Figure | None:
    if "coverage" not in subject.result.metrics:
        return None
    rows, aim = subject.rows, subject.job.forecast.interval
    forecast = rows["forecast"].to_numpy()
    edges = np.quantile(forecast, np.linspace(0, 1, _SIZE_GROUPS + 1))
    below, above = rows["actual"] < rows["lower"], rows["actual"] > rows["upper"]
    sides = pd.DataFrame({"Inside": ~below & ~above, "Actual below": below, "Actual above": above})
    shares = sides.groupby(np.searchsorted(edges[1:-1], forecast)).mean()
    labels = [f"{compact(edges[group])} to {compact(edges[group + 1])}" for group in shares.index]
    colours = (style.FORECAST, style.PALETTE[4], style.PALETTE[1])
    traces = [
        marks.bars(shares[side], np.arange(len(labels)), side, colour, "h")
        for side, colour in zip(shares, colours, strict=True)
    ]
    chart = charts.chart(
        traces,
        charts.share_axis("Share of actuals", range=[0, 1]),
        charts.label_axis(f"Size of the {subject.guess}", labels, showgrid=False),
        barmode="stack",
        hovermode="y unified",
        shapes=[marks.guide("x", aim)],
    )
    caption = (
        f"It aims to hold {percent(aim)} of actuals (the dotted line) and held "
        f"{percent(sides['Inside'].mean())}; {percent(below.mean())} fell below it and "
        f"{percent(above.mean())} above."
    )
    return Figure(caption, [chart])


def _error_axis(subject: Subject) -> marks.Spec:
    return charts.axis(f"{subject.guess.capitalize()} − actual", subject.result.metrics["mae"])
