"""Keeping a `retrain` deployment's schedule, and its due runs, as the user last asked."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort

from nightcast.servers.missed_nights import last_night
from nightcast.servers.schedule import ScheduleRecord
from nightcast.workspace.records import JobRecords

CATCH_UP = "catch-up"
_SCHEDULER_DELAY = timedelta(seconds=30)


def schedules_of(deployment: DeploymentResponse) -> list[dict[str, Any]]:
    kept = {"schedule", "active", "parameters", "slug"}
    return [schedule.model_dump(mode="json", include=kept) for schedule in deployment.schedules]


def follow_edits(
    client: SyncPrefectClient,
    deployment_id: UUID,
    records: JobRecords,
    in_file: dict[str, str] | None,
    file_edited: datetime,
) -> ScheduleRecord:
    """Let the later of an edit in the job file and one in the dashboard win, and record it."""
    before, deployment = ScheduleRecord.read(records), client.read_deployment(deployment_id)
    result, changed = records.last_result(), datetime.now(UTC)
    if in_file != before.in_file and not _edited_later(deployment, before, file_edited):
        _replace_schedules(client, deployment, in_file)
        deployment, changed = client.read_deployment(deployment_id), file_edited
    record = replace(
        before, in_file=in_file, schedules=schedules_of(deployment), paused=deployment.paused
    )
    if before.since is None:
        record = replace(record, since=result.last_retrain or datetime.now(UTC).isoformat())
    elif record.active != before.active:
        since = max(changed, datetime.fromisoformat(before.since))
        record = replace(record, since=since.isoformat())
    due = record.next_after(last_night(result))
    record = replace(record, due=due.isoformat() if due else None)
    record.save(records)
    return record


def catch_up_at_start(client: SyncPrefectClient, deployment_id: UUID, records: JobRecords) -> None:
    """One run for however many nights were missed, interrupted or failed."""
    due = ScheduleRecord.read(records).next_after(records.last_result().last_retrain)
    if due and due <= datetime.now(UTC) and not _waiting_nights(client, deployment_id):
        client.create_flow_run_from_deployment(deployment_id, name=CATCH_UP)


def keep_one_night_due(
    client: SyncPrefectClient, deployment_id: UUID, record: ScheduleRecord
) -> None:
    """Nights that wait together would read the same data, so the latest runs for them all.

    Prefect schedules nothing in the past, and it deletes its planned runs whenever a deployment is
    saved. A night that was lost that way gets a run here.
    """
    waiting = _waiting_nights(client, deployment_id)
    for run in waiting[:-1] if record.active else waiting:
        client.delete_flow_run(run.id)
    due = datetime.fromisoformat(record.due) if record.due else None
    is_overdue = due and not waiting and datetime.now(UTC) > due + _SCHEDULER_DELAY
    if is_overdue and not _runs(client, deployment_id, after=due):
        client.create_flow_run_from_deployment(deployment_id, name=CATCH_UP)


def _edited_later(deployment: DeploymentResponse, before: ScheduleRecord, time: datetime) -> bool:
    """Possible only on a server that stays up without `nightcast up`."""
    now, then = ([s["schedule"] for s in of] for of in (schedules_of(deployment), before.schedules))
    return now != then and any(s.updated and s.updated > time for s in deployment.schedules)


def _replace_schedules(
    client: SyncPrefectClient, deployment: DeploymentResponse, schedule: dict[str, str] | None
) -> None:
    """A schedule that was switched off stays off."""
    old = deployment.schedules
    if schedule:
        new = {"schedule": schedule, "active": any(s.active for s in old) or not old}
        client.create_deployment_schedules(
            deployment.id, [DeploymentScheduleCreate.model_validate(new)]
        )
    for replaced in old:
        client.delete_deployment_schedule(deployment.id, replaced.id)


def _waiting_nights(client: SyncPrefectClient, deployment_id: UUID) -> list[FlowRun]:
    """Those that are due and have not started, oldest first."""
    runs = _runs(client, deployment_id, state={"name": {"any_": ["Scheduled", "Late"]}})
    return [run for run in runs if run.auto_scheduled or run.name == CATCH_UP]


def _runs(
    client: SyncPrefectClient, deployment_id: UUID, after: datetime | None = None, **wanted: Any
) -> list[FlowRun]:
    wanted |= {
        "deployment_id": {"any_": [deployment_id]},
        "expected_start_time": {"after_": after, "before_": datetime.now(UTC)},
    }
    return client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(wanted),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC,
    )
