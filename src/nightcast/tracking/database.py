"""The workspace's MLflow database: created once, followed when moved, backed up before upgrades."""

import logging
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from nightcast.errors import NightcastError
from nightcast.files import replacing
from nightcast.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)

_ARTIFACTS = "/mlruns/artifacts/"
_LOCATIONS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def external_uri() -> str | None:
    """A relative SQLite path is made absolute, as the servers run in other folders."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or None
    if uri and uri.startswith("sqlite:///"):
        return f"sqlite:///{Path(uri.removeprefix('sqlite:///')).resolve()}"
    return uri


def is_own(workspace: Workspace) -> bool:
    return tracking_uri(workspace) == f"sqlite:///{database_file(workspace)}"


def database_file(workspace: Workspace) -> Path:
    return workspace.mlruns / "mlflow.db"


def tracking_uri(workspace: Workspace) -> str:
    return external_uri() or f"sqlite:///{database_file(workspace)}"


def artifact_root(workspace: Workspace) -> str:
    return workspace.root.as_uri() + _ARTIFACTS


def open_client(workspace: Workspace) -> "MlflowClient":
    from mlflow import MlflowClient

    uri = tracking_uri(workspace)
    if not is_own(workspace):
        return MlflowClient(uri, uri)
    with workspace.lock("mlflow"):
        if not database_file(workspace).exists():
            _create(database_file(workspace))
        # MLflow would refuse some older schemas, and migrate others in place without a backup.
        if _schema(database_file(workspace)) != _current_schema():
            _upgrade(workspace)
        follow_move(workspace)
        return MlflowClient(uri, uri)


def follow_move(workspace: Workspace) -> None:
    """MLflow stores absolute paths. Point them here, or a copy would write into its original."""
    root = artifact_root(workspace)
    moved = "instr({0}, :marker) > 0 and substr({0}, 1, length(:root)) != :root"
    values = {"marker": _ARTIFACTS, "root": root}
    with closing(sqlite3.connect(database_file(workspace), timeout=60)) as database, database:
        query = f"select 1 from experiments where {moved.format('artifact_location')}"
        if not database.execute(query, values).fetchone():
            return
        log.info("The workspace has moved: updating MLflow's paths")
        for table, columns in _LOCATIONS.items():
            for column in columns:
                rest = f"substr({column}, instr({column}, :marker) + length(:marker))"
                change = f"update {table} set {column} = :root || {rest}"
                database.execute(f"{change} where {moved.format(column)}", values)


def _schema(file: Path) -> str:
    with closing(sqlite3.connect(file, timeout=60)) as database:
        return str(database.execute("select version_num from alembic_version").fetchone()[0])


@cache
def _current_schema() -> str:
    from mlflow.store.db.utils import _get_latest_schema_revision

    return str(_get_latest_schema_revision())


def _create(file: Path) -> None:
    """Under another name, because a migration that is interrupted cannot be resumed."""
    import sqlalchemy
    from mlflow.store.db.utils import _initialize_tables

    with replacing(file) as temporary:
        engine = sqlalchemy.create_engine(f"sqlite:///{temporary}")
        _initialize_tables(engine)
        engine.dispose()


def _upgrade(workspace: Workspace) -> None:
    file = database_file(workspace)
    backup = workspace.mlruns / "backups" / f"mlflow-{datetime.now():%Y%m%dT%H%M%S}.db"
    log.info("Upgrading MLflow's database; the old one is kept as %s", backup)
    with replacing(backup) as temporary:
        _copy(file, temporary)
    with replacing(file) as temporary:
        _copy(file, temporary)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", f"sqlite:///{temporary}"]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            cause = done.stderr.strip().splitlines()[-1]
            raise NightcastError(
                f"{file} could not be upgraded, and is unchanged: {cause} "
                "If a newer MLflow wrote it, install that version."
            )


def _copy(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)
