from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from nightcast.cli.main import cli
from nightcast.run_result import RunResult
from nightcast.workspace import Workspace
from nightcast.workspace.records import JobRecords
from rides import web_server


def record_night(hours_ago, **fields):
    time = (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat()
    records = JobRecords(Workspace.current(), "rides")
    records.save_result(RunResult("rides", last_run=time, last_retrain=time, **fields))
    return records


def status(*arguments):
    return CliRunner().invoke(cli, ["status", *arguments], catch_exceptions=False)


@pytest.mark.parametrize(
    ("hours_ago", "fields", "flags", "exit_status", "message"),
    [
        (25, {}, [], 0, ""),
        (27, {}, [], 1, "27.0 hours ago"),
        (27, {}, ["--max-age", "8d"], 0, ""),
        (2, {}, ["--max-age", "90m"], 1, "2.0 hours ago"),
        (1, {"failure": "No file."}, [], 1, "last run failed"),
        (1, {"data_refused": True}, [], 3, "was refused"),
        (1, {}, ["--max-age", "26"], 2, "like 90m, 26h or 8d"),
    ],
)
def test_the_check_fails_for_a_bad_or_old_night(hours_ago, fields, flags, exit_status, message):
    record_night(hours_ago, **fields)
    done = status("rides", "--check", *flags)
    assert (done.exit_code, message in done.stderr) == (exit_status, True)
    assert status("rides").exit_code == 0


def test_the_check_fails_for_a_job_that_has_never_run():
    done = status("bikes", "--check")
    assert (done.exit_code, "No night" in done.stderr) == (1, True)


def test_an_old_night_is_announced_once_and_a_later_one_again():
    with web_server() as (address, posted):
        for hours_ago, count in [(1, 0), (60, 1), (30, 2)]:
            record_night(hours_ago).save_contact([f"json://{address}"], "")
            for _ in range(2):
                status("rides", "--check", "--notify")
            assert len(posted) == count
    assert "rides has missed a night" in posted[0]
