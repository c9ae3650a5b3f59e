"""A workspace made by release 0.1.0, format 1, opens whole."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nightcast
from nightcast.tracking.database import tracking_uri
from nightcast.workspace import Workspace
from rides import command, day, invoke, rides, visible_versions, write_job

RELEASE = "21a4c86"
NUMBERS = ["forecast", "lower", "upper"]
NIGHTS = """
import sys, nightcast
assert "release" in nightcast.__file__
nightcast.run(sys.argv[1], as_of="2024-04-12", models=["naive"])
nightcast.tune(sys.argv[1], "linear", trials=2)
nightcast.run(sys.argv[1], models=["naive", "linear"])
"""


@pytest.fixture
def release(tmp_path):
    """Its source, from the repository's history."""
    repository = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", RELEASE], cwd=repository, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as source:
        source.extractall(tmp_path / "release", filter="tar")
    return {"PYTHONPATH": str(tmp_path / "release/src")}


def test_status_leaderboard_predict_serving_rollback_and_the_next_night(
    release, tmp_path, served_home
):
    home, job = served_home, write_job(tmp_path)
    subprocess.run([sys.executable, "-c", NIGHTS, job], env=os.environ | release, check=True)
    published = pd.read_csv(home / "forecasts/rides/latest.csv")
    history = {file: file.read_bytes() for file in (home / "forecasts/rides/history").iterdir()}

    for name in ("status", "leaderboard"):
        then = json.loads(command(home, name, job, "--json", **release).stdout)
        now = json.loads(invoke(name, job, "--json"))
        assert {key: now[key] for key in then} == then
    assert (home / ".nightcast/format").read_text() == "1\n"
    # The version is fitted again: to the same forecast, with today's method for its interval.
    expected = nightcast.Forecaster.from_job(job, "linear").fit().predict().to_frame()[NUMBERS]
    np.testing.assert_allclose(expected.forecast, published.forecast)
    np.testing.assert_allclose(nightcast.predict(job)[NUMBERS], expected)
    assert len(list(home.glob(".nightcast/cache/rides/rebuilt/*"))) == 1

    import mlflow

    mlflow.set_tracking_uri(tracking_uri(Workspace(home)))
    try:
        served = mlflow.pyfunc.load_model("models:/rides@champion")
    finally:
        mlflow.set_tracking_uri(None)
    answer = served.predict(published[["time"]])
    np.testing.assert_allclose(answer[NUMBERS], expected)

    assert "version 1 (naive)" in invoke("rollback", job)
    invoke("rollback", job, "--release")
    tenfold = rides(41).assign(rides=lambda frame: frame.rides * 10)
    assert nightcast.run(job, data=tenfold).outcome == "refused"
    result = nightcast.run(write_job(tmp_path, rides(41)))
    assert (result.forecast.origin[0], result.live["nights"], result.alerts) == (day(41), 2, ())
    assert "linear-tuned" in set(result.leaderboard.scores().model)
    assert set(visible_versions(home).values()) == {"3"}
    assert {file: file.read_bytes() for file in history} == history
    refusal = command(home, "status", job, status=1, **release)
    assert "has format 2" in refusal.stderr
