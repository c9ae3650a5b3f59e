from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates import A_NIGHT, gate_after, validated
from nightcast.config.load import load_job
from nightcast.data.load import LoadedData, load
from nightcast.data.table import Table
from nightcast.errors import InputError
from nightcast.monitoring.gate import DataRefusedError
from rides import day, panel, rides
from shops import panel_of

GOOD = panel(rides(40))


def objections(new, good, waited, **data):
    """The alerts of a refusal; none for data that passes."""
    try:
        validated(new, good, waited, **data)
    except DataRefusedError as error:
        return list(error.alerts)
    return []


def kinds(frame, waited=A_NIGHT):
    return [alert.kind for alert in objections(panel(frame), GOOD, waited)]


def scaled(frame, column, factor, since):
    return frame.assign(**{column: frame[column].mask(frame.time >= since, frame[column] * factor)})


@given(st.integers(30, 300), st.integers(1, 9))
def test_an_ordinary_night_passes(days, more):
    assert objections(panel(rides(days + more)), panel(rides(days)), more * A_NIGHT) == []


def test_the_same_data_is_stale_the_next_night_but_not_that_evening():
    assert kinds(rides(40)) == ["stale"]
    assert kinds(rides(40), np.timedelta64(21, "h")) == []


def test_monthly_data_is_not_stale_within_its_month():
    monthly = panel_of(np.arange(1, 40), frequency="MS", seasons=(12,), horizon=3)
    assert objections(monthly, monthly, 35 * A_NIGHT) == []
    assert [alert.kind for alert in objections(monthly, monthly, 50 * A_NIGHT)] == ["stale"]


def test_a_file_that_lost_its_end_or_its_start_is_truncated():
    assert kinds(rides(38)) == kinds(rides(41)[24 * 20 :]) == ["truncated"]


def test_a_moving_window_is_not_truncated():
    assert kinds(rides(41)[24:]) == []


@pytest.mark.parametrize("factor", [10, 0.1, 1000, 0.001])
@pytest.mark.parametrize("since", [day(0), day(40)])
def test_a_change_of_units_is_caught_the_first_night(factor, since):
    assert kinds(scaled(rides(41), "rides", factor, since)) == ["units"]


def test_a_change_of_units_is_still_refused_on_later_nights():
    assert kinds(scaled(rides(50), "rides", 10, day(40))) == ["units"]


@pytest.mark.parametrize("factor", [10, 0.1])
def test_a_change_of_units_in_daily_data_is_caught(factor):
    values = np.random.default_rng(0).normal(1000, 50, 101)
    new = panel_of([*values[:-1], values[-1] * factor])
    assert [alert.kind for alert in objections(new, panel_of(values[:-1]), A_NIGHT)] == ["units"]


def test_counts_that_shrink_into_fractions_are_caught_even_on_an_uneven_day():
    uneven = scaled(rides(41), "rides", 0.3, day(40.5)).round({"rides": 0})
    assert kinds(uneven) == []
    assert kinds(scaled(uneven, "rides", 0.1, day(40))) == ["units"]


def test_a_known_column_in_other_units_is_named():
    [alert] = objections(panel(scaled(rides(41), "temp", 10, day(41))), GOOD, A_NIGHT)
    assert "'temp'" in alert.message


@pytest.mark.parametrize("factor", [0, 0.3, 2.5])
def test_a_closed_or_unusual_day_passes(factor):
    assert kinds(scaled(rides(41), "rides", factor, day(40)).round({"rides": 0})) == []


def test_a_refusal_ends_once_demand_is_back():
    frame = scaled(scaled(rides(42), "rides", 0.1, day(40)), "rides", 10, day(41))
    assert kinds(frame) == []


def test_numbers_that_turn_into_text_are_a_changed_column():
    frame = rides(41).assign(temp=lambda f: np.where(f.temp > 15, "warm", "cold"))
    assert kinds(frame) == ["columns"]


