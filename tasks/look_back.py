"""A past night's forecast, made beside what real nights have published."""

import pandas as pd

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.promotion import decide
from nightcast.files import write_csv
from nightcast.monitoring.champion import Champion
from nightcast.store.intake import Intake
from nightcast.tasks.stage import stage
from nightcast.workspace import Workspace

REASON = "Real nights have published since that time, so the champion and latest.csv stay."


@stage
def look_back(intake: Intake, leaderboard: Leaderboard) -> pd.DataFrame | None:
    if (best := decide(leaderboard, None).winner) is None:
        return None
    forecast = Champion.fit(intake.job, best, intake.data).forecast(intake.data).assign(version="")
    write_csv(forecast, Workspace.current().forecasts(intake.job.name) / "as-of.csv")
    return forecast
