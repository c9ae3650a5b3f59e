"""A few bad, absent or retired series are named, and never stop the rest."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates import nights, validated
from nightcast.monitoring.gate import DataRefusedError
from shops import panel_of

SALES = np.random.default_rng(0).poisson(np.geomspace(50, 5000, 40)[:, None], (40, 140)) * 1.0
NAMES = tuple(f"store {number:02}" for number in range(40))


def stores(steps, sales=SALES, without=(), **fields):
    kept = [row for row in range(40) if row not in without]
    panel = panel_of(sales[kept, :steps], **fields)
    return replace(panel, series=tuple(NAMES[row] for row in kept))


def messages(result):
    return " ".join(alert.message for alert in result.alerts)


def changed(steps, factor):
    sales = SALES.copy()
    sales[7, steps] *= factor
    return sales


@given(st.sets(st.integers(0, 39), min_size=1, max_size=10))
def test_series_that_vanish_are_named_and_keep_their_last_good_data(gone):
    result = validated(stores(101, without=gone), stores(100))
    expected = SALES[:, :101].copy()
    expected[list(gone), -1] = np.nan
    np.testing.assert_array_equal(result.data.target, expected)
    assert result.data.active.all()
    assert {name for name in NAMES if name in messages(result)} == {NAMES[row] for row in gone}


def test_retired_series_block_no_night_and_end_after_two_horizons():
    results = nights(stores(100), *(stores(n, without=(1, 2, 3)) for n in range(101, 118)))
    assert [len(result.data.series) for result in results] == [40] * 14 + [37] * 3
    assert "no longer forecast: 'store 01', 'store 02', 'store 03'" in messages(results[14])
    assert results[15].alerts == ()


def test_a_series_that_is_cut_off_gets_its_actuals_back():
    result = validated(stores(101, changed(np.s_[60:], np.nan)), stores(100))
    np.testing.assert_array_equal(result.data.target[7, :100], SALES[7, :100])
    assert "lost in 'store 07'" in messages(result)


def test_a_rescaled_past_is_used_only_once_it_has_lasted():
    results = nights(stores(100), *(stores(n, changed(np.s_[:], 1000)) for n in range(101, 110)))
    assert [result.data.target[7, 0] / SALES[7, 0] for result in results] == [1] * 7 + [1000] * 2
    assert "rescaled in 'store 07'" in messages(results[0])


def test_series_with_their_own_ends_are_restored_at_their_own_ends():
    def staggered(panel):
        days = np.array([int(name[-2:]) for name in panel.series], "timedelta64[D]")
        return replace(panel, times=panel.times + 30 * days[:, None])

    good = staggered(stores(100))
    data = validated(staggered(stores(101, without=[5])), good).data
    assert data.origins[5] == good.origins[5]
    np.testing.assert_array_equal(data.target[5, 1:], SALES[5, :100])
    np.testing.assert_array_equal(data.target[6], SALES[6, :101])


@pytest.mark.parametrize("factor", [10, 0.1])
def test_one_stores_tenfold_week_is_set_aside_for_good_and_named_while_it_is_new(factor):
    sales = changed(np.s_[100:107], factor)
    week, after = nights(stores(100), stores(107, sales), stores(108, sales))
    np.testing.assert_array_equal(after.data.target, changed(np.s_[100:107], np.nan)[:, :108])
    assert "set aside in 'store 07'" in messages(week)
    assert after.alerts == ()


@pytest.mark.parametrize(
    ("fields", "patience"), [({}, 7), ({"frequency": "7D", "seasons": (52,), "horizon": 4}, 2)]
)
def test_a_new_level_is_accepted_once_it_persists(fields, patience):
    sales = changed(np.s_[100:], 10)
    results = nights(*(stores(steps, sales, **fields) for steps in range(100, 110)))
    missing = [int(np.isnan(result.data.target).sum()) for result in results]
    assert missing == [*range(1, patience + 1), *[0] * (9 - patience)]


def test_the_quiet_hours_of_a_tenfold_day_are_set_aside_too():
    profile = np.tile(1.02 + np.sin(np.arange(24) / 24 * 2 * np.pi), 20)
    sales = np.random.default_rng(0).poisson(300 * profile, (40, 480)) * 1.0
    sales[7, -24:] *= 10
    hourly = {"frequency": "h", "seasons": (24, 168), "horizon": 24}
    data = validated(stores(480, sales, **hourly), stores(456, sales, **hourly)).data
    assert np.argwhere(np.isnan(data.target)).tolist() == [[7, hour] for hour in range(456, 480)]


@pytest.mark.parametrize("rate", [0.05, 0.5, 5])
def test_sparse_counts_and_promotions_are_not_doubted(rate):
    random = np.random.default_rng(0)
    sales = random.poisson(rate * np.where(random.random((40, 140)) < 0.1, 8, 1)) * 1.0
    results = nights(*(stores(steps, sales) for steps in range(120, 140)))
    assert [result.alerts for result in results] == [()] * 19


def sparse_export(first, end, series):
    """As `absent: zero` reads it: a series starts with its first sale. Each sells every 20 days."""
    days = np.arange(end)
    sales = ((days >= first) & (days % 20 == np.arange(series)[:, None] % 2)) * 1.0
    sales[sales.cumsum(axis=1) == 0] = np.nan
    panel = replace(panel_of(sales), inferred={"absent": "zero"})
    start = (sales > 0).any(axis=0).argmax()
    return replace(panel, times=panel.times[:, start:], target=panel.target[:, start:])


@pytest.mark.parametrize("series", [1, 8])
def test_rare_sales_that_age_out_of_a_rolling_export_are_not_lost_actuals(series):
    exports = [sparse_export(night, 101 + night, series) for night in range(3)]
    for good, new in pairwise(exports):
        assert validated(new, good, absent="zero").alerts == ()


def test_an_export_that_loses_more_than_its_oldest_days_is_refused():
    with pytest.raises(DataRefusedError, match="truncated"):
        validated(sparse_export(30, 102, 8), sparse_export(0, 101, 8), absent="zero")
