from datetime import UTC, datetime, timedelta

import pytest

from nightcast.run_result import RunResult
from nightcast.servers.missed_nights import announce_if_late
from nightcast.servers.schedule import ScheduleRecord
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords
from rides import web_server


def ago(hours):
    return None if hours is None else (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


@pytest.mark.parametrize(
    ("hours_late", "last", "sent"),
    [
        (3, {"last_retrain": ago(27)}, 1),
        (3, {}, 1),
        (3, {"last_retrain": ago(27), "last_run": ago(1)}, 1),  # Only `forecast` has run.
        (1, {"last_retrain": ago(25)}, 0),
        (3, {"last_retrain": ago(2)}, 0),
        (3, {"last_retrain": ago(27), "last_run": ago(2), "failure": "Announced."}, 0),
        (None, {"last_retrain": ago(99)}, 0),
    ],
)
def test_a_night_that_is_late_is_announced_once(home, hours_late, last, sent):
    records = JobRecords(Workspace(home), "rides")
    records.save_result(RunResult("rides", **last))
    ScheduleRecord(due=ago(hours_late)).save(records)
    with web_server() as (address, posted):
        records.save_contact([f"json://{address}"], "")
        for _ in range(2):
            announce_if_late(records, timedelta(hours=2))
    assert len(posted) == sent
