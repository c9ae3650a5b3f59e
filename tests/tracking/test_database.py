import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from nightcast.tracking import database
from nightcast.tracking.database import artifact_root, database_file, open_client
from nightcast.workspace import Workspace


def overwrite_the_runs_table(file):
    with closing(sqlite3.connect(file)) as connection:
        [(page,)] = connection.execute("select rootpage from sqlite_master where name = 'runs'")
        [(size,)] = connection.execute("pragma page_size")
    with file.open("rb+") as opened:
        opened.seek((page - 1) * size)
        opened.write(b"\xff" * size)


DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "emptied": lambda file: file.write_bytes(b""),
    "overwritten": lambda file: file.write_bytes(b"not a database" * 100),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "one page": overwrite_the_runs_table,
}


def experiments(workspace):
    return {found.name for found in open_client(workspace).search_experiments()} - {"Default"}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_is_set_aside_and_restored(workspace, damage):
    client, file = open_client(workspace), database_file(workspace)
    client.create_experiment("before")
    database.back_up(workspace)
    DAMAGE[damage](file)
    database.back_up(workspace)
    assert str(file) in database.repair(workspace)
    assert len(list(workspace.damaged.rglob("mlflow.db"))) == (damage != "deleted")
    assert database.repair(workspace) is None
    client.create_experiment("after")
    assert experiments(workspace) == {"before", "after"}


def test_opening_a_deleted_database_restores_it(workspace):
    open_client(workspace).create_experiment("before")
    database.back_up(workspace)
    database_file(workspace).unlink()
    assert experiments(workspace) == {"before"}


def test_without_a_usable_backup_the_database_starts_anew(workspace):
    open_client(workspace).create_experiment("before")
    database.back_up(workspace)
    for file in (database_file(workspace), database.backup_file(workspace)):
        DAMAGE["overwritten"](file)
    assert "no usable backup" in database.repair(workspace)
    assert len(list(workspace.damaged.rglob("mlflow.db*"))) == 2
    assert experiments(workspace) == set()


def test_a_new_workspace_and_an_external_store_are_left_alone(home, monkeypatch):
    workspace = Workspace(home)
    assert database.repair(workspace) is None
    database.back_up(workspace)
    assert not workspace.mlruns.exists()
    workspace.mlruns.mkdir()
    database_file(workspace).write_text("unused")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home}/other.db")
    assert database.repair(workspace) is None
    assert database_file(workspace).read_text() == "unused"


def test_backing_up_and_repairing_do_not_import_mlflow(workspace):
    code = """if True:
        import sys
        from nightcast.tracking.database import Workspace, back_up, database_file, repair
        back_up(workspace := Workspace.current())
        database_file(workspace).unlink()
        assert repair(workspace) and "mlflow" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_path_with_url_syntax_holds_the_database_and_the_artifacts(tmp_path, monkeypatch):
    workspace = Workspace(tmp_path / "parent" / "a%20b? #c")
    client = open_client(workspace)
    experiment = client.create_experiment("shop", artifact_root(workspace) + "shop")
    client.log_text(client.create_run(experiment).info.run_id, "text", "note.txt")
    assert list(workspace.root.parent.iterdir()) == [workspace.root]
    assert len(list(workspace.mlruns.rglob("note.txt"))) == 1
    monkeypatch.chdir(workspace.root)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlruns/mlflow.db")
    assert database.is_own(workspace)
