"""Whether the draws can be trusted: a chart for each parameter, a line for each chain."""

from collections.abc import Callable

import numpy as np

from nightcast.arrays import Floats
from nightcast.report import charts, marks, style
from nightcast.report.charts import Chart
from nightcast.report.figure import Figure
from nightcast.report.marks import Spec
from nightcast.studies.bayes.report_posterior import of_analysis, shown_parameters
from nightcast.studies.bayes.result import BayesianAnalysis

_MOST_CHAINS = 4
_MOST_DRAWS = 500
_RANK_BINS = 20
_LAGS = 30

Plot = Callable[[Floats], tuple[list[Spec], Spec, Spec]]
"""From one parameter's [chain, draw] to a trace for each chain, and the two axes."""


@of_analysis
def densities(analysis: BayesianAnalysis) -> Figure:
    def plot(chains: Floats) -> tuple[list[Spec], Spec, Spec]:
        span = chains.min(), chains.max()
        lines = [marks.density(draws, *_look(at), span, 30) for at, draws in enumerate(chains)]
        return lines, charts.axis("Value"), charts.share_axis("Share of draws")

    return _figure("Each parameter's posterior. The chains should agree.", analysis, plot)


@of_analysis
def traces(analysis: BayesianAnalysis) -> Figure:
    stride = -(-analysis.chains.shape[1] // _MOST_DRAWS)

    def plot(chains: Floats) -> tuple[list[Spec], Spec, Spec]:
        draws = np.arange(1, chains.shape[1] + 1, stride)
        lines = _lines(draws, chains[:, ::stride], width=0.7)
        return lines, charts.axis("Draw", whole=True), charts.axis("Value")

    caption = "Draws in order. Healthy chains overlap in a level band, with no drift."
    return _figure(caption + f" One draw in {stride} is shown." * (stride > 1), analysis, plot)


@of_analysis
def ranks(analysis: BayesianAnalysis) -> Figure:
    def plot(chains: Floats) -> tuple[list[Spec], Spec, Spec]:
        bins = chains.argsort(axis=None).argsort().reshape(chains.shape) * _RANK_BINS // chains.size
        shares = np.array([np.bincount(row, minlength=_RANK_BINS) / len(row) for row in bins])
        lines = _lines((np.arange(_RANK_BINS) + 0.5) / _RANK_BINS, shares)
        y = charts.share_axis("Share of the chain", range=[0, max(2 / _RANK_BINS, shares.max())])
        return lines, charts.share_axis("Rank among all draws"), y

    caption = (
        f"Where each chain's draws rank among all. Each should lie flat, near {1 / _RANK_BINS:.0%}."
    )
    return _figure(caption, analysis, plot)


@of_analysis
def autocorrelations(analysis: BayesianAnalysis) -> Figure:
    from nightcast.studies.bayes.chains import autocorrelation

    def plot(chains: Floats) -> tuple[list[Spec], Spec, Spec]:
        values = autocorrelation(chains)[:, : _LAGS + 1]
        lines = _lines(np.arange(values.shape[1]), values)
        return lines, charts.axis("Lag", whole=True), charts.axis("Autocorrelation")

    caption = "How much a draw resembles earlier ones. The sooner it falls to zero, the better."
    return _figure(caption, analysis, plot)


def _figure(caption: str, analysis: BayesianAnalysis, plot: Plot) -> Figure:
    shown, notes = shown_parameters(analysis)
    drawn: list[Chart] = []
    for name, at in shown.items():
        lines, x, y = plot(analysis.chains[:, :, at])
        drawn.append(Chart(lines[:_MOST_CHAINS], x, y, 160, name, legend=False))
    if (chains := len(analysis.chains)) > _MOST_CHAINS:
        notes.append(f"The first {_MOST_CHAINS} of {chains} chains.")
    return Figure(f"{caption} Each chain has a colour.", drawn, notes=notes)


def _look(chain: int) -> tuple[str, str]:
    return f"Chain {chain + 1}", style.colour(chain)


def _lines(x: np.ndarray, chains: Floats, width: float = 1.5) -> list[Spec]:
    return [marks.line(x, y, *_look(at), width=width) for at, y in enumerate(chains)]
