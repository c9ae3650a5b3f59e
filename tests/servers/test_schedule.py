from datetime import datetime

import pytest

from nightcast.config.load import load_job
from nightcast.errors import InputError
from nightcast.servers.schedule import check_schedule, next_run_after
from rides import document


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
    found = next_run_after(job, datetime.fromisoformat(time))
    assert found.timestamp() == datetime.fromisoformat(expected).timestamp()


def test_a_job_without_a_schedule_has_no_next_run():
    assert next_run_after(load_job(document(schedule=None)), datetime.now()) is None
