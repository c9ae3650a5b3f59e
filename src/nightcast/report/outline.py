"""The report's table of contents."""

from collections.abc import Callable
from dataclasses import dataclass

from nightcast.report.figure import Figure
from nightcast.report.sections import (
    dataset,
    drivers,
    errors,
    headline,
    importance,
    nights,
    posterior,
    profiles,
    sampler,
    standings,
    studies,
    timelines,
    worst,
)
from nightcast.report.subject import Subject


@dataclass(frozen=True)
class Slot:
    title: str
    draw: Callable[[Subject], Figure | None]
    """Gives None where the figure does not apply."""
    width: str = "whole"
    """`whole`, `half` or `third` of a wide screen."""


FIRST_SCREEN = (
    Slot("What to expect", headline.outlook),
    Slot("Champion", headline.champion, "third"),
    Slot("Average error", headline.accuracy, "third"),
    Slot("The last forecast", headline.last_forecast, "third"),
)
SECTIONS = {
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
        Slot("Who is in the ensemble", drivers.members, "half"),
        Slot("Coefficients", drivers.coefficients),
        Slot("What else the models report", drivers.other_findings),
    ),
    "Studies": (
        Slot("What more features buy", studies.ablation),
        Slot("How the solvers converged", studies.cost_curves),
    ),
    "Bayesian analysis": (
        Slot("Estimates", posterior.estimates),
        Slot("Prior predictive check", posterior.prior_predictive, "half"),
        Slot("Forest plot", posterior.forest, "half"),
        Slot("Posterior densities", sampler.densities),
        Slot("Sensitivity to the prior", posterior.sensitivity),
        Slot("Sequential updating", posterior.sequential),
        Slot("Traces", sampler.traces),
        Slot("Ranks", sampler.ranks),
        Slot("Autocorrelation", sampler.autocorrelations),
    ),
    "Data": (
        Slot("What was read", dataset.summary),
        Slot("Descriptive statistics", dataset.statistics),
        Slot("Correlations", dataset.correlations),
        Slot("Each feature against the target", dataset.relations),
    ),
}
