"""Overrides and destinations over several nights, on real Prefect and MLflow."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

import nightcast
from nightcast.champion import roll_back
from nightcast.flows.forecast import forecast as forecast_flow
from nightcast.flows.session import prefect_session
from nightcast.io.sinks import destinations
from nightcast.workspace import Workspace
from postgres import free_port
from rides import invoke, web_server
from stores import DATA, sales, week

pytestmark = pytest.mark.usefixtures("served_home")


def write_job(folder, weeks, **settings):
    sales(weeks).to_csv(folder / "sales.csv", index=False)
    job = {
        "name": "stores",
        "data": DATA | {"source": "sales.csv"},
        "forecast": {"horizon": 3, "overrides": "overrides.csv"},
        "models": ["naive"],
        "backtest": {"origins": 6},
        "publish": [{"url": "sqlite:///out.db"}],
    }
    (folder / "job.yaml").write_text(yaml.safe_dump(job | settings))
    return folder / "job.yaml"


def write_overrides(folder, *rows):
    lines = (f"{series},{week(number)},{value},Ann\n" for series, number, value in rows)
    (folder / "overrides.csv").write_text("series,time,value,author\n" + "".join(lines))


def publish_again(job):
    with prefect_session(Workspace.current(), "stores", lambda _: None):
        return forecast_flow(str(job)).forecast


def overrides_in(frame):
    return frame.loc[frame["overridden"] == 1, "forecast"].tolist()


def test_overrides_and_destinations_follow_nights_reruns_and_rollbacks(tmp_path, home):
    def table():
        return pd.read_sql("SELECT * FROM forecasts", f"sqlite:///{tmp_path}/out.db")

    write_overrides(tmp_path, ("north/tea", 80, 1000))
    first = nightcast.run(job := write_job(tmp_path, 80))
    assert overrides_in(table()) == [1000] and not first.alerts

    # The planner withdraws it in the morning, and enters others.
    write_overrides(tmp_path, ("south/tea", 80, 5000), ("south/tea", 81, 77))
    assert overrides_in(publish_again(job)) == overrides_in(table()) == [5000, 77]
    assert overrides_in(nightcast.predict(job)) == [5000, 77]
    later = nightcast.predict(job, sales(82), as_of=str(week(81)))
    assert overrides_in(later) == [77] and set(later["origin"]) == {week(81)}

    write_overrides(tmp_path, ("south/tea", 81, "lots"))
    second = nightcast.run(job := write_job(tmp_path, 81))
    [alert] = second.alerts
    assert "already published are kept (1)" in alert.message and "'lots' in row 2" in alert.message
    assert overrides_in(second.forecast) == [77]
    actuals = sales(81).dropna().tail(4)["units"].to_numpy()
    errors = np.abs(first.forecast["model_forecast"].to_numpy()[::3] - actuals)
    scores = [second.live[name] for name in ("mae", "overrides", "override_mae", "replaced_mae")]
    assert scores == pytest.approx([errors.mean(), 1, 5000 - actuals[3], errors[3]])
    assert "did not help" in invoke("status", job)

    write_overrides(tmp_path, ("south/tea", 82, 66), ("west/tea", 82, 1))
    with web_server() as (address, posted):
        roll_back(Workspace.current(), write_job(tmp_path, 81, notify=f"json://{address}"), None)
    assert "west/tea" in posted[0]
    write_job(tmp_path, 81)
    assert table().groupby("origin")["version"].agg(list).tolist() == [["1"] * 12] * 2
    assert overrides_in(table()) == [5000, 77, 66]
    [alert] = json.loads(invoke("status", job, "--json"))["alerts"]
    assert "'west/tea', and there is no such series" in alert["message"]

    before = table()
    assert nightcast.run(job, as_of=week(70)).outcome is None
    pd.testing.assert_frame_equal(table(), before)


def test_a_destination_that_is_down_alerts_and_the_night_stays(tmp_path, home, monkeypatch):
    monkeypatch.setattr(destinations, "RETRY_SECONDS", (0,))
    monkeypatch.setenv("PASSWORD", "secret-in-a-variable")
    passwords = ("${PASSWORD}", "secret-in-plain")
    down = [{"url": f"postgresql://me:{each}@127.0.0.1:{free_port()}/db"} for each in passwords]
    write_overrides(tmp_path)
    with web_server() as (address, posted):
        settings = {"publish": [*down, {"path": "out.csv"}], "notify": [f"json://{address}"]}
        night = nightcast.run(job := write_job(tmp_path, 80, **settings))
    assert night.outcome == "published"
    assert [alert.kind for alert in night.alerts] == ["destination"] * 2
    assert (tmp_path / "out.csv").read_text() == night.forecast_file.read_text()
    for told in posted[0], invoke("status", job):
        assert "Destination 2 in `publish`, the table 'forecasts', was not written in 2" in told
    stored = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    assert not any(b"secret-in-" in text for text in [*stored, posted[0].encode()])

    # Neither a destination nor the overrides are part of the model.
    write_overrides(tmp_path, ("north/tea", 80, 9))
    mended = nightcast.run(write_job(tmp_path, 80, publish=[{"path": "other.csv"}]))
    assert (mended.version, mended.alerts) == (night.version, ())
