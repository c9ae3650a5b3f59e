"""A refusal says where the fault is, and what to do about it."""

import json

import numpy as np
import pandas as pd
import pytest

from gates import gate_after, validated
from nightcast.errors import InputError
from nightcast.monitoring.gate import DataRefusedError
from nightcast.monitoring.live import live_alerts
from nightcast.run_result import Alert, RunResult
from rides import day, panel, rides


def refusal(frame):
    with pytest.raises(DataRefusedError) as refused:
        validated(panel(frame), panel(rides(40)))
    (alert,) = refused.value.alerts
    return alert


def hour(number):
    return f"{rides(42).time[number]:%Y-%m-%d %H:%M}"


def test_a_jump_in_the_target_gives_its_dates_and_puts_the_repair_first():
    frame = rides(41)
    frame.loc[960:, "rides"] *= 10
    alert = refusal(frame)
    assert (alert.dates, alert.series) == (f"{hour(960)} to {hour(983)}", panel(frame).series)
    assert alert.remedy.index("correct them") < alert.remedy.index("Only if they are real")


def test_a_jump_in_a_column_names_it_from_its_first_wrong_value():
    frame = rides(41)
    frame.loc[frame.time >= day(41), "temp"] += 1_000
    alert = refusal(frame)
    assert (alert.column, alert.dates) == ("temp", f"{hour(984)} to {hour(1007)}")


@pytest.mark.parametrize(
    ("days", "advice"), [(40, "no longer updated"), (30, "Export the data again")]
)
def test_a_feed_that_ends_early_says_where(days, advice):
    alert = refusal(rides(days))
    assert alert.dates == f"after {hour(24 * days - 1)}"
    assert advice in str(alert)


def test_accepting_is_not_offered_for_data_that_cannot_be_read():
    (alert,) = gate_after(panel(rides(40))).fall_back(InputError("No such file.")).alerts
    assert "Repair the source" in alert.remedy
    assert "--accept-data" not in str(alert)


def test_alerts_are_stored_and_those_of_the_release_still_open():
    result = RunResult("j", alerts=(Alert("units", "Wrong.", "x", ("a", "b"), "today", "Fix."),))
    assert RunResult.from_json("j", json.loads(json.dumps(result.to_json()))) == result
    old = {"alerts": [{"kind": "stale", "message": "Late.", "column": None}]}
    assert RunResult.from_json("j", old).alerts == (Alert("stale", "Late."),)


def test_large_errors_are_written_out():
    nights = pd.DataFrame({"rows": 45, "mae": np.full(3, 223_800.4), "coverage": 0.8})
    (alert,) = live_alerts(nights, 51_234.5, 0.8)
    assert "223,800 over the last 3 nights, against 51,234" in alert.message
