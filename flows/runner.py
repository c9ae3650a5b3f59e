"""Serves each job's deployments until stopped. `nightcast up` runs it as a module."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, cast
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from nightcast.config.job import Job
from nightcast.config.load import load_job
from nightcast.errors import InputError
from nightcast.flows.analyse import analyse
from nightcast.flows.backfill import backfill
from nightcast.flows.failures import announce_failure
from nightcast.flows.forecast import forecast
from nightcast.flows.job_run import close_open_runs
from nightcast.flows.retrain import retrain
from nightcast.flows.session import run_tags
from nightcast.flows.tune import tune
from nightcast.servers.schedule import check_schedule, next_run_after, timezone_of
from nightcast.servers.supervisor import READY
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords

# Runs that pile up while a machine sleeps start together; the limit lets exactly one through.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)


def main(paths: list[str]) -> None:
    runner = Runner("nightcast", pause_on_shutdown=False, prefetch_seconds=1)
    workspace = Workspace.current()
    for path in paths:
        try:
            check_schedule(job := load_job(path))
        except InputError as error:  # It broke since `up` started. The other jobs go on.
            print(error, flush=True)
            if earlier := JobRecords.of_file(workspace, path):
                announce_failure(earlier, None, str(error))
            continue
        records = JobRecords(workspace, job.name)
        records.save_contact(job.notify, path)
        close_open_runs(workspace, job.name, deployed=True)
        name, tags = _deployment_name(workspace, job), run_tags(workspace, job.name)
        for flow in (forecast, tune, analyse, backfill):
            runner.add_deployment(_deployment(flow, name, path, tags))
        schedules = [Cron(job.schedule, timezone=timezone_of(job))] if job.schedule else []
        nightly = cast(
            UUID, runner.add_deployment(_deployment(retrain, name, path, tags, schedules))
        )
        _catch_up(nightly, missed(job, records.last_result().last_retrain))
    print(READY, flush=True)
    asyncio.run(runner.start())


def missed(job: Job, last_retrain: str | None, now: datetime | None = None) -> bool:
    """Whether a scheduled time has passed since the job's last retrain."""
    due = next_run_after(job, datetime.fromisoformat(last_retrain)) if last_retrain else None
    return due is not None and due <= (now or datetime.now(UTC))


def _catch_up(deployment_id: UUID, due: bool) -> None:
    """Replace however many runs are overdue with one."""
    overdue = {
        "deployment_id": {"any_": [deployment_id]},
        "state": {"type": {"any_": ["SCHEDULED"]}},
        "expected_start_time": {"before_": datetime.now(UTC)},
    }
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(overdue))
        for run in runs:
            client.delete_flow_run(run.id)
        if runs or due:
            client.create_flow_run_from_deployment(deployment_id, name="catch-up")


def _deployment_name(workspace: Workspace, job: Job) -> str:
    """The job's, unless another workspace serves a job of that name on the same server."""
    name = job.name.replace(".", "_")  # Prefect cuts a name at what looks like a file's ending.
    own = set(run_tags(workspace, job.name))
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        tags = client.read_deployment_by_name(f"{retrain.name}/{name}").tags
        if any(tag.startswith("workspace:") and tag not in own for tag in tags):
            return f"{name}-{workspace.id}"
    return name


def _deployment(
    flow: Flow[Any, Any], name: str, path: str, tags: list[str], schedules: Sequence[Schedule] = ()
) -> RunnerDeployment:
    deployment = flow.to_deployment(
        name,
        schedules=list(schedules),
        parameters={"job": path},
        tags=tags,
        concurrency_limit=_ONE_AT_A_TIME,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    assert isinstance(deployment, RunnerDeployment)
    return deployment


if __name__ == "__main__":
    main(sys.argv[1:])
