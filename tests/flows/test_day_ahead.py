"""Nights of a job with late actuals and weather forecasts, and its guide."""

import re
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml

import nightcast
from day_ahead import ISSUES, METERS, SETTINGS, arrived, at, weather_join
from nightcast.tracking.registry import Registry
from nightcast.workspace import Workspace
from rides import document, invoke, rides, write_job

pytestmark = pytest.mark.usefixtures("served_home")
PUBLISHED = ["forecast", "lower", "upper"]


@pytest.fixture
def morning(tmp_path, monkeypatch):
    """Sets the clock, writes the feeds as of the given times, and returns the job file."""
    data = {k: v for k, v in SETTINGS.items() if k not in ("issue_at", "start")}
    job = {
        "name": "load",
        "data": data | {"source": "meters.csv", "join": [weather_join("weather.csv")]},
        "forecast": {"issue_at": "09:00", "start": "next_day"},
        "models": ["linear"],
        "backtest": {"origins": 4, "refit_every": 2},
    }
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))

    def write(day, meters_of=None):
        monkeypatch.setattr("nightcast.data.issuing.real_time", lambda _: at(f"{day} 09:01"))
        meters = arrived(METERS, ISSUES, f"{meters_of or day} 09:00")[0]
        meters.to_csv(tmp_path / "meters.csv", index=False)
        arrived(METERS, ISSUES, f"{day} 09:00")[1].to_csv(tmp_path / "weather.csv", index=False)
        return tmp_path / "job.yaml"

    return write


def test_good_and_bad_mornings_each_deliver_tomorrow(morning, tmp_path, home):
    live = nightcast.run(morning("2023-10-28"))
    assert (live.alerts, live.origin, len(live.forecast)) == ((), "2023-10-29T00:00:00+02:00", 25)

    late = nightcast.run(morning("2023-10-30", meters_of="2023-10-28"))
    assert (late.outcome, late.origin) == ("published", "2023-10-31T00:00:00+01:00")
    assert "later than usual: its last actual is 2023-10-26 08:00" in late.alerts[0].message

    job = morning("2023-10-31")
    (tmp_path / "weather.csv").unlink()
    with pytest.raises(nightcast.InputError, match=r"weather.csv.*from the last good data"):
        nightcast.run(job)
    assert set(pd.read_csv(home / "forecasts/load/latest.csv")["time"].str[:10]) == {"2023-11-01"}

    later = nightcast.run(job := morning("2023-11-01"))
    scored = later.live_rows[later.live_rows["night"] == at("2023-10-29")]
    assert (len(scored), scored["naive"].notna().all()) == (25, True)

    replayed = nightcast.run(job, as_of="2023-10-28")
    invoke(
        "backfill", job, "--from", "2023-10-27", "--to", "2023-10-28", "--out", tmp_path / "b.csv"
    )
    backfilled = pd.read_csv(tmp_path / "b.csv")
    assert (replayed.forecast_file.name, len(backfilled)) == ("as-of.csv", 49)
    for rows in (replayed.forecast, backfilled[24:]):
        np.testing.assert_allclose(rows[PUBLISHED], live.forecast[PUBLISHED], rtol=1e-5)

    folder = Registry(Workspace(home), "load").champion().folder
    served = mlflow.pyfunc.load_model(str(folder.parents[1]))
    request = pd.concat([METERS[-300:], ISSUES[-1500:]])
    answer = served.predict(request, params={"as_of": "2023-11-03"})
    assert set(answer["time"].str[:10]) == {"2023-11-04"}


def test_a_later_backtest_has_the_known_values_that_a_night_had(tmp_path):
    settings = {"models": ["linear"], "backtest": {"origins": 3, "refit_every": 1}}
    forecast_weather = rides(39)
    forecast_weather.loc[forecast_weather["rides"].isna(), "temp"] += 6
    first = nightcast.run(write_job(tmp_path, forecast_weather, **settings))
    second = nightcast.run(job := write_job(tmp_path, rides(40), **settings))
    rows = nightcast.backtest(document(name="new", **settings), data=rides(40)).forecasts()
    flattered = (rows["forecast"] - rows["actual"])[-24:].abs().mean()
    for board in (second.leaderboard, nightcast.backtest(job)):
        np.testing.assert_allclose(board.forecasts()["forecast"][-24:], first.forecast["forecast"])
        [warning] = board["linear"].findings.warnings
        issued, recorded = map(float, re.findall(r"(?:is|give) ([\d.]+\d)[.,]", warning))
        assert issued == pytest.approx(second.live["mae"], rel=0.15)
        assert recorded == pytest.approx(flattered, rel=0.15)


def test_the_code_of_the_guide_runs(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/day-ahead.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", guide, re.S):
        if language == "python":
            exec(code, names)
        elif language == "yaml" and code.startswith("name:"):
            Path("load.yaml").write_text(code)
        elif language == "sh":
            for line in code.splitlines():
                invoke(*line.partition("#")[0].split()[1:])
    assert len(names["forecast"]) == 25
    assert pd.read_csv("issues.csv")["issued"].nunique() == 3
