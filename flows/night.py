"""What a retrain returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.monitoring.alert import Alert


@dataclass(frozen=True, eq=False)
class Night:
    leaderboard: Leaderboard
    reason: str
    """Why the champion is who it is."""
    forecast: pd.DataFrame | None
    """As published in `forecasts/<job>/latest.csv`."""
    champion: str | None = None
    """Its name on the leaderboard. None when no score was honest enough to promote."""
    version: str | None = None
    alerts: tuple[Alert, ...] = ()
    report: Path | None = None
    mlflow_url: str | None = None
    looked_back: bool = False
    """The run was as of a time before real nights, so it only wrote `forecasts/<job>/as-of.csv`."""
