"""Tell people and dashboards what was published."""

import html
import logging
import re
from dataclasses import replace

from prefect.artifacts import create_link_artifact, create_markdown_artifact, create_table_artifact

from nightcast.backtesting.result import HEADLINE_METRICS, BacktestResult
from nightcast.monitoring.notify import notify
from nightcast.run_result import Alert, RunResult
from nightcast.servers.endpoints import mlflow_ui
from nightcast.tasks.report import report_run
from nightcast.tasks.stage import stage
from nightcast.tracking.experiment import Experiment
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@stage
def announce(state: JobState, result: RunResult, runs: dict[str, str] | None = None) -> RunResult:
    """Returns the result, with an alert for each notification that was lost."""
    result = _notify(state, result)
    for alert in result.alerts:
        log.warning("Alert: %s", alert, extra={"is_alert": True})
    if result.alerts:
        # An indented block, in which a series' name cannot be read as Markdown.
        lines = (line for alert in result.alerts for line in str(alert).splitlines())
        create_markdown_artifact("".join(f"    {line}\n" for line in lines), _key(result, "alerts"))
    if result.leaderboard and result.report and runs:
        experiment = Experiment(state.workspace, result.job)
        experiment.show(result.leaderboard.metric, result.run_id)
        create_table_artifact(_table(result.leaderboard), _key(result, "leaderboard"))
        path = (
            f"/#/experiments/{experiment.id}/runs/{report_run(result, runs)}/artifacts/report.html"
        )
        url = ui + path if (ui := mlflow_ui(state.workspace)) else result.report.as_uri()
        create_link_artifact(url, "The morning report", _key(result, "report"))
        if result.mlflow_url:
            create_link_artifact(
                result.mlflow_url, "The leaderboard in MLflow", _key(result, "mlflow")
            )
    return result


def _notify(state: JobState, result: RunResult) -> RunResult:
    if not result.alerts:
        return result
    news = (
        "failed" if result.failure else "refused its data" if result.data_refused else "has alerts"
    )
    title, failed = f"nightcast: {result.job} {news}", result.outcome != "published"
    if lost := notify(state.job.notify, title, "\n".join(map(str, result.alerts)), failed):
        result = replace(result, alerts=(*result.alerts, *(Alert("notification", m) for m in lost)))
        state.records.save_result(result)
    return result


def _key(result: RunResult, what: str) -> str:
    return re.sub("[^a-z0-9]+", "-", f"{result.job}-{what}".lower())


def _table(leaderboard: BacktestResult) -> list[dict[str, object]]:
    return [
        {"rank": row["rank"], "model": html.escape(row["model"])}
        | {name: float(f"{row[name]:.5g}") if name in row else None for name in HEADLINE_METRICS}
        | {"note": "failed" if row["error"] else row["optimistic"] or ""}
        for row in leaderboard.records()
    ]
