"""`nightcast up` on a Prefect server and an MLflow server that were started without it."""

import json
import sys
from pathlib import Path
from threading import Event

import pytest
from mlflow import MlflowClient

from dashboards import PrefectApi, running_up
from nightcast.servers.child import Child, free_port
from nightcast.workspace import Workspace
from postgres import postgres_url  # noqa: F401
from rides import command, invoke, rides, web_server, write_job


@pytest.fixture(scope="module")
def servers(tmp_path_factory, postgres_url):  # noqa: F811
    """Each by its own command. Yields Prefect's API address and MLflow's address."""
    folder, ports = tmp_path_factory.mktemp("existing"), (free_port(), free_port())
    environment = {
        "PREFECT_HOME": str(folder / "prefect"),
        # On SQLite, Prefect's own server answers 503 when two writes meet.
        "PREFECT_API_DATABASE_CONNECTION_URL": postgres_url.replace("://", "+asyncpg://"),
        "PREFECT_SERVER_UI_ENABLED": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        # Where `mlflow server` finds `docker`, it removes containers as it starts.
        "PATH": str(Path(sys.executable).parent),
    }
    store = ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--workers", "1"]
    commands = [
        (["prefect", "server", "start"], "/api/health"),
        (["mlflow", "server", *store, "--artifacts-destination", f"{folder}/files"], "/health"),
    ]
    children = [
        Child(Workspace(folder), line[0], [*line, "--port", str(port)], environment, (port, health))
        for (line, health), port in zip(commands, ports, strict=True)
    ]
    try:
        for step in (Child.start, Child.wait_until_ready):
            for child in children:
                step(child)
        yield f"http://127.0.0.1:{ports[0]}/api", f"http://127.0.0.1:{ports[1]}"
    finally:
        for child in children:
            child.stop()


@pytest.fixture
def api(servers, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", servers[0])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", servers[1])
    with PrefectApi(servers[0]) as client:
        yield client


def test_two_workspaces_serve_a_job_of_one_name_and_each_runs_its_own(servers, api, tmp_path, home):
    other, released = tmp_path / "other", Event()
    with (
        web_server(lambda: (403, b"")) as (refusing, refused),
        web_server(lambda: released.wait() and (200, b"")) as (hanging, _),
        web_server() as (working, delivered),
    ):
        frame = rides(40)
        frame.loc[len(frame) - 3 :, "temp"] = None  # For an alert.
        notify = [f"json://{refusing}", f"json://{hanging}?rto=0.5", f"json://{working}"]
        job = write_job(tmp_path / "job", frame, notify=notify)
        with running_up(home, job) as up, running_up(other, write_job(tmp_path / "second")):
            assert not up.processes("nightcast.servers.prefect_app")
            names = {found["name"] for found in api.deployments()}
            assert names == {"rides", f"rides-{Workspace(other).id}"}
            assert api.ended(run := api.submit("retrain/rides"))["type"] == "COMPLETED"
        released.set()
    assert (home / "forecasts/rides/latest.csv").exists()
    assert not (other / "forecasts").exists() and not (home / "mlruns/mlflow.db").exists()

    assert (len(refused), len(delivered)) == (3, 1)
    alerts = json.loads(invoke("status", job, "--json"))["alerts"]
    assert [alert["kind"] for alert in alerts] == ["columns", "notification", "notification"]
    assert "Notification 2 in `notify` was not delivered" in api.log(run, level=30)

    client = MlflowClient(servers[1], servers[1])
    version = client.get_model_version_by_alias("rides", "champion")
    assert {"latest.csv", "report.html"} <= {f.path for f in client.list_artifacts(version.run_id)}
    assert f"({servers[1]}/#/experiments/" in api.artifacts(run)["rides-report"]["data"]
    assert len(command(home, "predict", job).stdout.splitlines()) == 25
