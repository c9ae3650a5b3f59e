"""Many series, their ends, the horizon's known values, and `as_of`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exports import demand, horizon_of, notes, read, saved, shops
from nightcast.data.fingerprint import fingerprint
from nightcast.errors import InputError


def with_horizon(frame, steps=7):
    return frame.assign(y=frame.y.mask(frame.t > np.sort(frame.t.unique())[-steps - 1]))


def test_a_late_series_shares_the_end_and_a_stopped_one_has_ended():
    frame = shops(open=90, late=87, shut=40, new=90)
    frame = frame[(frame.shop != "new") | (frame.t > "2023-03-29")]
    checked = read(frame, series="shop")
    panel = checked.data
    assert (panel.series, panel.ended) == (("late", "new", "open", "shut"), {"shut"})
    assert panel.times.shape == (1, 97)
    np.testing.assert_array_equal(panel.target, frame.pivot(index="shop", columns="t", values="y"))
    assert "ended, and are not forecast: 1. 'shut'" in notes(checked)


@pytest.mark.parametrize("where", ["source", "future"])
def test_a_series_with_planned_rows_has_not_ended_and_a_new_one_is_named(where, tmp_path):
    history = shops(open=90, silent=40, shut=40)
    plans = shops(open=97, silent=97, new=97).query("t > '2023-04-01'").drop(columns="y")
    if where == "source":
        loaded = read(pd.concat([history, plans]), series="shop", known="temp")
    else:
        future = str(saved(plans, tmp_path / "f.csv"))
        loaded = read(history, series="shop", known="temp", future=future)
    assert (loaded.data.series, loaded.data.ended) == (("new", "open", "shut", "silent"), {"shut"})
    assert "forecast from similar ones: 1. 'new'" in notes(loaded)


def test_blank_rows_of_the_past_and_a_future_for_all_series_are_not_plans(tmp_path):
    history = shops(open=90, shut=90, never=90)
    history.loc[(history.shop != "open") & (history.t > "2023-02"), "y"] = np.nan
    history.loc[history.shop == "never", "y"] = np.nan
    future = str(saved(demand(97)[90:].drop(columns="y"), tmp_path / "f.csv"))
    loaded = read(history, series="shop", known="temp", future=future)
    assert (loaded.data.ended, loaded.planned_without_history) == ({"shut"}, ())


def test_series_of_different_years_are_joined_to_their_own_futures(tmp_path):
    frames = {
        name: demand(47, start=start, seed=len(name), shop=name)
        for name, start in [("a", "2016"), ("bb", "2018")]
    }
    future = saved(
        pd.concat(f[40:] for f in frames.values()).drop(columns="y")[::-1], tmp_path / "f.csv"
    )
    history = pd.concat(f[:40] for f in frames.values())
    panel = read(history, series="shop", known="temp", future=str(future), forecasting=True).data
    assert [horizon_of(panel, s)[0][:10] for s in (0, 1)] == ["2016-02-10", "2018-02-10"]
    assert panel.known["temp"].tolist() == [f.temp.tolist() for f in frames.values()]
    assert not panel.ended


def test_a_future_without_the_series_column_serves_every_series(tmp_path):
    weather = demand(37, seed=9)
    future = saved(
        weather[25:].assign(temp=weather.temp + 100 * (weather.index < 30)), tmp_path / "f.csv"
    )
    history = shops(a=30, b=30).drop(columns="temp").merge(weather[["t", "temp"]])
    panel = read(history, series="shop", known="temp", future=str(future)).data
    assert panel.known["temp"].tolist() == [weather.temp.tolist()]
    assert panel.end == 30


def test_several_columns_can_name_a_series():
    frame = pd.concat([shops(a=9, b=9).assign(item=item) for item in (1, 2)])
    assert read(frame, series=["shop", "item"]).data.series == ("a/1", "a/2", "b/1", "b/2")


def test_known_columns_that_fail_to_arrive_are_observed_that_night():
    frame = with_horizon(demand(promo=np.arange(60) % 2))
    frame.loc[53:, "temp"] = frame.loc[58:, "promo"] = np.nan
    checked = read(frame, known=["temp", "promo"])
    assert (checked.demoted, list(checked.data.known)) == (("temp",), ["promo"])
    assert checked.data.observed["temp"].tolist() == [frame.temp[:53].tolist()]
    assert "treated as observed in this run: 1. 'temp'" in notes(checked)
    assert "'promo' for 2 steps from 2023-03-01 to 2023-03-02" in notes(checked)


def test_plain_history_keeps_its_known_columns_unless_a_forecast_is_due():
    assert list(read(demand(), known="temp").data.known) == ["temp"]
    assert read(demand(), known="temp", forecasting=True).demoted == ("temp",)


def test_a_label_that_is_usually_blank_has_not_failed_to_arrive():
    frame = with_horizon(demand(event=["fair"] + [None] * 59))
    assert read(frame, known="event", forecasting=True).demoted == ()


def test_a_label_first_seen_in_the_horizon_gets_the_last_code_and_a_note():
    checked = read(with_horizon(demand(sky=["sun", "rain"] * 29 + ["hail"] * 2)), known="sky")
    assert checked.data.categories["sky"] == ("sun", "rain", "hail")
    assert "first seen in the horizon: 1. 'hail'" in notes(checked)


@given(
    seed=st.integers(0, 999),
    origin=st.integers(30, 80),
    freq=st.sampled_from(["h", "D", "B", "ME"]),
)
def test_as_of_is_the_full_panel_until_that_origin(seed, origin, freq):
    random = np.random.default_rng(seed)
    frame = pd.concat([demand(110, freq, seed=seed + n, shop=str(n)) for n in range(3)])
    frame["sky"] = random.integers(0, 2 + frame.index // 10)
    frame = frame[(random.random(330) < 0.95) | (frame.index == 0)]
    roles = {
        "series": "shop",
        "known": "sky",
        "observed": "temp",
        "categorical": "sky",
        "horizon": 5,
    }
    full = read(frame, **roles).data
    then = read(frame, as_of=str(full.times[0, origin]), **roles).data
    expected = full.known_at(origin)
    for part in (
        lambda p: p.times,
        lambda p: p.target,
        lambda p: p.known["sky"],
        lambda p: p.observed["temp"],
    ):
        np.testing.assert_array_equal(part(then), part(expected))
    assert then.categories["sky"] == full.categories["sky"][: int(np.nanmax(then.known["sky"])) + 1]


def test_as_of_hides_later_series_and_the_day_under_way():
    frame = shops(old=60, new=60)
    frame = frame[(frame.shop == "old") | (frame.t > "2023-02-10")]
    then = read(frame, as_of="2023-02-01T02:00", series="shop").data
    assert (then.series, horizon_of(then)[0]) == (("old",), "2023-02-01T00:00:00")
    assert fingerprint(then) == fingerprint(read(frame[frame.t < "2023-02-01"], series="shop").data)


def test_as_of_is_local_time():
    frame = demand(200, "h").assign(t=lambda f: f.t.dt.tz_localize("UTC"))
    for as_of in ("2023-01-08T00:00", "2023-01-07T15:00Z"):
        panel = read(frame, as_of=as_of, timezone="Asia/Tokyo").data
        assert horizon_of(panel)[0] == "2023-01-08T00:00:00+09:00"


@pytest.mark.parametrize(
    ("as_of", "origin"), [("2023-03-05", "2023-03-05"), ("2023-06-01", "2023-03-03")]
)
def test_only_a_feed_that_is_far_behind_ends_at_its_last_actual(as_of, origin):
    assert horizon_of(read(demand(), as_of=as_of).data)[0].startswith(origin)


@pytest.mark.parametrize(
    ("as_of", "message"),
    [("soon", "not a time"), ("01/02/2023", "not a time"), ("2020-01", "no actual before")],
)
def test_a_bad_as_of_is_refused(as_of, message):
    with pytest.raises(InputError, match=message):
        read(demand(), as_of=as_of)
