"""`data.exclude`: periods and flagged rows are neither learned from nor scored."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from exports import demand, horizon_of, notes, read, shops
from gates import validated
from nightcast import Forecaster, InputError

SHOPS = shops(a=120, b=120, c=120)
SHOPS["out"] = np.where((SHOPS["shop"] == "a") & (SHOPS["t"].dt.day == 5), "yes", "no")


def blank_times(panel, row=0):
    return pd.DatetimeIndex(panel.times[0, : panel.end][np.isnan(panel.target[row])])


@pytest.mark.parametrize(
    ("period", "first", "last"),
    [
        ({"from": "2023-02", "to": "2023-03"}, "2023-02-01", "2023-03-31"),
        ({"from": date(2023, 2, 3), "to": "2023-02-04 08:00"}, "2023-02-03", "2023-02-04"),
        ({"from": "2023-04-20"}, "2023-04-20", "2023-05-01"),
    ],
)
def test_a_period_includes_both_its_ends_and_never_moves_the_horizon(period, first, last):
    panel = read(SHOPS, series="shop", exclude=[period | {"series": "b"}]).data
    assert blank_times(panel, 1).tolist() == pd.date_range(first, last).tolist()
    assert (len(blank_times(panel)), panel.ended) == (0, set())
    assert horizon_of(panel)[0] == "2023-05-02T00:00:00"


@pytest.mark.parametrize("joined", [False, True])
def test_a_flag_blanks_its_rows_and_is_no_feature(joined):
    join = [{"source": SHOPS.query("out == 'yes'")[["shop", "t", "out"]], "frequency": "D"}]
    frame = SHOPS.drop(columns="out") if joined else SHOPS
    loaded = read(frame, series="shop", exclude=[{"where": "out"}], join=join * joined)
    assert (blank_times(loaded.data).day.tolist(), loaded.data.inputs) == ([5] * 4, {})
    assert "by entry 1 of `data.exclude`: 4." in notes(loaded)


def test_a_lockdown_gives_the_forecast_of_a_file_blanked_by_hand():
    frame = demand(96, "MS", "2015-01")
    lockdown = frame["t"].between("2020-03", "2021-05")
    keys = {"time": "t", "target": "y", "horizon": 3}
    model = Forecaster("linear", exclude=[{"from": "2020-03", "to": "2021-05"}], **keys)
    excluded = model.fit(frame.assign(y=frame["y"].mask(lockdown, 1))).predict()
    by_hand = Forecaster("linear", **keys).fit(frame.assign(y=frame["y"].mask(lockdown))).predict()
    np.testing.assert_allclose(excluded.mean, by_hand.mean)
    assert not model.backtest(frame).rows["time"].between("2020-03", "2021-05").any()


def test_a_long_exclusion_up_to_today_leaves_earlier_origins_to_score():
    model = Forecaster("naive", time="t", target="y", exclude=[{"from": "2023-06"}])
    assert model.backtest(demand(300)).rows["time"].max() == pd.Timestamp("2023-05-31")


def test_new_rows_of_a_fitted_model_are_excluded_too(tmp_path):
    model = Forecaster("naive", time="t", target="y", series="shop", exclude=[{"where": "out"}])
    model.fit(SHOPS[SHOPS["t"] < "2023-04-01"]).save(tmp_path / "model")
    newer = SHOPS[SHOPS["t"].between("2023-04-01", "2023-04-07")]
    newer = newer.assign(y=newer["y"].mask(newer["out"] == "yes", 0))
    assert Forecaster.load(tmp_path / "model").predict(newer).point.min() >= 500


def test_the_gate_takes_excluded_actuals_as_arrived_whatever_their_size():
    frame = SHOPS.assign(y=SHOPS["y"].mask(SHOPS["t"] >= "2023-04", SHOPS["y"] / 1000))
    exclude = [{"from": "2023-04"}]
    good, new = (
        read(frame[frame["t"] <= last], series="shop", exclude=exclude).data
        for last in ("2023-04-29", "2023-04-30")
    )
    assert validated(new, good).alerts == ()
    wider = read(frame, series="shop", exclude=[*exclude, {"to": "2023-02"}]).data
    assert validated(wider, new).alerts == ()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"from": "2023-05", "to": "2023-02"}, "is after `to`"),
        ({"form": "2023-05"}, "Did you mean 'from'"),
        ({"from": "March"}, "not like 2020, 2020-03"),
        ({"from": 2000}, "leaves out every actual"),
        ({"where": "stockout"}, "no column 'stockout'"),
        ({"from": "2023-03", "series": "aa"}, "names the series 'aa'"),
    ],
)
def test_a_wrong_entry_is_named(entry, message):
    with pytest.raises(InputError, match=message):
        read(SHOPS, series="shop", exclude=[entry])
