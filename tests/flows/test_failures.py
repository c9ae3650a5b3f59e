"""A run that is killed cannot announce itself, so whoever finds it does, once."""

import json

import pytest

from nightcast.flows.failures import announce_if_ended, announcing_result
from nightcast.run_result import RunResult
from nightcast.workspace import Workspace
from nightcast.workspace.commit import begin, recover
from nightcast.workspace.records import JobRecords, timestamp
from rides import web_server


def next_run(records):
    recover(records)
    with announcing_result(records, "next"):
        pass


@pytest.mark.parametrize("finder", [announce_if_ended, next_run])
@pytest.mark.parametrize(
    ("moment", "message"),
    [
        ("before the commit", "interrupted before it published"),
        ("before the commit, and `status` saw it", "interrupted before it published"),
        ("after the commit", "stopped after it had published"),
    ],
)
def test_a_killed_run_is_announced_once(home, finder, moment, message):
    records = JobRecords(Workspace(home), "rides")
    with web_server() as (address, posted):
        records.save_contact([f"json://{address}"], "")
        never_left = announcing_result(records, "killed")
        never_left.__enter__()
        if moment == "after the commit":
            records.save_result(RunResult("rides", "killed", timestamp()))
        else:
            begin(records, "killed")
        if "status" in moment:
            recover(records)
        for _ in range(2):
            finder(records)
        assert [message in json.loads(body)["message"] for body in posted] == [True]
        never_left.__exit__(None, None, None)
