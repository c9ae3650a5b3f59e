import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nightcast.models.distribution import LEVELS, Distribution
from nightcast.models.stored_distribution import StoredDistribution
from nightcast.scratch import ScratchFolder


def drawn(random, rows):
    knots = np.sort(random.normal(5, 4, (rows, len(LEVELS))))
    return Distribution.of(knots, random.choice([0, -np.inf], rows), 12, random.random(rows) < 0.5)


@given(st.integers(0, 2**32))
def test_it_gives_what_a_distribution_in_memory_gives(seed):
    random, count = np.random.default_rng(seed), 30
    both = Distribution.blank(count), StoredDistribution.blank(count, ScratchFolder.create(None))
    for rows in *np.array_split(random.permutation(count), 3), random.permutation(count)[:4]:
        assert both[0].is_complete == both[1].is_complete
        part = drawn(random, len(rows))
        for each in both:
            each.put(rows, part)
            each.copy().put(rows, drawn(np.random.default_rng(0), len(rows)))
    mean, rows = both[0].mean * random.uniform(0.5, 1.5, count), random.integers(count, size=12)
    expected, found = (each.with_mean(mean).take(rows) for each in both)
    np.testing.assert_allclose(found.mean, mean[rows])
    for level in 0.05, 0.5, 0.995:
        np.testing.assert_allclose(found.quantile(level), expected.quantile(level))
