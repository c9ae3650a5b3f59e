import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Importing nightcast switches telemetry off, before any test imports Prefect or MLflow.
from nightcast.servers.endpoints import password
from nightcast.servers.launchers import temporary_prefect
from nightcast.tracking.database import open_client
from nightcast.workspace import Workspace

for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="prefect-")
os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """Finds a public data file by name under NIGHTCAST_DATA, or skips the test."""

    def find(name):
        folder = os.environ.get("NIGHTCAST_DATA")
        found = sorted(Path(folder).glob(f"**/{name}")) if folder else []
        return found[0] if found else pytest.skip(f"{name} is not under NIGHTCAST_DATA")

    return find


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a workspace of its own."""
    monkeypatch.setenv("NIGHTCAST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def _prefect_server(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("server"))
    with temporary_prefect(workspace, lambda _: open_client(workspace)) as url:
        yield workspace, url


@pytest.fixture
def served_home(home, _prefect_server, monkeypatch):
    """A workspace whose flows use a real Prefect server that is already running."""
    workspace, url = _prefect_server
    monkeypatch.setenv("PREFECT_API_URL", url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", password(workspace))
    # Quicker than creating the database again.
    shutil.copytree(workspace.mlruns, home / "mlruns")
    return home
