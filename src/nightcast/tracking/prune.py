"""Deleting a job's old runs, versions and reports, only when the user or the job asks."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mlflow import MlflowClient
from mlflow.entities import Experiment

from nightcast.tracking import mlflow_private
from nightcast.tracking.database import open_client, tracking_uri
from nightcast.tracking.experiment import VIEW_TAG
from nightcast.tracking.paging import all_pages
from nightcast.workspace import Workspace

KEPT_VERSIONS = 3


class OldRun(NamedTuple):
    id: str
    retrain: str
    artifact_uri: str


@dataclass(frozen=True)
class Prunable:
    versions: set[str]
    runs: set[OldRun]
    reports: set[Path]

    def __and__(self, other: "Prunable") -> "Prunable":
        return Prunable(
            self.versions & other.versions, self.runs & other.runs, self.reports & other.reports
        )

    def __str__(self) -> str:
        return ", ".join(f"{len(items)} {kind}" for kind, items in vars(self).items())


def find_prunable(workspace: Workspace, job: str, keep_days: float) -> Prunable:
    """What is older than `keep_days` and no longer in use."""
    client, cutoff = open_client(workspace), time.time() - keep_days * 86_400
    versions = _old_versions(client, job, cutoff)
    reports = sorted((f.stat().st_mtime, f) for f in workspace.reports(job).glob("[0-9]*.html"))
    old_reports = {file for modified, file in reports[:-1] if modified < cutoff}
    return Prunable(versions, _old_runs(client, job, cutoff, versions), old_reports)


def prune(workspace: Workspace, job: str, found: Prunable) -> None:
    """Call `back_up` after it: the old backup lists versions whose files are gone.

    Versions go before the runs that hold their files, so a kill leaves none that cannot be loaded.
    """
    client, cache = open_client(workspace), workspace.cache / job
    for version in found.versions:
        (cache / "rebuilt" / f"{version}.joblib").unlink(missing_ok=True)
    for run in found.runs:
        shutil.rmtree(cache / "versions" / run.id, ignore_errors=True)
    is_server = tracking_uri(workspace).startswith(("http", "databricks"))
    (_delete_on_server if is_server else _delete_in_database)(client, job, found)
    for file in found.reports:
        file.unlink()


def _delete_in_database(client: MlflowClient, job: str, found: Prunable) -> None:
    mlflow_private.delete_versions(client, job, found.versions)
    if experiment := client.get_experiment_by_name(job):
        views = _saved_views(experiment, found.runs)
        mlflow_private.delete_experiment_tags(client, experiment.experiment_id, views)
    mlflow_private.purge_runs(client, {run.id: run.artifact_uri for run in found.runs})


def _delete_on_server(client: MlflowClient, job: str, found: Prunable) -> None:
    """This only marks runs. The server's owner frees the space, with `mlflow gc`."""
    for version in found.versions:
        client.delete_model_version(job, version)
    if experiment := client.get_experiment_by_name(job):
        for view in _saved_views(experiment, found.runs):
            client.delete_experiment_tag(experiment.experiment_id, view)
    for run in found.runs:
        client.delete_run(run.id)


def _saved_views(experiment: Experiment, runs: set[OldRun]) -> set[str]:
    """The tag of each leaderboard that loses runs."""
    return {VIEW_TAG + run.retrain for run in runs}.intersection(experiment.tags)


def _old_versions(client: MlflowClient, job: str, cutoff: float) -> set[str]:
    """Not the last few, nor any with an alias: the champion's, or one that a user set."""
    every = all_pages(client.search_model_versions, f"name = '{job}'")
    versions = sorted(every, key=lambda v: int(v.version))
    aliases = client.get_registered_model(job).aliases if versions else {}
    old = {str(v.version) for v in versions[:-KEPT_VERSIONS] if v.creation_timestamp < cutoff * 1e3}
    return old - set(map(str, aliases.values()))


def _old_runs(client: MlflowClient, job: str, cutoff: float, old_versions: set[str]) -> set[OldRun]:
    """Not the last leaderboard, the live scores, a user's own runs, or a remaining version's."""
    if (experiment := client.get_experiment_by_name(job)) is None:
        return set()
    ids = [experiment.experiment_id]
    newest = client.search_runs(ids, "tags.kind = 'model'", max_results=1)
    last_retrain = [run.data.tags.get("retrain") for run in newest]
    # This matches only runs that have a `kind`, which nightcast gives to all of its own.
    aged = f"attributes.start_time < {int(cutoff * 1000)} and tags.kind != 'live'"
    registered = _registered_runs(client, job, old_versions)
    return {
        OldRun(run.info.run_id, run.data.tags.get("retrain", ""), run.info.artifact_uri)
        for run in all_pages(client.search_runs, ids, aged)
        if run.data.tags.get("retrain") not in last_retrain and run.info.run_id not in registered
    }


def _registered_runs(client: MlflowClient, job: str, old_versions: set[str]) -> set[str]:
    """Under any name, as a user may have registered one of the job's models under another."""
    return {
        str(version.run_id)
        for version in all_pages(client.search_model_versions)
        if not (version.name == job and str(version.version) in old_versions)
    }
