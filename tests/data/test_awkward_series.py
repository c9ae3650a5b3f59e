"""Awkward data, all the way from the file to the backtest's rows."""

import numpy as np
import pandas as pd
import pytest

from exports import demand, job_for, saved, shops
from nightcast import backtest
from nightcast.config.model import FeatureSet
from nightcast.data.load import load
from nightcast.features.design import table_design
from nightcast.features.encoder import Encoder
from nightcast.files import write_csv


def forecasts(frame, models=("naive", "linear"), **data):
    return backtest(job_for(**data), data=frame, models=models).forecasts()


def test_absent_rows_are_not_scored_and_shift_no_lag():
    frame = demand(140).drop([100, 120, 135])
    rows, actual = forecasts(frame, ["naive"]), frame.set_index("t").y
    assert rows.actual.tolist() == actual[rows.time].tolist()
    last_week = actual.reindex(rows.time - pd.Timedelta(days=7)).to_numpy()
    np.testing.assert_array_equal(
        rows.forecast[~np.isnan(last_week)], last_week[~np.isnan(last_week)]
    )


def test_new_all_zero_and_ended_series_stop_nothing():
    frame = shops(steady=140, new=140, zero=140, shut=60)
    frame.loc[frame.shop == "zero", "y"] = 0
    frame = frame[(frame.shop != "new") | (frame.t > "2023-05-12")]
    rows = forecasts(frame, series="shop")
    assert set(rows.series) == {"steady", "new", "zero"}
    assert np.isfinite(rows.forecast).all()
    alone = forecasts(frame[frame.shop == "steady"], ["naive"])
    assert (
        rows.query("series == 'steady' and model == 'naive'").forecast.tolist()
        == alone.forecast.tolist()
    )


def test_a_label_unseen_in_training_gets_a_forecast():
    rows = forecasts(demand(140, sky=["sun", "rain"] * 69 + ["hail"] * 2), known="sky")
    assert (set(rows.model), np.isfinite(rows.forecast).all()) == ({"naive", "linear"}, True)


@pytest.mark.parametrize("shift", [0, -3])
def test_bounds_are_negative_only_if_history_is(shift):
    frame = demand(140).assign(y=np.random.default_rng(0).poisson(0.3, 140) + shift)
    assert (forecasts(frame).lower.min() < 0) == (shift < 0)


def test_odd_names_stay_text(tmp_path):
    names = ["<script>", "=1+1", "50%", 'say "hi"', "../up"]
    frame = shops(**dict.fromkeys(names, 70)).rename(columns={"temp": "=a/b%"})
    job = job_for(saved(frame, tmp_path / "a.csv"), series="shop", known="=a/b%")
    write_csv(backtest(job, models=["linear"]).forecasts(), tmp_path / "out.csv")
    assert set(pd.read_csv(tmp_path / "out.csv").series) == {*names, "'=1+1"} - {"=1+1"}


def test_thousands_of_labels_make_few_features():
    job = job_for(time=[], known="customer")
    table = load(job, demand(4000, customer=[f"c{n // 2}" for n in range(4000)])).data
    design = table_design(table, FeatureSet())
    assert Encoder(FeatureSet()).fit(design).transform(design).shape[1] <= 64
