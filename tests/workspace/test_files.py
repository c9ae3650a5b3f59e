import os
import sqlite3
from contextlib import closing
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.data.snapshot import load_snapshot, save_snapshot
from nightcast.data.table import Table
from nightcast.errors import NightcastError
from nightcast.files import replacing, write_csv, write_text
from nightcast.partitioned_frame import PartitionedFrame
from nightcast.tracking.database import database_file, open_client
from nightcast.workspace import Workspace
from nightcast.workspace.forecasts import PublishedForecasts
from shops import panel_of, shop_frame, shop_job


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(file := tmp_path / "latest.csv", "old")
    with pytest.raises(OSError), replacing(file) as temporary:
        temporary.write_text("ha")
        raise OSError
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(file, "old")]


def test_a_formula_stays_text_and_a_negative_number_a_number(tmp_path):
    frame = pd.DataFrame({"series": ["=1+1"], "time": [pd.Timestamp("2024-01-02")], "y": [-1.5]})
    write_csv(frame, file := tmp_path / "rows.csv")
    assert file.read_text() == "series,time,y\n'=1+1,2024-01-02T00:00:00,-1.5\n"


@pytest.mark.parametrize(
    "data",
    [
        load(shop_job(data={"timezone": "Europe/Paris"}), shop_frame(300, "h")).data,
        Table(np.array([1.0, np.nan]), {"a.b/c": np.array([0.0, 1])}, {"a.b/c": ("x", "y")}),
    ],
)
def test_a_snapshot_keeps_every_field(data, tmp_path):
    save_snapshot(data, tmp_path / "data.npz")
    back, _ = load_snapshot(tmp_path / "data.npz")
    for field in (field for field in fields(data) if field.name != "archive"):
        np.testing.assert_equal(getattr(back, field.name), getattr(data, field.name))


def test_history_gains_a_file_only_for_new_numbers_and_the_first_is_scored(tmp_path):
    stamp, published = pd.Timestamp("2024-01-02"), PublishedForecasts(Workspace(tmp_path), "job")
    forecast = pd.DataFrame({"series": ["series 0"], "origin": stamp, "time": stamp})
    forecast = forecast.assign(forecast=0.1 + 0.2, lower=0.0, upper=1.0, model="m", version="1")
    for issued in (forecast, forecast.assign(version="2"), forecast.assign(forecast=0.7)):
        for path, write in published.files_for(PartitionedFrame.of(issued)).items():
            write(path)
    assert len(list(published.history.iterdir())) == 2
    assert pd.read_csv(published.latest)["forecast"].tolist() == [0.7]
    assert next(published.recent(panel_of([1, 2])))["forecast"].tolist() == [pytest.approx(0.3)]


def test_old_history_is_unused_unless_it_is_scored_or_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr("nightcast.workspace.forecasts._SCORED_NIGHTS", 2)
    published = PublishedForecasts(Workspace(tmp_path), "job")
    nights = [f"2024010{day}T0000-00{n}" for day in range(1, 5) for n in (1, 2)]
    for modified, name in enumerate(["my notes", *nights, "rows-001", "rows-002"]):
        write_text(file := published.history / f"{name}.csv", "")
        os.utime(file, (modified, modified))
    for seconds, expected in [(2.5, nights[:2]), (99, [*nights[:4], "rows-001"])]:
        unused = published.unused_before(pd.Timestamp(seconds, unit="s", tz="UTC"))
        assert [file.stem for file in unused] == expected


def test_credentials_written_in_plain_are_not_stored():
    source = {"sql": "select * from t where a=1", "url": "postgresql://me:hunter2@db/x?token=abc"}
    job = {"name": "j", "data": {"source": source, "target": "y"}, "notify": "json://key@host"}
    stored = load_job(job).public_document()
    assert stored["data"]["source"]["sql"] == source["sql"]
    assert not any(secret in str(stored) for secret in ("hunter2", "abc", "key@"))


def test_a_workspace_of_a_later_format_is_refused(home):
    Workspace.current().lock("any")
    assert (home / ".nightcast/format").read_text() == "2\n"
    (home / ".nightcast/format").write_text("3\n")
    with pytest.raises(NightcastError, match="Upgrade nightcast"):
        Workspace.current()


def test_an_older_mlflow_schema_is_backed_up_and_upgraded(home):
    import sqlalchemy
    from alembic import command, script
    from mlflow.store.db.utils import _get_alembic_config
    from mlflow.store.tracking.dbmodels.initial_models import Base

    workspace = Workspace.current()
    workspace.mlruns.mkdir(parents=True)
    url = f"sqlite:///{database_file(workspace)}"
    Base.metadata.create_all(sqlalchemy.create_engine(url))
    config = _get_alembic_config(url)
    older = list(script.ScriptDirectory.from_config(config).walk_revisions())[20].revision
    command.upgrade(config, older)
    with closing(sqlite3.connect(database_file(workspace))) as database, database:
        database.execute("insert into experiments (name, lifecycle_stage) values ('old', 'active')")

    assert open_client(workspace).get_experiment_by_name("old")
    [backup] = (home / "mlruns/backups").iterdir()
    with closing(sqlite3.connect(backup)) as database:
        assert database.execute("select * from alembic_version").fetchall() == [(older,)]
