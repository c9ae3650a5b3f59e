"""The report's table of contents."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from nightcast.report.data import ReportData
from nightcast.report.figure import Figure
from nightcast.report.outlook import Outlook
from nightcast.report.sections import (
    cards,
    dataset,
    drivers,
    errors,
    forecasts,
    importance,
    nights,
    predictions,
    problems,
    profiles,
    reasons,
    standings,
    studies,
    timelines,
    worst,
)

Figures = Iterable[Figure]
"""One for each of the report's selections, so that the page follows the reader's choice."""


@dataclass(frozen=True)
class Slot:
    title: str
    draw: Callable[[ReportData], Figure | Figures | None]
    """Gives None, or nothing, where the figure does not apply."""
    width: str = "whole"
    """`whole`, `wide`, `half` or `third` of a wide screen, or `bare` for no frame."""


def _of_outlook(draw: Callable[[ReportData, Outlook], Figures]) -> Callable[[ReportData], Figures]:
    return lambda report: draw(report, report.outlook) if report.outlook else ()


ALERTS = (Slot("Alerts", problems.alerts, "bare"),)
FIRST_SCREEN = (
    Slot("What to expect", _of_outlook(forecasts.expectations), "wide"),
    Slot("Result", predictions.score, "wide"),
    Slot("Needs attention", problems.attention, "third"),
)
CARDS = (
    Slot("Champion", cards.champion, "third"),
    Slot("Average error", cards.accuracy, "third"),
    Slot("The last forecast", cards.last_forecast, "third"),
)
SECTIONS: dict[str, tuple[Slot, ...]] = {
    "Forecast": (
        Slot("Step by step", _of_outlook(forecasts.tables), "half"),
        Slot("Breakdown", _of_outlook(forecasts.breakdowns), "half"),
        Slot("Predictions", predictions.table),
        Slot("Download", predictions.download, "bare"),
    ),
    "Why": (
        Slot("What makes up this forecast", _of_outlook(reasons.reasons)),
        Slot("How the model works", drivers.members),
        Slot("What the model relies on", importance.importance, "half"),
        Slot("Coefficients", drivers.coefficients, "half"),
        Slot("What else the models report", drivers.other_findings),
    ),
    "Leaderboard": (
        Slot("Every model, best first", standings.leaderboard),
        Slot("Published forecasts against what happened", nights.live_accuracy, "half"),
        Slot("Rank at each retrain", nights.ranks, "half"),
    ),
    "Errors": (
        Slot("The backtest against what happened", timelines.backtests),
        Slot("Error by step ahead", errors.by_step, "half"),
        Slot("Too high or too low", errors.residuals, "half"),
        Slot("Error by size", errors.residuals_by_size, "half"),
        Slot("Does the interval hold?", errors.calibration, "half"),
        Slot("Does the model have the right shape?", profiles.profiles),
        Slot("The biggest misses", worst.moments),
    ),
    "Studies": (
        Slot("Accuracy by number of features", studies.ablation),
        Slot("How the solvers converged", studies.cost_curves),
    ),
    "Data": (
        Slot("What was read", dataset.summary),
        Slot("Descriptive statistics", dataset.statistics),
        Slot("Correlations", dataset.correlations),
        Slot("Each feature against the target", dataset.relations),
    ),
}


def outline_of(report: ReportData) -> tuple[tuple[Slot, ...], dict[str, tuple[Slot, ...]]]:
    """The first screen and the sections. An analysis leads where nothing is forecast."""
    if report.analysis is None:
        return FIRST_SCREEN, SECTIONS
    from nightcast.studies.bayes.report_outline import FINDING, SLOTS

    if report.run.rows is None:
        return (FINDING,), {"Bayesian analysis": SLOTS, **SECTIONS}
    *usual, last = SECTIONS.items()
    return FIRST_SCREEN, dict([*usual, ("Bayesian analysis", SLOTS), last])
