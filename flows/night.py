"""What a retrain returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nightcast.evaluation.leaderboard import Leaderboard
from nightcast.operations.alert import Alert


@dataclass(frozen=True, eq=False)
class Night:
    leaderboard: Leaderboard
    champion: str | None
    """Its name on the leaderboard. None when no score was honest enough to promote."""
    version: str | None
    reason: str
    forecast: pd.DataFrame | None
    """As published in `forecasts/<job>/latest.csv`."""
    alerts: tuple[Alert, ...]
    report: Path
    mlflow_url: str | None
