"""Freeing disk space, only when the user asks. Published forecasts are never pruned."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from nightcast.errors import NightcastError
from nightcast.tracking.database import tracking_uri
from nightcast.tracking.experiment import Experiment
from nightcast.tracking.registry import Registry
from nightcast.workspace import Workspace

KEPT_VERSIONS = 3
_RUNS_AT_ONCE = 1000


@dataclass(frozen=True)
class Prunable:
    versions: list[str]
    runs: list[str]
    reports: list[Path]


def find_prunable(workspace: Workspace, job: str, keep_days: float) -> Prunable:
    """What is older than `keep_days`, but for the champion, the last versions and last retrain."""
    cutoff = time.time() - keep_days * 86_400
    experiment, champion = Experiment(workspace, job), Registry(workspace, job).champion()
    versions = sorted(
        experiment.client.search_model_versions(f"name = '{job}'"), key=lambda v: int(v.version)
    )
    old = [
        str(version.version)
        for version in versions[:-KEPT_VERSIONS]
        if version.creation_timestamp < cutoff * 1000
        and not (champion and champion.number == str(version.version))
    ]
    in_use = {version.run_id for version in versions if str(version.version) not in old}
    latest = [run.data.tags["retrain"] for run in experiment.find("tags.kind = 'model'", 1)]
    aged = f"attributes.start_time < {int(cutoff * 1000)} and tags.kind != 'live'"
    runs = [
        run.info.run_id
        for run in experiment.find(aged, 50_000)
        if run.info.run_id not in in_use and run.data.tags.get("retrain") not in latest
    ]
    reports = sorted(workspace.reports(job).glob("[0-9]*.html"))[:-1]
    return Prunable(old, runs, [file for file in reports if file.stat().st_mtime < cutoff])


def prune(workspace: Workspace, job: str, found: Prunable) -> None:
    client, uri = Experiment(workspace, job).client, tracking_uri(workspace)
    for version in found.versions:
        client.delete_model_version(job, version)
    for run_id in found.runs:
        client.delete_run(run_id)
    for file in found.reports:
        file.unlink()
    shutil.rmtree(workspace.cache / job, ignore_errors=True)
    if uri.startswith("http"):
        return  # The server's owner frees the space, with `mlflow gc`.
    for start in range(0, len(found.runs), _RUNS_AT_ONCE):
        ids = ",".join(found.runs[start : start + _RUNS_AT_ONCE])
        command = [sys.executable, "-m", "mlflow", "gc", "--run-ids", ids]
        environment = os.environ | {"MLFLOW_TRACKING_URI": uri}
        done = subprocess.run(command, env=environment, capture_output=True, cwd=workspace.root)
        if done.returncode:
            raise NightcastError(
                "The runs were deleted, but `mlflow gc` could not free their space."
            )
