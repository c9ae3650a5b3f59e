import sqlite3
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
import sqlalchemy as sa

from nightcast import Forecaster, InputError, NightcastError
from nightcast.config.load import load_job
from nightcast.config.publish import Destination
from nightcast.io.sinks import destinations
from postgres import PASSWORD, free_port, postgres_url  # noqa: F401
from stores import DATA, fitted, sales, week


@pytest.fixture(autouse=True)
def _in_a_folder_without_waiting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(destinations, "RETRY_SECONDS", (0, 0))


class Database:
    def __init__(self, url):
        self.url, self.table = url, f"t{uuid.uuid4().hex[:8]}"
        url = url.replace("postgresql:", "postgresql+psycopg:")
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)

    def write(self, forecast):
        forecast.publish({"url": self.url, "table": self.table})

    def read(self, suffix=""):
        table = sa.table(sa.quoted_name(self.table + suffix, quote=True))
        return pd.read_sql(sa.select(sa.text("*")).select_from(table), self.engine)

    def run(self, statement):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(statement)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    is_file = request.param == "sqlite"
    return Database(
        f"sqlite:///{tmp_path}/a.db" if is_file else request.getfixturevalue("postgres_url")
    )


def of_job(forecast, name="forecast", **settings):
    settings = forecast.job.forecast.model_copy(update=settings)
    return replace(
        forecast, job=forecast.job.model_copy(update={"name": name, "forecast": settings})
    )


def test_a_table_has_the_rows_and_the_totals_with_their_keys_apart(database):
    database.write(forecast := fitted().predict())
    rows, totals, expected = database.read(), database.read("_totals"), forecast.to_frame()
    assert list(rows) == ["job", *expected]
    same = ["series", "store", "item", "forecast", "q0.95"]
    pd.testing.assert_frame_equal(rows[same], expected[same], check_dtype=False)
    assert list(pd.to_datetime(rows["time"])) == list(expected["time"])
    np.testing.assert_array_equal(totals["q0.95"], forecast.totals()["q0.95"])
    keys = totals.groupby("group")[["store", "item"]].first().fillna("").T.to_dict("list")
    assert keys["store=north"] == ["north", ""]
    assert keys["south/007"] == ["south", "007"]
    assert keys["total"] == ["", ""]


def test_a_rerun_replaces_its_own_rows_only(database):
    first, second = fitted().predict(), fitted().predict(sales(81))
    for forecast in first, of_job(second, "other"), second, second.take(np.arange(3)):
        database.write(forecast)
    counts = database.read().groupby(["job", "origin"]).size()
    assert counts.tolist() == [12, 3, 12]
    assert (
        not database.read("_totals").duplicated(["job", "group", "origin", "start", "time"]).any()
    )


def test_series_with_their_own_ends_keep_each_others_earlier_nights(database):
    model = Forecaster("naive", **DATA | {"known": []}, horizon=3, ends="own")
    for north in (79, 80, 80):
        frame = sales().dropna()
        ends = np.where(frame["store"] == "north", week(north), week(79))
        database.write(model.fit(frame[frame["week"] < ends]).predict())
    assert database.read().groupby(["store", "origin"]).size().tolist() == [6, 6, 6]


def test_a_job_may_gain_and_lose_a_quantile(database):
    database.write(fitted().predict())
    database.write(of_job(fitted().predict(sales(81)), quantiles=(0.5,)))
    for table in database.read(), database.read("_totals"):
        assert (table["q0.5"].notna() == table["q0.95"].isna()).all()
        assert table["q0.5"].notna().mean() == 0.5


def test_a_failure_in_the_totals_leaves_both_tables_as_they_were(database):
    database.run(f"CREATE TABLE {database.table}_totals (job TEXT, owner TEXT NOT NULL)")
    with pytest.raises(NightcastError, match=r"(?i)was not written\. .*not.null"):
        database.write(fitted().predict())
    assert not sa.inspect(database.engine).has_table(database.table)
    assert list(database.read("_totals")) == ["job", "owner"]


def test_a_table_of_something_else_is_left_alone(database):
    database.run(f"CREATE TABLE {database.table} (units INTEGER)")
    with pytest.raises(NightcastError, match="without a column 'job'"):
        database.write(fitted().predict())
    assert list(database.read()) == ["units"]


