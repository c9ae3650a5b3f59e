"""The report's table of contents."""

from collections.abc import Callable
from dataclasses import dataclass

from nightcast.report.data import ReportData
from nightcast.report.figure import Figure
from nightcast.report.sections import (
    dataset,
    drivers,
    errors,
    headline,
    importance,
    nights,
    profiles,
    standings,
    studies,
    timelines,
    worst,
)


@dataclass(frozen=True)
class Slot:
    title: str
    draw: Callable[[ReportData], Figure | None]
    """Gives None where the figure does not apply."""
    width: str = "whole"
    """`whole`, `half` or `third` of a wide screen."""


FIRST_SCREEN = (
    Slot("What to expect", headline.outlook),
    Slot("Champion", headline.champion, "third"),
    Slot("Average error", headline.accuracy, "third"),
    Slot("The last forecast", headline.last_forecast, "third"),
)
SECTIONS: dict[str, tuple[Slot, ...]] = {
    "Leaderboard": (
        Slot("Every model, best first", standings.leaderboard),
        Slot("Published forecasts against what happened", nights.live_accuracy, "half"),
        Slot("Rank at each retrain", nights.ranks, "half"),
    ),
    "Errors": (
        Slot("The backtest against what happened", timelines.backtest),
        Slot("Error by step ahead", errors.by_step, "half"),
        Slot("Too high or too low", errors.residuals, "half"),
        Slot("Error by size", errors.residuals_by_size, "half"),
        Slot("Does the interval hold?", errors.calibration, "half"),
        Slot("Does the model have the right shape?", profiles.profiles),
        Slot("The biggest misses", worst.moments, "half"),
        Slot("The hardest series", worst.series, "half"),
    ),
    "Why": (
        Slot("What makes up this forecast", drivers.contributions),
        Slot("What the model relies on", importance.importance, "half"),
        Slot("The ensemble's members", drivers.members, "half"),
        Slot("Coefficients", drivers.coefficients),
        Slot("What else the models report", drivers.other_findings),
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


def sections_of(report: ReportData) -> dict[str, tuple[Slot, ...]]:
    if report.analysis is None:
        return SECTIONS
    from nightcast.studies.bayes.report_outline import SLOTS

    *usual, last = SECTIONS.items()
    return dict([*usual, ("Bayesian analysis", SLOTS), last])
