from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightcast import Forecaster, InputError
from nightcast.overrides import Overrides, with_overrides
from rides import day, rides
from stores import fitted, sales, week

HEADER = "store,item,week,value,author,reason\n"


def from_file(path, text=None):
    if text is not None:
        path.write_text(text)
    job = fitted().job
    job = job.model_copy(
        update={"forecast": job.forecast.model_copy(update={"overrides": str(path)})}
    )
    return with_overrides(fitted().predict(), job).to_frame()


def changed(frame):
    return frame.loc[frame["overridden"], ["series", "time", "forecast"]].to_numpy().tolist()


def one(
    value,
    series="north/tea",
):
    return pd.DataFrame({"series": [series], "time": [week(81)], "value": [value]})


def test_the_override_is_published_beside_the_models_values(tmp_path):
    model = fitted().predict().to_frame()
    frame = from_file(tmp_path / "o.csv", f"{HEADER}north,007,{week(81)},200,Ann,A fair\n")
    assert changed(frame) == [["north/007", week(81), 200]]
    assert list(frame)[: model.shape[1]] == list(model)
    others, row = ~frame["overridden"], frame[frame["overridden"]].iloc[0]
    pd.testing.assert_frame_equal(frame.loc[others, list(model)], model[others])
    assert (row["override_author"], row["override_reason"]) == ("Ann", "A fair")
    for name in ("forecast", "lower", "upper", "mean", "q0.95"):
        np.testing.assert_array_equal(frame[f"model_{name}"], model[name])
        scaled = row[f"model_{name}"] * 200 / row["model_forecast"]
        assert row[name] == pytest.approx(scaled, rel=0.01)


@given(st.floats(0, 1000), st.sampled_from(["mae", "rmse"]))
def test_the_distribution_and_the_totals_follow(value, metric):
    before, after = fitted(metric).predict(), fitted(metric).predict(overrides=one(value))
    [row] = after.to_frame().query("overridden").to_dict("records")
    assert row["forecast"] == value
    assert 0 <= row["lower"] <= value <= row["upper"] <= row["q0.95"] + 0.5
    totals = [f.totals(by="store").set_index(["group", "time"]) for f in (before, after)]
    expected = totals[0]["mean"].copy()
    expected["store=north", week(81)] += row["mean"] - row["model_mean"]
    np.testing.assert_allclose(totals[1]["mean"], expected)
    assert value < totals[1]["q0.95"]["store=north", week(81)] < 1.5 * value + 150


def test_a_rarely_sold_item_keeps_its_spread_when_raised_and_loses_it_at_zero():
    days = pd.date_range("2024-01-01", periods=200)
    frame = pd.DataFrame({"day": days, "sold": np.random.default_rng(0).poisson(0.3, 200)})
    model = Forecaster("linear", time="day", target="sold", horizon=2, quantiles=0.95).fit(frame)
    rows = pd.DataFrame({"day": ["2024-07-19", "2024-07-20"], "sold": [20, 0]})
    raised, closed = model.predict(overrides=rows).to_frame().to_dict("records")
    assert raised["upper"] - 20 == pytest.approx(raised["model_upper"] - raised["model_forecast"])
    assert closed["mean"] == closed["q0.95"] == 0


def test_a_workbook_and_a_european_export_are_read_like_any_source(tmp_path):
    rows = {"Store": "south", "Item": "tea", "Week": [week(80)], "Units": 12.5}
    pd.DataFrame(rows).to_excel(tmp_path / "o.xlsx", index=False)
    text = f"series;time;value\nsouth/tea;{week(80):%d.%m.%Y};12,5\n"
    for frame in from_file(tmp_path / "o.xlsx"), from_file(tmp_path / "o.csv", text):
        assert changed(frame) == [["south/tea", week(80), 12.5]]


