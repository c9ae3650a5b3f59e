"""The same flow on a Dask cluster, and with both stores on PostgreSQL."""

import os
from dataclasses import replace

import dask
import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from distributed import LocalCluster

import nightcast
from large_job import small_partitions, store_frame, store_job  # noqa: F401
from nightcast import Forecaster
from nightcast.config.job import Compute
from nightcast.errors import NightcastError
from nightcast.workers import cluster, map_partitions
from postgres import PASSWORD, postgres_url  # noqa: F401
from rides import command, write_job
from shops import shop_frame, shop_job

KILLER = """
import os, signal
from pathlib import Path
from sklearn.linear_model import Ridge

class Killer(Ridge):
    "Kills the first Dask worker that fits it."

    def fit(self, X, y, sample_weight=None):
        marker = Path(__file__).with_name("killed")
        if os.getpid() != {flow} and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y, sample_weight)
"""


def test_dask_gives_the_local_leaderboard_although_a_worker_dies(
    served_home, tmp_path, monkeypatch
):
    (tmp_path / "killer.py").write_text(KILLER.format(flow=os.getpid()))
    monkeypatch.syspath_prepend(tmp_path)
    frame, models, compute = (
        shop_frame(200),
        ["naive", "linear", "killer.Killer"],
        {"series_per_group": 2},
    )
    local = nightcast.backtest(shop_job(models=models, compute=compute), data=frame)
    assert not (tmp_path / "killed").exists()
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as dask_cluster:
        job = shop_job(
            models=models, compute=compute | {"scheduler": dask_cluster.scheduler_address}
        )
        spread = nightcast.run(job, data=frame.pipe(_with_horizon)).leaderboard
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(spread.forecasts(), local.forecasts())


def test_a_large_job_runs_two_nights_on_dask_as_on_threads_although_a_worker_dies(
    served_home,
    tmp_path,
    monkeypatch,
    small_partitions,  # noqa: F811
):
    (tmp_path / "killer.py").write_text(KILLER.format(flow=os.getpid()))
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"models": ["naive", "killer.Killer"], "backtest": {"origins": 2, "refit_every": 2}}
    local = Forecaster.from_job(store_job(**settings))
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as dask_cluster:
        job = store_job(**settings, compute={"scheduler": dask_cluster.scheduler_address})
        first = nightcast.run(job, data=store_frame(200))
        later = store_frame(201).query("item != 'i03'")
        second = nightcast.run(job, data=later)
    assert (tmp_path / "killed").exists()
    expected = local.backtest(store_frame(200)).forecasts()
    pd.testing.assert_frame_equal(first.leaderboard.forecasts(), expected)
    expected = replace(local.fit(store_frame(200)).predict(), version="1").to_frame()
    pd.testing.assert_frame_equal(first.forecast, expected)
    assert second.forecast["series"].nunique() == 40
    assert second.alerts[0].series == ("s0/i03", "s1/i03")
    assert len(second.live_rows) == 38
    assert "This part could not be drawn" not in second.report.read_text()
    predicted = nightcast.predict(job, later)
    pd.testing.assert_frame_equal(predicted, second.forecast)


def test_a_task_that_kills_every_worker_ends_the_run_with_advice(tmp_path):
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        cluster(compute := Compute(engine="dask", workers=1), tmp_path),
        pytest.raises(NightcastError, match="lack of memory"),
    ):
        list(map_partitions(os._exit, [1], compute, "Exits"))


def _with_horizon(frame):
    future = frame.groupby("shop").tail(1).assign(sold=np.nan, online=np.nan, counter=np.nan)
    days = (future.assign(time=future.time + pd.Timedelta(days=n), queue=None) for n in range(1, 8))
    return pd.concat([frame, *days], ignore_index=True)


def test_both_stores_run_on_postgresql(postgres_url, tmp_path, home):  # noqa: F811
    def url(driver, name):
        return f"postgresql+{driver}://{postgres_url.split('://')[1].rpartition('/')[0]}/{name}"

    def ask(name, statement):
        engine = sqlalchemy.create_engine(url("psycopg", name), isolation_level="AUTOCOMMIT")
        with engine.connect() as connection:
            found = connection.execute(sqlalchemy.text(statement))
            return found.scalars().all() if found.returns_rows else None

    for name in ("prefect", "mlflow"):
        ask("postgres", f"create database {name}")
    stores = {
        "PREFECT_API_DATABASE_CONNECTION_URL": url("asyncpg", "prefect"),
        "MLFLOW_TRACKING_URI": url("psycopg", "mlflow"),
    }
    done = command(home, "run", job := write_job(tmp_path), **stores)
    assert ask("prefect", "select state_name from flow_run") == ["Completed"]
    assert ask("mlflow", "select alias from registered_model_aliases") == ["champion"]
    assert len(command(home, "predict", job, **stores).stdout.splitlines()) == 25
    assert list(home.rglob("*.db")) == []
    assert PASSWORD not in done.stdout + done.stderr
