"""Write the morning report, and link it from MLflow and Prefect."""

import re
from pathlib import Path

import pandas as pd
from prefect.artifacts import create_link_artifact

from nightcast.backtesting.leaderboard import Leaderboard
from nightcast.backtesting.plan import Plan
from nightcast.backtesting.threads import one_thread_each
from nightcast.data.panel import Panel
from nightcast.files import write_text
from nightcast.report.morning import Morning
from nightcast.servers.endpoints import mlflow_ui
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal
from nightcast.studies.bayes.result import BayesianAnalysis
from nightcast.tasks.monitor import Health
from nightcast.tasks.promote import Reign
from nightcast.tasks.stage import stage
from nightcast.tasks.track import Tracked, artifact_key
from nightcast.workspace import Workspace


@stage
def write_report(
    intake: Intake,
    plan: Plan,
    leaderboard: Leaderboard,
    reign: Reign,
    forecast: pd.DataFrame | None,
    health: Health,
    analysis: BayesianAnalysis | None,
) -> Path:
    from nightcast.report.page import render

    workspace, job, timed = Workspace.current(), intake.job.name, isinstance(intake.data, Panel)
    morning = Morning(
        plan=plan,
        summary=intake.summary,
        leaderboard=leaderboard,
        champion=reign.name,
        version=reign.version.number if reign.version else None,
        reason=reign.reason,
        model=reign.champion.model if reign.champion and timed else None,
        forecast=forecast if timed else None,
        alerts=tuple(alert.message for alert in health.alerts),
        live=health.live,
        ranks=_ranks(Journal(workspace, job)),
        analysis=analysis,
    )
    with one_thread_each():
        page = render(morning)
    dated = re.sub("[-:]", "", intake.night[:16])
    write_text(workspace.reports(job) / f"{dated}.html", page)
    write_text(latest := workspace.reports(job) / "latest.html", page)
    return latest


@stage
def link_report(report: Path, job: str, tracked: Tracked, reign: Reign) -> None:
    from nightcast.tracking.experiment import Experiment

    workspace = Workspace.current()
    experiment = Experiment(workspace, job)
    run_id = tracked.runs.get(reign.name or "") or next(iter(tracked.runs.values()))
    experiment.client.log_text(run_id, report.read_text("utf-8"), "report.html")
    path = f"/#/experiments/{experiment.id}/runs/{run_id}/artifacts/report.html"
    url = ui + path if (ui := mlflow_ui(workspace)) else report.as_uri()
    create_link_artifact(url, "The morning report", artifact_key(job, "report"))


def _ranks(journal: Journal) -> pd.DataFrame:
    return pd.DataFrame(
        {"night": night, "model": model, "rank": rank, "score": score}
        for night, scores in sorted(journal.read("ranks").items())
        for rank, (model, score) in enumerate(scores.items(), start=1)
    )
