"""Serves each job's deployments until stopped. `nightcast up` runs it as a module."""

import asyncio
import sys
from datetime import UTC, datetime
from typing import Any, cast
from uuid import UUID
from zoneinfo import ZoneInfo

from cronsim import CronSim
from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from nightcast.config.job import Job
from nightcast.errors import InputError
from nightcast.flows.analyse import analyse
from nightcast.flows.failures import TAG, load_announcing
from nightcast.flows.forecast import forecast
from nightcast.flows.retrain import retrain
from nightcast.flows.tune import tune
from nightcast.flows.turn import close_open_runs
from nightcast.servers.supervisor import READY
from nightcast.store.journal import Journal
from nightcast.workspace import Workspace

# Runs that pile up while a machine sleeps start together; the limit lets exactly one through.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)


def main(paths: list[str]) -> None:
    runner = Runner("nightcast", pause_on_shutdown=False, prefetch_seconds=1)
    for path in paths:
        try:
            job = load_announcing(path)
        except InputError as error:  # It broke since `up` started. The other jobs go on.
            print(error, flush=True)
            continue
        journal = Journal(Workspace.current(), job.name)
        close_open_runs(job.name, deployed=True)
        for flow in (forecast, tune, analyse):
            runner.add_deployment(_deployment(flow, job, path))
        deployment = _deployment(retrain, job, path, job.schedule)
        deployment_id = cast(UUID, runner.add_deployment(deployment))
        _catch_up(deployment_id, missed(job, journal.read("status").get("last_retrain")))
    print(READY, flush=True)
    asyncio.run(runner.start())


def missed(job: Job, last_retrain: str | None, now: datetime | None = None) -> bool:
    """Whether a scheduled time has passed since the job's last retrain."""
    if not (job.schedule and last_retrain):
        return False
    since = datetime.fromisoformat(last_retrain).astimezone(ZoneInfo(_timezone(job)))
    return next(CronSim(job.schedule, since)) <= (now or datetime.now(UTC))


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


def _deployment(
    flow: Flow[Any, Any], job: Job, path: str, cron: str | None = None
) -> RunnerDeployment:
    deployment = flow.to_deployment(
        # Prefect cuts a name at what looks like a file's ending.
        job.name.replace(".", "_"),
        schedules=[Cron(cron, timezone=_timezone(job))] if cron else [],
        parameters={"job": path},
        tags=[TAG + job.name],
        concurrency_limit=_ONE_AT_A_TIME,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    assert isinstance(deployment, RunnerDeployment)
    return deployment


def _timezone(job: Job) -> str:
    return job.data.timezone or get_localzone_name() or "UTC"


if __name__ == "__main__":
    main(sys.argv[1:])
