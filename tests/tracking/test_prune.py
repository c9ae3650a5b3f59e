import os

import click
import pytest
from click.testing import CliRunner
from mlflow.entities import ViewType

from nightcast.cli.main import cli
from nightcast.files import write_text
from nightcast.tracking import mlflow_private
from nightcast.tracking import prune as pruning
from nightcast.tracking.database import artifact_root, open_client
from nightcast.tracking.registry import Registry


@pytest.fixture
def client(workspace):
    return open_client(workspace)


@pytest.fixture
def add_nights(workspace, client):
    """Each night has one run, with an artifact and a version. Returns the runs' ids."""

    def add(job, nights):
        workspace.state(job).mkdir(parents=True)
        experiment = client.create_experiment(job, artifact_root(workspace) + job)
        client.create_registered_model(job)
        runs = []
        for night in range(1, nights + 1):
            run = client.create_run(experiment, night, {"kind": "model", "retrain": str(night)})
            client.log_text(run.info.run_id, "text", "model/note.txt")
            client.create_model_version(job, f"{run.info.artifact_uri}/model", run.info.run_id)
            runs.append(run.info.run_id)
        client.set_registered_model_alias(job, "champion", nights)
        return runs

    return add


def prune(job, *flags):
    done = CliRunner().invoke(cli, ["prune", job, "--keep-days", "0", *flags])
    assert done.exit_code == 0, done.exception
    return done.output


def runs_with_files(workspace):
    return {file.parents[2].name for file in workspace.mlruns.rglob("note.txt")}


def stored_runs(client):
    ids = [found.experiment_id for found in client.search_experiments(ViewType.ALL)]
    return {run.info.run_id for run in client.search_runs(ids, run_view_type=ViewType.ALL)}


def test_another_jobs_deleted_experiment_survives(workspace, client, add_nights):
    own, other = add_nights("own", 5), add_nights("other", 1)
    client.delete_experiment(client.get_experiment_by_name("other").experiment_id)
    assert "2 versions, 2 runs" in prune("own", "--yes")
    assert stored_runs(client) == runs_with_files(workspace) == {*own[2:], *other}


def test_what_a_user_marked_or_added_survives(workspace, client, add_nights):
    runs = add_nights("own", 6)
    client.set_registered_model_alias("own", "audited", 1)
    client.create_registered_model("copy")
    client.create_model_version("copy", client.get_model_version("own", 2).source, runs[1])
    by_hand = client.create_run(client.get_experiment_by_name("own").experiment_id, 1).info.run_id
    assert "2 versions, 1 runs" in prune("own", "--yes")
    assert stored_runs(client) == {*runs, by_hand} - {runs[2]}


@pytest.mark.parametrize("step", ["delete_experiment_tags", "purge_runs", "_delete_rows"])
def test_an_interrupted_prune_leaves_every_version_its_files(
    step, workspace, client, add_nights, monkeypatch
):
    runs, delete_rows = add_nights("own", 5), mlflow_private._delete_rows

    def interrupt(client, *arguments):
        if step != "_delete_rows" or "run_uuid" in str(arguments[1]):
            raise KeyboardInterrupt
        delete_rows(client, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mlflow_private, step, interrupt)
        pruning.prune(workspace, "own", pruning.find_prunable(workspace, "own", 0))
    assert {version.run_id for version in client.search_model_versions()} == set(runs[2:])
    assert runs_with_files(workspace) >= set(runs[2:])
    assert "0 versions, 2 runs" in prune("own", "--yes")
    assert stored_runs(client) == runs_with_files(workspace) == set(runs[2:])
    assert int(client.create_model_version("own", "file:///model").version) == 6


def test_a_job_named_like_a_shared_cache_leaves_that_cache(workspace, add_nights):
    add_nights("downloads", 1)
    write_text(download := workspace.cache / "downloads" / "another job's", "rows")
    prune("downloads", "--yes")
    assert download.exists()


def test_only_what_was_listed_is_deleted(client, add_nights, monkeypatch):
    add_nights("own", 4)

    def add_a_version(*_, **__):
        client.create_model_version("own", client.get_model_version("own", 4).source)

    monkeypatch.setattr(click, "confirm", add_a_version)
    prune("own")
    assert sorted(int(v.version) for v in client.search_model_versions()) == [2, 3, 4, 5]


def test_the_report_written_last_is_kept_whatever_its_name(workspace, add_nights):
    add_nights("own", 1)
    for modified, name in enumerate(["20300101T0000", "20240101T0200", "latest"]):
        write_text(file := workspace.reports("own") / f"{name}.html", "")
        os.utime(file, (modified, modified))
    prune("own", "--yes")
    assert {file.stem for file in workspace.reports("own").iterdir()} == {"20240101T0200", "latest"}


def test_a_pruned_leaderboard_loses_its_saved_view(client, add_nights):
    add_nights("own", 4)
    experiment = client.get_experiment_by_name("own").experiment_id
    for key in ("1", "4", "board"):
        client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{key}", "{}")
    prune("own", "--yes")
    views = {tag.rpartition(".")[2] for tag in client.get_experiment(experiment).tags}
    assert views == {"4", "board"}


def test_versions_and_runs_beyond_the_first_page_are_found(workspace, add_nights, monkeypatch):
    monkeypatch.setattr("nightcast.tracking.paging._PAGE", 2)
    add_nights("own", 8)
    assert [Registry(workspace, "own").earlier_version(to).number for to in (1, 8)] == ["1", "8"]
    assert "5 versions, 5 runs" in prune("own", "--yes")
