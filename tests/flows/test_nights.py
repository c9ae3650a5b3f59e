"""Night after night, through the Python API, on real Prefect and MLflow."""

import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter, LogFilter
from prefect.states import Completed, Running, Scheduled

import nightcast
from nightcast.flows.retrain import retrain
from nightcast.flows.session import prefect_session
from nightcast.servers.tags import prefect_tags
from nightcast.tracking.database import tracking_uri
from nightcast.tracking.experiment import Experiment
from nightcast.tracking.registry import Registry
from nightcast.workspace import Workspace
from rides import day, eventually, invoke, rides, visible_versions, web_server, write_job

pytestmark = pytest.mark.usefixtures("served_home")
NUMBERS = ["forecast", "lower", "upper"]


def latest(home):
    return pd.read_csv(home / "forecasts/rides/latest.csv", parse_dates=["origin", "time"])


def history(home):
    return {file.name: file.read_text() for file in (home / "forecasts/rides/history").iterdir()}


def experiment():
    return Experiment(Workspace.current(), "rides")


def test_as_of_publishes_what_the_backtest_forecast_for_that_origin(tmp_path):
    members = {"model": "ensemble", "params": {"members": ["naive", "linear"]}}
    job = write_job(tmp_path, rides(90), models=[members])
    rows = nightcast.backtest(job).forecasts()
    published = nightcast.run(job, as_of=day(80)).forecast
    np.testing.assert_allclose(published[NUMBERS], rows.loc[rows.origin == day(80), NUMBERS])


def test_nights_are_scored_live_and_a_rerun_changes_nothing(tmp_path, home):
    for days in (40, 41, 42):
        night = nightcast.run(job := write_job(tmp_path, rides(days)))
    before = history(home)
    again = nightcast.run(job, fresh=True)
    assert (again.version, night.version, len(before)) == ("3", "3", 3)
    assert history(home) == before

    issued = pd.concat(map(pd.read_csv, sorted((home / "forecasts/rides/history").iterdir())))
    errors = np.abs(issued.forecast.to_numpy()[:48] - rides(42).rides[960:1008].to_numpy())
    [live] = experiment().find("tags.kind = 'live'")
    charted = experiment().client.get_metric_history(live.info.run_id, "live_mae")
    assert {point.step: point.value for point in charted} == pytest.approx(
        {0: errors[:24].mean(), 1: errors[24:].mean()}
    )
    status = json.loads(invoke("status", job, "--json"))
    assert status["live"]["mae"] == pytest.approx(errors.mean())
    assert (status["champion"]["version"], status["alerts"]) == ("3", [])
    assert "linear, version 3" in invoke("status", "rides")


def test_refused_data_promotes_nothing_alerts_and_can_be_accepted(tmp_path, home):
    with web_server() as (address, posted):
        nightcast.run(job := write_job(tmp_path, notify=f"json://{address}"))
        tenfold = rides(41)
        tenfold.loc[960:, "rides"] *= 10
        night = nightcast.run(job, data=tenfold)
        assert (night.version, [alert.kind for alert in night.alerts]) == ("1", ["units"])
        assert "--accept-data" in posted[0]
        published = latest(home)
        assert set(published.model) == {"linear (from the last trusted data)"}
        assert set(published.origin) == {day(41)}
        assert published.forecast.mean() == pytest.approx(rides(42).rides[984:].mean(), rel=0.3)

        with pytest.raises(nightcast.InputError, match="no column 'temp'"):
            nightcast.run(job, data=rides(41).drop(columns="temp"))
        assert "no column 'temp'" in posted[1]
        assert nightcast.run(job, data=tenfold, accept_data=True).version == "2"


def test_a_rollback_is_published_and_held_until_released(tmp_path, home):
    nightcast.run(job := write_job(tmp_path), models=["naive"])
    assert "takes over from naive" in nightcast.run(job).reason
    invoke("rollback", job)
    assert latest(home)[["model", "version"]].drop_duplicates().values.tolist() == [["naive", 1]]
    held = nightcast.run(write_job(tmp_path, rides(41)))
    assert (held.champion, held.version, held.forecast.origin[0]) == ("naive", "1", day(41))
    invoke("rollback", job, "--release")
    assert nightcast.run(job).champion == "linear"


def test_a_passing_source_failure_is_retried_and_secrets_are_stored_nowhere(
    tmp_path, home, monkeypatch
):
    answers = [(200, rides(40).to_csv(index=False).encode()), (503, b""), (503, b"")]
    monkeypatch.setenv("TOKEN", "very-secret-token")
    with web_server(answers.pop) as (address, _):
        source = f"http://{address}/rides.csv?token=${{TOKEN}}"
        job = write_job(tmp_path, data={"source": source}, notify=f"json://{address}/${{TOKEN}}")
        assert nightcast.run(job).version == "1"
    stored = [file for file in home.rglob("*") if file.is_file()]
    assert [file for file in stored if b"very-secret-token" in file.read_bytes()] == []


