from datetime import datetime

import pytest

from nightcast.config.load import load_job
from nightcast.errors import InputError
from nightcast.servers.schedule import ScheduleRecord, check_schedule, next_time, schedule_of
from rides import document

NIGHTLY = {"cron": "0 2 * * *", "timezone": "UTC"}


def test_six_fields_are_refused_but_a_version_stored_with_them_loads():
    written = document(schedule="0 0 2 * * *")
    with pytest.raises(InputError, match="five fields"):
        load_job(written)
    assert load_job(written, stored=True).schedule is None


@pytest.mark.parametrize("cron", ["0 2 LW * *", "99 2 * * *", "0 0 31 2 *"])
def test_what_prefect_refuses_or_never_fires_is_refused(cron):
    with pytest.raises(InputError, match="`schedule` of rides"):
        check_schedule(load_job(document(schedule=cron)))


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        ("2024-07-02T05:59:59.5Z", "2024-07-02T06:00Z"),
        ("2024-07-02T06:00Z", "2024-07-03T06:00Z"),
        ("2024-01-02T08:00+01:00", "2024-01-03T07:00Z"),
        ("2024-03-09T12:00Z", "2024-03-10T07:00Z"),  # 02:00 does not exist that night.
    ],
)
def test_the_next_run_is_later_and_in_the_jobs_time_zone(time, expected):
    job = load_job(document(data={"timezone": "America/New_York"}))
    found = next_time(schedule_of(job), datetime.fromisoformat(time))
    assert found.timestamp() == datetime.fromisoformat(expected).timestamp()


def record(*schedules, active=True, **fields):
    listed = [{"schedule": schedule, "active": active} for schedule in schedules]
    return ScheduleRecord(NIGHTLY, listed, since="2024-07-01T12:00+00:00", **fields)


@pytest.mark.parametrize(
    ("last_night", "expected"),
    [
        (None, "07-02T02:00"),
        ("2024-06-01T02:05Z", "07-02T02:00"),
        ("2024-07-05T02:05Z", "07-06T02:00"),
    ],
)
def test_no_night_is_due_before_the_schedule_was_set(last_night, expected):
    due = record(NIGHTLY).next_after(last_night)
    assert due.timestamp() == datetime.fromisoformat(f"2024-{expected}Z").timestamp()


def test_the_earliest_of_the_dashboards_schedules_is_due():
    both = record(NIGHTLY, {"interval": 3600.0, "anchor_date": "2024-01-01T00:30:00Z"})
    assert both.next_after(None).isoformat() == "2024-07-01T12:30:00+00:00"
    assert str(both) == "retrains at 0 2 * * * and every 1:00:00, as set in the dashboard"


@pytest.mark.parametrize(
    "stopped", [record(), record(NIGHTLY, active=False), record(NIGHTLY, paused=True)]
)
def test_nothing_is_due_without_an_active_schedule(stopped):
    assert stopped.next_after("2020-01-01T00:00Z") is None
