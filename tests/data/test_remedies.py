"""What a message tells the user to do gives the right data."""

import re

import numpy as np
import pandas as pd
import pytest

from exports import cli, demand, read, saved, shops
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.errors import InputError

TWICE_MONTHLY = demand(96, "SMS", "2020-01-01")[["t", "y"]]
WEEKS = np.resize([4, 4, 5], 84) + (np.arange(84) == 11)
FISCAL = demand(84)[["y"]].assign(
    t=pd.Timestamp("2017-01-28") + pd.to_timedelta(7 * WEEKS.cumsum(), "D")
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(frame, *flags, **options):
    cli("init", saved(frame, "a.csv", **options), "--target", "y", "--force", *flags)
    return load(load_job("job.yaml")).data


def refusal(frame, *flags, **options):
    with pytest.raises(InputError) as caught:
        init(frame, *flags, **options)
    return str(caught.value)


def advised_flags(frame):
    return re.search(r"--frequency \w+ --aggregate sum", refusal(frame))[0].split()


@pytest.mark.parametrize("repeats", [1, 12, 120])
@pytest.mark.parametrize("how", ["sum", "mean", "last"])
def test_aggregating_repeated_rows_keeps_the_series_apart(repeats, how):
    frame = shops(east=60, north=60, south=60).drop(columns="temp")
    frame = pd.concat([frame, frame[:repeats].assign(y=5)])
    assert "--aggregate" in refusal(frame)
    panel = init(frame, "--aggregate", how)
    assert panel.series == ("east", "north", "south")
    assert panel.target.ravel().tolist() == frame.groupby(["shop", "t"]).y.agg(how).tolist()


def test_repeated_rows_may_be_read_as_a_table():
    frame = pd.concat([demand(), demand(seed=1)])
    assert "--table" in refusal(frame)
    assert init(frame, "--table").target.tolist() == frame.y.tolist()


def test_twice_monthly_rows_may_be_summed_by_month():
    panel = init(TWICE_MONTHLY, "--frequency", "MS", "--aggregate", "sum")
    assert panel.target[0].tolist() == TWICE_MONTHLY.resample("MS", on="t").y.sum().tolist()


def test_fiscal_periods_without_a_rule_are_read_by_their_labels():
    message = refusal(FISCAL)
    assert ("FY2024-P01" in message, "--aggregate" in message) == (True, False)
    panel = init(FISCAL.assign(t=[f"FY{2017 + n // 12}-P{n % 12 + 1:02}" for n in range(84)]))
    assert panel.target[0].tolist() == FISCAL.y.tolist()


@pytest.mark.parametrize(
    ("frame", "settings"),
    [
        *((TWICE_MONTHLY, {"frequency": f, "aggregate": "sum"}) for f in ("h", "D", "W", "14D")),
        *((FISCAL, {"frequency": f, "aggregate": "sum"}) for f in ("h", "W", "MS", "ME")),
        (FISCAL, {"frequency": "W", "absent": "zero"}),
    ],
)
def test_a_job_that_would_merge_or_invent_periods_is_refused(frame, settings):
    with pytest.raises(InputError, match="uneven calendar"):
        read(frame, **settings)


def test_dates_are_not_spread_over_hours():
    with pytest.raises(InputError, match=r"without a time of day\. Set it to D"):
        read(demand(), frequency="h", aggregate="sum")


@pytest.mark.parametrize(("days", "rule"), [(20, "h"), (400, "D"), (5000, "W")])
def test_events_are_summed_into_periods_that_mostly_have_some(days, rule):
    seconds = np.sort(np.random.default_rng(0).integers(0, days * 86_400, 1500))
    frame = demand(1500)[["y"]].assign(t=pd.Timestamp("2001") + pd.to_timedelta(seconds, "s"))
    flags = advised_flags(frame)
    target = init(frame, *flags).target[0]
    assert flags[1] == rule
    assert target[2:12].tolist() in [
        frame.resample(rule, on="t").y.sum()[start : start + 10].tolist() for start in (2, 3)
    ]


def test_a_row_between_days_is_summed_into_its_day():
    frame = demand()[["t", "y"]]
    frame = pd.concat([frame, frame[9:10].assign(t=frame.t[9] + pd.Timedelta("11h"), y=5)])
    panel = init(frame, *advised_flags(frame))
    assert panel.target[0].tolist() == frame.resample("D", on="t").y.sum().tolist()


def test_the_timezone_that_is_asked_for_gives_local_dates():
    frame = demand().assign(t=lambda f: f.t.dt.tz_localize("Asia/Tokyo").dt.tz_convert("UTC"))
    assert "--timezone" in refusal(frame)
    assert init(frame, "--timezone", "Asia/Tokyo").times[0, 0] == np.datetime64("2023-01-02")


def test_the_decimal_mark_that_is_asked_for_settles_the_numbers():
    frame = demand()[["t"]].assign(y=[f"{n}.500" for n in range(1, 61)])
    assert "--decimal" in refusal(frame, sep=";")
    assert init(frame, "--decimal", ",", sep=";").target[0, 0] == 1500
