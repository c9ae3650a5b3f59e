import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from nightcast.features.context import FeatureContext
from nightcast.models.gaussian_process.kernels import Kernel, KernelWindow
from nightcast.models.gaussian_process.model import (
    GaussianProcess,
    _fit_weights,
    _forecast,
    _standardised,
)
from shops import panel_of

STEPS = np.arange(307.0)


def forecast(target, **fields):
    context = FeatureContext.of(panel_of(target, **fields))
    return GaussianProcess().fit(context).predict(context, np.array([context.panel.end]))[0, 0]


def window_of(actual, *by_lag):
    lags = np.abs(np.arange(len(STEPS))[:, None] - np.arange(len(actual)))
    return KernelWindow(actual, lags, [Kernel(values) for values in by_lag])


def test_the_forecast_is_scikit_learns_posterior_mean():
    actual = 10 + np.sin(STEPS[:300] / 9)
    values, restore = _standardised(actual)
    peer = GaussianProcessRegressor(Matern(20, nu=0.5), alpha=1e-3, optimizer=None)
    expected = peer.fit(STEPS[:300, None], values).predict(STEPS[300:, None])
    found = _forecast(window_of(actual, np.exp(-STEPS / 20)), np.ones(1))
    np.testing.assert_allclose(found, restore(expected), rtol=1e-4)


def test_the_weights_are_the_shares_of_the_variance():
    random = np.random.default_rng(0)
    actual = random.normal(size=300) + np.resize(np.sqrt(2) * np.sin(np.arange(6) * np.pi / 3), 300)
    noise, season, level = _fit_weights(
        window_of(actual, 1.0 * (STEPS == 0), 1.0 * (STEPS % 6 == 0), np.exp(-STEPS / 20))
    )
    np.testing.assert_allclose([noise, season], 0.5, atol=0.15)
    assert level < min(noise, season) / 4


def test_a_known_columns_effect_is_followed_across_gaps_and_a_spike():
    random = np.random.default_rng(0)
    load = random.normal(size=307)
    price = 50 + 5 * load + random.normal(0, 0.3, 307)
    target = np.where(random.random(300) < 0.1, np.nan, price[:300])
    target[-2] = 200
    assert np.abs(forecast(target, known={"load": load[None]}) - price[300:]).mean() < 1


@pytest.mark.parametrize("value", [0.0, -3.0, 1e12])
def test_a_constant_stays_so(value):
    np.testing.assert_array_equal(forecast(np.full(40, value)), value)
