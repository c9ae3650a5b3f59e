"""What every flow starts with: the job, read afresh, and its turn to run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run
from prefect.states import Crashed

from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.flows.failures import TAG, announce_failure
from nightcast.store.journal import Journal
from nightcast.tasks.handover import handed_over
from nightcast.workspace import Workspace


@contextmanager
def turn_of(job: str) -> Iterator[Job]:
    workspace, loaded = Workspace.current(), handed_over().job or load_job(job)
    with workspace.turn(loaded.name):
        if not handed_over().job:
            Journal(workspace, loaded.name).remember(loaded.notify, job)
        # A command takes its turn before its flow run exists, so any other open one is dead.
        close_open_runs(loaded.name, deployed=False)
        yield loaded


def close_open_runs(job: str, deployed: bool) -> None:
    still_open = {
        "tags": {"all_": [TAG + job]},
        "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        "deployment_id": {"is_null_": not deployed},
    }
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(still_open)):
            if str(run.id) != flow_run.id:
                died: State[Any] = Crashed(message="Its process ended before the run did.")
                client.set_flow_run_state(run.id, died, force=True)


def announce(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """A hook for failed and crashed runs."""
    for tag in flow_run.tags:
        if tag.startswith(TAG):
            message = (state.message or "").removeprefix("Flow run encountered an exception: ")
            announce_failure(tag.removeprefix(TAG), message)


# A run that hangs would hold the job's turn, and with it every later night.
job_flow = flow(
    on_failure=[announce], on_crashed=[announce], timeout_seconds=20 * 3600, persist_result=False
)
