"""What the engine asks of every model that is built on decomposed windows."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from nightcast.features.context import FeatureContext
from nightcast.models.ets import ETS
from nightcast.models.global_model.model import GlobalModel
from nightcast.models.theta import Theta
from shops import panel_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODELS = {"ets": ETS, "theta": Theta, "global": partial(GlobalModel, 10, max_rows=2_000)}
GRIDS = {"YS": (1,), "2QS": (2,), "QS": (4,), "MS": (12,), "W": (52,), "D": (7,)}
GRIDS |= {"h": (24, 168)}
END, HORIZON = 420, 30
ORIGINS = np.array([380, 391, 420])


def awkward_panel(frequency="D", end=END, horizon=HORIZON):
    """Gaps, a late start, a long silence, zeros, negatives, counts and a known column with gaps."""
    rng = np.random.default_rng(0)
    price = rng.uniform(1, 2, (8, end + horizon))
    target = 100 / price[:, :end] + rng.normal(0, 3, (8, end))
    target[0, rng.random(end) < 0.3] = np.nan
    target[1, : end - 45] = np.nan
    target[2, 10:] = np.nan
    target[3], target[4], target[5] = 0, target[4] - 70, rng.poisson(0.2, end)
    price[6, ::5] = np.nan
    fields = {"seasons": GRIDS[frequency], "horizon": horizon, "known": {"price": price}}
    return panel_of(target, frequency=frequency, **fields)


@pytest.fixture(scope="module")
def context():
    panel = awkward_panel()
    staggered = panel.times - np.array([0, 0, 0, 0, 0, 0, 3, 40], "timedelta64[D]")[:, None]
    return FeatureContext.of(replace(panel, times=staggered))


@pytest.fixture(scope="module", params=MODELS)
def fitted(request, context):
    model = MODELS[request.param]().fit(context.known_at(ORIGINS[0]))
    return request.param, model, model.predict(context, ORIGINS)


def test_a_forecast_reads_nothing_from_its_origin_on(fitted, context):
    _, model, forecast = fitted
    alone = [model.predict(context.known_at(origin), np.array([origin])) for origin in ORIGINS]
    np.testing.assert_allclose(np.concatenate(alone, axis=1), forecast, rtol=1e-6, atol=1e-9)


def test_another_fit_and_a_pickled_copy_give_the_same_numbers(fitted, context):
    name, model, forecast = fitted
    for other in (
        MODELS[name]().fit(context.known_at(ORIGINS[0])),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(other.predict(context, ORIGINS), forecast)


def test_a_series_silent_for_longer_than_the_window_keeps_its_level(fitted):
    assert (fitted[2][2] > 30).all()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("frequency", GRIDS)
@pytest.mark.parametrize("end", [1, 3, 60])
def test_every_step_is_forecast_within_reason(name, frequency, end):
    context = FeatureContext.of(awkward_panel(frequency, end, horizon=5))
    forecast = MODELS[name]().fit(context).predict(context, np.array([end]))
    assert forecast.shape == (8, 1, 5)
    assert (np.abs(forecast) < 250).all()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("value", [0.0, 40.0, -40.0])
def test_a_constant_series_stays_constant(name, value):
    context = FeatureContext.of(panel_of(np.full(60, value)))
    forecast = MODELS[name]().fit(context).predict(context, np.array([60]))
    np.testing.assert_allclose(forecast, value, atol=1e-3)


@pytest.mark.parametrize("name", ["ets", "theta"])
def test_the_units_of_the_target_do_not_matter(name):
    panel = awkward_panel()
    contexts = [FeatureContext.of(replace(panel, target=panel.target * k)) for k in (1, 1e-9)]
    large, small = (MODELS[name]().fit(c).predict(c, ORIGINS[-1:]) for c in contexts)
    np.testing.assert_allclose(small * 1e9, large, rtol=1e-6, atol=1e-6)
