"""Every use of MLflow's private API. The range of MLflow versions in `pyproject.toml` is for this.

MLflow is imported inside the functions, so that importing this module costs nothing.
"""

import os
import sys
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from starlette.types import ASGIApp

_STORES = ("tracking", "model_registry")


@cache
def latest_schema_revision() -> str:
    from mlflow.store.db.utils import _get_latest_schema_revision

    return str(_get_latest_schema_revision())


def create_tables(url: str) -> None:
    """`mlflow db upgrade` does the same, but in a process that takes seconds to start."""
    import sqlalchemy
    from mlflow.store.db.utils import _initialize_tables

    engine = sqlalchemy.create_engine(url)
    _initialize_tables(engine)
    engine.dispose()


def close_connections(url: str) -> None:
    """MLflow pools connections for the life of the process, even to a file that was replaced."""
    for store in _STORES:
        module = sys.modules.get(f"mlflow.store.{store}.sqlalchemy_store")
        if module and (engine := module.SqlAlchemyStore._engine_map.get(url)):
            engine.dispose()


def delete_versions(client: "MlflowClient", name: str, versions: Collection[str]) -> None:
    """In one transaction. The client only marks each, and loads all ever made to do so."""
    from mlflow.store.model_registry.dbmodels.models import SqlModelVersion, SqlModelVersionTag

    keys = [{"name": name, "version": int(version)} for version in versions]
    _delete_rows(client, [SqlModelVersionTag, SqlModelVersion], keys)


def delete_experiment_tags(client: "MlflowClient", experiment: str, tags: Collection[str]) -> None:
    from mlflow.store.tracking.dbmodels.models import SqlExperimentTag

    keys = [{"experiment_id": int(experiment), "key": tag} for tag in tags]
    _delete_rows(client, [SqlExperimentTag], keys)


def purge_runs(client: "MlflowClient", artifact_uris: Mapping[str, str]) -> None:
    """Remove those runs and their artifacts. `mlflow gc` would purge every deleted experiment too.

    The rows go last, so that the next call finds whatever a killed one has left.
    """
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
    from mlflow.store.tracking.dbmodels.models import SqlRun
    from mlflow.store.tracking.sqlalchemy_store import _RUN_DELETE_CASCADE_MODELS

    for uri in artifact_uris.values():
        get_artifact_repository(uri).delete_artifacts()
    keys = [{"run_uuid": run_id} for run_id in artifact_uris]
    _delete_rows(client, [*_RUN_DELETE_CASCADE_MODELS, SqlRun], keys)


def _delete_rows(client: "MlflowClient", models: list[Any], keys: list[dict[str, Any]]) -> None:
    """From each model's table, in one transaction: SQLite takes longer to commit than to delete."""
    from sqlalchemy import bindparam

    with client._tracking_client.store.ManagedSessionMaker(read_only=False) as session:
        for table in (model.__table__ for model in models) if keys else ():
            matches = (table.c[column] == bindparam(column) for column in keys[0])
            session.execute(table.delete().where(*matches), keys)


def server_app(url: str, artifact_root: str) -> "ASGIApp":
    """What `mlflow server` runs. That command offers no way to put a password in front of it."""
    os.environ["_MLFLOW_SERVER_FILE_STORE"] = url
    os.environ["_MLFLOW_SERVER_ARTIFACT_ROOT"] = artifact_root
    from mlflow.server.fastapi_app import app
    from mlflow.server.handlers import initialize_backend_stores

    initialize_backend_stores(url, url, artifact_root)
    return cast("ASGIApp", app)


def index_page() -> str:
    """The one HTML page of the UI."""
    return files("mlflow").joinpath("server/js/build/index.html").read_text("utf-8")
