import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from nightcast.backtesting.metrics import (
    HIGHER_IS_BETTER,
    interval_terms,
    losses,
    point_scores,
    point_sums,
    pooled,
)

seeds = st.integers(0, 2**32)


def draw(seed, arrays):
    return np.random.default_rng(seed).gamma(2, 10, (arrays, 30))


def score(actual, forecast, naive, scale):
    """Through sums over three groups, as partitions give them."""
    sums = point_sums(actual, forecast, naive, scale, np.arange(len(actual)) % min(len(actual), 3))
    return point_scores(pooled(sums)).iloc[0].to_dict()


def test_the_published_example():
    actual, forecast = np.arange(1.0, 11), np.array([1.0, 3, 4, 5, 6, 5, 6, 5, 8, 9])
    scores = score(actual, forecast, actual - 2, np.ones(10))
    published = {"mae": 1.1, "mape": 21.79, "mse": 1.7, "rmse": 1.30, "r2": 0.79}
    assert {name: round(scores[name], 2) for name in published} == published


@given(seeds)
def test_scores_agree_with_scikit_learn(seed):
    actual, forecast, naive = draw(seed, 3)
    mae = metrics.mean_absolute_error(actual, forecast)
    expected = {
        "mae": mae,
        "mse": metrics.mean_squared_error(actual, forecast),
        "rmse": metrics.root_mean_squared_error(actual, forecast),
        "r2": metrics.r2_score(actual, forecast),
        "mape": 100 * metrics.mean_absolute_percentage_error(actual, forecast),
        "rmsle": metrics.root_mean_squared_log_error(actual, forecast),
        "wape": 100 * mae / actual.mean(),
        "mase": mae / 4,
        "bias": forecast.mean() - actual.mean(),
        "skill": 1 - mae / metrics.mean_absolute_error(actual, naive),
    }
    scores = score(actual, forecast, naive, np.full(30, 4.0))
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_zeros_are_left_out_of_mape_and_counted():
    scores = score(np.array([0.0, 0, 10]), np.array([0.0, 5, 15]), np.ones(3), np.ones(3))
    assert (scores["mape"], scores["mape_zeros_left_out"]) == (50, 2)
    assert scores["smape"] == pytest.approx((0 + 200 + 40) / 3)


def test_undefined_scores_are_left_out():
    zeros, ones = np.zeros(3), np.ones(3)
    assert not {"r2", "mape", "wape", "mase", "skill"} & score(zeros, ones, zeros, zeros).keys()
    assert "rmsle" not in score(-ones, ones, ones, ones)


@given(seeds, st.sampled_from([0.5, 0.8, 0.95]))
def test_the_interval_score_is_the_pinball_loss_of_its_bounds(seed, coverage):
    actual, lower, width = draw(seed, 3)
    upper, tail = lower + width, (1 - coverage) / 2
    pinball = metrics.mean_pinball_loss(actual, lower, alpha=tail)
    pinball += metrics.mean_pinball_loss(actual, upper, alpha=1 - tail)
    inside = np.mean((lower <= actual) & (actual <= upper))
    expected = {"coverage": inside, "interval_score": pinball / tail}
    terms = interval_terms(actual, lower, upper, coverage)
    assert {name: term.mean() for name, term in terms.items()} == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["mae", "rmse", "mse", "r2", "mape", "wape", "mase", "rmsle"])
def test_mean_losses_rank_models_as_their_metric_does(metric):
    actual, scale, *forecasts = draw(0, 22)
    sign = -1 if metric in HIGHER_IS_BETTER else 1
    by_metric = [sign * score(actual, forecast, scale, scale)[metric] for forecast in forecasts]
    by_loss = [losses(metric, actual, forecast, scale).mean() for forecast in forecasts]
    np.testing.assert_array_equal(np.argsort(by_loss), np.argsort(by_metric))


def test_scores_by_group_are_those_of_each_group_alone():
    random = np.random.default_rng(0)
    actual, forecast, naive, scale = random.poisson(1.5, (4, 200)).astype(float)
    groups = random.integers(6, size=200)
    actual[groups == 2] = 0
    found = point_scores(point_sums(actual, forecast, naive, scale, groups))
    for group in range(6):
        own = groups == group
        defined = {name: v[group] for name, v in found.items() if not np.isnan(v[group])}
        assert defined == pytest.approx(score(actual[own], forecast[own], naive[own], scale[own]))


def test_r2_keeps_its_digits_far_from_zero():
    actual, forecast, naive = draw(0, 3)
    far = score(actual + 1e9, forecast + 1e9, naive, naive)["r2"]
    assert far == pytest.approx(metrics.r2_score(actual, forecast))
