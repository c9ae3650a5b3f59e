import json

import numpy as np
import pandas as pd
import pytest
import yaml

from exports import cli, demand, saved, shops
from nightcast import backtest
from nightcast.errors import InputError


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(frame, *flags, **options):
    """The job that `init` writes, once `check` has accepted it, and its text on one line."""
    text = cli("init", saved(frame, "My export.csv", **options), *flags)
    cli("check", "job.yaml")
    return yaml.safe_load(text), " ".join(text.replace("#", "").split())


def test_init_gives_each_column_its_role_and_says_why():
    frame = demand(24 * 60, "h")
    part = (frame.y * np.random.default_rng(1).random(len(frame))).round()
    frame = frame.assign(
        n=frame.index + 1,
        he=frame.t.dt.hour + 1,
        wd=frame.t.dt.day_of_week,
        holiday=frame.t.dt.day_of_year == 16,
        a=part,
        b=frame.y - part,
        note=[f"note {n}" for n in frame.index],
        wind=["calm", *frame.temp[::-1][1:]],
        unit="kWh",
    )
    job, text = init(frame, "--target", "y", date_format="%d/%m/%Y", sep=";")
    assert job["name"] == "my-export"
    assert job["data"] == {
        "source": "My export.csv",
        "target": "y",
        "time": ["t", "he"],
        "known": ["holiday", "wd"],
        "observed": ["a", "b", "temp"],
        "categorical": ["wd"],
        "frequency": "h",
        "date_format": "%d/%m/%Y",
        "first_hour": 1,
        "decimal": ".",
    }
    assert job["forecast"] == {"horizon": 24}
    for reason in ("'a' and 'b' sum to", "row numbers: 'n'", "horizon: 'temp'", "'calm' in row 2"):
        assert reason in text


def test_rows_for_the_future_make_a_column_known_and_set_the_horizon():
    frame = shops(north=200, south=200)
    job, _ = init(frame.assign(y=frame.y.mask(frame.t > "2023-07-10")))
    assert (job["data"]["series"], job["data"]["known"]) == ("shop", ["temp"])
    assert job["forecast"] == {"horizon": 10}


def test_a_future_file_makes_a_column_known():
    frame = demand(107)
    job, _ = init(frame[:100], "--future", saved(frame[100:].drop(columns="y"), "next.csv"))
    assert (job["data"]["known"], job["data"]["future"]) == (["temp"], "next.csv")


def test_two_columns_can_be_the_series():
    frame = pd.concat([shops(a=70, b=70).assign(item=n, y=lambda f, n=n: f.y + n) for n in (1, 2)])
    assert init(frame)[0]["data"]["series"] == ["shop", "item"]


def test_year_and_month_columns_are_a_time_and_a_short_history_gets_a_short_horizon():
    frame = demand(36, "MS")
    job, _ = init(
        pd.DataFrame({"Year": frame.t.dt.year, "Month": frame.t.dt.strftime("%B"), "n": frame.y})
    )
    assert (job["data"]["time"], job["data"]["target"]) == (["Year", "Month"], "n")
    assert job["forecast"]["horizon"] == 6


def test_without_a_time_it_writes_a_table_without_the_leak():
    frame = demand(year=np.arange(60) % 7 + 2001, zip=["01234", "98765"] * 30).drop(columns="t")
    job, text = init(frame.assign(cents=frame.y * 100))
    assert job["data"] == {
        "source": "My export.csv",
        "target": "y",
        "known": ["temp", "year", "zip"],
        "categorical": ["zip"],
    }
    assert "'cents' rescales the target" in text


def test_events_are_counted_once_the_flags_that_it_names_are_passed():
    seconds = np.random.default_rng(0).integers(0, 90 * 86_400, 5000)
    frame = pd.DataFrame(
        {"began": pd.Timestamp("2023") + pd.to_timedelta(seconds, unit="s"), "km": seconds % 97}
    )
    with pytest.raises(InputError, match="--frequency h --aggregate"):
        init(frame)
    job, _ = init(frame, "--frequency", "D", "--aggregate", "count")
    assert (job["data"]["target"], job["data"]["absent"]) == ("count", "zero")
    assert "observed" not in job["data"]


@pytest.mark.parametrize(
    ("frame", "flag"),
    [
        (demand().rename(columns={"y": "sold"}), "--target"),
        (demand(12).assign(t=[f"{n}/1/2023" for n in range(1, 13)]), "--date-format"),
        (demand().assign(t=lambda f: f.t.dt.strftime("%a %b %d %H:%M:%S %Y")), "--date-format"),
        (shops(a=50, b=50).drop(columns="shop"), "--series"),
    ],
)
def test_where_it_cannot_tell_it_names_the_flag(frame, flag):
    with pytest.raises(InputError, match=flag):
        init(frame)


def test_odd_names_survive_the_job_file():
    names = ["no", "a: b # c", "2020", "x\ny", "[it's]", "${HOME}"]
    frame = demand(**{name: demand(seed=n + 1).temp for n, name in enumerate(names)})
    assert set(init(frame)[0]["data"]["observed"]) == {"temp", *names[:-1]}


