import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nightcast.report import marks


@given(st.integers(0, 1000), st.sampled_from([0, 2, 9]))
def test_a_density_counts_every_row(seed, decimals):
    x, y = np.random.default_rng(seed).lognormal(size=(2, 2_000)).round(decimals)
    trace = marks.cloud(x, y)
    assert trace["x"][0] <= x.min() and x.max() <= trace["x"][-1]
    assert trace["counts"].sum() == len(x)
