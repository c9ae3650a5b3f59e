"""A night is whole or nothing."""

import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from prefect import get_client
from prefect.runtime import flow_run
from prefect.states import Cancelling, Suspended

import nightcast
from nightcast.tasks import report as report_task
from nightcast.tracking.experiment import Experiment
from nightcast.workspace import Workspace
from rides import command, day, eventually, invoke, rides, start, visible_versions, write_job

pytestmark = pytest.mark.usefixtures("served_home")

# Runs the command, and sends it a signal just before a file of that name comes into place.
INTERRUPTED = """
import os, pathlib, sys
from nightcast.cli.main import main

name, number, replace = sys.argv.pop(1), int(sys.argv.pop(1)), pathlib.Path.replace

def interrupting(path, target):
    if target.name == name:
        os.kill(os.getpid(), number)
    return replace(path, target)

pathlib.Path.replace = interrupting
main()
"""


@pytest.fixture
def job(tmp_path):
    """After one night, with the next night's data in place."""
    nightcast.run(write_job(tmp_path))
    return write_job(tmp_path, rides(41))


def assert_night(home, version, origin):
    assert visible_versions(home) == dict.fromkeys(
        ["alias", "forecast", "report", "status"], version
    )
    assert pd.read_csv(home / "forecasts/rides/latest.csv")["origin"][0] == origin.isoformat()
    stored = Experiment(Workspace(home), "rides").client.search_model_versions()
    assert max(found.version for found in stored) == int(version)
    assert list(home.glob("[fr]*/**/.*")) == []


@pytest.mark.parametrize(
    ("before", "stop", "version", "origin"),
    [
        (".latest.html.staged", signal.SIGKILL, "1", day(40)),
        ("latest.html", signal.SIGKILL, "2", day(41)),
        ("latest.html", signal.SIGTERM, "2", day(41)),
    ],
)
def test_a_signal_during_the_commit_leaves_one_night(job, home, before, stop, version, origin):
    script = [sys.executable, "-c", INTERRUPTED, before, str(int(stop)), "run", job]
    assert subprocess.run(script, capture_output=True).returncode != 0
    if stop == signal.SIGTERM:
        assert_night(home, version, origin)
    status = json.loads(invoke("status", job, "--json"))
    assert_night(home, version, origin)
    assert status["outcome"] == ("published" if version == "2" else "failed")


def test_a_forecast_that_cannot_be_written_moves_nothing(job, home):
    (home / "forecasts/rides/history").rename(home / "history")
    (home / "forecasts/rides/history").write_text("in the way")
    with pytest.raises(nightcast.NightcastError, match=r"history.*cannot be written"):
        nightcast.run(job)
    assert_night(home, "1", day(40))
    assert "cannot be written" in invoke("status", job)


@pytest.mark.parametrize("state", [Suspended, Cancelling])
def test_a_pause_or_cancel_in_the_dashboard_publishes_nothing(job, home, monkeypatch, state):
    def render_then_click(data, render=report_task.render):
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, state(), force=True)
        return render(data)

    monkeypatch.setattr(report_task, "render", render_then_click)
    with pytest.raises(nightcast.NightcastError, match="paused or cancelled"):
        nightcast.run(job)
    assert_night(home, "1", day(40))


def test_sigterm_during_start_up_is_recorded(tmp_path, home, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL")
    process = start(home, "run", job := write_job(tmp_path))
    eventually(lambda: "Starting" in home.with_suffix(".log").read_text())
    os.kill(process.pid, signal.SIGTERM)
    assert process.wait(60) == 1
    assert "interrupted before it published" in command(home, "status", job).stdout