def test_jobs_may_write_a_new_table_at_once(database):
    forecasts = [of_job(fitted().predict(), name) for name in "abc"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(database.write, forecasts))
    assert database.read()["job"].value_counts().tolist() == [12, 12, 12]


def with_awkward_text(zone=None):
    key = 'a "b" %s :c; --'
    times = pd.date_range("2024-10-20", "2024-10-26 23:00", freq="h", tz=zone)
    frame = pd.DataFrame({"at": times, "y": np.arange(len(times)) % 5})
    frame = pd.concat(frame.assign(**{key: n, "Model": "x", "job": "y"}) for n in ("=1+1", "{=A1}"))
    model = Forecaster("naive", time="at", target="y", series=[key, "Model", "job"], horizon=6)
    return key, model.fit(frame).predict()


def test_names_stay_text_and_times_keep_their_zone(database):
    key, forecast = with_awkward_text("Europe/Paris")
    database.table += '"; DROP TABLE x; -- 5% :a'
    database.write(replace(forecast, attributes=forecast.attributes[["job"]]))
    database.write(forecast)
    rows = database.read()
    assert set(rows[key]) == {"=1+1", "{=A1}"}
    assert {"Model_key", "job_key"} < set(rows)
    assert list(pd.to_datetime(rows["time"], utc=True)) == list(forecast.index["time"])


def test_a_schema_and_the_types_of_a_users_own_table_are_kept(postgres_url):  # noqa: F811
    database = Database(postgres_url)
    database.run(
        "CREATE SCHEMA plan; CREATE TABLE plan.demand (job TEXT, origin DATE, version INT)"
    )
    for _ in range(2):
        forecast = replace(fitted().predict(), version="7")
        forecast.publish({"url": postgres_url, "table": "plan.demand"})
    rows = pd.read_sql("SELECT origin, version FROM plan.demand", database.engine)
    assert rows.to_numpy().tolist() == [[week(80).date(), 7]] * 12


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_file_has_the_latest_forecast_and_its_totals(tmp_path, suffix):
    for forecast in fitted().predict(), fitted().predict(sales(81)):
        forecast.publish({"path": f"out/f.{suffix}"})
    if suffix == "xlsx":
        rows, totals = pd.read_excel(
            "out/f.xlsx", ["forecast", "totals"], engine="calamine"
        ).values()
    else:
        rows, totals = map(
            getattr(pd, f"read_{suffix}"), [f"out/f.{suffix}", f"out/f_totals.{suffix}"]
        )
    np.testing.assert_allclose(rows["forecast"], forecast.point)
    np.testing.assert_allclose(totals["mean"], forecast.totals()["mean"])
    assert list(pd.to_datetime(rows["time"])) == list(forecast.index["time"])
    assert set(rows["item"]) == {"007", "tea"}
    assert len(list((tmp_path / "out").iterdir())) == (1 if suffix == "xlsx" else 2)


def test_a_spreadsheet_runs_no_name_as_a_formula():
    key, forecast = with_awkward_text("Europe/Paris")
    forecast.publish({"path": "f.xlsx"}, {"path": "f.csv"})
    cells = [cell for row in openpyxl.load_workbook("f.xlsx")["forecast"] for cell in row]
    assert {cell.data_type for cell in cells if cell.value in ("=1+1", "{=A1}")} == {"s"}
    assert pd.read_excel("f.xlsx", engine="calamine")["time"][0] == pd.Timestamp("2024-10-27 00:00")
    assert "'=1+1" in set(pd.read_csv("f.csv")[key])


def test_a_plain_table_replaces_all_its_jobs_rows(database):
    frame = pd.DataFrame({"x": np.arange(40) % 7, "y": np.arange(40) % 5})
    model = Forecaster("linear", target="y", known="x").fit(frame)
    for count in (5, 2):
        database.write(model.predict(frame[:count]))
    assert database.read()["row"].tolist() == [1, 2]


def test_a_sqlite_file_gets_its_folder_as_other_files_do():
    fitted().predict().publish({"url": "sqlite:///new/a.db"})
    assert len(pd.read_sql("SELECT * FROM forecasts", "sqlite:///new/a.db")) == 12


def test_a_destination_that_comes_back_is_written_and_delays_no_other(tmp_path, monkeypatch):
    (tmp_path / "share").touch()
    written = []

    def mend(_seconds):
        written.append((tmp_path / "b.csv").exists())
        (tmp_path / "share").unlink()

    monkeypatch.setattr(destinations, "sleep", mend)
    fitted().predict().publish({"path": "share/a.csv"}, {"path": "b.csv"})
    assert written == [True]
    assert len(pd.read_csv("share/a.csv")) == 12