def test_a_job_file_is_never_replaced_unasked_and_finds_its_data_from_elsewhere():
    init(demand())
    with pytest.raises(InputError, match="--force"):
        init(demand())
    cli("init", "My export.csv", "--out", "jobs/a.yaml")
    assert json.loads(cli("check", "jobs/a.yaml", "--json"))["rows"] == 60


def test_check_says_what_a_run_would_do(tmp_path):
    saved(demand(100).drop([5, 6]).assign(note="x"), "a.csv")
    (tmp_path / "a.yaml").write_text(
        "{name: a, data: {source: a.csv, time: t, target: y, known: temp}}"
    )
    text = " ".join(cli("check", "a.yaml").split())
    assert "98 rows, 1 series at frequency D, from 2023-01-02T00:00:00 to 2023-04-11" in text
    for line in ("note category unused 1 0", "temp number observed", "without an actual: 2"):
        assert line in text


# Each file's target, series and time.
PUBLIC = {
    "AEP_hourly.csv": ("AEP_MW", None, "Datetime"),
    "Bike Rental UCI dataset.csv": ("demand", None, None),
    "BostonHousing.csv": ("medv", None, None),
    "Folds5x2_pp.xlsx": ("PE", None, None),
    "SeoulBikeData.csv": ("Rented Bike Count", None, "Date+Hour"),
    "Walmart_Store_sales.csv": ("Weekly_Sales", "Store", "Date"),
    "airline-passengers.csv": ("Passengers", None, "Month"),
    "bicimad_users.csv": ("users", None, "date"),
    "california_housing.csv": ("median_house_value", None, None),
    "chicago_boardings.csv": ("total_rides", None, "service_date"),
    "day.csv": ("cnt", None, "dteday"),
    "electricity-short-with-ex-vars.csv": ("y", "unique_id", "ds"),
    "hour.csv": ("cnt", None, "dteday+hr"),
    "hour_saved_by_excel.csv": ("cnt", None, "dteday+hr"),
    "m4_hourly.parquet": ("value", "series_id", "timestamp"),
    "m5_sales_exog_small.csv": ("y", "unique_id", "ds"),
    "montreal_bikes.csv": ("Berri 1", None, "Date"),
    "vic_electricity.csv": ("Demand", None, "Time"),
    "winequality-red.csv": ("quality", None, None),
}
FORMATS = {"Seoul": "%d/%m/%Y", "montr": "%d/%m/%Y", "hour_": "%m/%d/%y"}


def by_pandas(path):
    if path.suffix == ".xlsx":
        return pd.concat(pd.read_excel(path, None, engine="calamine").values(), ignore_index=True)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    separator = ";" if path.name.startswith(("montreal", "wine")) else ","
    return pd.read_csv(path, sep=separator, encoding_errors="replace")


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_file_needs_only_its_target_and_is_scored_on_its_own_actuals(name, public_data):
    target, series, time = PUBLIC[name]
    cli("init", public_data(name), "--target", target)
    rows = backtest("job.yaml", models=["naive"]).forecasts()
    frame = by_pandas(public_data(name))
    if time:
        date, *hour = time.split("+")
        times = pd.to_datetime(frame[date], format=FORMATS.get(name[:5]))
        frame["time"] = times + pd.to_timedelta(frame[hour[0]] if hour else 0, unit="h")
    else:
        frame["time"] = frame.index + 1
    frame["series"] = frame[series].astype(str) if series else target
    stated = frame.drop_duplicates(["series", "time"]).set_index(["series", "time"])[target]
    scored = pd.MultiIndex.from_arrays([rows.series.astype(str), rows.time])
    np.testing.assert_allclose(rows.actual, stated[scored], rtol=1e-12)
    assert rows.time.max() == frame.time.max()


def test_a_file_saved_by_excel_gives_the_same_forecasts(public_data):
    results = []
    for name in ("hour.csv", "hour_saved_by_excel.csv"):
        cli("init", public_data(name), "--target", "cnt", "--force")
        results.append(backtest("job.yaml", models=["linear"]).forecasts())
    pd.testing.assert_frame_equal(*results)


def test_columns_that_are_constant_within_each_series_are_static():
    frame = shops(east=200, north=200, south=200, west=200)
    frame = frame.assign(
        region=np.where(frame.shop < "o", "A", "B"),
        size=frame.shop.str.len() * 10.5,
        promo=np.where(frame.t.dt.day == 1, np.where(frame.shop < "o", "leaflet", "tv"), None),
    )
    assert init(frame, "--target", "y")[0]["data"]["static"] == ["region", "size"]
    data = init(frame, "--target", "y", "--static", "promo", "--force")[0]["data"]
    assert data["static"] == ["promo", "region", "size"]


def test_many_series_that_sell_the_same_few_units_are_told_apart():
    keys = [pd.date_range("2023", periods=60), list("abcde"), range(100, 160)]
    frame = pd.MultiIndex.from_product(keys, names=["t", "shop", "item"]).to_frame(index=False)
    frame["y"] = np.random.default_rng(0).poisson(0.5, len(frame))
    assert init(frame)[0]["data"]["series"] == ["shop", "item"]
