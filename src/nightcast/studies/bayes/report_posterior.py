"""The Bayesian analysis: what the prior allowed, what the data said, and how firmly."""

from collections.abc import Callable
from functools import wraps

import numpy as np
import pandas as pd

from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure, Listing
from nightcast.report.marks import Spec
from nightcast.report.wording import percent
from nightcast.studies.bayes.result import BayesianAnalysis

_MOST_PARAMETERS = 8
_WAYS = {"exact": "Exact", "moment_matched": "Means and SDs only"}


def of_analysis(
    draw: Callable[[BayesianAnalysis], Figure],
) -> Callable[[ReportData], Figure | None]:
    @wraps(draw)
    def where_there_is_one(report: ReportData) -> Figure | None:
        analysis = report.analysis
        return None if analysis is None else draw(analysis)

    return where_there_is_one


def shown_parameters(analysis: BayesianAnalysis) -> tuple[dict[str, int], list[str]]:
    """Those that get a chart each, with their positions: the first few, and σ. Then the notes."""
    every = list(enumerate(analysis.parameters))
    shown = {name: at for at, name in (*every[: _MOST_PARAMETERS - 1], every[-1])}
    note = f"Charts for {len(shown)} of the {len(every):,} parameters."
    return shown, [note] * (len(shown) < len(every))


@of_analysis
def estimates(analysis: BayesianAnalysis) -> Figure:
    table = analysis.tables["posterior"]
    fitted = analysis.tables["least_squares"].set_index("parameter")["estimate"]
    rows = [
        [
            row.parameter,
            *map(number, (row.mean, row.sd, row.hdi_low, row.hdi_high, fitted.get(row.parameter))),
            f"{row.r_hat:.3f}",
            f"{row.ess_bulk:,.0f}",
        ]
        for row in table.itertuples()
    ]
    header = ["Parameter", "Mean", "SD", "95% from", "to", "Least squares", "R-hat", "ESS"]
    return Figure(
        analysis.description,
        listing=Listing(header, rows),
        template="bullets.html",
        context={"bullets": [*analysis.warnings, *analysis.tables["checks"]["reading"]]},
    )


@of_analysis
def forest(analysis: BayesianAnalysis) -> Figure:
    table = analysis.tables["posterior"]
    names = list(table["parameter"])
    trace = _intervals(table, np.arange(len(table)), "Posterior", style.FORECAST, "x")
    x = charts.axis("Value", table["mean"].abs().max())
    chart = charts.by_label(trace, names, x, row=44)
    clear = int(((table["hdi_low"] > 0) | (table["hdi_high"] < 0)).iloc[1:-1].sum())
    caption = (
        "Posterior means with their 95% highest-density intervals. The interval excludes zero for "
        f"{clear} of the {len(table) - 2} features."
    )
    return Figure(caption, [chart])


@of_analysis
def prior_predictive(analysis: BayesianAnalysis) -> Figure:
    simulated, actual = analysis.prior_predictive.ravel(), analysis.actual
    low, high = np.quantile(simulated, [0.005, 0.995])
    span = min(low, actual.min()), max(high, actual.max())
    traces = [
        marks.density(simulated, "Simulated from the prior", style.PALETTE[1], span),
        marks.density(actual, "Actual", style.ACTUAL, span),
    ]
    x, y = charts.axis("Target", high), charts.share_axis("Share of values")
    prior = analysis.tables["prior_predictive"].iloc[0]
    caption = (
        f"Before any data, the prior puts 95% of values between {number(prior['low'])} and "
        f"{number(prior['high'])}. Of its values {percent(prior['share_in_range'])} are within "
        f"the actual range and {percent(prior['share_negative'])} are negative."
    )
    return Figure(caption, [charts.chart(traces, x, y)])


@of_analysis
def sensitivity(analysis: BayesianAnalysis) -> Figure:
    table, (shown, notes) = analysis.tables["sensitivity"], shown_parameters(analysis)
    drawn = []
    for name in shown:
        rows = table[table["parameter"] == name]
        priors = list(rows["prior"])
        trace = _intervals(rows, np.arange(len(rows)), "", style.FORECAST, "x")
        x = charts.axis("Mean and 95% interval", rows["mean"].abs().max())
        drawn.append(charts.by_label(trace, priors, x, name))
    most = table.loc[table["shift"].abs().idxmax()]
    caption = (
        f"The same data under each prior. The largest move is that of {most['parameter']} under "
        f"“{most['prior']}”: {abs(most['shift']):.2f} posterior standard deviations."
    )
    return Figure(caption, drawn, notes=notes)


@of_analysis
def sequential(analysis: BayesianAnalysis) -> Figure:
    table, (shown, notes) = analysis.tables["sequential"], shown_parameters(analysis)
    seen, drawn = [f"{rows:,}" for rows in table["rows"].unique()], []
    for name in shown:
        rows = table[table["parameter"] == name]
        traces = [
            _intervals(run, np.arange(len(run)) + way / 8, _WAYS[kind], style.colour(way), "y")
            | {"mode": "lines+markers"}
            for way, (kind, run) in enumerate(rows.groupby("updating", sort=False))
        ]
        y = charts.axis("Mean and 95% interval", rows["mean"].abs().max())
        x = charts.label_axis("Rows seen", seen)
        drawn.append(charts.chart(traces, x, y, 240, name, hovermode="closest"))
    caption = "The posterior after each block of rows, with the last one as its prior."
    if "moment_matched" in set(table["updating"]):
        caption += (
            " Carrying only means and SDs forward drops the correlations between parameters, so "
            "it need not end at the posterior of all rows."
        )
    return Figure(caption, drawn, notes=notes)


def _intervals(table: pd.DataFrame, places: np.ndarray, name: str, colour: str, along: str) -> Spec:
    """Means and highest-density intervals, with values `along` x or y."""
    mean, low, high = (table[column].to_numpy() for column in ("mean", "hdi_low", "hdi_high"))
    x, y = (mean, places) if along == "x" else (places, mean)
    return marks.dots(x, y, name, colour) | marks.whiskers(along, mean, low, high)
