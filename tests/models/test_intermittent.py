import numpy as np
from scipy import stats

from nightcast.features.context import FeatureContext
from nightcast.models.distribution import LEVELS
from nightcast.models.intermittent import (
    IntermittentSeries,
    count_quantiles,
    dispersion,
    mixing_weights,
)
from shops import panel_of


def test_count_quantiles_recover_a_negative_binomial():
    law = stats.nbinom(0.4, 1 / 3)
    history = law.rvs((2, 20_000), random_state=0).astype(float)
    result = count_quantiles(np.full(2, law.mean()), dispersion(history))
    np.testing.assert_array_equal(result[0, :-2], law.ppf(LEVELS[:-2]))


def test_count_quantiles_are_scipys_for_small_and_large_means():
    random = np.random.default_rng(0)
    mean, ratio = random.lognormal(0, 3, (300, 4)), 1.01 + random.lognormal(0, 2, (300, 1))
    expected = stats.nbinom.ppf(LEVELS, (mean / (ratio - 1))[..., None], 1 / ratio[..., None])
    np.testing.assert_array_equal(count_quantiles(mean, ratio), expected)


def test_zeros_that_follow_the_season_or_precede_a_launch_are_not_intermittent():
    random, day = np.random.default_rng(0), np.arange(98)
    sold = 1.0 + random.poisson(5, (4, 98))
    sold *= [random.random(98) < 0.4, day % 7 < 4, day > 60, day >= 0]
    assert IntermittentSeries.of(FeatureContext.of(panel_of(sold))).rows.tolist() == [0]


def test_the_mix_follows_whichever_gave_the_actuals():
    random = np.random.default_rng(0)
    rates, means = random.gamma(2, 1, (50_000, 2)), random.gamma(2, 1, 50_000)
    mix = mixing_weights(rates, means, 1.0 * random.poisson(rates @ [0.1, 0.3] + 1.2 * means))
    np.testing.assert_allclose(mix, [0.1, 0.3, 1.2], atol=0.05)
