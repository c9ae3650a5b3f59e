import numpy as np
import pytest
from scipy import stats

from nightcast.models.distribution import LEVELS, Distribution
from nightcast.totals.dependence import Dependence


def correlation_between_steps(deviation):
    """Of errors with a deviation of 1 and a correlation of 0.6, forecast with that deviation."""
    random = np.random.default_rng(0)
    errors = 0.6**0.5 * random.normal(size=(50, 30, 1)) + 0.4**0.5 * random.normal(size=(50, 30, 4))
    knots = np.tile(deviation * stats.norm.ppf(LEVELS), (errors.size, 1))
    return Dependence.fit(Distribution.of(knots, -np.inf, np.inf, False), errors, {}).by_lag[1:]


def test_the_correlation_between_steps_is_that_of_the_errors():
    assert correlation_between_steps(1) == pytest.approx(0.6, abs=0.05)


def test_too_wide_forecasts_get_the_errors_covariance_and_not_their_correlation():
    assert correlation_between_steps(2) == pytest.approx(0.6 / 2**2, abs=0.05)
