import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nightcast import Forecaster
from nightcast.totals.groups import Groups
from nightcast.totals.reconciliation import MinTrace

CROSSED = sparse.csr_array([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0.0]])
TOTAL = sparse.csr_array(np.ones((1, 4)))


@pytest.mark.parametrize("seed", range(5))
def test_it_is_weighted_least_squares_by_the_series_summed_variances(seed):
    random, summing = np.random.default_rng(seed), np.vstack([CROSSED.toarray(), np.eye(4)])
    deviations = random.uniform(2, 9, (4, 1))
    base = summing @ np.full((4, 1), 50.0) + random.uniform(-1, 1, (8, 1))
    root = (summing @ deviations**2) ** -0.5
    found = MinTrace(1.0).reconcile(CROSSED, base[:4], base[4:], deviations)
    np.testing.assert_allclose(found, np.linalg.lstsq(summing * root, base * root)[0])


def test_a_wild_forecast_of_a_total_moves_a_series_by_less_than_its_deviation():
    found = MinTrace().reconcile(TOTAL, np.array([[1e6]]), np.full((4, 1), 50.0), np.ones((4, 1)))
    assert ((found > 50) & (found < 51)).all()


def test_closed_certain_and_unstarted_series_stay_as_they_are():
    means, deviations = np.array([[0, 7, np.nan, 5.0]]).T, np.array([[1, 0, np.nan, 1.0]]).T
    members = sparse.csr_array([[1, 1, 1, 1], [0, 1, 1, 0.0]])
    found = MinTrace().reconcile(members, np.array([[13.0], [9]]), means, deviations)
    np.testing.assert_array_equal(found[:3], means[:3])
    assert found[3] > 5


def test_the_weight_follows_whether_the_totals_were_right():
    actuals = np.random.default_rng(0).normal(50, 1, (4, 8, 3))
    ones, right = np.ones(actuals.shape), np.full((1, 8, 3), 200.0)
    assert MinTrace.fit(TOTAL, right, 52 * ones, 3 * ones, actuals).weight > 0.95
    assert MinTrace.fit(TOTAL, right + 8, 50 * ones, 3 * ones, actuals) is None
    unknown = MinTrace.fit(TOTAL, right, 50 * ones, ones, np.nan * ones)
    assert unknown.weight == pytest.approx(MinTrace().weight)


def test_the_largest_groups_keep_their_names_and_order():
    groups = Groups.of({"shop": list("abbccc")}, 6, [["shop"], []]).largest(3)
    assert groups.names == ("shop=b", "shop=c", "total")
    assert groups.members.sum(axis=1).tolist() == [2, 3, 6]


def test_a_daily_total_is_reconciled_in_a_backtest_as_in_a_forecast():
    days = pd.date_range("2024-01-01", periods=120)
    frame = pd.MultiIndex.from_product([range(8), days], names=["shop", "day"]).to_frame(False)
    frame["units"] = np.random.default_rng(0).poisson(3, len(frame))
    keys = {"time": "day", "target": "units", "series": "shop", "horizon": 7}
    keys["backtest"] = {"origins": 1, "refit_every": 1}
    scored = Forecaster("naive", totals=[[]], **keys).backtest(frame).forecasts()
    reconciled, alone = (
        Forecaster("naive", totals=totals, **keys).fit(frame[frame["day"] < days[-7]]).predict()
        for totals in ([[]], [])
    )
    np.testing.assert_allclose(scored["mean"], reconciled.mean, rtol=1e-6)
    assert not np.allclose(reconciled.mean, alone.mean)
