import numpy as np
import pytest

from nightcast.models.weights import member_weights

PRIORS = np.array([[3.0], [1.0]])


def weights(origins, series=1, squared=False):
    """The second member errs half as much as the first, which is trusted more."""
    actuals = np.random.default_rng(0).normal(100, 10, (series, origins, 4))
    return member_weights(np.array([actuals + 2, actuals - 1]), actuals, PRIORS, squared)


def test_without_actuals_the_priors_decide():
    result = member_weights(np.ones((2, 3, 2, 4)), np.full((3, 2, 4), np.nan), PRIORS, False)
    np.testing.assert_allclose(result[:, 0].ravel(), [0.75, 0.25])


@pytest.mark.parametrize("squared", [False, True])
def test_the_better_member_gains_with_origins_and_with_series(squared):
    shares = [weights(*size, squared)[1].mean() for size in [(1, 1), (1, 50), (30, 50)]]
    assert 0.25 < shares[0] < 0.5 < shares[1] < 0.95 < shares[2]


def test_weights_sum_to_one_and_ignore_the_units_of_each_series():
    rng = np.random.default_rng(0)
    forecasts, actuals = rng.normal(size=(2, 5, 3, 4)), rng.normal(size=(5, 3, 4))
    units = 10.0 ** np.arange(-4, 6, 2)[:, None, None]
    plain = member_weights(forecasts, actuals, PRIORS, False)
    np.testing.assert_allclose(plain.sum(axis=0), 1)
    np.testing.assert_allclose(
        member_weights(forecasts * units, actuals * units, PRIORS, False), plain
    )
