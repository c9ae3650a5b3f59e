"""Publish the champion's forecast."""

import pandas as pd

from nightcast.store import forecasts
from nightcast.store.intake import Intake
from nightcast.store.issue import issue
from nightcast.tasks.promote import Reign
from nightcast.tasks.stage import stage
from nightcast.workspace import Workspace


@stage
def publish(intake: Intake, reign: Reign) -> pd.DataFrame | None:
    """None without a champion, or for a table in which every row has its target."""
    if not (reign.champion and reign.version):
        return None
    forecast = issue(reign.champion, reign.version.number, intake)
    if len(forecast):
        forecasts.publish(forecast, Workspace.current().forecasts(intake.job.name))
    if not intake.refused:
        intake.trusted.save(intake.job)
    return forecast if len(forecast) else None
