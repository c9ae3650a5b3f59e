import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nightcast.models.distribution import LEVELS, Distribution, mean_of, pooled_knots


def of(frozen, floor=-np.inf, is_count=False):
    return Distribution.of(frozen.ppf(LEVELS)[None], floor, np.inf, is_count)


def test_a_normal_distribution_is_exact_at_any_level():
    normal = stats.norm(10, 3)
    for level in (0.001, 0.25, 0.95, 0.9999):
        assert of(normal).quantile(level) == pytest.approx(normal.ppf(level))
    assert of(normal).moments[:, 0] == pytest.approx([10, 3, 3], rel=2e-3)


def test_the_mean_follows_skew_and_the_floor():
    assert of(stats.gamma(2)).mean == pytest.approx(2, rel=0.01)
    assert of(stats.norm(), floor=0).mean == pytest.approx(stats.norm.pdf(0), rel=0.01)


@given(st.integers(0, 999), st.lists(st.floats(0.001, 0.999), min_size=2, max_size=6))
def test_quantiles_never_cross_stay_within_limits_and_are_whole_for_counts(seed, levels):
    knots = np.sort(np.random.default_rng(seed).normal(3, 4, (20, len(LEVELS))))
    found = Distribution.of(knots, 0, 8, True)
    quantiles = np.array([found.quantile(level) for level in sorted(levels)])
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert set(quantiles.ravel()) <= set(range(9))


@pytest.mark.parametrize("law", [stats.lognorm(0.8), stats.gamma(1.5), stats.laplace(5)])
def test_the_mean_of_the_knots_is_close_to_the_true_one(law):
    assert mean_of(law.ppf(LEVELS), -np.inf, np.inf) == pytest.approx(law.mean(), rel=0.02)


def test_pooled_knots_have_the_mean_of_the_medians_and_lean_to_the_narrower():
    normal = stats.norm.ppf(LEVELS)
    pooled = pooled_knots([10 + normal[None], 20 + 9 * normal[None]], np.array([[0.3], [0.1]]))
    width = stats.hmean([1, 9], weights=[3, 1])
    np.testing.assert_allclose(pooled[0], 12.5 + width * normal)