def test_a_locked_database_is_tried_again(monkeypatch):
    with closing(sqlite3.connect("a.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(destinations, "sleep", lambda _: other.rollback())
        fitted().predict().publish({"url": "sqlite:///a.db?timeout=0"})
        assert other.execute("SELECT count(*) FROM forecasts").fetchone() == (12,)


@pytest.mark.parametrize("is_variable", [True, False])
def test_failures_say_why_and_show_no_password(postgres_url, monkeypatch, caplog, is_variable):  # noqa: F811
    down = f"postgresql://tester:{PASSWORD}@127.0.0.1:{free_port()}/postgres"
    wrong = postgres_url.replace(PASSWORD, "not-the-password")
    monkeypatch.setenv("DOWN", down)
    monkeypatch.setenv("WRONG", wrong)
    urls = ["${DOWN}", "${WRONG}"] if is_variable else [down, wrong]
    with pytest.raises(NightcastError) as caught:
        fitted().predict().publish(*({"url": url} for url in [*urls, "${UNSET}"]))
    _, first, second, third = str(caught.value).split("Destination ")
    assert "in 3 tries" in first
    assert "authentication failed" in second and "tries" not in second
    assert "UNSET is not set" in third
    for secret in PASSWORD, "not-the-password":
        assert secret not in str(caught.value) + caplog.text


@pytest.mark.parametrize("source", ["f.csv", "*.csv", "**/f*.csv", "f_totals.csv"])
def test_a_file_that_the_job_reads_is_never_written(source):
    job = load_job({"name": "a", "data": DATA | {"source": source}, "publish": [{"path": "f.csv"}]})
    with pytest.raises(InputError, match="The job reads"):
        destinations.check_destinations(job)


@pytest.mark.parametrize(
    "entry", [{}, {"path": "f.txt"}, {"path": "f.csv", "table": "t"}, {"path": "s3://b/f.csv"}]
)
def test_a_wrong_destination_is_refused_with_the_job(entry):
    with pytest.raises(InputError, match=r"at publish\.0"):
        Forecaster(**DATA, publish=[entry])


def test_a_forecaster_has_destinations_of_its_own_which_move_with_its_job_file(tmp_path):
    (tmp_path / "o.csv").write_text("series,time,value\n")
    settings = {"overrides": "o.csv", "publish": [{"path": "out/f.csv"}]}
    model = Forecaster("naive", **DATA, horizon=3, **settings).fit(sales())
    model.predict().publish()
    assert len(pd.read_csv("out/f.csv")) == 12
    model.to_job("jobs/job.yaml", source="sales.csv")
    job = load_job("jobs/job.yaml")
    assert (job.forecast.overrides, job.publish[0].path) == ("../o.csv", "../out/f.csv")


def send(weeks, url, unsent, table="forecasts"):
    """The forecast after that many weeks, as a night sends it."""
    forecast = fitted().predict(sales(weeks))
    destination = Destination(url=url, table=table)
    job = forecast.job.model_copy(update={"publish": (destination,)})
    return forecast, forecast.write_destinations(job, unsent)


def test_a_table_that_missed_nights_gets_them_with_the_next(database, tmp_path):
    unsent, complete = tmp_path / "unsent", Database(database.url)
    for weeks, url in [(81, "${UNSET}"), (82, "${UNSET}"), (83, database.url)]:
        forecast, failures = send(weeks, url, unsent, database.table)
        assert bool(failures) == (weeks < 83)
        complete.write(forecast)
    assert database.read()["origin"].nunique() == 3
    for suffix in ("", "_totals"):
        pd.testing.assert_frame_equal(database.read(suffix), complete.read(suffix))
    assert list(unsent.iterdir()) == []


def test_a_missed_night_that_is_damaged_is_named_once_and_blocks_no_other(tmp_path):
    send(81, "${UNSET}", unsent := tmp_path / "unsent")
    next(unsent.rglob("forecast.parquet")).write_text("damaged")
    [failure] = send(82, f"sqlite:///{tmp_path}/a.db", unsent)[1]
    assert f"lacks those from {week(81):%Y-%m-%d}" in failure
    assert send(83, f"sqlite:///{tmp_path}/a.db", unsent)[1] == []
