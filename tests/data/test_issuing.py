"""`data.delay`, `forecast.issue_at` and `forecast.start`: which steps are seen and delivered."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from day_ahead import METERS, SETTINGS, ZONE, at, recorded
from exports import demand, notes
from nightcast import Forecaster, InputError
from nightcast.data.load import load

YEAR = recorded("2023-01-01", "2024-01-01")
DAILY = {"time": "t", "target": "y"}


def job(**keys):
    return Forecaster(**SETTINGS | {"known": []} | keys).job


def delivered(panel):
    return panel.stamps(np.array(0), panel.end + np.flatnonzero(panel.due))


@pytest.mark.parametrize(("day", "hours"), [("03-26", 23), ("06-01", 24), ("10-29", 25)])
def test_a_local_day_is_delivered_whole(day, hours):
    eve = pd.Timestamp(f"2023-{day}") - pd.Timedelta(days=1)
    times = delivered(load(job(), YEAR, f"{eve:%Y-%m-%d}").data)
    assert (len(times), set(times.strftime("%m-%d"))) == (hours, {day})


@given(st.integers(20, 355), st.integers(0, 23), st.integers(0, 80), st.sampled_from([1, 2]))
def test_no_actual_is_seen_before_it_arrives_and_no_past_is_delivered(day, hour, delay, days):
    now = at("2023-01-01") + pd.Timedelta(days=day, hours=hour)
    panel = load(job(delay=f"{delay}h", horizon=24 * days), YEAR, now.isoformat()).data
    issued = min(now, at(f"{now:%Y-%m-%d} 09:00"))
    arrived = YEAR["time"][YEAR["time"] + pd.Timedelta(hours=delay + 1) <= issued].max()
    unused = arrived - pd.Timestamp(panel.last_actual, tz="UTC")
    assert pd.Timedelta(0) <= unused <= pd.Timedelta(hours=2)
    ahead = (pd.to_datetime(YEAR["time"].dt.date) - pd.Timestamp(now.date())).dt.days
    assert delivered(panel).tolist() == YEAR["time"][ahead.between(1, days)].tolist()


@pytest.mark.parametrize(
    ("frequency", "keys", "as_of", "last_actual", "first", "steps"),
    [
        ("D", {"delay": "2D"}, "2023-02-10 02:00", "2023-02-07", "2023-02-10", 7),
        ("D", {"issue_at": "09:00", "start": "3D"}, "2023-02-10", "2023-02-09", "2023-02-13", 7),
        ("D", {"start": "next_day", "horizon": 1}, "2023-02-10", "2023-02-09", "2023-02-11", 1),
        ("B", {"start": "next_day", "horizon": 1}, "2023-02-10", "2023-02-09", "2023-02-13", 1),
        (
            "h",
            {"delay": "90min", "horizon": 3},
            "2023-01-20 10:40",
            "2023-01-20 08",
            "2023-01-20 10",
            3,
        ),
        ("h", {"issue_at": "09:00"}, "2023-01-20 11:30", "2023-01-20 08", "2023-01-20 11", 22),
        ("W-MON", {"delay": "9D"}, "2023-12-06", "2023-11-20", "2023-12-04", 4),
        ("MS", {"delay": "45D", "horizon": 3}, "2025-06-20", "2025-04-01", "2025-06-01", 3),
    ],
)
def test_the_window_follows_the_issue_time(frequency, keys, as_of, last_actual, first, steps):
    frame = demand(600 if frequency == "h" else 80, frequency)
    panel = load(Forecaster(**DAILY, **keys).job, frame, as_of).data
    assert panel.last_actual == pd.Timestamp(last_actual)
    assert (delivered(panel)[0], len(delivered(panel))) == (pd.Timestamp(first), steps)


def test_a_late_feed_delivers_the_same_day_and_is_counted(monkeypatch):
    monkeypatch.setattr("nightcast.data.issuing.real_time", lambda _: at("2023-10-10 09:02"))
    loaded = load(job(absent="zero"), METERS[METERS["time"] < at("2023-10-05")])
    assert set(delivered(loaded.data).day) == {11}
    assert loaded.data.last_actual == at("2023-10-04 23:00").to_datetime64()
    assert "later than `data.delay` says: 80." in notes(loaded)


def test_an_old_file_is_issued_as_of_its_last_actual_but_not_as_of_much_later():
    meters = METERS[METERS["time"] < at("2023-10-05 09:00")]
    assert set(delivered(load(job(), meters).data).day) == {8}
    with pytest.raises(InputError, match="end on 2023-10-05, too long before --as-of 2023-12-01"):
        load(job(), meters, "2023-12-01")


def test_the_backtest_scores_each_delivered_hour_once_and_no_other():
    board = Forecaster("naive", **SETTINGS | {"known": []}, backtest={"origins": 14}).backtest(
        METERS
    )
    rows = board.forecasts()
    assert (
        rows["time"].tolist()
        == pd.date_range("2023-10-25", "2023-11-07 23:00", freq="h", tz=ZONE).tolist()
    )
    assert (rows["origin"] == rows["time"].dt.normalize()).all()
    assert board.rows["step"].max() == 25


def test_the_default_schedule_is_the_issue_time():
    assert (job(issue_at=630).schedule, "schedule" in job().document()) == ("30 10 * * *", False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"delay": 2}, "'2' is not a duration like"),
        ({"start": "tomorrow"}, "may also be `next_day`"),
        ({"issue_at": 9}, "not a time of day"),
        ({"ends": "own"}, "end together"),
    ],
)
def test_wrong_settings_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        job(**keys)
