"""What every model makes of outliers, launches, shifts of level and single days that recur."""

import holidays
import numpy as np
import pandas as pd
import pytest

from nightcast import Forecaster
from nightcast.config.model import ModelSpec
from nightcast.features.context import FeatureContext
from nightcast.models.pipeline import Pipeline
from shops import panel_of

WEEK = np.array([50.0, 48, 50, 55, 62, 75, 35])
MODELS = ["hybrid", "linear", "ets"]


def usual(days):
    return np.resize(WEEK, days)


def noisy(days, seed=0):
    return usual(days) + np.random.default_rng(seed).normal(0, 1.5, days)


def forecast(model, target, country=None, **fields):
    context = FeatureContext.of(panel_of(target, **fields), country)
    pipeline = Pipeline(ModelSpec.model_validate(model), 0).fit(context)
    return pipeline.predict(context, np.array([context.panel.end]))[0, 0]


def published(model, **series):
    frames = [
        pd.DataFrame({"sku": sku, "day": pd.date_range("2024-01-01", periods=len(y)), "sold": y})
        for sku, y in series.items()
    ]
    keys = {"time": "day", "series": "sku", "target": "sold", "horizon": 7}
    forecaster = Forecaster(model, backtest={"origins": 4, "refit_every": 4}, **keys)
    return forecaster.fit(pd.concat(frames)).predict().to_frame().set_index("series")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("age", "value"), [(1, 4000), (4, 400), (90, 1e6), (3, -9999)])
def test_an_outlier_does_not_move_the_forecast(model, age, value):
    sold = noisy(210)
    sold[-age] = value
    np.testing.assert_allclose(forecast(model, sold), WEEK, rtol=0.12)


def test_a_closure_on_the_last_day_does_not_lower_the_hybrids_week():
    random = np.random.default_rng(0)
    sold = usual(700) * np.exp(np.cumsum(random.normal(0, 0.01, 700)))
    closed = np.append(sold[:-1], sold[-1] / 5)
    np.testing.assert_allclose(forecast("hybrid", closed), forecast("hybrid", sold), rtol=0.1)


def test_an_outlier_does_not_widen_the_interval():
    sold = noisy(210)
    sold[-3] = 4000
    rows = published("linear", a=sold)
    assert ((rows["upper"] - rows["lower"]) / WEEK).max() < 0.3


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("age", [5, 16])
@pytest.mark.parametrize(("factor", "offset"), [(1, 90), (2.5, 0), (0.4, 0)])
def test_a_lasting_step_is_followed(model, age, factor, offset):
    sold = noisy(210)
    sold[-age:] = sold[-age:] * factor + offset
    np.testing.assert_allclose(forecast(model, sold), WEEK * factor + offset, rtol=0.12)


def test_a_step_in_hourly_data_is_followed():
    day = 60 + 40 * np.sin(np.arange(24) / 24 * 2 * np.pi)
    sold = np.tile(day, 84) + np.random.default_rng(0).normal(0, 3, 84 * 24)
    sold[-110:] += 150
    found = forecast("linear", sold, frequency="h", seasons=(24, 168), horizon=24)
    np.testing.assert_allclose(found, day + 150, rtol=0.05)


@pytest.mark.parametrize("model", ["hybrid", "linear"])
@pytest.mark.parametrize("age", [8, 21])
def test_a_series_is_forecast_as_if_the_zeros_before_its_launch_were_absent(model, age):
    new, is_launched = noisy(210, seed=1), np.arange(210) >= 210 - age
    zeros, absent = (
        published(model, old=noisy(210), new=np.where(is_launched, new, before)).loc["new"]
        for before in (0, np.nan)
    )
    np.testing.assert_allclose(zeros["forecast"], absent["forecast"], rtol=0.05)
    assert zeros["model"].equals(absent["model"])
    widths = [(rows["upper"] - rows["lower"]).mean() for rows in (zeros, absent)]
    assert 2 < widths[0] < 1.2 * widths[1]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("day", ["is_month_start", "is_month_end"])
def test_a_spike_on_one_day_of_each_month_is_forecast(model, day):
    factor = np.where(getattr(pd.date_range("2024-01-01", periods=308), day), 3, 1)
    found = forecast(model, (noisy(308) * factor)[:301])
    assert factor[301:].max() == 3
    np.testing.assert_allclose(found, WEEK * factor[301:], rtol=0.12)


@pytest.mark.parametrize("model", MODELS)
def test_a_festival_has_its_own_effect_on_a_weekend_too(model):
    days, calendar = pd.date_range("2018-01-01", "2024-02-11"), holidays.KR(language="en_US")
    factor = np.array([0.3 if "Korean New Year" in calendar.get(day, "") else 1 for day in days])
    sold = (noisy(len(days)) * factor)[:-7]
    assert (factor[-2:] == 0.3).all()
    found = forecast(model, sold, "KR", start="2018-01-01")
    np.testing.assert_allclose(found[[0, 1, 5]], (WEEK * factor[-7:])[[0, 1, 5]], rtol=0.2)


def test_three_hundred_useless_columns_change_little():
    random = np.random.default_rng(0)
    known = {f"x{number}": random.normal(size=(1, 217)) for number in range(300)}
    effect = 6 * known["x17"][0]
    found = forecast("hybrid", noisy(210) + effect[:210], known=known)
    assert np.abs(found - WEEK - effect[210:]).mean() < 1.5


def test_origins_after_a_fit_see_no_later_shock():
    sold = np.array([noisy(140, seed) for seed in range(3)])
    sold[0, 103], sold[1, 108:], sold[2, :110] = 5000, sold[1, 108:] * 3, 0
    context, origins = FeatureContext.of(panel_of(sold)), np.arange(100, 134, 3)
    model = Pipeline(ModelSpec.model_validate("linear"), 0).fit(context.known_at(100))
    alone = [
        model.predict(FeatureContext.of(panel_of(sold[:, :origin])), np.array([origin]))
        for origin in origins
    ]
    np.testing.assert_allclose(model.predict(context, origins), np.concatenate(alone, axis=1))


def test_forecasts_and_bounds_stay_within_the_jobs_bounds():
    days = pd.date_range("2024-01-01", periods=140)
    frame = pd.DataFrame({"day": days, "full": np.minimum(noisy(140) * 1.7, 100)})
    keys = {"time": "day", "target": "full", "horizon": 7, "quantiles": [0.99]}
    free, held = (
        Forecaster("hybrid", bounds=bounds, **keys).backtest(frame).forecasts()
        for bounds in ([None, None], [0, 100])
    )
    assert free["upper"].max() > 100
    assert held[["forecast", "upper", "mean", "q0.99"]].max(axis=None) <= 100
