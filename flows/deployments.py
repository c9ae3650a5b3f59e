"""Each job's deployments in Prefect."""

from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from nightcast.flows.analyse import analyse
from nightcast.flows.backfill import backfill
from nightcast.flows.forecast import forecast
from nightcast.flows.retrain import retrain
from nightcast.flows.schedules import schedules_of
from nightcast.flows.tune import tune
from nightcast.servers.endpoints import is_own_prefect
from nightcast.servers.schedule import ScheduleRecord
from nightcast.servers.tags import WORKSPACE_TAG, prefect_tags
from nightcast.workspace.records import JobRecords

QUEUED_WITH_NIGHTS: tuple[Flow[Any, Any], ...] = (forecast, tune, analyse)
"""Deployed beside `retrain`, without a schedule. Each takes the job file as `job`."""
QUEUED_APART: tuple[Flow[Any, Any], ...] = (backfill,)
"""Likewise, but they do not take the job's lock, so no night has to wait for them."""


def deploy(
    client: SyncPrefectClient, nights: Runner, apart: Runner, records: JobRecords, file: str
) -> UUID:
    """Returns the id of the `retrain` deployment. What was set in the dashboard is kept."""
    name, tags = _deployment_name(client, records), prefect_tags(records.workspace, records.job)

    def add(runner: Runner, flow: Flow[Any, Any], recorded: ScheduleRecord) -> UUID:
        found = _find(client, flow, name)
        schedules = schedules_of(found) if found else recorded.schedules
        deployment = flow.to_deployment(
            name,
            schedules=[DeploymentScheduleCreate(**schedule) for schedule in schedules],
            paused=found.paused if found else recorded.paused,
            parameters=_known(flow, found.parameters if found else {}) | {"job": file},
            tags=tags,
            # The runner queues runs itself. A limit's lease would not survive a server's restart.
            concurrency_limit=None,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        added = cast(UUID, runner.add_deployment(cast(RunnerDeployment, deployment)))
        form = flow.parameters.model_dump_for_openapi()  # Without what only Python can pass.
        client.update_deployment(added, DeploymentUpdate(parameter_openapi_schema=form))
        return added

    for runner, flows in ((nights, QUEUED_WITH_NIGHTS), (apart, QUEUED_APART)):
        for flow in flows:
            add(runner, flow, ScheduleRecord())
    return add(nights, retrain, ScheduleRecord.read(records))


def withdraw(client: SyncPrefectClient, records: JobRecords) -> None:
    """Delete the deployments of a job that is no longer served. Its past runs stay."""
    tags = prefect_tags(records.workspace, records.job)
    tagged = DeploymentFilter.model_validate({"tags": {"all_": tags}})
    for deployment in client.read_deployments(deployment_filter=tagged):
        if (deployment.entrypoint or "").startswith("nightcast."):
            client.delete_deployment(deployment.id)
    if records.read("schedule"):
        records.update("schedule", {"due": None, "since": None})


def _deployment_name(client: SyncPrefectClient, records: JobRecords) -> str:
    """The job's, unless another workspace serves a job of that name on the same server."""
    name = records.job.replace(".", "_")  # Prefect cuts a name at what looks like a file's ending.
    if is_own_prefect(records.workspace):
        return name
    longer, own = f"{name}-{records.workspace.id}", prefect_tags(records.workspace, records.job)
    found = _find(client, retrain, name)
    is_taken = found and any(tag.startswith(WORKSPACE_TAG) and tag not in own for tag in found.tags)
    return longer if is_taken or _find(client, retrain, longer) else name


def _find(client: SyncPrefectClient, flow: Flow[Any, Any], name: str) -> DeploymentResponse | None:
    with suppress(ObjectNotFound):
        return client.read_deployment_by_name(f"{flow.name}/{name}")
    return None


def _known(flow: Flow[Any, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name in flow.parameters.properties}
