"""The workspace's MLflow database: created, backed up, restored, upgraded and moved."""

import logging
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

from nightcast.errors import NightcastError
from nightcast.files import replacing
from nightcast.tracking import mlflow_private, sqlite_files
from nightcast.tracking.sqlite_files import is_intact, schema_revision, sqlite_url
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
        path, mark, options = uri.removeprefix("sqlite:///").partition("?")
        return sqlite_url(Path(unquote(path)).resolve()) + mark + options
    return uri


def is_own(workspace: Workspace) -> bool:
    return tracking_uri(workspace) == sqlite_url(database_file(workspace))


def database_file(workspace: Workspace) -> Path:
    return workspace.mlruns / "mlflow.db"


def backup_file(workspace: Workspace) -> Path:
    return workspace.mlruns / "backups" / "mlflow.db.zst"


def tracking_uri(workspace: Workspace) -> str:
    return external_uri() or sqlite_url(database_file(workspace))


def artifact_root(workspace: Workspace) -> str:
    return workspace.root.as_uri() + _ARTIFACTS


def local_path(artifact_uri: str) -> Path | None:
    """None for an artifact that a server or a cloud store keeps."""
    parts = urlparse(artifact_uri)
    return Path(url2pathname(parts.path)) if parts.scheme in ("", "file") else None


def open_client(workspace: Workspace) -> "MlflowClient":
    from mlflow import MlflowClient

    uri = tracking_uri(workspace)
    if not is_own(workspace):
        return MlflowClient(uri, uri)
    file = database_file(workspace)
    with workspace.lock("mlflow"):
        if schema_revision(file) is None and (message := repair(workspace)):
            log.warning("%s", message)
        if schema_revision(file) is None:
            # Under another name, because a migration that is interrupted cannot be resumed.
            with replacing(file) as temporary:
                mlflow_private.create_tables(sqlite_url(temporary))
        # MLflow would refuse some older schemas, and migrate others in place without a backup.
        if schema_revision(file) != mlflow_private.latest_schema_revision():
            _upgrade(workspace)
        follow_move(workspace)
        mlflow_private.close_connections(uri)  # Any process may have replaced the file.
        return MlflowClient(uri, uri)


def back_up(workspace: Workspace) -> None:
    """Replace the one rolling backup. A damaged database never replaces it."""
    if not is_own(workspace):
        return
    with workspace.lock("mlflow"):
        if is_intact(file := database_file(workspace)):
            sqlite_files.compress(file, backup_file(workspace))


def repair(workspace: Workspace) -> str | None:
    """Restore a missing, empty or damaged database, and say so in a sentence.

    Without a backup no file is left, and `open_client` creates a new one.
    """
    if not is_own(workspace):
        return None
    file, backup = database_file(workspace), backup_file(workspace)
    was_used = file.exists() or backup.exists() or (workspace.mlruns / "artifacts").exists()
    if not was_used:
        return None
    with workspace.lock("mlflow"):
        if is_intact(file):
            return None
        fault = f"was damaged, is kept in {workspace.damaged}," if file.exists() else "was missing"
        sqlite_files.set_aside(workspace, file)
        mlflow_private.close_connections(sqlite_url(file))
        if not sqlite_files.restore(backup, file):
            sqlite_files.set_aside(workspace, backup)
            return f"{file} {fault} and has no usable backup, so runs and versions start anew."
        made = datetime.fromtimestamp(backup.stat().st_mtime)
        return f"{file} {fault} and was restored from its backup of {made:%Y-%m-%d %H:%M}."


def follow_move(workspace: Workspace) -> None:
    """MLflow stores absolute paths. Point them here, or a copy would write into its original."""
    root = artifact_root(workspace)
    moved = "instr({0}, :marker) > 0 and substr({0}, 1, length(:root)) != :root"
    values = {"marker": _ARTIFACTS, "root": root}
    with sqlite_files.connect(database_file(workspace)) as database, database:
        query = f"select 1 from experiments where {moved.format('artifact_location')}"
        if not database.execute(query, values).fetchone():
            return
        log.info("The workspace has moved: updating MLflow's paths")
        for table, columns in _LOCATIONS.items():
            for column in columns:
                rest = f"substr({column}, instr({column}, :marker) + length(:marker))"
                change = f"update {table} set {column} = :root || {rest}"
                database.execute(f"{change} where {moved.format(column)}", values)


def _upgrade(workspace: Workspace) -> None:
    file = database_file(workspace)
    backup = workspace.mlruns / "backups" / f"mlflow-{datetime.now():%Y%m%dT%H%M%S}.db"
    log.info("Upgrading MLflow's database; the old one is kept as %s", backup)
    with replacing(backup) as temporary:
        sqlite_files.copy(file, temporary)
    with replacing(file) as temporary:
        sqlite_files.copy(file, temporary)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", sqlite_url(temporary)]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            cause = done.stderr.strip().splitlines()[-1]
            raise NightcastError(
                f"{file} could not be upgraded, and is unchanged: {cause} "
                "If a newer MLflow wrote it, install that version."
            )