def test_a_table_in_other_units_is_refused():
    values = np.arange(1.0, 50)
    found = objections(Table(values * 100, {"x": values}), Table(values, {"x": values}), A_NIGHT)
    assert [alert.kind for alert in found] == ["units"]


def test_an_old_outlier_or_a_start_late_in_the_day_hides_no_change_of_units():
    good, new = rides(40), scaled(rides(41), "rides", 10, day(40))
    good.loc[100, "rides"] = new.loc[100, "rides"] = 9999
    assert [alert.kind for alert in objections(panel(new), panel(good), A_NIGHT)] == ["units"]
    assert kinds(scaled(rides(41), "rides", 10, day(40.6))) == ["units"]


SHOPS = np.random.default_rng(0).poisson(np.geomspace(50, 5000, 40)[:, None], (40, 101)) * 1.0


@pytest.mark.parametrize(
    ("cells", "factor", "expected"),
    [
        (np.s_[:, -1], np.linspace(0.02, 0.2, 40), []),
        (np.s_[:, -1], 0.1, ["units"]),
        (np.s_[:15], 1000, ["units"]),
        (np.s_[1:, -1], np.nan, ["stale"]),
        (np.s_[:5, -1], np.nan, []),
    ],
)
def test_many_series_pass_a_shock_but_not_a_partly_broken_feed(cells, factor, expected):
    new = SHOPS.copy()
    new[cells] *= factor
    found = objections(panel_of(new.round()), panel_of(SHOPS[:, :-1]), A_NIGHT)
    assert [alert.kind for alert in found] == expected


def test_a_file_that_lost_half_of_its_series_is_truncated():
    [alert] = objections(panel_of(SHOPS[:20]), panel_of(SHOPS[:, :-1]), A_NIGHT)
    assert "20 series are gone" in alert.message


def test_a_sparse_feed_is_stale_only_after_a_longer_silence_than_usual():
    events = panel_of([0, 0, 0, 1] * 20)
    assert objections(events, events, 3 * A_NIGHT, absent="zero") == []
    assert objections(events, events, 6 * A_NIGHT, absent="zero") != []


def test_good_data_is_moved_to_tonight_with_tonights_known_columns():
    refused = panel(scaled(rides(41), "rides", 10, day(40)))
    moved = gate_after(GOOD).fall_back(DataRefusedError([], refused)).to_forecast
    np.testing.assert_array_equal(moved.times, refused.times)
    np.testing.assert_array_equal(moved.known["temp"], refused.known["temp"])
    np.testing.assert_array_equal(moved.target[0], [*GOOD.target[0], *[np.nan] * 24])


def test_weekday_data_is_moved_over_the_weekend():
    frame = pd.DataFrame({"time": pd.bdate_range(end="2024-06-06", periods=80), "y": range(80)})
    good = load(load_job({"name": "j", "data": {"time": "time", "target": "y"}}), frame).data
    moved = gate_after(good, 2 * A_NIGHT).fall_back(InputError("No file.")).to_forecast
    assert moved.origin == pd.Timestamp("2024-06-10")


def test_the_origin_never_moves_back_from_the_published_one():
    gate = replace(gate_after(GOOD, 0 * A_NIGHT), published=day(42))
    assert gate.fall_back(InputError("No file.")).to_forecast.origin == day(42)
    assert gate.validate(LoadedData(panel(rides(41)), None)).to_forecast.origin == day(42)


def test_nothing_is_forecast_from_data_that_is_weeks_old():
    assert gate_after(GOOD, 30 * A_NIGHT).fall_back(InputError("No file.")).is_too_old


def test_washingtons_storm_passes_every_night(public_data):
    data = {"time": "timestamp", "target": "target", "known": ["temp", "hum", "windspeed"]}
    job = load_job({"name": "w", "data": data | {"source": str(public_data("washington.csv"))}})
    nights = [load(job, as_of=str(t)).data for t in pd.date_range("2012-10-27", "2012-11-03")]
    assert [objections(new, old, A_NIGHT) for old, new in pairwise(nights)] == [[]] * 7
