"""A forecast without retraining."""

import pandas as pd
from prefect import flow

from nightcast.flows.turn import announce, turn_of
from nightcast.tasks.ingest import ingest
from nightcast.tasks.monitor import monitor
from nightcast.tasks.promote import load_champion
from nightcast.tasks.publish import publish


@flow(on_failure=[announce], on_crashed=[announce], persist_result=False)
def forecast(job: str = "bikes", as_of: str = "", accept_data: bool = False) -> pd.DataFrame | None:
    """Publish the champion's forecast of the data as it is now.

    Args:
        job: A job file, or the name of a bundled job.
        as_of: Hide all that was unknown at this time, such as 2012-10-01 00:00.
        accept_data: Trust the data as it is now, although the gate objects.
    """
    with turn_of(job) as loaded:
        intake = ingest(loaded, as_of or None, accept_data)
        reign = load_champion(intake)
        published = publish(intake, reign)
        monitor(intake, reign, retrained=False)
    intake.raise_if_unreadable()
    return published
