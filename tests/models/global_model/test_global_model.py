from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import mean_pinball_loss

from nightcast.features.context import FeatureContext
from nightcast.models.distribution import LEVELS, MEDIAN
from nightcast.models.global_model.model import GlobalModel
from nightcast.models.global_model.network import QuantileNetwork
from nightcast.models.global_model.trees import MedianTrees
from shops import panel_of


def quantiles(panel):
    context = FeatureContext.of(panel)
    model = GlobalModel(max_rows=15_000).fit(context)
    return model.knots(context, np.array([panel.end]))[:, 0]


def test_the_network_comes_close_to_the_quantiles_of_a_known_distribution():
    rng = np.random.default_rng(0)
    x = rng.choice([-1.0, 1.0], (30_000, 1)) + rng.normal(0, 0.01, (30_000, 8))
    target = rng.normal(np.sign(x[:, 0]), np.where(x[:, 0] > 0, 2, 0.5))
    network = QuantileNetwork(LEVELS[2:-2], np.zeros(8), 0).fit(x, target, np.ones(len(x)))
    true = norm.ppf(LEVELS[2:-2], np.sign(x[:, :1]), np.where(x[:, :1] > 0, 2, 0.5))
    for level, ours, best in zip(LEVELS[2:-2], network.predict(x).T, true.T, strict=True):
        loss = partial(mean_pinball_loss, target, alpha=level)
        # Weight decay holds it short of the truth, on purpose.
        assert loss(ours) - loss(best) < 0.2 * (loss(0 * ours + best.mean()) - loss(best))


def test_the_trees_find_the_median_and_not_the_mean():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(5_000, 1)).astype(float)
    target = 5 * x[:, 0] + rng.normal(0, 0.2, 5_000) + 100 * (rng.random(5_000) < 0.05)
    trees = MedianTrees(80, 0.14, 5, 0).fit(x, target, np.ones(5_000))
    np.testing.assert_allclose(trees.predict(np.array([[0.0], [1.0]])), [0, 5], atol=0.2)


def test_a_spike_on_the_first_of_each_month_is_learned():
    days = pd.date_range("2023-01-01", "2024-04-04")
    expected = np.where(days.day == 1, 300, 100)
    target = expected[:-7] + np.random.default_rng(0).normal(0, 4, len(days) - 7)
    result = quantiles(panel_of(target, start="2023-01-01"))[0, :, MEDIAN]
    np.testing.assert_allclose(result, expected[-7:], rtol=0.2)


@pytest.mark.parametrize("days, rise, expected", [([-2], 10_000, 100), (range(-5, 0), 200, 300)])
def test_an_outlier_is_ignored_and_a_level_shift_is_followed(days, rise, expected):
    target = np.random.default_rng(0).normal(100, 4, 400)
    target[list(days)] += rise
    np.testing.assert_allclose(quantiles(panel_of(target))[0, :, MEDIAN], expected, rtol=0.1)


def test_a_promotion_widens_the_distribution():
    rng = np.random.default_rng(0)
    promoted = 1.0 * (rng.random((60, 84)) < 0.25)
    target = 100 * rng.lognormal(promoted, 0.05 + 0.35 * promoted)[:, :80]
    fields = {"frequency": "W", "seasons": (52,), "horizon": 4, "known": {"promoted": promoted}}
    result, ahead = quantiles(panel_of(target, **fields)), promoted[:, 80:] > 0
    assert (np.diff(result) >= 0).all()
    width = np.log(result[..., -3] / result[..., 2])
    assert width[ahead].mean() > 3 * width[~ahead].mean()
    np.testing.assert_allclose(np.median(result[ahead][:, MEDIAN]), 100 * np.e, rtol=0.1)


def test_a_static_attribute_tells_what_a_promotion_does():
    rng, responds = np.random.default_rng(0), np.arange(120) % 2
    promoted = 1.0 * (rng.random((120, 32)) < 0.1)
    promoted[:, 30] = 1
    target = 100 * rng.lognormal(promoted * responds[:, None], 0.05)
    fields = {"frequency": "W", "seasons": (52,), "horizon": 2, "known": {"promoted": promoted}}
    plain = panel_of(target[:, :30], **fields)
    without, with_static = (
        np.abs(quantiles(replace(plain, attributes=given))[..., MEDIAN] - target[:, 30:]).mean()
        for given in ({}, {"kind": tuple(map(str, responds))})
    )
    assert with_static < 0.9 * without
