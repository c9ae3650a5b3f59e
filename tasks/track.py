"""Record the leaderboard: in MLflow, as a Prefect artifact, and for `nightcast leaderboard`."""

import html
import re
from dataclasses import dataclass

from prefect.artifacts import create_link_artifact, create_table_artifact
from prefect.runtime import flow_run

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.plan import Plan
from nightcast.backtesting.records import records
from nightcast.files import write_csv
from nightcast.servers.endpoints import mlflow_ui, prefect_ui
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal
from nightcast.tasks.stage import stage
from nightcast.workspace import Workspace

_SHOWN = ("mae", "rmse", "r2", "mase", "skill", "coverage")


@dataclass(frozen=True)
class Tracked:
    runs: dict[str, str]
    """Each model's MLflow run id."""
    url: str | None
    """The leaderboard in MLflow's UI, when one is being served."""


@stage
def track(intake: Intake, plan: Plan, leaderboard: Leaderboard) -> Tracked:
    from nightcast.tracking.experiment import Experiment
    from nightcast.tracking.runs import log_leaderboard

    workspace, job = Workspace.current(), intake.job
    experiment = Experiment(workspace, job.name)
    experiment.close_open_runs()
    tags = run_tags() | {"retrain": flow_run.id, "night": intake.night}
    runs = log_leaderboard(experiment, plan, leaderboard, intake.summary, tags)
    for name, table in leaderboard.exports().items():
        write_csv(table, workspace.forecasts(job.name) / name)
    _remember(Journal(workspace, job.name), intake.night, leaderboard, runs)
    create_table_artifact(_table(leaderboard), artifact_key(job.name, "leaderboard"))
    url = ui + experiment.leaderboard_path if (ui := mlflow_ui(workspace)) else None
    if url:
        create_link_artifact(url, "The leaderboard in MLflow", artifact_key(job.name, "mlflow"))
    return Tracked(runs, url)


def run_tags() -> dict[str, str | None]:
    """What leads from an MLflow run back to the flow run that made it."""
    ui = prefect_ui(Workspace.current())
    link = f"{ui}/runs/flow-run/{flow_run.id}" if ui else None
    note = f"Made by [this Prefect run]({link})." if link else None
    return {"prefect.flow_run_id": flow_run.id, "prefect.url": link, "mlflow.note.content": note}


def artifact_key(job: str, what: str) -> str:
    return re.sub("[^a-z0-9]+", "-", f"{job}-{what}".lower())


def _remember(journal: Journal, night: str, leaderboard: Leaderboard, runs: dict[str, str]) -> None:
    models = [row | {"run_id": runs[row["model"]]} for row in records(leaderboard)]
    facts = {"job": leaderboard.job, "night": night, "metric": leaderboard.metric}
    journal.update("leaderboard", facts | {"models": models})
    scores = {r.name: r.metrics.get(leaderboard.metric) for r in leaderboard.contenders}
    journal.update("ranks", {night: scores})


def _table(leaderboard: Leaderboard) -> list[dict[str, object]]:
    return [
        {"rank": row["rank"], "model": html.escape(row["model"])}
        | {name: float(f"{row[name]:.5g}") if name in row else None for name in _SHOWN}
        | {"note": "failed" if row["error"] else row["optimistic"] or ""}
        for row in records(leaderboard)
    ]
