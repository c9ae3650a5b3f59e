import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nightcast.report import marks


@given(st.integers(0, 1000), st.sampled_from([0, 2, 9]))
def test_a_density_counts_every_row(seed, decimals):
    x, y = np.random.default_rng(seed).lognormal(size=(2, 2_000)).round(decimals)
    trace = marks.cloud(x, y)
    assert trace["x"][0] <= x.min() and x.max() <= trace["x"][-1]
    assert 0.95 < np.nansum(np.exp(trace["z"])) / len(x) < 1.05


def test_a_band_has_no_width_and_no_tooltip_in_a_gap():
    lower = np.array([1, np.nan, 3.0])
    upper_edge, _, top, bottom = marks.band(np.arange(3), lower, lower + 2, "interval")
    assert list(top["y"] - bottom["y"]) == [2, 0, 2]
    assert np.isnan(upper_edge["y"][1])
