"""Every use of MLflow's private API. The range of MLflow versions in `pyproject.toml` is for this.

MLflow is imported inside the functions, so that importing this module costs nothing.
"""

import os
import sys
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, cast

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


def purge_run(client: "MlflowClient", run_id: str, artifact_uri: str) -> None:
    """Remove one run and its artifacts. `mlflow gc` would purge every deleted experiment too."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    get_artifact_repository(artifact_uri).delete_artifacts()
    client._tracking_client.store._hard_delete_run(run_id)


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
