"""On a real Prefect server, without a runner, so that due runs stay where they are."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.schedules import CronSchedule
from prefect.states import Scheduled

from nightcast.flows.schedules import CATCH_UP, catch_up_at_start, follow_edits, keep_one_night_due
from nightcast.flows.session import prefect_session
from nightcast.run_result import RunResult
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords

NOW = datetime.now(UTC)
LONG_AGO = NOW - timedelta(days=900)


class Deployment:
    def __init__(self, client, records):
        self.client, self.records = client, records
        self.id = client.create_deployment(client.create_flow_from_name("some"), uuid.uuid4().hex)

    def follow(self, cron="0 2 * * *", edited=LONG_AGO):
        in_file = cron and {"cron": cron, "timezone": "UTC"}
        return follow_edits(self.client, self.id, self.records, in_file, edited)

    def edit(self, **changes):
        [schedule] = self.client.read_deployment_schedules(self.id)
        self.client.update_deployment_schedule(self.id, schedule.id, **changes)

    def run_names(self):
        own = FlowRunFilter(deployment_id={"any_": [self.id]})
        return sorted(run.name for run in self.client.read_flow_runs(flow_run_filter=own))


@pytest.fixture
def deployment(served_home):
    with (
        prefect_session(workspace := Workspace(served_home), "rides", lambda _: None),
        get_client(sync_client=True) as client,
    ):
        yield Deployment(client, JobRecords(workspace, "rides"))


@pytest.fixture
def overdue(deployment):
    deployment.records.save_result(RunResult("rides", last_retrain=LONG_AGO.isoformat()))
    deployment.follow()
    return deployment


@pytest.mark.parametrize(("hours", "cron"), [(-1, "0 4 * * *"), (1, "0 3 * * *")])
def test_of_two_edits_made_while_up_was_stopped_the_later_wins(deployment, hours, cron):
    deployment.follow()
    deployment.edit(schedule=CronSchedule(cron="0 4 * * *"))
    edited = datetime.now(UTC) + timedelta(hours=hours)
    for _ in range(2):
        assert [s["cron"] for s in deployment.follow("0 3 * * *", edited).active] == [cron]


def test_a_schedule_taken_out_of_the_file_is_deleted(deployment):
    deployment.follow()
    assert deployment.follow(None, NOW).due is None
    assert deployment.client.read_deployment_schedules(deployment.id) == []


def test_a_night_that_prefect_never_scheduled_gets_one_run(overdue):
    for _ in range(2):
        keep_one_night_due(overdue.client, overdue.id, overdue.follow())
        catch_up_at_start(overdue.client, overdue.id, overdue.records)
    assert overdue.run_names() == [CATCH_UP]


def test_nights_that_wait_together_become_one_and_other_runs_stay(overdue):
    for days, name in enumerate([CATCH_UP, CATCH_UP, CATCH_UP, "by hand"], start=1):
        state = Scheduled(scheduled_time=NOW - timedelta(days=days))
        overdue.client.create_flow_run_from_deployment(overdue.id, name=name, state=state)
    keep_one_night_due(overdue.client, overdue.id, overdue.follow())
    assert overdue.run_names() == ["by hand", CATCH_UP]


def test_nothing_is_caught_up_during_a_pause_or_after_it(overdue):
    for active in (False, True):
        overdue.edit(active=active)
        keep_one_night_due(overdue.client, overdue.id, overdue.follow())
        catch_up_at_start(overdue.client, overdue.id, overdue.records)
        assert overdue.run_names() == []
