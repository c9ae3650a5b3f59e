"""What every flow starts and ends with."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run
from prefect.states import Completed, Crashed, Failed

from nightcast.errors import InputError
from nightcast.flows.failures import (
    STOPPED_LATE,
    announce_failure,
    announce_if_ended,
    announcing_failure,
    announcing_result,
)
from nightcast.flows.session import PythonInputs
from nightcast.monitoring.gate import DataRefusedError, ValidatedData
from nightcast.run_result import RunResult
from nightcast.servers.tags import JOB_TAG, prefect_tags
from nightcast.tasks.ingest import ingest
from nightcast.tasks.start import read_job, read_state
from nightcast.tasks.validate import fall_back, read_last_good_data, validate
from nightcast.workers import cluster
from nightcast.workspace import Workspace
from nightcast.workspace.commit import INTERRUPTED, begin, recover
from nightcast.workspace.records import JobRecords
from nightcast.workspace.state import JobState

P = ParamSpec("P")
R = TypeVar("R")
_TIMEOUT_SECONDS = 20 * 3600
"""A run that hangs would hold the job's lock, and with it every later night."""


def job_flow(function: Callable[P, R]) -> Flow[P, R]:
    options = flow(
        on_crashed=[_after_stop],
        on_cancellation=[_after_stop],
        timeout_seconds=_TIMEOUT_SECONDS,
        persist_result=False,
    )
    made = options(function)
    made.parameters.properties.pop("inputs", None)  # Not a field of the dashboard's form.
    return made


@contextmanager
def job_run(job: str, inputs: PythonInputs | None = None) -> Iterator[JobState]:
    """Holds the job's lock, and undoes whatever the body has not committed."""
    workspace = Workspace.current()
    with ExitStack() as stack:
        if earlier := JobRecords.of_file(workspace, job):
            stack.enter_context(announcing_failure(earlier, flow_run.id))
        loaded = read_job(inputs.job if inputs and inputs.job else job)
    records = JobRecords(workspace, loaded.name)
    with workspace.job_lock(loaded.name):
        recover(records)
        with announcing_result(records, flow_run.id):
            records.save_contact(
                loaded.notify, str(Path(job).resolve()) if Path(job).is_file() else ""
            )
            # A command takes the lock before its flow run exists, so any other open one is dead.
            close_open_runs(workspace, loaded.name, deployed=False)
            begin(records, flow_run.id)
            try:
                with cluster(loaded.compute, workspace.cache / loaded.name / "scratch"):
                    yield read_state(workspace, loaded)
            finally:
                with suppress(Exception):  # The next command tries again, and shows the cause.
                    recover(records, failure=None)


def read_data(
    state: JobState,
    inputs: PythonInputs | None,
    as_of: str = "",
    accept_data: bool = False,
    must_be_readable: bool = False,
) -> ValidatedData:
    """Tonight's data. Where a task fails on it, the run goes on with the last good data."""
    gate = read_last_good_data(state, as_of or None, accept_data)
    try:
        return validate(gate, ingest(state.job, inputs.frame if inputs else None, gate.as_of))
    except (InputError, DataRefusedError) as error:
        if not gate.can_fall_back or (must_be_readable and isinstance(error, InputError)):
            raise
        return fall_back(gate, error)


def raise_unless_published(data: ValidatedData, result: RunResult) -> None:
    """A run that fell back on the last good data ends as failed, with the cause."""
    if isinstance(data.error, DataRefusedError):
        data.error.result = result
        raise data.error
    if data.error and result.rows is not None:
        ends = f", which ends at {result.last_actual}" if result.last_actual else ""
        raise InputError(f"{data.error} Published a forecast from the last good data{ends}.")
    if data.error:
        raise data.error


def open_runs(workspace: Workspace, job: str, deployed: bool) -> list[FlowRun]:
    still_open = {
        "tags": {"all_": prefect_tags(workspace, job)},
        "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        "deployment_id": {"is_null_": not deployed},
    }
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(still_open))


def close_open_runs(workspace: Workspace, job: str, deployed: bool) -> None:
    for run in open_runs(workspace, job, deployed):
        if str(run.id) != flow_run.id:
            died: State[Any] = Crashed(message="Its process ended before the run did.")
            with get_client(sync_client=True) as client:
                client.set_flow_run_state(run.id, died, force=True)


def correct_late_stop(client: SyncPrefectClient, result: RunResult) -> None:
    """A run that was cancelled or killed after its commit has published, so its state says that."""
    if result.run_id is None or result.failure:
        return
    stopped = {
        "id": {"any_": [result.run_id]},
        "state": {"type": {"any_": ["CANCELLED", "CRASHED"]}},
    }
    for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(stopped)):
        ended: State[Any] = Completed(message=STOPPED_LATE)
        if result.data_refused:
            ended = Failed(message=f"The data was refused. {STOPPED_LATE}")
        client.set_flow_run_state(run.id, ended, force=True)


def _after_stop(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """The runner calls this for a run whose process it lost or killed, which may have left work."""
    message = f"{INTERRUPTED} {state.message or ''}"
    for tag in flow_run.tags:
        if tag.startswith(JOB_TAG):
            records = JobRecords(Workspace.current(), tag.removeprefix(JOB_TAG))
            known = records.read("unannounced").get("run_id"), records.last_result().run_id
            if str(flow_run.id) in known:
                announce_if_ended(records, message)
            elif state.is_crashed():  # Before it had the job's lock.
                announce_failure(records, str(flow_run.id), message)