@pytest.mark.parametrize(
    "rows",
    [
        "",
        f"north,tea,{week(79)},5,,\nclosed,tea,2023-01-04,-5,,\n",
        f"north,tea,{week(83)},5,,\n",
        f"north,tea,{week(81)},,Ann,Withdrawn\n",
    ],
)
def test_old_later_and_cleared_rows_are_no_fault(tmp_path, rows):
    assert changed(from_file(tmp_path / "o.csv", HEADER + rows)) == []


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("north,tee,2025-07-21,5", "row 3 of o.csv is for 'north/tee'.*mean 'north/tea'"),
        ("north,tea,2025-07-23,5", "row 3 .* no such step. .* 2025-07-21 and 2025-07-28"),
        ("north,tea,2025-07-21,-5", "row 3 .* is -5, outside the bounds"),
        ("north,tea,2025-07-21,lots", "'lots' in row 3 of o.csv, which is not a number"),
        ("north,tea,soon,5", "'soon' in row 3"),
        ("north,,2025-07-21,5", "no series or valid time in row 3"),
        ("south,tea,2025-07-14,6", "row 2 .* same series and time as the one in row 3"),
        ("total,,2025-07-14,6", "last row of o.csv is a total"),
    ],
)
def test_a_wrong_row_is_named_with_its_cause(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        from_file(tmp_path / "o.csv", f"{HEADER}south,tea,2025-07-14,5,,\n{row},,\n")


def test_a_missing_column_and_dates_that_read_two_ways_are_named(tmp_path):
    with pytest.raises(InputError, match=r"no column 'item' in o.csv, nor one named 'series'"):
        from_file(tmp_path / "o.csv", "store,week,value\nnorth,2025-07-14,5\n")
    dates = ["01/01/2026", "01/02/2026", "01/03/2026", "02/04/2026", "01/05/2026"]
    with pytest.raises(InputError, match="fits both"):
        from_file(tmp_path / "o.csv", HEADER + "".join(f"north,tea,{d},5,,\n" for d in dates))


@pytest.mark.parametrize("value", ["+10%", "-10%", "120%", "+20", "0.1"])
def test_a_change_is_not_published_as_an_amount(tmp_path, value):
    with pytest.raises(InputError, match=r"row 2 of o.csv looks like a change"):
        from_file(tmp_path / "o.csv", f"{HEADER}north,tea,2025-07-21,{value},,\n")


def test_a_level_may_be_overridden_with_a_percentage_but_not_with_a_change():
    job, panel = fitted().job, fitted().data_
    job = job.model_copy(update={"data": job.data.model_copy(update={"kind": "level"})})
    found = Overrides.read(job, panel, pd.concat([one("85%"), one("-5%", "south/tea")]))
    assert found.table["value"].tolist() == [85]
    assert "row 2 of the overrides looks like a change" in found.fault


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (one(500, "store=north"), "the group 'store=north'. Give a row for each of its series"),
        ("overrides.csv", "takes a data frame, and not a str"),
    ],
)
def test_a_group_and_a_path_in_place_of_rows_are_named(overrides, message):
    with pytest.raises(InputError, match=message):
        fitted().predict(overrides=overrides)


def test_the_good_rows_apply_beside_many_wrong_ones():
    forecast = fitted().predict()
    rows = pd.concat([one(7), *(one(1, f"east/{n}") for n in range(8))])
    found = Overrides.read(forecast.job, forecast.history, rows)
    assert found.fault.endswith("3 more rows are wrong.")
    assert changed(found.apply(forecast).to_frame()) == [["north/tea", week(81), 7]]


def test_an_override_for_a_series_that_has_ended_is_a_fault():
    panel = replace(fitted().data_, ended=frozenset(["north/tea"]))
    assert "has ended" in Overrides.read(fitted().job, panel, one(7)).fault


@pytest.mark.parametrize(
    ("frequency", "zone", "written", "step"),
    [
        ("ME", None, "2024-03", "2024-03-31"),
        ("ME", None, "2024-03-31", "2024-03-31"),
        ("MS", None, "Mar 2024", "2024-03-01"),
        ("h", "Asia/Tokyo", "2024-03-01 01:00", "2024-03-01 01:00+09:00"),
        ("h", "Asia/Tokyo", "2024-02-29T16:00Z", "2024-03-01 01:00+09:00"),
    ],
)
def test_times_are_read_as_the_planner_means_them(frequency, zone, written, step):
    times = pd.date_range(end="2024-02-29 23:00", periods=90, freq=frequency, tz=zone)
    times = times if zone else times.normalize()
    frame = pd.DataFrame({"at": times, "sold": np.arange(90) % 7 + 1})
    model = Forecaster("naive", time="at", target="sold", horizon=3, timezone=zone).fit(frame)
    forecast = model.predict(overrides=pd.DataFrame({"time": [written], "value": [50]}))
    assert changed(forecast.to_frame()) == [["sold", pd.Timestamp(step), 50]]


def test_a_plain_table_takes_no_overrides():
    with pytest.raises(InputError, match=r"`forecast\.overrides` needs a `data\.time`"):
        Forecaster(target="y", overrides="o.csv")


def test_a_sheet_with_dates_as_headers_has_overrides_in_long_form(tmp_path):
    wide = sales().dropna().pivot(index=["store", "item"], columns="week", values="units")
    wide.rename(columns=lambda time: f"{time:%Y-%m-%d}").to_csv(tmp_path / "wide.csv")
    one(9).to_csv(tmp_path / "o.csv", index=False)
    files = {"source": str(tmp_path / "wide.csv"), "overrides": str(tmp_path / "o.csv")}
    model = Forecaster("naive", **files, unpivot=True, series=["store", "item"], target="units")
    assert changed(model.fit().predict().to_frame()) == [["north/tea", week(81), 9]]


def test_steps_before_the_delivered_ones_are_past():
    model = Forecaster("naive", time="time", target="rides", issue_at="09:00", start="next_day")
    model.fit(rides(41)[["time", "rides"]], as_of=f"{day(40):%Y-%m-%d} 09:00")
    times = [day(40) + pd.Timedelta(hours=12), day(41)]
    found = Overrides.read(model.job, model.data_, pd.DataFrame({"time": times, "value": 9}))
    assert found.summary.startswith("Overrides: 1 in the horizon, 1 before it")
    assert changed(found.apply(model.predict()).to_frame()) == [["rides", day(41), 9]]
