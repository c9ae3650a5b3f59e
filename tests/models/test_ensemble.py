import numpy as np
import pytest

from nightcast.config.model import ModelSpec
from nightcast.errors import InputError
from nightcast.models.catalog import instantiate
from nightcast.models.weights import member_weights

ACTUALS = np.zeros((2, 28, 3))


def weigh(forecasts, actuals, squared):
    return member_weights(forecasts, actuals, np.array([[2.0], [1.0]]), squared)


def test_each_series_follows_the_member_that_served_it():
    forecasts = np.array([[1.0, 3], [3, 1]])[:, :, None, None] + ACTUALS
    weights = weigh(forecasts, ACTUALS, squared=False)[:, :, 0, 0]
    np.testing.assert_allclose(weights, np.eye(2), atol=0.01)
    np.testing.assert_allclose(weights.sum(axis=0), 1)


def test_a_series_without_errors_follows_the_others():
    forecasts = np.array([3.0, 1])[:, None, None, None] + ACTUALS
    actuals = ACTUALS + np.array([0, np.nan])[:, None, None]
    assert weigh(forecasts, actuals, squared=False)[1, 1].item() > 0.99


def test_the_order_decides_between_members_without_errors():
    weights = weigh(np.array([ACTUALS, ACTUALS]), ACTUALS, squared=False)
    np.testing.assert_allclose(weights[:, 0].ravel(), [2 / 3, 1 / 3])


def test_a_squared_metric_favours_the_mean_and_an_absolute_one_the_median():
    actuals = np.resize([0.0, 0, 0, 4], (1, 20, 4))
    median_and_mean = np.array([0 * actuals, 0 * actuals + 1])
    assert weigh(median_and_mean, actuals, squared=False).argmax() == 0
    assert weigh(median_and_mean, actuals, squared=True).argmax() == 1


@pytest.mark.parametrize("members", [[], "hybrid", ["naive", "naive"], ["ensemble"], [3], 3])
def test_wrong_members_are_refused(members):
    with pytest.raises(InputError, match="list of models"):
        instantiate(ModelSpec(name="e", model="ensemble", params={"members": members}), 0, True)
