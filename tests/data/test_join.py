"""`data.join`: other sources, by time, by series keys and by issue time."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
import yaml

from day_ahead import ISSUES, METERS, SETTINGS, TRUTH, at, weather_join
from exports import cli, demand, notes, read, saved, shops
from nightcast import Forecaster, InputError
from nightcast.data.load import load

SHOPS = shops(north=60, south=60, west=60).drop(columns="temp")
SITES = pd.DataFrame({"id": ["north", "south", "east"], "region": ["A", "B", "B"], "m2": [5, 7, 9]})


def day_ahead(issues, meters=METERS, as_of="2023-11-02", **join):
    job = Forecaster(**SETTINGS, join=[weather_join(issues) | join]).job
    return load(job, meters, as_of, forecasting=True)


def test_a_source_without_time_supplies_static_and_known_columns_and_names_the_unmatched(tmp_path):
    path = saved(SITES.assign(m2=SITES.m2 + 0.5), tmp_path / "s.csv", sep=";", decimal=",")
    join = [{"source": str(path), "columns": {"shop": "id"}}]
    loaded = read(SHOPS, series="shop", static="region", known="m2", join=join, forecasting=True)
    assert loaded.data.attributes["region"] == ("A", "B", "")
    np.testing.assert_array_equal(loaded.data.known["m2"][:, -1], [5.5, 7.5, np.nan])
    assert "that s.csv lacks: 1. 'west'" in notes(loaded)
    assert "only in s.csv: 1. 'east'" in notes(loaded)


def test_a_query_is_matched_on_time_and_on_a_static_column_of_another_join(tmp_path):
    weather = pd.concat(demand(67, seed=n, region=r) for n, r in enumerate("AB"))
    with sqlite3.connect(tmp_path / "w.db") as database:
        weather.rename(columns={"t": "day"}).to_sql("weather", database)
    query = {"sql": "select * from weather", "url": f"sqlite:///{tmp_path}/w.db"}
    join = [
        {"source": query, "time": "day", "series": "region"},
        {"source": SITES, "columns": {"shop": "id"}},
    ]
    panel = read(SHOPS, series="shop", static="region", known="temp", join=join).data
    np.testing.assert_array_equal(panel.known["temp"][:2].ravel(), weather["temp"])
    assert np.isnan(panel.known["temp"][2]).all()
    np.testing.assert_array_equal(panel.target.ravel(), SHOPS["y"])


@pytest.mark.parametrize(("own", "other"), [("h", "D"), ("h", "3h"), ("D", "MS"), ("D", "W-MON")])
def test_a_longer_step_holds_for_its_whole_period(own, other):
    frame, source = demand(200, own).drop(columns=["y", "temp"]), demand(150, other, "2022-12-26")
    loaded = read(demand(200, own).drop(columns="temp"), known="temp", join=[{"source": source}])
    expected = pd.merge_asof(frame, source, on="t")["temp"]
    np.testing.assert_array_equal(loaded.data.known["temp"][0, :200], expected)
    assert "holds for its whole period" in notes(loaded)


def test_a_daily_source_follows_local_days_across_a_clock_change():
    days = pd.DataFrame({"time": pd.date_range("2023-09-01", "2023-12-01")})
    days["temp"] = days["time"].dt.day_of_year
    panel = load(Forecaster(**SETTINGS, join=[{"source": days}]).job, METERS).data
    local = panel.stamps(np.array(0), np.arange(panel.times.shape[1]))
    np.testing.assert_array_equal(panel.known["temp"][0], local.day_of_year)


@pytest.mark.parametrize("how", ["mean", "max"])
def test_a_shorter_step_is_combined(how):
    source = demand(24 * 60, "h")
    join = [{"source": source, "aggregate": how}]
    loaded = read(demand().drop(columns="temp"), observed="temp", join=join)
    expected = source.set_index("t")["temp"].resample("D").agg(how)
    np.testing.assert_allclose(loaded.data.observed["temp"][0], expected)
    assert f"combined by {how}" in notes(loaded)


def test_a_list_of_events_marks_its_own_days_and_stays_known():
    events = pd.DataFrame({"t": ["2023-01-04", "2023-01-11", "2023-02-01"], "event": list("bab")})
    panel = read(demand(), known="event", join=[{"source": events}], forecasting=True).data
    assert np.flatnonzero(~np.isnan(panel.known["event"])).tolist() == [2, 9, 30]
    assert panel.categories["event"] == ("b", "a")


@pytest.mark.parametrize("written", ["with offsets", "in UTC"])
def test_each_step_has_the_latest_issue_of_the_morning_before(written):
    issues, join = ISSUES.sample(frac=0.7, random_state=0), {}
    expected = []
    for time in TRUTH["time"][24:-120]:
        due = at(f"{time.date() - pd.Timedelta(days=1)} 09:00")
        usable = issues[(issues["valid"] == time) & (issues["issued"] <= due)]
        expected.append(usable.sort_values("issued")["t2m"].iloc[-1] if len(usable) else np.nan)
    if written == "in UTC":
        issues = issues.assign(**{n: issues[n].dt.tz_convert(None) for n in ("issued", "valid")})
        join = {"timezone": "UTC"}
    panel = day_ahead(issues, as_of="2023-11-01", **join).data
    np.testing.assert_array_equal(panel.known["temp"][0, 24:], expected)


def test_without_issue_times_of_its_own_a_job_issues_at_each_origin():
    days = pd.date_range("2023-01-01", periods=80)
    issues = pd.DataFrame(
        [(day, day + pd.Timedelta(days=lead), lead) for day in days for lead in range(5)],
        columns=["made", "t", "temp"],
    )
    join = [{"source": issues, "issued": "made"}]
    panel = read(demand().drop(columns="temp"), known="temp", join=join, horizon=3).data
    assert panel.known["temp"][0].tolist() == [0, 1, 2] * 21


def test_recorded_values_stand_in_only_before_the_first_issue():
    issues = ISSUES[ISSUES["issued"].between(at("2023-10-01"), at("2023-10-25"))]
    loaded = day_ahead(issues, TRUTH)
    assert loaded.demoted == ("temp",)
    np.testing.assert_array_equal(loaded.data.observed["temp"][0, :500], TRUTH["temp"][:500])
    assert "'temp' as recorded, before data frame 1 has an issue: 528." in notes(loaded)


def test_an_issue_that_missed_the_deadline_still_serves_a_later_run():
    late = ISSUES[ISSUES["issued"] == at("2023-11-02 06:00")].assign(issued=at("2023-11-02 09:20"))
    issues = pd.concat([ISSUES[ISSUES["issued"] < at("2023-10-30")], late])
    assert day_ahead(issues).demoted == ("temp",)
    assert day_ahead(issues, as_of="2023-11-02 09:30").demoted == ()


@pytest.mark.parametrize(
    ("source", "join", "message"),
    [
        (ISSUES, {"issued": ()}, "such as the latest issue"),
        (pd.concat([ISSUES, ISSUES[:1].assign(t2m=99)]), {}, "'99.0' in row .* and another value"),
        (ISSUES, {"time": "vaild"}, "no column 'vaild'.*Did you mean 'valid'"),
        (ISSUES, {"columns": {}}, "none of the `known` or `observed` columns, such as 'temp'"),
        (ISSUES, {"time": ()}, "neither the job's time column nor a series column"),
        (ISSUES.assign(issued=ISSUES["issued"].shift()), {}, "'issued' is blank in row 1 of"),
        ("absent.csv", {}, "There is no file"),
    ],
)
def test_a_source_that_cannot_be_joined_says_why(source, join, message):
    with pytest.raises(InputError, match=message):
        day_ahead(source, **join)


def test_keys_that_repeat_with_other_values_are_refused():
    join = [{"source": pd.concat([SITES, SITES[:1].assign(m2=1)]), "columns": {"shop": "id"}}]
    with pytest.raises(InputError, match=r"'1' in row 4 .* row 1 .* the same shop"):
        read(SHOPS, series="shop", static="m2", join=join)


def test_a_join_keeps_its_password_out_of_the_stored_job():
    join = [{"source": {"sql": "select 1", "url": "postgresql://ann:secret@db/shop"}}]
    assert "secret" not in str(Forecaster(**SETTINGS, join=join).job.public_document())


def test_check_reports_the_match_and_a_schedule_that_never_fires(tmp_path):
    saved(METERS, tmp_path / "m.csv"), saved(ISSUES, tmp_path / "w.csv")
    model = Forecaster(**SETTINGS, join=[weather_join(str(tmp_path / "w.csv"))])
    model.to_job(job := tmp_path / "job.yaml", source="m.csv")
    printed = cli("check", job, "--as-of", "2023-11-02")
    assert "Steps matched with w.csv: 1,297. On valid, for temp." in printed
    assert "without a value of 'temp' in w.csv: 24. The first is 2023-09-10 00:00" in printed
    job.write_text(job.read_text() + yaml.safe_dump({"schedule": "0 2 31 2 *"}))
    with pytest.raises(InputError, match="not one that Prefect can run"):
        cli("check", job)


def test_a_joined_copy_of_the_target_is_a_leak():
    source = demand().assign(temp=lambda frame: frame["y"] / 1000)
    with pytest.raises(InputError, match=r"A leak: .*temp"):
        read(demand().drop(columns="temp"), known="temp", join=[{"source": source}])


def test_a_plain_table_takes_features_by_key():
    join = [{"source": SITES, "series": "shop", "columns": {"shop": "id"}}]
    table = read(SHOPS, time=(), known=["m2", "region"], join=join).data
    np.testing.assert_array_equal(table.known["m2"][::60], [5, 7, np.nan])
    assert table.categories["region"] == ("A", "B")


def test_a_short_archive_that_stops_is_missed_and_not_taken_for_rare_events():
    issues = ISSUES[ISSUES["issued"].between(at("2023-10-18"), at("2023-10-30"))]
    assert day_ahead(issues).demoted == ("temp",)


def test_a_fitted_model_takes_rows_in_a_joins_own_names_and_keeps_constants():
    weather = demand(70).drop(columns="y").rename(columns={"temp": "t2m"})
    join = [
        {"source": weather[:67], "columns": {"temp": "t2m"}},
        {"source": SITES, "columns": {"shop": "id"}},
    ]
    keys = {"time": "t", "target": "y", "series": "shop", "known": ["temp", "m2"]}
    model = Forecaster("naive", **keys, join=join).fit(SHOPS)
    newer = shops(north=63).drop(columns="temp")[60:]
    known = model.predict(pd.concat([newer, weather[67:]])).history.known
    np.testing.assert_array_equal(known["temp"][0], weather["t2m"])
    np.testing.assert_array_equal(known["m2"][:2, -1], [5, 7])
