"""The gate, for a job whose forecast follows the clock."""

import numpy as np
import pytest

from day_ahead import ISSUES, METERS, SETTINGS, arrived, at
from nightcast import Forecaster
from nightcast.data.load import load
from nightcast.monitoring.gate import DataRefusedError, Gate, GoodData

JOB = Forecaster(**SETTINGS | {"known": []}).job


@pytest.fixture
def morning(monkeypatch):
    """The gate after a good run on 10 October, and the data that it reads on that day."""

    def read(day, meters_of):
        monkeypatch.setattr("nightcast.data.issuing.real_time", lambda _: at(f"{day} 09:01"))
        return load(JOB, arrived(METERS, ISSUES, f"{meters_of} 09:00")[0], forecasting=True)

    good = read("2023-10-10", "2023-10-10").data
    last = GoodData(good, None, str(np.datetime64("now") - np.timedelta64(2, "D")))
    return lambda *days: (Gate(JOB, last, good.origin), read(*days))


def test_the_usual_delay_is_not_stale_and_a_longer_one_is_an_alert(morning):
    gate, loaded = morning("2023-10-11", "2023-10-11")
    assert gate.validate(loaded).alerts == ()
    gate, loaded = morning("2023-10-13", "2023-10-10")
    data = gate.validate(loaded)
    assert (data.to_forecast.origin, [a.kind for a in data.alerts]) == (at("2023-10-14"), ["stale"])


def test_a_feed_that_died_is_refused_and_never_replayed_as_an_old_file(morning):
    gate, loaded = morning("2023-11-20", "2023-10-12")
    with pytest.raises(DataRefusedError, match="stale") as refused:
        gate.validate(loaded)
    assert gate.fall_back(refused.value).is_too_old


def test_refused_data_leaves_the_last_good_data_at_this_mornings_issue(morning):
    gate, loaded = morning("2023-10-12", "2023-10-01")
    with pytest.raises(DataRefusedError, match="truncated") as refused:
        gate.validate(loaded)
    assert gate.fall_back(refused.value).to_forecast.origin == at("2023-10-13")
    after = Gate(JOB, gate.last, at("2023-10-13"))
    assert after.last_published().to_forecast.origin == at("2023-10-13")
