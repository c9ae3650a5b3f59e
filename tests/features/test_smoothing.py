import numpy as np
import pandas as pd
import pytest

from nightcast.features.smoothing import smooth


@pytest.mark.parametrize("season", [1, 7])
def test_it_is_pandas_exponential_mean_at_each_point_of_the_season(season):
    values = pd.Series(np.random.default_rng(0).normal(size=100))
    values[[20, 21, 50]] = np.nan
    expected = values.groupby(values.index % season).transform(lambda v: v.ewm(halflife=3).mean())
    found = smooth(values.fillna(0).to_numpy()[None], values.notna().to_numpy(), 3, season)
    np.testing.assert_allclose(found[0], expected, atol=0.003)


def test_a_long_gap_fades_to_the_prior():
    found = smooth(np.ones((1, 50)), np.arange(50) < 5, half_life=1, prior=9.0)
    assert found[0, [4, -1]] == pytest.approx([1, 9], abs=0.01)
