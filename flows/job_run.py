"""What every flow starts and ends with."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run
from prefect.states import Crashed

from nightcast.errors import InputError
from nightcast.flows.failures import announce_failure, announcing_failure
from nightcast.flows.session import JOB_TAG, PythonInputs, run_tags
from nightcast.monitoring.gate import DataRefusedError, ValidatedData
from nightcast.run_result import RunResult
from nightcast.tasks.ingest import ingest
from nightcast.tasks.start import read_job, read_state
from nightcast.tasks.validate import fall_back, read_last_good_data, validate
from nightcast.workspace import Workspace
from nightcast.workspace.commit import INTERRUPTED, begin, recover, recover_if_idle
from nightcast.workspace.records import JobRecords
from nightcast.workspace.state import JobState

P = ParamSpec("P")
R = TypeVar("R")
_TIMEOUT_SECONDS = 20 * 3600
"""A run that hangs would hold the job's lock, and with it every later night."""


def job_flow(function: Callable[P, R]) -> Flow[P, R]:
    options = flow(
        on_crashed=[_after_crash], timeout_seconds=_TIMEOUT_SECONDS, persist_result=False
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
        with announcing_failure(records, flow_run.id):
            records.save_contact(
                loaded.notify, str(Path(job).resolve()) if Path(job).is_file() else ""
            )
            # A command takes the lock before its flow run exists, so any other open one is dead.
            close_open_runs(workspace, loaded.name, deployed=False)
            begin(records, flow_run.id)
            try:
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
    if data.error and result.forecast is not None:
        ends = f", which ends at {result.last_actual}" if result.last_actual else ""
        raise InputError(f"{data.error} Published a forecast from the last good data{ends}.")
    if data.error:
        raise data.error


def close_open_runs(workspace: Workspace, job: str, deployed: bool) -> None:
    still_open = {
        "tags": {"all_": run_tags(workspace, job)},
        "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        "deployment_id": {"is_null_": not deployed},
    }
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(still_open)):
            if str(run.id) != flow_run.id:
                died: State[Any] = Crashed(message="Its process ended before the run did.")
                client.set_flow_run_state(run.id, died, force=True)


def _after_crash(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """The runner calls this for a run whose process was killed, and so could record nothing."""
    for tag in flow_run.tags:
        if tag.startswith(JOB_TAG):
            records = JobRecords(Workspace.current(), tag.removeprefix(JOB_TAG))
            if recover_if_idle(records) or records.last_result().run_id != str(flow_run.id):
                announce_failure(records, str(flow_run.id), f"{INTERRUPTED} {state.message or ''}")
