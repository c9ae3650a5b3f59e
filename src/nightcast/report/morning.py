"""Everything the report shows, as the earlier stages hand it over."""

from dataclasses import dataclass, field

import pandas as pd

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.plan import Plan
from nightcast.backtesting.production import TimedModel
from nightcast.data.summary import Summary
from nightcast.studies.bayes.result import BayesianAnalysis


@dataclass(frozen=True, eq=False)
class Morning:
    plan: Plan
    """Holds the job and the data. When the night's data was refused, the last trusted data."""
    summary: Summary
    leaderboard: Leaderboard
    champion: str | None
    """Its name on the leaderboard. None when only optimistic scores exist."""
    version: str | None
    reason: str
    """Why it is the champion, in a sentence."""
    model: TimedModel | None = None
    """The champion of a timed job, refitted on all data."""
    forecast: pd.DataFrame | None = None
    """As published: `series, origin, time, forecast, lower, upper, model, version`."""
    alerts: tuple[str, ...] = ()
    live: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Earlier published forecasts whose actuals have arrived, oldest first: the columns of
    `forecast`, with `actual`, `naive` and `night` (the run's latest origin, as a timestamp)."""
    ranks: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each retrain's leaderboard, oldest first: `night` (ISO 8601), `model`, `rank`, `score`."""
    analysis: BayesianAnalysis | None = None
