"""Nights on bad data, or after a file was damaged."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter

import nightcast
from nightcast.flows.session import prefect_session
from nightcast.tasks import ingest
from nightcast.workspace import Workspace
from rides import command, day, eventually, invoke, rides, visible_versions, web_server, write_job

pytestmark = pytest.mark.usefixtures("served_home")


def tenfold(days):
    frame = rides(days)
    frame.loc[960:, "rides"] *= 10
    return frame


def latest(home):
    return pd.read_csv(home / "forecasts/rides/latest.csv", parse_dates=["origin"])


def in_prefect(job):
    """The state of the job's last flow run, and the names of its tasks that failed."""
    run_id = json.loads(invoke("status", job, "--json"))["run_id"]
    own = TaskRunFilter(flow_run_id={"any_": [run_id]}, state={"type": {"any_": ["FAILED"]}})
    with (
        prefect_session(Workspace.current(), "rides", lambda _: None),
        get_client(sync_client=True) as client,
    ):
        failed = eventually(lambda: client.read_task_runs(task_run_filter=own), seconds=60)
        return client.read_flow_run(run_id).state, [task.name for task in failed]


def test_a_refused_night_exits_3_fails_in_prefect_and_keeps_earlier_reports(tmp_path, home):
    first = nightcast.run(job := write_job(tmp_path)).report.read_bytes()
    done = command(home, "run", write_job(tmp_path, tenfold(42)), status=3)
    assert "times the usual" in done.stdout
    state, failed = in_prefect(job)
    assert (state.is_failed(), "units" in state.message, failed) == (True, True, ["validate"])
    assert first in [file.read_bytes() for file in (home / "reports/rides").glob("2*.html")]
    assert latest(home).origin[0] == day(42)

    (tmp_path / "rides.csv").write_bytes(b"")
    with pytest.raises(nightcast.InputError, match="from the last good data"):
        nightcast.run(job)
    assert in_prefect(job)[1] == ["ingest"]
    assert latest(home).origin[0] == day(42)

    job.write_text("name: [")
    with pytest.raises(nightcast.InputError):
        nightcast.run(job)
    assert in_prefect("rides")[1] == ["read-job"]


@pytest.mark.parametrize(
    "lost", ["mlruns/mlflow.db", "mlruns", ".nightcast/jobs/rides/trusted.npz"]
)
def test_the_gate_outlasts_the_loss_of_a_store(tmp_path, home, lost):
    nightcast.run(job := write_job(tmp_path))
    shutil.move(home / lost, tmp_path / "lost")
    result = nightcast.run(job, data=tenfold(41))
    assert (result.outcome, result.version) == ("refused", "1")
    assert latest(home).forecast.mean() == pytest.approx(rides(42).rides[984:].mean(), rel=0.3)


def test_damaged_files_are_set_aside_and_named_once_and_the_night_goes_on(tmp_path, home):
    for days in (39, 40):
        nightcast.run(job := write_job(tmp_path, rides(days)))
    damaged = [
        *home.glob(".nightcast/jobs/rides/*.*"),
        *home.glob("forecasts/rides/history/*.csv"),
        *home.glob("forecasts/rides/known/*.npz"),
        home / "forecasts/rides/latest.csv",
        home / "mlruns/mlflow.db",
    ]
    assert {"status.json", "notify.json", "trusted.npz"} < {file.name for file in damaged}
    for file in damaged:
        file.write_bytes(b"\x00\xff damaged")
    result = nightcast.run(write_job(tmp_path, rides(41)))
    alerts = " ".join(alert.message for alert in result.alerts)
    assert [file.name for file in damaged if file.name not in alerts] == []
    assert set(visible_versions(home).values()) == {"3"}
    assert len(list(home.glob(".nightcast/damaged/**/status.json"))) == 1
    assert nightcast.run(job).alerts == ()


@pytest.mark.parametrize("pattern", ["data-*.npz", "manifest.json", "blocks/*"])
def test_a_damaged_champion_is_named_and_replaced(tmp_path, home, pattern):
    nightcast.run(job := write_job(tmp_path))
    file = min(home.glob(f"mlruns/**/bundle/{pattern}"))
    file.write_bytes(file.read_bytes()[:100])
    result = nightcast.run(job)
    assert (result.version, str(file) in result.alerts[0].message) == ("2", True)
    assert len(nightcast.predict(job)) == 24


def test_steps_without_known_values_are_named_and_forecast_without_them(tmp_path):
    data = {"future": "weather.csv"}
    frame = rides(40)
    frame[960:961].drop(columns="rides").to_csv(tmp_path / "weather.csv", index=False)
    result = nightcast.run(job := write_job(tmp_path, frame[:960], data=data))
    [alert] = result.alerts
    assert "'temp' for 23 steps from 2024-04-13 01:00 to 2024-04-13 23:00" in alert.message
    unknown = write_job(tmp_path / "b", frame[:960], data={"known": [], "observed": ["temp"]})
    expected = nightcast.Forecaster.from_job(unknown, "linear").fit().predict().to_frame()
    numbers = ["forecast", "lower", "upper"]
    np.testing.assert_allclose(result.forecast[numbers][1:], expected[numbers][1:])

    (tmp_path / "weather.csv").unlink()
    assert "weather.csv" in nightcast.run(job).alerts[0].message
    with pytest.raises(nightcast.InputError, match=r"wether\.csv"):
        nightcast.run(write_job(tmp_path, frame[:960], data={"future": "wether.csv"}))


def test_a_future_that_does_not_answer_is_tried_again_when_it_asks(tmp_path, monkeypatch):
    frame, slept = rides(40), []
    answers = [(200, frame[960:].to_csv(index=False).encode()), (503, b"", {"Retry-After": "40"})]
    monkeypatch.setattr(ingest, "sleep", slept.append)
    with web_server(answers.pop) as (address, _):
        job = write_job(tmp_path, frame[:960], data={"future": f"http://{address}/weather.csv"})
        assert nightcast.run(job).alerts == ()
    assert slept == [40 - ingest.RETRY_SECONDS[0]]


def test_a_lost_notification_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setattr("nightcast.monitoring.notify.RETRY_DELAYS", (0,))
    with web_server(lambda: (500, b"")) as (address, _):
        nightcast.run(job := write_job(tmp_path, notify=f"json://{address}"))
        nightcast.run(job, data=tenfold(41))
    assert "Notification 1 in `notify` was not delivered" in invoke("status", job)
