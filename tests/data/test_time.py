"""Dates, frequencies, gaps, clock changes, repeats and event rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exports import demand, horizon_of, notes, read, shops
from nightcast.errors import InputError

NEW_YORK = "America/New_York"


def written(frame, form):
    return frame.assign(t=frame.t.dt.strftime(form))


@pytest.mark.parametrize(
    ("freq", "frequency", "seasons", "horizon"),
    [
        ("min", "min", (1440, 10080), 1440),
        ("15min", "15min", (96, 672), 96),
        ("h", "h", (24, 168), 24),
        ("6h", "6h", (4, 28), 4),
        ("D", "D", (7,), 7),
        ("B", "D", (5,), 5),
        ("W-FRI", "7D", (52,), 4),
        ("28D", "28D", (13,), 4),
        ("MS", "MS", (12,), 12),
        ("ME", "ME", (12,), 12),
        ("QS-FEB", "QS", (4,), 4),
        ("QE", "QE", (4,), 4),
        ("YS", "YS", (1,), 1),
        ("YE-JUN", "YE", (1,), 1),
    ],
)
def test_the_grid_goes_on_as_pandas_would(freq, frequency, seasons, horizon):
    frame = demand(50, freq, "1970-01-05")
    panel = read(frame.drop([7, 20, 21])).data
    assert (panel.frequency, panel.seasons, panel.horizon) == (frequency, seasons, horizon)
    assert (
        panel.times[0].tolist()
        == pd.date_range(frame.t[0], periods=50 + horizon, freq=freq).tolist()
    )
    np.testing.assert_array_equal(panel.target[0], frame.y.mask(frame.index.isin([7, 20, 21])))


@pytest.mark.parametrize("form", ["%Y-%m", "%b-%y", "%m/%Y", "%Y%m", "%d/%m/%Y", "%m/%d/%Y"])
def test_months_are_months_however_written(form):
    panel = read(written(demand(144, "MS", "1949-01"), form)).data
    assert (panel.frequency, horizon_of(panel)[0]) == ("MS", "1961-01-01T00:00:00")


def test_quarters_and_iso_weeks_are_dates():
    quarters, weeks = demand(12, "QS", "2020"), demand(60, "W-MON", "2020-06")
    quarters["t"] = quarters.t.dt.to_period("Q").astype(str)
    assert horizon_of(read(quarters).data)[0] == "2023-01-01T00:00:00"
    assert read(written(weeks, "%G-W%V")).data.times[0, :60].tolist() == weeks.t.tolist()


HOURS = demand(24 * 15, "h")
DATES = HOURS.t.dt.strftime("%d.%m.%Y")
PARTS = {name: getattr(HOURS.t.dt, name) for name in ("year", "month", "day", "hour")}


@pytest.mark.parametrize(
    "time",
    [
        {"t": HOURS.t.dt.strftime("%m/%d/%Y %I:%M %p")},
        {"t": HOURS.t.dt.strftime("%d.%m.%Y %H:%M").str.replace(" 00:00", "")},
        {"t": HOURS.t.dt.as_unit("s").astype("int64")},
        {"t": DATES, "hour": HOURS.t.dt.hour + 1},
        {"t": DATES, "hour": HOURS.t.dt.strftime("%I %p")},
        {"t": DATES, "hour": HOURS.t.dt.time},
        {"t": DATES, "hour": [f"{h}:00-{h + 1}:00" for h in HOURS.t.dt.hour]},
        PARTS,
        {"t": DATES, "hour": HOURS.t.dt.hour / 24},
        {"t": DATES, "hour": (HOURS.t.dt.hour / 24).map("{:.4f}".format).str.replace(".", ",")},
        {"t": DATES, "hour": HOURS.t.dt.strftime("%I.%M.%S %p")},
    ],
    ids=[
        *["12-hour", "bare midnight", "unix", "1-24", "am/pm", "clock", "range", "parts"],
        *["fraction", "rounded fraction", "points"],
    ],
)
def test_hours_read_as_the_clean_file(time):
    panel = read(HOURS.assign(**time), time=list(time)).data
    assert panel.times[0, : panel.end].tolist() == HOURS.t.tolist()
    assert panel.target[0].tolist() == HOURS.y.tolist()


def test_dates_that_are_regular_in_both_orders_need_a_format():
    frame = written(demand(12, "D", "2023-01-01"), "%d/%m/%Y")
    with pytest.raises(InputError, match=r"fit both.*date_format"):
        read(frame)
    assert read(frame, date_format="%d/%m/%Y").data.frequency == "D"
    assert read(frame, date_format="%m/%d/%Y").data.frequency == "MS"


def test_an_absent_row_is_missing_unless_the_job_says_zero():
    frame = HOURS.assign(y=HOURS.y.mask(HOURS.index == 9)).drop([3, 4])
    missing, zero = read(frame), read(frame, absent="zero")
    assert np.flatnonzero(np.isnan(missing.data.target)).tolist() == [3, 4, 9]
    np.testing.assert_array_equal(zero.data.target[0, [3, 4, 9]], [0, 0, np.nan])
    assert "Steps without an actual: 3" in notes(missing)
    assert "read as zero: 2" in notes(zero)


def local_hours(ending=False):
    instants = pd.date_range("2023-03-01", "2023-11-20", freq="h", tz=NEW_YORK)
    wall = instants.tz_localize(None) + pd.Timedelta(hours=int(ending))
    return pd.DataFrame({"t": wall, "y": 100.0 + np.arange(len(wall)) % 17})


@pytest.mark.parametrize("ending", [False, True])
def test_a_clock_change_is_recognised_and_never_summed(ending):
    frame = local_hours(ending)
    checked = read(frame.sample(frac=1, random_state=0))
    assert "repeated by a clock change, kept once: 1" in notes(checked)
    assert np.nanmax(checked.data.target) == frame.y.max()
    assert np.isnan(checked.data.target).sum() == 1


@pytest.mark.parametrize("ending", [False, True])
@pytest.mark.parametrize("direction", [1, -1])
def test_with_a_timezone_both_repeated_hours_are_kept(ending, direction):
    frame = local_hours(ending)
    assert read(frame[::direction], timezone=NEW_YORK).data.target[0].tolist() == frame.y.tolist()


def test_utc_stamps_have_local_days_of_23_and_25_hours():
    frame = written(demand(24 * 300, "h", "2023-02-01 05:00"), "%Y-%m-%dT%H:%M:%SZ")
    panel = read(frame, timezone=NEW_YORK).data
    hours = pd.Series(
        panel.stamps(np.array([0]), np.arange(panel.end)).strftime("%m-%d")
    ).value_counts()
    assert (hours["02-01"], hours["03-12"], hours["11-05"]) == (24, 23, 25)
    days = read(frame.assign(y=1), timezone=NEW_YORK, frequency="D", aggregate="sum").data
    assert days.target[0, [0, 39, 277]].tolist() == [24, 23, 25]


@pytest.mark.parametrize("timezone", [None, "Europe/London"])
@pytest.mark.parametrize("shown_in", ["UTC", "Europe/London"])
def test_daily_stamps_that_move_with_summer_time_are_daily(shown_in, timezone):
    frame = demand(330)
    stamps = frame.t.dt.tz_localize("Europe/London").dt.tz_convert(shown_in)
    panel = read(frame.assign(t=stamps.map(pd.Timestamp.isoformat)), timezone=timezone).data
    assert (panel.frequency, panel.target[0].tolist()) == ("D", frame.y.tolist())
    assert horizon_of(panel)[0] == "2023-11-28T00:00:00"


def midnights_in_utc(frame, zone):
    return frame.assign(t=frame.t.dt.tz_localize(zone).dt.tz_convert("UTC"))


@pytest.mark.parametrize("zone", ["Europe/Lisbon", "Europe/Berlin", "Australia/Sydney", NEW_YORK])
@pytest.mark.parametrize("freq", ["D", "W-MON", "MS"])
@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%MZ", "%Y-%m-%d %H:%M"])
def test_local_midnights_in_utc_are_their_local_dates(zone, freq, form):
    frame = demand(340 if freq == "D" else 50, freq)
    loaded = read(written(midnights_in_utc(frame, zone), form))
    assert loaded.data.times[0, : loaded.data.end].tolist() == frame.t.tolist()
    assert "`data.timezone`" in notes(loaded)


def test_midnights_whose_zone_cannot_be_told_need_the_timezone():
    frame = demand()
    with pytest.raises(InputError, match=r"15:00:00 UTC.*`data\.timezone`"):
        read(midnights_in_utc(frame, "Asia/Tokyo"))
    panel = read(midnights_in_utc(frame, "Asia/Tokyo"), timezone="Asia/Tokyo").data
    assert panel.times[0, :60].tolist() == frame.t.tolist()


@pytest.mark.parametrize(("own", "stated"), [("QS", "QE"), ("ME", "MS")])
def test_a_stated_frequency_that_the_dates_override_is_noted(own, stated):
    loaded = read(demand(30, own), frequency=stated)
    assert loaded.data.frequency == own
    assert f"is {stated}, but the dates are those of {own}" in notes(loaded)
    assert not notes(read(demand(30, own), frequency=own))


@given(seed=st.integers(0, 99), milliseconds=st.sampled_from([(-4, 1), (-3, -2), (-9000, 9000)]))
def test_readings_stamped_slightly_early_are_summed_into_their_own_hour(seed, milliseconds):
    frame = demand(4 * 24 * 5, "15min")
    errors = pd.to_timedelta(np.random.default_rng(seed).integers(*milliseconds, len(frame)), "ms")
    panel = read(frame.assign(t=frame.t + errors), frequency="h", aggregate="sum").data
    assert panel.target[0].tolist() == frame.resample("h", on="t").y.sum().tolist()


def test_a_stamp_at_the_last_second_of_its_period_stays_in_it():
    frame = HOURS.assign(t=HOURS.t + pd.Timedelta("59min59s"))
    panel = read(frame, frequency="D", aggregate="sum").data
    assert panel.target[0].tolist() == HOURS.resample("D", on="t").y.sum().tolist()


def test_the_hour_that_ends_at_24_00_is_summed_into_its_own_day():
    frame = HOURS.assign(t=DATES, hour=[f"{h + 1}:00" for h in HOURS.t.dt.hour])
    panel = read(frame, time=["t", "hour"], frequency="D", aggregate="sum").data
    assert panel.target[0].tolist() == HOURS.resample("D", on="t").y.sum().tolist()


def test_stamps_a_few_seconds_off_belong_to_their_step():
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-40, 40, len(HOURS)), unit="s")
    panel = read(HOURS.assign(t=HOURS.t + jitter)).data
    assert panel.times[0, : panel.end].tolist() == HOURS.t.tolist()


def test_a_row_between_steps_is_named():
    frame = HOURS.copy()
    frame.loc[5, "t"] += pd.Timedelta(minutes=30)
    with pytest.raises(InputError, match=r"05:30:00 in row 6 .* falls between steps"):
        read(frame)


def test_repeats_that_agree_are_kept_once_and_others_are_refused():
    frame = demand()
    checked = read(pd.concat([frame, frame[:3], frame[3:5].assign(temp=0)]))
    assert checked.data.target[0].tolist() == frame.y.tolist()
    assert "kept once: 5" in notes(checked)
    with pytest.raises(InputError, match=r"2023-01-02.*`data\.series`.*`data\.aggregate`"):
        read(shops(a=9, b=9))
    totals = shops(a=9, b=9).groupby("t").y.sum()
    assert read(shops(a=9, b=9), aggregate="sum").data.target[0].tolist() == totals.tolist()


def test_closed_hours_and_days_are_not_forecast():
    frame = demand(24 * 26, "h")
    frame = frame[frame.t.dt.hour.between(9, 16) & (frame.t.dt.day_of_week < 5)]
    panel = read(frame).data
    assert (panel.seasons, panel.target[0].tolist()) == ((8, 40), frame.y.tolist())
    assert horizon_of(panel) == [f"2023-01-30T{hour:02}:00:00" for hour in range(9, 17)]


@given(seed=st.integers(0, 999), share=st.floats(0.4, 0.95), weeks=st.integers(2, 6))
def test_random_gaps_close_no_step(seed, share, weeks):
    panel = read(demand(168 * weeks, "h").sample(frac=share, random_state=seed)).data
    assert (panel.frequency, panel.seasons) == ("h", (24, 168))


def trips(until):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2023-01-02") + pd.to_timedelta(
        random.integers(0, 30 * 86_400, 6000), unit="s"
    )
    frame = pd.DataFrame({"t": times, "y": random.integers(1, 9, 6000)})
    return frame[(frame.t < until) & (frame.t.dt.day != 10)]


@pytest.mark.parametrize("how", ["count", "sum"])
@pytest.mark.parametrize(("until", "days"), [("2023-01-30", 28), ("2023-01-29 15:00", 27)])
def test_events_are_combined_and_an_unfinished_period_is_left_out(how, until, days):
    frame = trips(until)
    panel = read(frame, frequency="D", aggregate=how).data
    assert panel.target[0].tolist() == frame.resample("D", on="t").y.agg(how).tolist()[:days]


@pytest.mark.parametrize(("frequency", "rule"), [("W", "W-SUN"), ("MS", "MS"), ("ME", "ME")])
def test_readings_are_summed_into_whole_periods_only(frequency, rule):
    frame = demand(200, "D", "2023-01-04")
    panel = read(frame, frequency=frequency, aggregate="sum").data
    assert panel.target[0].tolist() == frame.resample(rule, on="t").y.sum().tolist()[1:-1]


def test_a_sum_over_missing_readings_is_counted():
    checked = read(HOURS.drop([30, 31, 100]), frequency="D", aggregate="sum")
    assert "although readings are missing: 2" in notes(checked)


def test_events_without_a_frequency_are_refused_with_the_keys_to_set():
    with pytest.raises(InputError, match=r"`data\.frequency` and `data\.aggregate`"):
        read(trips("2024"))


@pytest.mark.parametrize("year", [2102, 1923, 2024])
def test_a_mistyped_year_is_named(year):
    frame = demand(300)
    frame.loc[99, "t"] = frame.t[99].replace(year=year)
    with pytest.raises(InputError, match=f"{year}-04-11 in row 100 "):
        read(frame)


def test_a_season_that_has_just_reopened_is_not_a_typo():
    frame = demand(367)
    assert read(frame.drop(range(240, 366))).data.end == 367


def test_one_row_a_day_at_any_hour_is_daily():
    frame = demand()
    seconds = np.random.default_rng(0).integers(6 * 3600, 22 * 3600, len(frame))
    panel = read(frame.assign(t=frame.t + pd.to_timedelta(seconds, unit="s"))).data
    assert (panel.times[0, :60].tolist(), panel.target[0].tolist()) == (
        frame.t.tolist(),
        frame.y.tolist(),
    )


def test_three_days_a_week_are_the_only_days_forecast():
    frame = demand(70)
    panel = read(frame[frame.t.dt.day_of_week.isin([0, 2, 4])]).data
    assert [time[:10] for time in horizon_of(panel)] == ["2023-03-13", "2023-03-15", "2023-03-17"]


def test_a_repeated_hour_keeps_its_order_where_several_series_run_backwards():
    hours = pd.date_range("2023-10-28", "2023-10-30", freq="h", tz="Europe/Paris").tz_localize(None)
    one = pd.DataFrame({"t": hours, "y": np.arange(len(hours))})
    frame = one[::-1].merge(pd.DataFrame({"shop": ["a", "b", "c"]}), how="cross")
    panel = read(frame, series="shop", timezone="Europe/Paris").data
    np.testing.assert_array_equal(panel.target, [one.y] * 3)