def test_a_failed_model_is_shown_as_failed_and_the_rest_go_on(tmp_path):
    broken = {"name": "{bad}", "model": "sklearn.svm.SVR", "params": {"kernel": "nope"}}
    night = nightcast.run(write_job(tmp_path, models=["naive", broken]))
    states = {run.info.run_name: run.info.status for run in experiment().find("")}
    assert (night.champion, states) == ("naive", {"naive": "FINISHED", "{bad}": "FAILED"})
    assert "{bad}: failed" in invoke("leaderboard", "rides")


def test_a_version_that_no_longer_loads_is_rebuilt(tmp_path):
    night = nightcast.run(job := write_job(tmp_path))
    version = Registry(Workspace.current(), "rides").champion()
    (version.folder / "model.joblib").write_bytes(b"not a pickle")
    np.testing.assert_allclose(nightcast.predict(job)[NUMBERS], night.forecast[NUMBERS])


def test_a_copied_workspace_stands_alone(tmp_path, home, monkeypatch):
    night = nightcast.run(job := write_job(tmp_path))
    shutil.copytree(home, copy := tmp_path / "a copy")
    home.rename(tmp_path / "gone")
    monkeypatch.setenv("NIGHTCAST_HOME", str(copy))
    np.testing.assert_allclose(nightcast.predict(job)[NUMBERS], night.forecast[NUMBERS])
    assert nightcast.run(write_job(tmp_path, rides(41))).version == "2"
    assert not home.exists()


def test_prune_keeps_the_champion_and_every_forecast(tmp_path, home):
    for days in range(40, 45):
        nightcast.run(job := write_job(tmp_path, rides(days), models=["naive"]))
    invoke("rollback", job, "--to", 1)
    before = history(home)
    assert "0 versions, 0 runs" in invoke("prune", job, "--yes")
    assert "1 versions, 1 runs" in invoke("prune", job, "--keep-days", 0, "--yes")
    assert len(list(home.glob("mlruns/**/model.joblib"))) == 4
    assert history(home) == before
    assert set(nightcast.predict(job).version) == {"1"}
    assert max(file.stat().st_nlink for file in home.glob("mlruns/**/blocks/*")) == 4

    # With `keep_days` a night prunes, and is published even if that fails.
    (in_the_way := home / "reports/rides/1.html").mkdir()
    os.utime(in_the_way, (0, 0))
    night = nightcast.run(job := write_job(tmp_path, rides(45), models=["naive"], keep_days=0))
    assert (night.outcome, [alert.kind for alert in night.alerts]) == ("published", ["prune"])
    assert "keep_days" in invoke("status", job, "--check")
    in_the_way.rmdir()
    invoke("rollback", job, "--release")
    assert nightcast.run(job).alerts == ()
    assert len(list(home.glob("mlruns/**/model.joblib"))) == 3
    assert len(list(home.glob("reports/rides/2*.html"))) == 1
    assert len(history(home)) > len(before)  # Live scores still use all these nights.


def test_keep_days_deletes_old_forecasts_and_the_jobs_own_flow_runs(tmp_path, home, monkeypatch):
    monkeypatch.setattr("nightcast.workspace.forecasts._SCORED_NIGHTS", 1)
    first = nightcast.run(write_job(tmp_path, rides(40), models=["naive"])).run_id
    workspace = Workspace.current()
    with prefect_session(workspace, "x", lambda _: None), get_client(sync_client=True) as client:
        logs = LogFilter.model_validate({"flow_run_id": {"any_": [first]}})
        artifacts = ArtifactFilter.model_validate({"flow_run_id": {"any_": [first]}})
        assert client.read_logs(logs)
        assert client.read_artifacts(artifact_filter=artifacts)
        kept = [
            client.create_flow_run(retrain, tags=prefect_tags(workspace, name), state=state).id
            for name, state in [("other", Completed()), ("rides", Scheduled())]
        ]
        night = nightcast.run(write_job(tmp_path, rides(41), models=["naive"], keep_days=0))
        ids = FlowRunFilter.model_validate({"id": {"any_": [first, night.run_id, *kept]}})
        left = {str(run.id) for run in client.read_flow_runs(flow_run_filter=ids)}
        assert left == {night.run_id, *map(str, kept)}
        assert not client.read_artifacts(artifact_filter=artifacts)
        eventually(lambda: not client.read_logs(logs))  # Prefect deletes them in the background.
    [file] = (home / "forecasts/rides/history").iterdir()
    assert file.read_bytes() == night.forecast_file.read_bytes()


def test_a_tuned_model_enters_the_next_leaderboard_unless_it_saw_its_origins(tmp_path):
    small = {"model": "xgboost", "params": {"n_estimators": 10}}
    job = write_job(tmp_path, rides(50), models=["naive", small], backtest={"origins": 6})
    nightcast.tune(job, trials=2)
    assert len(experiment().find("tags.kind = 'trial'")) == 2
    assert "xgboost-tuned" not in set(nightcast.run(job, as_of=day(45)).leaderboard.scores().model)
    assert "xgboost-tuned" in set(nightcast.run(job).leaderboard.scores().model)


