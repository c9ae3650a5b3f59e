"""A forecast without retraining."""

import pandas as pd

from nightcast.errors import InputError
from nightcast.flows.turn import job_flow, turn_of
from nightcast.tasks.ingest import ingest
from nightcast.tasks.look_back import REASON
from nightcast.tasks.monitor import monitor
from nightcast.tasks.promote import load_champion
from nightcast.tasks.publish import publish


@job_flow
def forecast(job: str = "bikes", as_of: str = "", accept_data: bool = False) -> pd.DataFrame | None:
    """Publish the champion's forecast of the data as it is now.

    Args:
        job: A job file, or the name of a bundled job.
        as_of: Hide all that was unknown at this time, such as 2012-10-01 00:00.
        accept_data: Trust the data as it is now, although the gate objects.
    """
    with turn_of(job) as loaded:
        intake = ingest(loaded, as_of or None, accept_data)
        if intake.looks_back:
            raise InputError(f"{REASON} `nightcast predict --as-of` shows that forecast.")
        reign = load_champion(intake)
        published = publish(intake, reign)
        monitor(intake, reign, retrained=False)
    intake.raise_if_unreadable()
    return published
