"""The champion's forecast of the current data, its overrides and destinations, and rollbacks."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nightcast.config.job import Job
from nightcast.config.load import JobLike, load_job
from nightcast.config.variables import redact
from nightcast.data.extend import read_frame
from nightcast.data.load import load
from nightcast.errors import InputError
from nightcast.files import write_text
from nightcast.forecast import FROM_LAST_GOOD_DATA, Forecast
from nightcast.forecaster import Forecaster
from nightcast.monitoring.gate import DataRefusedError, Gate, ValidatedData
from nightcast.monitoring.notify import notify
from nightcast.overrides import Overrides, with_overrides
from nightcast.run_result import Alert, RunResult
from nightcast.scenarios import Scenario
from nightcast.tracking.registry import ChampionVersion
from nightcast.workspace import Workspace
from nightcast.workspace.commit import begin, commit, recover, recover_if_idle
from nightcast.workspace.records import JobRecords, as_json
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


def predict(
    job: JobLike = "bikes",
    rows: pd.DataFrame | Path | str | None = None,
    *,
    as_of: str | None = None,
    scale: Mapping[str, float | str] | None = None,
    set: Mapping[str, float | str] | None = None,
) -> pd.DataFrame:
    """The champion's predictions, without retraining or publishing.

    They start from the job's data as it is now, or from the champion's own data and `rows`.
    `scale` and `set` make a scenario, as in `Forecaster.predict`.
    """
    workspace, job = Workspace.current(), load_job(job)
    recover_if_idle(JobRecords(workspace, job.name))
    state = JobState(workspace, job)
    version = state.registry.require_champion()
    forecaster = state.registry.load(version)
    if rows is not None:
        frame = rows if isinstance(rows, pd.DataFrame) else read_frame(rows, job)
        forecast = forecaster.predict(frame, as_of, scale=scale, set=set)
        return with_overrides(replace(forecast, version=version.number), job).to_frame()
    data = _current_data(state.gate(as_of))
    for alert in (*state.alerts, *data.alerts):
        log.warning("%s", alert)
    if not job.data.time and not np.isnan(data.data.target).any():
        raise InputError(f"Every row of {job.name} has its target. Name a FILE of rows to predict.")
    number = version.number
    if not serves(forecaster, state, data):
        log.warning("Version %s does not fit this data, so its model is fitted again", number)
        forecaster, number = Forecaster.from_job(job).refit(version.spec, data.data), ""
    forecast = Scenario(scale or {}, set or {}).forecast(
        lambda inputs: forecast_of(forecaster, job, replace(data, to_forecast=inputs), number),
        data.to_forecast,
        job,
        forecaster.data_,
    )
    return with_overrides(forecast, job).to_frame()


def serves(forecaster: Forecaster, state: JobState, data: ValidatedData) -> bool:
    """Whether a stored version can forecast tonight's data without a refit."""
    same_subject = all(
        getattr(forecaster.job.data, key) == getattr(state.job.data, key)
        for key in ("target", "series", "aggregate")
    )
    return same_subject and forecaster.can_predict_from(data.to_forecast)


def require_serves(forecaster: Forecaster, state: JobState, data: ValidatedData) -> None:
    if not serves(forecaster, state, data):
        raise InputError(
            "That version was fitted on other columns, another horizon or later data than the job "
            "has now. Restore the job's settings, or make a new version with `nightcast run`."
        )


def forecast_of(
    forecaster: Forecaster, job: Job, data: ValidatedData, version: str = ""
) -> Forecast:
    """With the quantiles and totals that `job` asks for now."""
    forecast = forecaster.predict_from(data.to_forecast)
    if data.error:
        codes, labels = pd.factorize(forecast.model)
        forecast = replace(forecast, model=(labels.astype(object) + FROM_LAST_GOOD_DATA)[codes])
    return replace(forecast, job=job, version=version)


def overridden(state: JobState, forecast: Forecast) -> Forecast:
    """With the job's overrides, for publishing: a fault in them is an alert, and never an error."""
    if not (state.job.forecast.overrides and (panel := forecast.history)):
        return forecast
    try:
        overrides = Overrides.read(state.job, panel)
        log.info("%s", overrides.summary)
        fault = overrides.fault and f"Some overrides were not applied. {overrides.fault}"
    except InputError as error:
        overrides = Overrides.of_published(state.forecasts.overridden(panel), forecast)
        kept = f"only those already published are kept ({len(overrides.table):,})"
        fault = f"`forecast.overrides` could not be read, so {kept}. {error}"
    alerts = (Alert("overrides", redact(fault)),) if fault else ()
    return replace(overrides.apply(forecast), alerts=alerts)


def export_forecast(state: JobState, forecast: Forecast | None, result: RunResult) -> RunResult:
    """Write the job's destinations, after the commit. Each that fails is an alert in the status."""
    if not (forecast and state.job.publish):
        return result

    def record(messages: list[str]) -> RunResult:
        alerts = (*result.alerts, *(Alert("destination", message) for message in messages))
        state.records.save_result(recorded := replace(result, alerts=alerts))
        return recorded

    record(["The destinations in `publish` are being written, or the run was stopped there."])
    unsent = state.workspace.state(state.job.name) / "unsent"
    return record(forecast.write_destinations(state.job, unsent))


def roll_back(workspace: Workspace, job: JobLike, to: int | None) -> ChampionVersion:
    """The published forecast is replaced too, as a bad one is the usual reason to go back."""
    job = load_job(job)
    with workspace.job_lock(job.name):
        recover(records := JobRecords(workspace, job.name))
        begin(records, None)
        try:
            return _roll_back(JobState(workspace, job), to)
        finally:
            recover(records, failure=None)


def release(workspace: Workspace, job: JobLike) -> ChampionVersion:
    job = load_job(job)
    with workspace.job_lock(job.name):
        recover(JobRecords(workspace, job.name))
        return JobState(workspace, job).registry.release()


def _roll_back(state: JobState, to: int | None) -> ChampionVersion:
    version, gate = state.registry.earlier_version(to), state.gate()
    forecaster, data = state.registry.load(version), gate.last_published() or _current_data(gate)
    require_serves(forecaster, state, data)
    forecast = overridden(state, forecast_of(forecaster, state.job, data, version.number))
    earlier = [a for a in state.last_result.alerts if a.kind not in ("overrides", "destination")]
    result = replace(
        state.last_result,
        alerts=(*earlier, *forecast.alerts),
        champion=version.spec.name,
        version=version.number,
        reason=f"{version.spec.name} was restored by a rollback to version {version.number}.",
    )
    files = state.forecasts.files_for(forecast.rows, forecast.total_rows) if forecast else {}
    files[state.records.path("status")] = partial(write_text, text=as_json(result.to_json()))
    commit(state.records, files, version.number, hold=True)
    if news := export_forecast(state, forecast, result).alerts[len(earlier) :]:
        log.warning("%s", text := "\n".join(map(str, news)))
        notify(state.job.notify, f"nightcast: the rollback of {state.job.name} has alerts", text)
    return version


def _current_data(gate: Gate) -> ValidatedData:
    try:
        return gate.validate(load(gate.job, as_of=gate.as_of, forecasting=True))
    except (InputError, DataRefusedError) as error:
        if not gate.can_fall_back:
            raise
        return gate.fall_back(error)
