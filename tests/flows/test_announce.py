"""What each kind of run shows in Prefect and MLflow."""

import json
import os
import re

import pandas as pd
import pytest

import nightcast
from dashboards import PrefectApi
from nightcast.config.load import load_job
from nightcast.data.load import load
from nightcast.flows.forecast import forecast
from nightcast.flows.retrain import retrain
from nightcast.flows.session import prefect_session
from nightcast.tracking.experiment import Experiment
from nightcast.workspace import Workspace
from rides import day, invoke, rides, write_job


@pytest.fixture
def api(served_home):
    with PrefectApi(os.environ["PREFECT_API_URL"], os.environ["PREFECT_API_AUTH_STRING"]) as client:
        yield client


def last_run(api, job="rides"):
    return api.runs(job, "COMPLETED")[-1]["id"]


def table(api, run, key):
    return pd.DataFrame(json.loads(api.artifacts(run)[key]["data"]))


def run_forecast(job, **parameters):
    with prefect_session(Workspace.current(), "rides", lambda _: None):
        return forecast(str(job), **parameters).forecast


def test_each_run_of_a_job_shows_its_decision_and_forecast(api, tmp_path, home):
    nightcast.run(job := write_job(tmp_path), models=["naive"])
    invoke("rollback", job, "--to", 1)  # A hold, so that the champion is not the best.
    frame = rides(41)
    frame.loc[len(frame) - 3 :, "temp"] = None
    night = nightcast.run(write_job(tmp_path, frame))
    assert f"Champion: naive, version 1. {night.reason}" in api.log(night.run_id)
    assert night.alerts[0].message in api.log(night.run_id, level=30)
    assert night.alerts[0].message in api.artifacts(night.run_id)["rides-alerts"]["data"]
    board = table(api, night.run_id, "rides-leaderboard")
    assert board[["model", "note"]].to_numpy().tolist() == [["linear", ""], ["naive", "champion"]]
    assert re.search(r"2 +naive \(champion\)", invoke("leaderboard", job))
    experiment = Experiment(Workspace(home), "rides")
    [marked] = experiment.find(f"tags.retrain = '{night.run_id}' and tags.champion = 'yes'")
    assert marked.info.run_name == "naive"

    def assert_shown(run, key, rows, file):
        shown = table(api, run, key)["forecast"].tolist()
        assert shown == pytest.approx(rows["forecast"].tolist(), rel=1e-4)
        made = experiment.find(f"tags.`prefect.flow_run_id` = '{run}'")
        stored = [f for r in made for f in home.glob(f"mlruns/**/{r.info.run_id}/artifacts/{file}")]
        assert [f.read_bytes() for f in stored] == [(home / "forecasts/rides" / file).read_bytes()]

    assert_shown(night.run_id, "rides-forecast", night.forecast, "latest.csv")
    rows = run_forecast(write_job(tmp_path, rides(42)))
    assert_shown(last_run(api), "rides-forecast", rows, "latest.csv")
    assert "Champion: naive, version 1" in api.log(last_run(api))
    past = nightcast.run(job, as_of=day(35))
    assert_shown(past.run_id, "rides-as-of-forecast", past.forecast, "as-of.csv")
    assert len(table(api, past.run_id, "rides-as-of-leaderboard")) == 2
    rows = run_forecast(job, as_of=str(day(36)))
    assert (rows["origin"][0], past.reason in api.log(last_run(api))) == (day(36), True)
    assert_shown(last_run(api), "rides-as-of-forecast", rows, "as-of.csv")


def test_an_analysis_and_a_search_show_their_tables(api, tmp_path):
    job = write_job(tmp_path, name="study", analysis={})
    analysis = nightcast.analyse(job)
    run = last_run(api, "study")
    assert analysis.description in api.log(run)
    assert table(api, run, "study-posterior")["parameter"].tolist() == list(analysis.parameters)
    tuning = nightcast.tune(job, "linear", trials=2)
    shown = table(api, last_run(api, "study"), "study-trials")["mae"].tolist()
    assert shown == pytest.approx([trial.score for trial in tuning.trials], rel=1e-4)


@pytest.mark.parametrize("flow", [retrain, forecast])
def test_the_forms_example_time_is_within_the_bundled_job(flow):
    example = re.search(r"\d{4}-.*\d", flow.parameters.properties["as_of"]["description"])[0]
    panel = load(load_job("bikes"), None, example, forecasting=True).data
    assert pd.Timestamp(panel.last_actual) == pd.Timestamp(example) - pd.Timedelta(hours=1)
