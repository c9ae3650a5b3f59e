"""`nightcast run` as a new user meets it: a process, in an empty folder, with no server."""

import io
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import numpy as np
import pandas as pd
import pytest

from browser import browser, visit  # noqa: F401
from nightcast.servers.child import Child, free_port
from nightcast.tracking.database import tracking_uri
from nightcast.tracking.experiment import Experiment
from nightcast.workspace import Workspace
from rides import command, eventually, processes_of, rides, write_job

NUMBERS = ["forecast", "lower", "upper"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    return home, command(home, "run")


@pytest.fixture(scope="module")
def runs(demo):
    return {run.info.run_name: run for run in Experiment(Workspace(demo[0]), "bikes").find("")}


def test_it_prints_the_ranking_and_leaves_no_process(demo, runs):
    home, done = demo
    printed = [line.split()[1] for line in done.stdout.splitlines() if line[:1].isdigit()]
    assert printed == sorted(runs, key=lambda name: runs[name].data.metrics["mae"])
    assert {"naive", "linear", "polynomial", "gbr", "random_forest", "xgboost"} < set(printed)
    assert not any(noise in done.stderr for noise in ("INFO", "WARNING", "Warning"))
    assert processes_of(home) == []
    board = json.loads(command(home, "leaderboard", "--json").stdout)
    assert [row["model"] for row in board["models"]] == printed


def test_a_run_holds_what_it_takes_to_recompute_its_score(demo, runs):
    run = runs["xgboost"]
    rows = pd.read_csv(f"{run.info.artifact_uri}/backtest.csv")
    assert list(rows) == [
        "model",
        "series",
        "origin",
        "time",
        "actual",
        "forecast",
        "lower",
        "upper",
        "mean",
    ]
    assert run.data.metrics["mae"] == pytest.approx((rows.actual - rows.forecast).abs().mean())
    assert {"max_depth", "data.fingerprint", "version.numpy"} <= run.data.params.keys()
    assert {"rmse", "r2", "mase", "skill", "fit_seconds"} <= run.data.metrics.keys()


def test_prefect_kept_the_run_its_tasks_and_the_leaderboard(demo, runs):
    with closing(sqlite3.connect(demo[0] / ".nightcast/prefect/prefect.db")) as database:
        assert database.execute("select id, state_type from flow_run").fetchall() == [
            (runs["naive"].data.tags["prefect.flow_run_id"], "COMPLETED")
        ]
        tasks = dict(database.execute("select name, state_type from task_run"))
        artifacts = dict(database.execute("select key, data from artifact"))
    assert {
        "ingest",
        "validate",
        "build-features",
        "train-xgboost",
        "fit",
        "publish",
    } <= tasks.keys()
    assert set(tasks.values()) == {"COMPLETED"}
    assert "random_forest" in artifacts["bikes-leaderboard"]


def test_predict_and_the_served_model_give_the_published_numbers(demo):
    workspace, port = Workspace(demo[0]), free_port()
    published = pd.read_csv(workspace.forecasts("bikes") / "latest.csv")
    predicted = pd.read_csv(io.StringIO(command(workspace.root, "predict", "bikes").stdout))
    pd.testing.assert_frame_equal(predicted, published)

    serve = ["mlflow", "models", "serve", "-m", "models:/bikes@champion", "--env-manager", "local"]
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]  # noqa: PTH120
    environment = {"MLFLOW_TRACKING_URI": tracking_uri(workspace), "PATH": path}
    server = Child(workspace, "model", [*serve, "-p", str(port)], environment, (port, "/ping"))

    def ask(rows):
        url = f"http://127.0.0.1:{port}/invocations"
        answer = httpx.post(url, json={"dataframe_records": rows}, timeout=60)
        assert answer.status_code == 200, answer.text
        return pd.DataFrame(answer.json()["predictions"])

    server.start()
    try:
        server.wait_until_ready()
        same = ask([{"timestamp": time} for time in published.time])
        newer = [{"timestamp": time, "bikers": 40} for time in published.time[:2]]
        later = ask([*newer, {"timestamp": "2012-01-01T00:00", "temp": 0.3}])
    finally:
        server.stop()
    np.testing.assert_allclose(same[NUMBERS], published[NUMBERS])
    assert (later.time[0], len(later)) == ("2011-12-31T02:00:00", 24)
    eventually(lambda: not processes_of(workspace.root))


def test_the_model_loads_through_pyfunc_in_a_new_process(demo):
    script = (
        "import mlflow.pyfunc, pandas as pd\n"
        "model = mlflow.pyfunc.load_model('models:/bikes@champion')\n"
        "assert model.metadata.signature\n"
        "rows = pd.DataFrame({'timestamp': [pd.Timestamp('2011-12-31')], 'holiday': [0]})\n"
        "print(model.predict(rows).to_csv())"
    )
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(Workspace(demo[0]))}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=demo[0])
    published = pd.read_csv(demo[0] / "forecasts/bikes/latest.csv")
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(printed))[NUMBERS], published[NUMBERS])


@pytest.mark.parametrize(
    ("settings", "days", "cause"),
    [
        ({"modles": []}, 40, "Did you mean 'models'"),
        ({"data": {"source": "absent.csv"}}, 40, "absent.csv"),
        ({"data": {"target": "ride"}}, 40, "no column 'ride'"),
        ({}, 5, "Too little history"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, served_home, settings, days, cause):
    done = command(served_home, "run", write_job(tmp_path, rides(days), **settings), status=2)
    assert cause in done.stderr.splitlines()[-1]


def test_a_new_job_file_that_is_wrong_starts_no_server(tmp_path, home):
    command(home, "run", write_job(tmp_path, modles=[]), status=2)
    assert not (home / ".nightcast/prefect").exists()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], "pandas"), (["status"], "pandas"), (["predict", "bikes"], "mlflow")],
)
def test_quick_commands_import_no_more_than_they_need(demo, arguments, unwanted):
    imports = command(demo[0], *arguments, PYTHONPROFILEIMPORTTIME="1").stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "click" in modules
    assert not modules & {unwanted, "prefect"}


def test_the_report_shows_mlflows_numbers(demo, runs, browser):  # noqa: F811
    [stored] = (demo[0] / "mlruns").rglob("report.html")
    assert [stored.samefile(file) for file in demo[0].glob("reports/bikes/*")] == [True, True]
    with visit(browser, stored) as seen:
        shown = {key: value for key, value in seen.leaderboard().items() if key[1] in ("mae", "r2")}
    logged = {(n, metric): runs[n].data.metrics[metric] for n in runs for metric in ("mae", "r2")}
    assert shown == pytest.approx(logged)
    assert seen.errors == seen.requests == []


def test_output_survives_an_ascii_locale(demo):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "R²" in command(demo[0], "leaderboard", **ascii_only).stdout
