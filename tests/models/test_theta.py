import numpy as np
from statsmodels.tsa.forecasting.theta import ThetaModel

from nightcast.features.context import FeatureContext
from nightcast.models.theta import Theta
from shops import panel_of


def forecast(target, **fields):
    context = FeatureContext.of(panel_of(target, **fields))
    return Theta().fit(context).predict(context, np.array([len(target)]))[0, 0]


def test_it_agrees_with_statsmodels_on_a_trending_seasonal_series():
    months = np.arange(96)
    level = 200 + np.random.default_rng(0).normal(2, 2, 96).cumsum()
    target = level * (1 + 0.3 * np.sin(months * np.pi / 6))
    expected = ThetaModel(target, period=12).fit().forecast(12)
    result = forecast(target, frequency="MS", seasons=(12,), horizon=12)
    np.testing.assert_allclose(result, expected, rtol=0.02)


def test_the_drift_is_half_the_linear_slope():
    target = 100 + np.random.default_rng(0).normal(3, 1, 30).cumsum()
    result = forecast(target, frequency="YS", seasons=(1,))
    np.testing.assert_allclose(np.diff(result), np.polyfit(np.arange(30), target, 1)[0] / 2)
