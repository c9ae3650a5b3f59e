import numpy as np
import pytest

from nightcast.backtesting.intervals import Calibration, Outlook, conformal_quantile

ALONE = np.ones((1, 1, 1, 1))


def draw(seed, origins):
    """Skewed errors that grow with the forecast and the step, and differ by series."""
    random = np.random.default_rng(seed)
    forecast = random.uniform(10, 200, (2, origins, 12))
    size = np.sqrt(forecast * np.arange(1, 13)) * np.array([0.2, 2])[:, None, None]
    actual = forecast + size * (random.gamma(4, 0.5, forecast.shape) - 1.8)
    return Outlook.of(forecast[None], ALONE, np.full((2, origins, 1), 100.0)), actual


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.95])
def test_new_actuals_are_covered_as_asked_in_each_series_and_part_of_the_horizon(coverage):
    calibration = Calibration.of(*draw(0, 100), coverage)
    outlook, actual = draw(1, 1000)
    lower, upper = calibration.bounds(outlook)
    inside = ((lower <= actual) & (actual <= upper)).reshape(2, -1, 2, 6).mean(axis=(1, 3))
    np.testing.assert_allclose(inside, coverage, atol=0.07)


def test_bounds_widen_with_step_and_forecast_and_lean_with_the_errors():
    calibration = Calibration.of(*draw(0, 100), 0.8)
    forecast = np.array([50.0, 150])[:, None] * np.ones((2, 2, 12))
    lower, upper = calibration.bounds(Outlook.of(forecast[None], ALONE, np.full((2, 2, 1), 100.0)))
    assert (np.diff(upper - lower, axis=1) > 0).all()
    assert (np.diff(upper - lower, axis=2) > 0).all()
    assert (upper - forecast > forecast - lower).all()


def test_a_forecast_that_never_erred_has_no_width():
    outlook, _ = draw(0, 5)
    lower, upper = Calibration.of(outlook, outlook.forecast, 0.8).bounds(outlook)
    np.testing.assert_array_equal(lower, upper)


def test_the_quantile_has_the_finite_sample_correction():
    assert conformal_quantile(np.arange(1.0, 11), 0.8) == 9
