import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.seasonal import seasonal_decompose

from nightcast.models.decomposition.averages import average, group_mean, median, moving_average


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    return np.where(rng.random((6, 40)) < 0.2, np.nan, rng.normal(size=(6, 40)))


@pytest.mark.parametrize("axis", [0, 1])
def test_means_and_medians_skip_gaps_as_numpy_does(values, axis):
    np.testing.assert_allclose(median(values, axis), np.nanmedian(values, axis, keepdims=True))
    np.testing.assert_allclose(average(values, axis=axis), np.nanmean(values, axis, keepdims=True))


def test_group_means_are_those_of_pandas(values):
    groups = np.array([0, 1, 0, 2, 1, 0])
    expected = pd.DataFrame(values).groupby(groups).transform("mean")
    np.testing.assert_allclose(group_mean(values, groups), expected)


@pytest.mark.parametrize("span", [4, 7])
def test_the_moving_average_is_the_classical_trend(span):
    values = np.random.default_rng(0).normal(size=40)
    expected = seasonal_decompose(values, period=span).trend
    np.testing.assert_allclose(moving_average(values, span)[4:-4], expected[4:-4])
