"""The champion's forecast of tonight's data, in the columns that are published."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.config.load import JobLike, load_job
from nightcast.data.extend import read_frame
from nightcast.data.table import Table
from nightcast.errors import InputError, NightcastError
from nightcast.monitoring.champion import Champion
from nightcast.store.intake import Intake, read_or_error, take_in
from nightcast.tracking.registry import Registry
from nightcast.workspace import Workspace

log = logging.getLogger(__name__)
FROM_TRUSTED = " (from the last trusted data)"


def predict(
    job: JobLike = "bikes",
    rows: pd.DataFrame | Path | str | None = None,
    *,
    as_of: str | None = None,
) -> pd.DataFrame:
    """The champion's predictions, without retraining or publishing.

    They start from the job's data as it is now, or from the champion's own data and `rows`.
    """
    job = load_job(job)
    version = Registry(Workspace.current(), job.name).require_champion()
    champion = version.load()
    if rows is not None:
        frame = rows if isinstance(rows, pd.DataFrame) else read_frame(rows, job)
        return champion.predict(frame).assign(version=version.number)
    intake = take_in(job, read_or_error(job, None, as_of), as_of)
    for alert in intake.alerts:
        log.warning("%s", alert.message)
    if isinstance(intake.data, Table) and not np.isnan(intake.data.target).any():
        raise InputError(f"Every row of {job.name} has its target. Name a FILE of rows to predict.")
    return issue(champion, version.number, intake)


def issue(champion: Champion, version: str, intake: Intake) -> pd.DataFrame:
    forecast = champion.forecast(intake.carried or intake.data)
    if intake.carried and not _whole(forecast):
        forecast = champion.forecast(intake.data)
    if not _whole(forecast):
        raise NightcastError(f"{champion.spec.name} left steps without a forecast.")
    label = FROM_TRUSTED if intake.refused else ""
    return forecast.assign(model=forecast["model"] + label, version=version)


def _whole(forecast: pd.DataFrame) -> bool:
    return bool(forecast[["forecast", "lower", "upper"]].notna().all(axis=None))
