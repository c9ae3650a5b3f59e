"""The contract that every model in the catalog keeps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from nightcast import backtest
from nightcast.config.model import ModelSpec
from nightcast.data.load import load
from nightcast.data.table import Table
from nightcast.features.context import FeatureContext
from nightcast.models.catalog import MODELS
from nightcast.models.pipeline import Pipeline, TablePipeline
from shops import CATALOG, panel_of, shop_frame, shop_job

FORECASTERS = [name for name in CATALOG if name != "ensemble"]
ORIGINS = np.array([100, 107, 113])


def build(name):
    return Pipeline(ModelSpec.model_validate(name), seed=1)


@pytest.fixture(scope="module")
def context():
    return FeatureContext.of(load(shop_job(), shop_frame(120)).data, "US")


@pytest.fixture(scope="module", params=FORECASTERS)
def fitted(request, context):
    model = build(request.param).fit(context.known_at(ORIGINS[0]))
    return request.param, model, model.predict(context, ORIGINS)


def test_every_series_origin_and_step_is_forecast(fitted):
    assert fitted[2].shape == (3, len(ORIGINS), 7)
    assert np.isfinite(fitted[2]).all()


def test_the_same_seed_gives_the_same_numbers(fitted, context):
    name, _, forecast = fitted
    again = build(name).fit(context.known_at(ORIGINS[0])).predict(context, ORIGINS)
    np.testing.assert_array_equal(again, forecast)


def test_a_pickled_model_forecasts_the_same(fitted, context):
    _, model, forecast = fitted
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict(context, ORIGINS), forecast)


def test_origins_forecast_together_are_as_if_forecast_alone(fitted, context):
    _, model, forecast = fitted
    alone = [model.predict(context.known_at(origin), np.array([origin])) for origin in ORIGINS]
    np.testing.assert_allclose(np.concatenate(alone, axis=1), forecast, rtol=1e-6)


@pytest.mark.parametrize("name", FORECASTERS)
@pytest.mark.parametrize("value", [0.0, 40.0, -40.0])
def test_a_constant_series_stays_constant(name, value):
    context = FeatureContext.of(panel_of(np.full(60, value), horizon=2))
    forecast = build(name).fit(context).predict(context, np.array([60]))
    np.testing.assert_allclose(forecast, value, atol=0.5)


@pytest.mark.parametrize("name", ["naive", *(n for n in CATALOG if MODELS[n].features)])
def test_a_table_model_is_seeded_and_can_be_pickled(name):
    x = np.random.default_rng(0).random(80)
    table = Table(3 * x + np.sin(40 * x), {"x": x})
    first, second = (TablePipeline(ModelSpec.model_validate(name), 1).fit(table) for _ in range(2))
    copy = pickle.loads(pickle.dumps(second))
    np.testing.assert_array_equal(copy.predict(table), first.predict(table))


def test_a_model_that_fails_is_ranked_last_and_stops_no_other():
    broken = {"name": "broken", "model": "sklearn.linear_model.Ridge", "params": {"alpha": -1}}
    board = backtest(shop_job(models=[broken, "naive", "linear"]), data=shop_frame(120))
    assert [result.name for result in board.results] == ["linear", "naive", "broken"]
    assert "alpha" in board["broken"].error
    assert set(board.forecasts()["model"]) == {"linear", "naive"}


def test_a_regressor_named_by_import_path_predicts_as_scikit_learn_does():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 2)), columns=["a", "b"])
    target = (20 + frame @ [2, -1] + random.normal(size=60)).to_numpy()
    spec = ModelSpec(
        model="sklearn.linear_model.Ridge", params={"alpha": 30}, features={"scale": "none"}
    )
    table = Table(target, {name: frame[name].to_numpy() for name in frame})
    np.testing.assert_allclose(
        TablePipeline(spec, 0).fit(table).predict(table),
        Ridge(alpha=30).fit(frame, target).predict(frame),
    )