def test_a_table_is_promoted_analysed_and_predicts_new_rows(tmp_path, home):
    x = np.random.default_rng(0).normal(10, 2, (2, 200))
    table = pd.DataFrame({"x": x[0], "y": np.where(np.arange(200) < 198, 3 * x[0] + x[1], np.nan)})
    job = {"name": "rides", "data": {"target": "y", "known": "x"}, "analysis": {}}
    night = nightcast.run(job, data=table, models=["naive", "linear"])
    assert night.forecast["row"].tolist() == [199, 200]
    assert nightcast.predict(job, pd.DataFrame({"x": [10]})).forecast[0] == pytest.approx(40, abs=1)
    [run] = experiment().find("tags.kind = 'analysis'")
    stored = {file.path for file in experiment().client.list_artifacts(run.info.run_id)}
    assert {"posterior.csv", "draws.csv"} <= stored


def test_a_forecast_without_retraining_moves_on_with_the_same_version(tmp_path, home):
    from nightcast.flows.forecast import forecast

    nightcast.run(write_job(tmp_path))
    with prefect_session(Workspace.current(), "rides", lambda _: None):
        forecast(str(job := write_job(tmp_path, rides(41))))
    assert (latest(home).origin[0], latest(home).version[0]) == (day(41), 1)
    np.testing.assert_allclose(
        nightcast.predict(job, rides(41)[-48:])[NUMBERS], latest(home)[NUMBERS]
    )


def test_looking_back_leaves_what_real_nights_published(tmp_path, home):
    nightcast.run(job := write_job(tmp_path))
    before = latest(home), history(home)
    assert nightcast.run(job, as_of=day(35)).forecast.origin[0] == day(35)
    assert latest(home).equals(before[0]) and history(home) == before[1]
    assert Registry(Workspace.current(), "rides").champion().number == "1"
    assert len(pd.read_csv(home / "forecasts/rides/as-of.csv")) == 24


def test_a_champion_that_lost_its_column_is_replaced_and_a_broken_job_is_announced(tmp_path):
    spec = {"model": "linear", "features": {"columns": ["temp"]}}
    nightcast.run(write_job(tmp_path, models=[spec]))
    with web_server() as (address, posted):
        job = write_job(tmp_path, models=["naive"], data={"known": []}, notify=f"json://{address}")
        assert nightcast.run(job).champion == "naive"
        job.write_text("name: [")
        with pytest.raises(nightcast.InputError):
            nightcast.run(job)
    assert "linear no longer runs" in posted[0]
    assert "cannot be read as YAML" in posted[1]


def test_a_forecaster_gives_what_a_night_publishes(tmp_path, home):
    frame = rides(60)[:-24]
    model = nightcast.Forecaster(
        "ensemble", name="rides", time="time", target="rides", known="temp"
    )
    model.to_job(job := tmp_path / "job.yaml", source="rides.csv")
    frame.to_csv(tmp_path / "rides.csv", index=False)
    nightcast.run(job)
    expected = model.fit(frame).predict().to_frame().assign(version=1)
    pd.testing.assert_frame_equal(latest(home), expected, check_dtype=False, rtol=1e-9)


def test_a_held_version_is_not_retrained_by_an_export_that_drops_its_oldest_rows(tmp_path, home):
    for days in (40, 41):
        nightcast.run(job := write_job(tmp_path, rides(days)))
    invoke("rollback", job)
    held = nightcast.run(write_job(tmp_path, rides(42)[72:]))
    from_its_own_fit = nightcast.predict(job, rides(42)[900:])
    assert held.version == "1"
    np.testing.assert_allclose(held.forecast[NUMBERS], from_its_own_fit[NUMBERS])

    refitted = nightcast.run(write_job(tmp_path, rides(42), forecast={"horizon": 12}))
    assert (refitted.version, len(refitted.forecast)) == ("3", 12)
    assert "held" in invoke("status", job)


def test_looking_back_after_an_edit_leaves_what_real_nights_published(tmp_path, home):
    nightcast.run(write_job(tmp_path))
    before = latest(home)
    result = nightcast.run(write_job(tmp_path, forecast={"horizon": 12}), as_of=day(35))
    assert (result.forecast_file.name, result.version) == ("as-of.csv", None)
    assert latest(home).equals(before)
    assert set(visible_versions(home).values()) == {"1"}


def test_another_workspaces_open_runs_stay_open_on_shared_servers(tmp_path, home, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking_uri(Workspace(home)))
    theirs, ours = Workspace(tmp_path / "theirs"), Workspace(tmp_path / "ours")
    monkeypatch.setenv("NIGHTCAST_HOME", str(ours.root))
    with prefect_session(ours, "rides", lambda _: None), get_client(sync_client=True) as client:
        flow_runs = [
            client.create_flow_run(retrain, tags=prefect_tags(workspace, "rides"), state=Running())
            for workspace in (theirs, ours)
        ]
        with (shared := Experiment(theirs, "rides")).run("open", {"kind": "model"}) as run_id:
            nightcast.run(write_job(tmp_path))
            assert shared.client.get_run(run_id).info.status == "RUNNING"
        states = [client.read_flow_run(run.id).state.name for run in flow_runs]
    assert states == ["Running", "Crashed"]
