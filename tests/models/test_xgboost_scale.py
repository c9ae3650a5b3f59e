"""No default may assume that the target is near 1."""

import numpy as np
import pandas as pd
import pytest
from xgboost import XGBRegressor

import nightcast
from regressions import flats, flats_job

WEEK = [10, 11, 12, 11, 14, 6, 4]
HUBER = {"objective": "reg:pseudohubererror"}
ABSOLUTE = {"relative": False}
PLAIN = {"defaults": False, "calendar": ["weekday"]}


def error_share(model, size, pattern=WEEK):
    """MAE over that of forecasting the mean, on a repeating pattern with 1% noise."""
    sold = size * np.resize(pattern, 420) * np.random.default_rng(0).normal(1, 0.01, 420)
    frame = pd.DataFrame({"day": pd.date_range("2023-01-02", periods=420), "sold": sold})
    job = {
        "name": "sales",
        "data": {"source": "sales.csv", "time": "day", "target": "sold"},
        "forecast": {"horizon": 7},
        "backtest": {"origins": 2, "refit_every": 200},
        "models": [{"name": "model", "model": "xgboost"} | model],
    }
    mae = nightcast.backtest(job, data=frame)["model"].metrics["mae"]
    return mae / np.abs(sold - sold.mean()).mean()


@pytest.mark.parametrize("size", [1e-6, 65, 1e7])
@pytest.mark.parametrize(
    "model",
    [
        {"features": ABSOLUTE},
        {"features": PLAIN},
        {"features": PLAIN | {"log_target": True}},
        {"features": PLAIN | {"linear_base": True}},
        {"features": PLAIN, "params": {"objective": "reg:squarederror"}},
        {"model": "autoregressive", "features": ABSOLUTE | {"log_target": True}},
    ],
    ids=str,
)
def test_a_target_of_any_size_is_forecast(model, size):
    assert error_share(model, size) < 0.1


def test_a_negative_target_is_forecast():
    assert error_share({"features": ABSOLUTE}, -65) < 0.1


def test_a_peak_far_above_the_recent_level_is_reached():
    hours = np.arange(24 * 120)
    sold = np.where(hours % 24 == 12, 1000, 5) * np.random.default_rng(0).normal(1, 0.01, 24 * 120)
    frame = pd.DataFrame({"hour": pd.date_range("2024-01-01", periods=len(hours), freq="h")})
    job = {
        "name": "canteen",
        "data": {"source": "meals.csv", "time": "hour", "target": "sold"},
        "backtest": {"origins": 1, "refit_every": 200},
        "forecast": {"horizon": 24},
    }
    rows = nightcast.backtest(job, data=frame.assign(sold=sold), models=["xgboost"]).forecasts()
    assert rows["forecast"].max() == pytest.approx(1000, rel=0.05)


def test_the_fewest_and_slowest_trees_that_tuning_tries_reach_a_peak():
    slow = {"params": {"n_estimators": 80, "learning_rate": 0.02}}
    # At this rate even squared loss leaves 0.98 ** 80, or a fifth, of each error.
    assert error_share(slow, 65, [1, 1, 1, 1, 1, 1, 9]) < 0.4


@pytest.mark.parametrize("params", [{}, HUBER], ids=str)
@pytest.mark.parametrize("size", [1e-8, 1e6])
def test_a_table_s_target_may_have_any_size(size, params):
    job = flats_job(models=[{"model": "xgboost", "params": params}])
    frame = flats(400).assign(rent=lambda frame: size * frame["rent"])
    assert nightcast.backtest(job, data=frame)["xgboost"].metrics["r2"] > 0.9


@pytest.mark.parametrize("size", [1e-4, 1])
def test_given_parameters_keep_the_target_s_units(size):
    frame = flats(400).assign(rent=lambda frame: size * frame["rent"])[["area", "rent"]]
    params = {"n_estimators": 5, "max_delta_step": 200 * size, "gamma": 4e6 * size**2}
    params |= {"base_score": 700 * size, "reg_alpha": 2000 * size, "max_depth": 2}
    job = flats_job(
        data={"source": "flats.csv", "target": "rent", "known": ["area"]},
        backtest={"method": "in_sample"},
        models=[{"model": "xgboost.XGBRegressor", "params": params, "features": {"scale": "none"}}],
    )
    expected = XGBRegressor(**params).fit(frame[["area"]], frame["rent"]).predict(frame[["area"]])
    found = nightcast.backtest(job, data=frame).forecasts()["forecast"]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
