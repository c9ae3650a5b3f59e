"""Runs that are killed, collide or fill the disk."""

import os
import sqlite3
import subprocess
from contextlib import closing, suppress

import pandas as pd
import pytest

import nightcast
from rides import command, day, eventually, processes_of, rides, start, visible_versions, write_job


def states(home, database, query):
    with closing(sqlite3.connect(home / database, timeout=60)) as connection:
        return [state for (state,) in connection.execute(query)]


def kill_when(home, job, moment):
    process = start(home, "run", job)
    eventually(lambda: moment() or process.poll() is not None)
    process.kill()
    assert process.wait() == -9
    eventually(lambda: not processes_of(home), seconds=60)


def assert_whole(home, job):
    assert len(pd.read_csv(home / "forecasts/rides/latest.csv").dropna()) == 24
    assert len(nightcast.predict(job)) == 24


def test_killed_runs_leave_no_server_and_the_next_closes_them(tmp_path, home):
    job = write_job(tmp_path)
    kill_when(home, job, (home / ".nightcast/prefect/prefect.db").exists)  # In its first migration.
    command(home, "run", job)
    write_job(tmp_path, rides(41))
    kill_when(home, job, lambda: "Refitting" in home.with_suffix(".log").read_text())
    assert_whole(home, job)
    with closing(sqlite3.connect(home / "mlruns/mlflow.db")) as database, database:
        database.execute("update runs set status = 'RUNNING' where rowid = 1")  # As a kill would.

    command(home, "run", job)
    flows = states(home, ".nightcast/prefect/prefect.db", "select state_type from flow_run")
    assert sorted(flows) == ["COMPLETED", "COMPLETED", "CRASHED"]
    assert "RUNNING" not in states(home, "mlruns/mlflow.db", "select status from runs")


def test_two_runs_at_once_take_turns(tmp_path, served_home):
    job = write_job(tmp_path)
    assert [p.wait(240) for p in [start(served_home, "run", job) for _ in range(2)]] == [0, 0]
    assert states(served_home, "mlruns/mlflow.db", "select version from model_versions") == [1]
    assert len(list((served_home / "forecasts/rides/history").iterdir())) == 1
    assert_whole(served_home, job)


@pytest.fixture
def small_disk(home):
    home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs Linux and root")
    yield
    subprocess.run(["umount", "--lazy", home], check=True)


@pytest.mark.parametrize(("free", "version"), [(0, "1"), (300_000, "1"), (1_000_000, "2")])
def test_a_full_disk_loses_nothing(small_disk, tmp_path, served_home, free, version):
    """A megabyte is room to publish the night, and not to back up MLflow's database."""
    nightcast.run(job := write_job(tmp_path))
    with suppress(OSError):
        (served_home / "filler").write_bytes(bytes(32 << 20))
    os.truncate(served_home / "filler", (served_home / "filler").stat().st_size - free)
    write_job(tmp_path, rides(41))
    *progress, message = command(served_home, "run", job, status=1).stderr.splitlines()
    assert len(progress) < 6
    assert set(visible_versions(served_home).values()) == {version}
    assert "out of space" in message
    assert_whole(served_home, job)
    (served_home / "filler").unlink()
    assert nightcast.run(job).forecast.origin[0] == day(41)
