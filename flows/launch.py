"""The flows as plain functions, for the command line and for Python."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from nightcast.config.load import JobLike, load_job
from nightcast.errors import InputError, NightcastError
from nightcast.flows.failures import announcing_failure
from nightcast.flows.session import PythonInputs, prefect_session
from nightcast.run_result import RunResult
from nightcast.tracking.database import backup_file, database_file, open_client
from nightcast.workspace import Workspace
from nightcast.workspace.commit import recover
from nightcast.workspace.records import JobRecords

if TYPE_CHECKING:
    import pandas as pd

    from nightcast.backtesting.tuning import Tuning
    from nightcast.studies.bayes.result import BayesianAnalysis

_MODEL_LIBRARIES = ("sklearn.ensemble", "scipy.signal", "xgboost")


def run(
    job: JobLike = "bikes",
    *,
    data: "pd.DataFrame | None" = None,
    as_of: str | None = None,
    models: Sequence[str] = (),
    fresh: bool = False,
    accept_data: bool = False,
) -> RunResult:
    """The main job, once, as a Prefect flow. `data` replaces the job's source.

    A night whose data is refused returns too, with the `outcome` "refused".
    """
    parameters = {"models": tuple(models), "fresh": fresh, "accept_data": accept_data}
    try:
        result: RunResult = _launch("retrain", job, data, as_of=str(as_of or ""), **parameters)
    except NightcastError as error:
        if not (refused := getattr(error, "result", None)):
            raise
        result = refused
    return result


def tune(
    job: JobLike = "bikes", model: str = "xgboost", trials: int = 30, seconds: float | None = None
) -> "Tuning":
    """Search one model's parameters. The best enter the next leaderboard as a challenger."""
    tuning: Tuning = _launch("tune", job, model=model, trials=trials, seconds=seconds)
    return tuning


def analyse(
    job: JobLike = "bike-bayes", engine: Literal["exact", "nuts"] | None = None
) -> "BayesianAnalysis":
    """The Bayesian analysis of a job, logged to MLflow."""
    analysis: BayesianAnalysis = _launch("analyse", job, engine=engine)
    return analysis


def backfill(
    job: JobLike,
    first: str,
    last: str,
    *,
    out: str | Path = "",
    data: "pd.DataFrame | None" = None,
    models: Sequence[str] = (),
) -> "pd.DataFrame":
    """The forecasts issued from `first` to `last`, beside their actuals. Nothing is published."""
    loaded, is_file = load_job(job), isinstance(job, str | Path)
    inputs = PythonInputs(None if is_file else loaded, data)
    # Under a tag of its own, as a night takes any other open run of its job for a dead one.
    with prefect_session(Workspace.current(), f"{loaded.name}/backfill", lambda _: None):
        from nightcast.flows.backfill import backfill as start

        name = str(job) if is_file else loaded.name
        rows: pd.DataFrame = start(name, str(first), str(last), str(out), tuple(models), inputs)
    return rows


def _launch(flow: str, job: JobLike, frame: "pd.DataFrame | None" = None, **parameters: Any) -> Any:
    workspace, is_file = Workspace.current(), isinstance(job, str | Path)
    records, module = _records_of(workspace, job), f"nightcast.flows.{flow}"
    inputs = PythonInputs(None if is_file else load_job(job), frame)
    with workspace.job_lock(records.job):
        recover(records)
        with (
            announcing_failure(records),
            prefect_session(workspace, records.job, lambda _: _import_ahead(workspace, module)),
        ):
            from prefect.exceptions import Abort, Pause

            start = getattr(importlib.import_module(module), flow)
            try:
                return start(str(job) if is_file else records.job, inputs=inputs, **parameters)
            except (Abort, Pause):
                raise NightcastError("The run was paused or cancelled in Prefect.") from None


def _records_of(workspace: Workspace, job: JobLike) -> JobRecords:
    """A broken job file that has run before goes on to fail in the flow, where that is seen."""
    try:
        return JobRecords(workspace, load_job(job).name)
    except InputError:
        if isinstance(job, str | Path) and (earlier := JobRecords.of_file(workspace, job)):
            return earlier
        raise


def _import_ahead(workspace: Workspace, module: str) -> None:
    """While a server starts on another core. A fault here is met again by the task it concerns."""
    for name in (module, *_MODEL_LIBRARIES, "nightcast.tracking.pyfunc"):
        importlib.import_module(name)
    if database_file(workspace).exists() or not backup_file(workspace).exists():
        with suppress(Exception):
            open_client(workspace)
