"""The published distribution and mean, on panels whose law is known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nightcast import Forecaster
from nightcast.backtesting.cache import BacktestCache
from nightcast.backtesting.candidates import candidates
from nightcast.backtesting.planning import make_plan
from nightcast.backtesting.series_state import SeriesState
from nightcast.data.load import load
from nightcast.features.context import FeatureContext
from nightcast.models.members import HYBRIDS
from nightcast.models.pipeline import Pipeline

COLUMNS = ["forecast", "lower", "upper", "mean", "q0.95"]


def frame_of(target, frequency="MS", **known):
    times = pd.date_range("2015-01-01", periods=target.shape[1], freq=frequency)
    names = [f"item {number:03}" for number in range(len(target))]
    index = pd.MultiIndex.from_product([names, times], names=["item", "time"])
    columns = {name: values.ravel() for name, values in {"sold": target, **known}.items()}
    return pd.DataFrame(columns, index).reset_index()


def forecaster(model="ensemble", origins=2, horizon=3, **keys):
    keys |= {"backtest": {"origins": origins, "refit_every": 2}, "quantiles": [0.95]}
    return Forecaster(model, time="time", target="sold", series="item", horizon=horizon, **keys)


def lumpy(series=80, steps=40):
    random = np.random.default_rng(0)
    return 1.0 * random.negative_binomial(
        random.uniform(0.1, 0.5, (series, 1)), 0.3, (series, steps)
    )


@pytest.mark.parametrize("model", ["ensemble", "xgboost", "ets"])
def test_intermittent_demand_gets_a_median_of_zero_and_a_mean_that_adds_up(model):
    rows = forecaster(model, origins=4).backtest(frame_of(lumpy())).forecasts()
    assert rows["forecast"].median() < 0.25
    assert rows["mean"].sum() == pytest.approx(rows["actual"].sum(), rel=0.12)
    assert 0.93 < (rows["actual"] <= rows["q0.95"]).mean() < 0.98


@pytest.mark.parametrize("unit", [1_000, 1_000.37])
def test_the_interval_of_large_rare_orders_starts_at_zero(unit):
    rows = forecaster().backtest(frame_of(unit * lumpy(10))).forecasts()
    assert (rows["lower"] == 0).mean() > 0.95


def test_rare_sales_get_the_quantile_of_their_poisson_distribution():
    sold = 1.0 * np.random.default_rng(0).poisson(0.3, (1, 200))
    forecast = forecaster("linear", 10, 2).fit(frame_of(sold, "D")).predict()
    assert np.abs(forecast.quantile(0.95) - stats.poisson(0.3).ppf(0.95)).max() <= 1


@pytest.mark.parametrize("always_sold", [0, 20])
def test_a_closed_step_is_certain_to_be_zero(always_sold):
    is_open = 1.0 * (np.random.default_rng(1).random((80, 40)) > 0.2)
    frame = frame_of((always_sold + lumpy()) * is_open, open=is_open)
    rows = forecaster("ets", known=["open"]).backtest(frame).forecasts().merge(frame)
    assert not rows.loc[rows["open"] == 0, COLUMNS].to_numpy().any()
    assert rows.loc[rows["open"] == 1, "mean"].mean() > 0.3


def test_a_young_series_is_forecast_by_the_ensemble_with_a_wider_interval():
    sold = np.random.default_rng(0).normal(100, 10, (20, 36))
    sold[:5, :-2] = np.nan
    rows = forecaster().fit(frame_of(sold).dropna()).predict().to_frame()
    width, is_young = rows["upper"] - rows["lower"], rows["series"] < "item 005"
    assert set(rows["model"]) == {"ensemble"}
    assert width[is_young].mean() > 1.3 * width[~is_young].mean()


def test_the_default_field_holds_the_models_that_suit_the_data():
    job = forecaster(None).job
    monthly = load(job, frame_of(lumpy(3))).data
    hourly = load(job, frame_of(lumpy(1, 5_000), "h")).data
    assert {spec.name for spec in candidates(job, data=monthly)}.symmetric_difference(
        spec.name for spec in candidates(job, data=hourly)
    ) == {"ets", "theta", "global", "hybrid"}
    assert [spec.name for spec in candidates(job, ["hybrid"], monthly)] == ["hybrid"]


def test_the_backtest_is_what_is_published_while_the_members_change(monkeypatch):
    def members_for(steps_per_day, actuals):
        return {"ets": 1.0} if actuals[0] < 190 else {"theta": 2.0, "smoothing": 1.0}

    monkeypatch.setattr("nightcast.models.members.members_for", members_for)
    frame = frame_of(np.random.default_rng(0).normal(100, 10, (16, 200)))
    model = forecaster(origins=4)
    published = model.backtest(frame).forecasts().groupby("origin")
    for (origin, rows), first in zip(list(published)[::2], ["ets", "theta"], strict=True):
        model.fit(frame[frame["time"] < origin])
        assert model.fits_[()].model.members[0].name == first
        np.testing.assert_allclose(model.predict().to_frame()[COLUMNS], rows[COLUMNS], rtol=1e-6)


def test_learned_quantiles_come_back_from_the_cache(tmp_path):
    job = forecaster().job
    plan = make_plan(job, candidates(job), load(job, frame_of(lumpy(10))).data)
    cache = BacktestCache(plan, tmp_path)
    fresh = plan.rank(cache.complete(plan.run_folds(cache.pending)))
    again = BacktestCache(plan, tmp_path)
    assert not again.pending
    pd.testing.assert_frame_equal(plan.rank(again.complete([])).forecasts(), fresh.forecasts())


def test_an_ensemble_stored_by_the_first_release_keeps_its_members(tmp_path):
    frame = frame_of(np.random.default_rng(0).normal(100, 10, (2, 40)))
    forecaster().fit(frame).save(tmp_path)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["chooses_members"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    hybrids = forecaster({"model": "ensemble", "params": {"members": list(HYBRIDS)}}).fit(frame)
    np.testing.assert_array_equal(
        Forecaster.load(tmp_path).predict().point, hybrids.predict().point
    )


def shared_forecast(name, sample, others):
    """The calibration and the forecast of `others`, from a model and a backtest of `sample`."""
    job = forecaster(name, origins=4).job
    plan = make_plan(job, candidates(job), load(job, frame_of(sample).dropna()).data)
    past = FeatureContext.of(load(job, frame_of(others).dropna()).data)
    calibration, end = plan.calibrate().for_series(past, job), np.array([past.panel.end])
    fits = [Pipeline(m, 0).fit(past, Pipeline(m, 0).fit(plan.context)) for m in calibration.members]
    knots = [fit.knots(past, end) for fit in fits]
    return calibration, calibration.apply(knots, SeriesState.of(past, end, job), job)


def test_series_without_a_backtest_get_intervals_as_wide_as_their_own_noise():
    random = np.random.default_rng(0)
    noise = np.exp(random.uniform(np.log(0.02), np.log(0.2), (300, 1)))
    sold = random.lognormal(5, 1, (300, 1)) * (1 + noise * random.normal(size=(300, 63)))
    found = shared_forecast("ets", sold[:80, :60], sold[80:, :60])[1]
    actual, is_noisy = sold[80:, 60:].ravel(), np.repeat(noise[80:] > 0.063, 3)
    inside = (found.quantile(0.1) <= actual) & (actual <= found.quantile(0.9))
    assert 0.74 < inside[is_noisy].mean() < 0.88
    assert 0.74 < inside[~is_noisy].mean() < 0.88


def test_kinds_of_series_that_the_sample_lacks_keep_their_rules():
    random = np.random.default_rng(0)
    others = np.vstack([lumpy(30), np.full(40, 7.0), random.normal(100, 10, (2, 40))])
    others[-1, :-2] = np.nan
    members = {"model": "ensemble", "params": {"members": ["linear", "global"]}}
    calibration, found = shared_forecast(members, random.normal(100, 10, (20, 40)), others)
    of_linear, width = calibration.weights[0].ravel(), found.quantile(0.9) - found.quantile(0.1)
    assert np.median(of_linear[:30]) == of_linear[-1] == 0 < of_linear[-2]
    assert found.mean[:90].mean() == pytest.approx(others[:30].mean(), rel=0.25)
    assert width[90:93].max() < 0.1
    assert width[-3:].mean() > width[-6:-3].mean() > 10


def test_the_mean_of_a_squared_loss_model_is_corrected_for_a_bias_that_recurs():
    days = pd.date_range("2023-01-02", periods=500)
    frame = pd.DataFrame({"day": days, "units": np.random.default_rng(0).poisson(100, 500)})
    params = {"strategy": "constant", "constant": 0.8}  # Of the recent level.
    low = {"name": "low", "model": "sklearn.dummy.DummyRegressor", "params": params}
    rows = Forecaster(low, time="day", target="units").backtest(frame).forecasts()
    sums = rows[["forecast", "mean"]].sum() / rows["actual"].sum()
    assert sums.tolist() == pytest.approx([0.8, 1.0], abs=0.03)
