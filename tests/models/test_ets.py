import numpy as np
import pytest
from statsmodels.tsa.holtwinters import Holt

from nightcast.features.context import FeatureContext
from nightcast.models.ets import ETS, holt, linear_slope
from shops import panel_of

WEEK = np.array([100.0, 95, 100, 105, 120, 140, 70])


def forecast(target, **fields):
    context = FeatureContext.of(panel_of(target, **fields))
    return ETS().fit(context).predict(context, np.array([context.panel.end]))[:, 0]


def weeks(count=15, noise=3.0):
    return np.tile(WEEK, count) + np.random.default_rng(0).normal(0, noise, 7 * count)


def one_step_forecasts(values, alpha=0.4, beta=0.2, phi=0.9):
    states = holt(values[None], 1.0, np.array([10 + phi]), np.array([phi]), alpha, beta, phi)
    return np.array([level[0] for level, _ in states])


@pytest.mark.parametrize("alpha, beta, phi", [(0.4, 0.2, 0.9), (0.1, 0.0, 0.98), (1.0, 0.3, 0.85)])
def test_the_recursion_is_statsmodels_damped_holt(alpha, beta, phi):
    values = 10 + np.random.default_rng(0).normal(0.5, 1, 40).cumsum()
    start = {"initialization_method": "known", "initial_level": 10, "initial_trend": 1}
    fitted = Holt(values, damped_trend=True, **start).fit(
        alpha, beta, damping_trend=phi, optimized=False
    )
    np.testing.assert_allclose(
        one_step_forecasts(values, alpha, beta, phi), fitted.predict(0, len(values))
    )


def test_a_gap_counts_as_its_own_forecast_and_a_late_start_as_nothing():
    values = np.array([11.0, 13, np.nan, 12, 15])
    forecasts = one_step_forecasts(values)
    filled = np.where(np.isnan(values), forecasts[:-1], values)
    np.testing.assert_allclose(forecasts, one_step_forecasts(filled))
    np.testing.assert_allclose(one_step_forecasts(np.r_[np.nan, np.nan, values])[2:], forecasts)


def test_the_slope_is_that_of_least_squares_on_the_values_present():
    values = np.random.default_rng(0).normal(size=30).cumsum()
    values[[0, 7, 8]] = np.nan
    time = np.flatnonzero(~np.isnan(values))
    assert linear_slope(values)[0] == pytest.approx(np.polyfit(time, values[time], 1)[0])


def test_a_straight_line_is_continued():
    line = 50 + 3.0 * np.arange(26)
    result = forecast(line[:20], frequency="YS", seasons=(1,), horizon=6)
    np.testing.assert_allclose(result[0], line[20:], rtol=1e-3)


@pytest.mark.parametrize("days_ago", [1, 2, 5, 30])
def test_one_outlier_changes_little(days_ago):
    target = weeks()
    target[-days_ago] = 10_000
    np.testing.assert_allclose(forecast(target)[0], WEEK, rtol=0.06)


def test_a_level_shift_is_followed_within_five_days():
    target = weeks()
    target[-5:] += 200
    np.testing.assert_allclose(forecast(target)[0], WEEK + 200, rtol=0.15)


def test_zeros_before_a_launch_are_as_if_absent():
    sold = weeks(3)
    np.testing.assert_allclose(forecast(np.r_[np.zeros(70), sold]), forecast(sold))


def test_intermittent_demand_is_forecast_at_its_mean():
    target = np.random.default_rng(0).poisson(0.3, (200, 48))
    assert forecast(target, frequency="MS", seasons=(12,)).mean() == pytest.approx(0.3, rel=0.1)


def test_a_young_series_borrows_the_season_of_the_others():
    rng, season = np.random.default_rng(0), 1 + 0.4 * np.sin(np.arange(72) * np.pi / 6)
    target = rng.uniform(50, 500, (20, 1)) * season * rng.normal(1, 0.03, (20, 72))
    history = target[:, :60].copy()
    history[0, :-4] = np.nan
    result = forecast(history, frequency="MS", seasons=(12,), horizon=12)
    np.testing.assert_allclose(result[0], target[0, 60:], rtol=0.2)


def test_a_series_whose_price_never_moved_borrows_the_elasticity_of_the_others():
    rng = np.random.default_rng(0)
    price = rng.choice([0.7, 1.0], (20, 44), p=[0.3, 0.7])
    price[0] = np.r_[np.ones(42), 0.7, 1]
    target = 100 * price**-2 * rng.lognormal(0, 0.05, price.shape)
    result = forecast(
        target[:, :40], frequency="W", seasons=(52,), horizon=4, known={"price": price}
    )
    np.testing.assert_allclose(result[0], 100 * price[0, 40:] ** -2, rtol=0.1)


def test_the_change_between_a_young_series_first_actuals_is_not_taken_for_a_trend():
    target = np.array([10.0 + np.arange(60), [np.nan] * 58 + [5, 7]])
    context = FeatureContext.of(panel_of(target, horizon=28))
    grown, young = ETS().fit(context).predict(context, np.array([60]))[:, 0, -1]
    assert grown > 90
    assert 5 < young < 14
