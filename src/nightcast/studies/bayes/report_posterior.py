"""The Bayesian analysis: what the prior allowed, what the data said, and how firmly."""

from collections.abc import Callable
from functools import wraps

import numpy as np
import pandas as pd

from nightcast.config.analysis import PriorScales
from nightcast.numerals import number
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.data import ReportData
from nightcast.report.figure import Figure, Listing
from nightcast.report.marks import Spec
from nightcast.report.wording import percent
from nightcast.studies.bayes.posterior import WIDTH
from nightcast.studies.bayes.result import BayesianAnalysis

_MOST_PARAMETERS = 8
_MOST_STATED = 3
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


def finding(report: ReportData) -> Figure | None:
    """The page's headline, for a job that forecasts nothing: the best supported effects."""
    if report.analysis is None:
        return None
    table = report.analysis.tables["posterior"]
    features, noise = table.iloc[1:-1], number(table["mean"].iloc[-1])
    features = features.loc[(features["mean"] / features["sd"]).abs().nlargest(_MOST_STATED).index]
    effects = [
        (
            f"Each unit of {row.parameter} goes with {number(abs(row.mean))} "
            f"{'more' if row.mean > 0 else 'less'} {report.unit}",
            "95% interval: {} to {}".format(
                *map(number, sorted(np.abs([row.hdi_low, row.hdi_high])))
            ),
        )
        for row in features.itertuples()
        if row.hdi_low > 0 or row.hdi_high < 0
    ]
    headline, interval = (
        effects[0] if effects else (f"No feature clearly moves {report.target}", "")
    )
    caption = f"{interval}, with the other features held equal. " * bool(interval)
    caption += "".join(f"{effect} ({interval}). " for effect, interval in effects[1:])
    caption += f"What the features leave unexplained has a deviation of {noise}."
    drawn = _forest(features) if len(features) else ()
    return Figure(caption, drawn, headline=headline, bullets=report.analysis.warnings)


def priors(report: ReportData) -> Figure | None:
    if report.analysis is None or report.job.analysis is None:
        return None
    spread = report.analysis.tables["sample"]["sd"].iloc[0]
    rows = [[name, *_prior(scales, spread)] for name, scales in report.job.analysis.priors.items()]
    caption = (
        f"What was believed before the data. The estimates are under “{rows[0][0]}”; any others "
        "test how much that choice matters."
    )
    header = ["Prior", "Intercept and coefficients", "Noise (sigma)"]
    return Figure(caption, listing=Listing(header, rows, 3))


def _prior(scales: PriorScales, spread: float) -> list[str]:
    if scales.coefficients:
        weights = f"Normal(0, {number(scales.coefficients * scales.widen)})"
    else:
        scale = number(WIDTH * spread * scales.widen)
        weights = (
            f"Normal(0, {scale}) per standard deviation of a feature; "
            f"Normal(the target's mean, {scale}) at the features' means"
        )
    return [weights, f"HalfNormal({number((scales.sigma or spread) * scales.widen)})"]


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
        bullets=[*analysis.warnings, *analysis.tables["checks"]["reading"]],
    )


@of_analysis
def forest(analysis: BayesianAnalysis) -> Figure:
    table = analysis.tables["posterior"]
    clear = int(((table["hdi_low"] > 0) | (table["hdi_high"] < 0)).iloc[1:-1].sum())
    caption = (
        "Posterior means with their 95% highest-density intervals. The interval excludes zero for "
        f"{clear} of the {len(table) - 2} features."
    )
    return Figure(caption, _forest(table))


def _forest(table: pd.DataFrame) -> list[Chart]:
    trace = _intervals(table, np.arange(len(table)), "Posterior", style.FORECAST)
    axis = charts.axis("Mean and 95% interval", guide=0)
    return [charts.by_label(trace, list(table["parameter"]), axis, row=44)]


@of_analysis
def prior_predictive(analysis: BayesianAnalysis) -> Figure:
    simulated, actual = analysis.prior_predictive.ravel(), analysis.actual
    low, high = np.quantile(simulated, [0.005, 0.995])
    span = min(low, actual.min()), max(high, actual.max())
    traces = [
        marks.density(simulated, "Simulated from the prior", style.PALETTE[1], span),
        marks.density(actual, "Actual", style.ACTUAL, span),
    ]
    x, y = charts.axis("Target"), charts.share_axis("Share of values")
    prior = analysis.tables["prior_predictive"].iloc[0]
    caption = (
        f"Before any data, the prior puts 95% of values between {number(prior['low'])} and "
        f"{number(prior['high'])}. Of its values {percent(prior['share_in_range'])} are within "
        f"the actual range and {percent(prior['share_negative'])} are negative."
    )
    return Figure(caption, [Chart(traces, x, y)])


@of_analysis
def sensitivity(analysis: BayesianAnalysis) -> Figure:
    table, (shown, notes) = analysis.tables["sensitivity"], shown_parameters(analysis)
    drawn = []
    for name in shown:
        rows = table[table["parameter"] == name]
        priors = list(rows["prior"])
        trace = _intervals(rows, np.arange(len(rows)), "", style.FORECAST)
        x = charts.axis("Mean and 95% interval")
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
            _intervals(run, np.arange(len(run)) + way / 8, _WAYS[kind], style.colour(way))
            for way, (kind, run) in enumerate(rows.groupby("updating", sort=False))
        ]
        y = charts.axis("Mean and 95% interval")
        x = charts.label_axis("Rows seen", seen)
        drawn.append(Chart(traces, x, y, 200, name))
    caption = "The posterior after each block of rows, with the last one as its prior."
    if "moment_matched" in set(table["updating"]):
        caption += (
            " Carrying only means and SDs forward drops the correlations between parameters, so "
            "it need not end at the posterior of all rows."
        )
    return Figure(caption, drawn, notes=notes)


def _intervals(table: pd.DataFrame, places: np.ndarray, name: str, colour: str) -> Spec:
    """Means and highest-density intervals."""
    bounds = {"lower": table["hdi_low"].to_numpy(), "upper": table["hdi_high"].to_numpy()}
    return marks.dots(places, table["mean"], name, colour) | bounds
