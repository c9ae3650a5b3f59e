import numpy as np
import pytest
from scipy import stats

from nightcast.backtesting.intervals import (
    ErrorPredictors,
    ErrorSizes,
    conformal_quantile,
    mean_factor,
    mean_mixing,
    offsets_of,
    stretch_factors,
)
from nightcast.models.distribution import LEVELS, Distribution

ALONE = np.ones((1, 1, 1, 1))
LONG_HISTORY = np.array(10**9)


def fitted(predictors, actual):
    sizes = ErrorSizes.of(predictors, actual)
    offsets = offsets_of(sizes.predict(predictors), LONG_HISTORY)
    return sizes, stretch_factors(offsets, actual - predictors.forecast)


def bounds(intervals, predictors, coverage=0.8):
    sizes, stretch = intervals
    offsets = offsets_of(sizes.predict(predictors), LONG_HISTORY) * stretch
    found = Distribution.of(predictors.forecast[..., None] + offsets, -np.inf, np.inf, False)
    levels = (1 - coverage) / 2, (1 + coverage) / 2
    return (found.quantile(level).reshape(predictors.forecast.shape) for level in levels)


def draw(seed, origins):
    """Skewed errors that grow with the forecast and the step, and differ by series."""
    random = np.random.default_rng(seed)
    forecast = random.uniform(10, 200, (2, origins, 12))
    size = np.sqrt(forecast * np.arange(1, 13)) * np.array([0.2, 2])[:, None, None]
    actual = forecast + size * (random.gamma(4, 0.5, forecast.shape) - 1.8)
    return ErrorPredictors.of(forecast[None], ALONE, np.full((2, origins, 1), 100.0)), actual


def coverage_by_seed(coverage, width):
    """[seed, series, half of the horizon], of intervals scaled to `width` times their own."""
    shares = []
    for seed in range(0, 80, 2):
        predictors, actual = draw(seed + 1, 200)
        lower, upper = bounds(fitted(*draw(seed, 100)), predictors, coverage)
        scaled = predictors.forecast + (actual - predictors.forecast) / width
        shares.append(((lower <= scaled) & (scaled <= upper)).reshape(2, -1, 2, 6).mean((1, 3)))
    return np.array(shares)


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.95])
def test_new_actuals_are_covered_as_asked(coverage):
    """Within three standard errors over seeds."""
    shares = coverage_by_seed(coverage, 1).mean(axis=(1, 2))
    assert shares.mean() == pytest.approx(coverage, abs=3 * shares.std() / np.sqrt(len(shares)))


@pytest.mark.parametrize("coverage", [0.5, 0.8, 0.95])
def test_each_series_and_half_of_the_horizon_has_the_right_width_within_15_percent(coverage):
    """Conformal intervals promise no coverage per group. Here true widths differ up to 17-fold."""
    assert (coverage_by_seed(coverage, 0.85).mean(axis=0) < coverage).all()
    assert (coverage_by_seed(coverage, 1.15).mean(axis=0) > coverage).all()


def test_bounds_widen_with_step_and_forecast_and_lean_with_the_errors():
    calibration = fitted(*draw(0, 100))
    forecast = np.array([50.0, 150])[:, None] * np.ones((2, 2, 12))
    lower, upper = bounds(
        calibration, ErrorPredictors.of(forecast[None], ALONE, np.full((2, 2, 1), 100.0))
    )
    assert (np.diff(upper - lower, axis=1) > 0).all()
    assert (np.diff(upper - lower, axis=2) > 0).all()
    assert (upper - forecast > forecast - lower).all()


def test_a_forecast_that_never_erred_has_no_width():
    predictors, _ = draw(0, 5)
    lower, upper = bounds(fitted(predictors, predictors.forecast), predictors)
    np.testing.assert_array_equal(lower, upper)


def test_the_quantile_has_the_finite_sample_correction():
    assert conformal_quantile(np.arange(1.0, 11), 0.8) == 9


def test_offsets_are_laplace_and_wider_for_a_young_series():
    spread = np.full((1, 1, 1), 2.0)
    old, young = offsets_of(spread, LONG_HISTORY), offsets_of(spread, np.array(2))
    np.testing.assert_allclose(old.ravel(), stats.laplace(0, 2).ppf(LEVELS), atol=1e-6)
    assert young[..., -1] > 1.5 * old[..., -1]


def test_many_origins_calibrate_the_width_and_one_does_so_only_in_part():
    errors = np.random.default_rng(0).laplace(0, 2, (50, 200, 4))
    errors[::3, ::2] = np.nan
    offsets = offsets_of(np.ones(errors.shape), LONG_HISTORY)
    tails = np.abs(LEVELS - 0.5) > 0.25
    np.testing.assert_allclose(stretch_factors(offsets, errors)[tails], 2, rtol=0.06)
    assert 1 < stretch_factors(offsets[:, :1], errors[:, :1])[2] < 1.3
    np.testing.assert_array_equal(stretch_factors(offsets, errors * np.nan), 1)


def test_only_a_recurring_bias_of_the_mean_is_corrected():
    means = np.ones((3, 100, 2))
    assert mean_factor(means, 1.2 * means) == pytest.approx(1.2, rel=0.01)
    one_shock = means[:, :4] * np.array([1, 0.9, 1, 1.5])[:, None]
    assert mean_factor(means[:, :4], one_shock) < 1.03


def test_the_median_replaces_a_mean_whose_distance_from_it_is_noise():
    random = np.random.default_rng(0)
    medians = random.uniform(5, 15, (400, 20, 5))
    means = 1.2 * medians + random.normal(0, 2, medians.shape)
    of_median, of_mean = mean_mixing(medians, means, random.normal(1.2 * medians, 3))
    assert of_mean < 0.2
    assert (of_median * medians + of_mean * means).sum() == pytest.approx(means.sum())
    assert mean_mixing(medians, means, random.normal(means, 3)) == (0, 1)
