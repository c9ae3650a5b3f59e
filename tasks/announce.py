"""Tell people and dashboards what a run did."""

import logging
from typing import TYPE_CHECKING

import pandas as pd
from prefect.runtime import flow_run

from nightcast.run_result import RunResult
from nightcast.tasks.artifacts import leaderboard_table, show_links, show_table, show_text
from nightcast.tasks.report import report_run
from nightcast.tasks.stage import stage
from nightcast.tasks.track import run_tags
from nightcast.tracking.experiment import Experiment
from nightcast.workspace.notifications import send
from nightcast.workspace.state import JobState

if TYPE_CHECKING:
    from nightcast.backtesting.tuning import Tuning
    from nightcast.studies.bayes.result import BayesianAnalysis

log = logging.LoggerAdapter(logging.getLogger(__name__), {"is_result": True})


@stage
def announce(state: JobState, result: RunResult, runs: dict[str, str] | None = None) -> RunResult:
    """Returns the result, with an alert for each notification that was lost."""
    lines = [*map(str, result.alerts), result.headline * state.job.notify_headline]
    result = send(state.records, result, "\n".join(filter(None, lines)))
    champion = f"{result.champion}, version {result.version}" if result.version else "none"
    log.info("Champion: %s. %s", champion, result.reason)
    for alert in result.alerts:
        log.warning("Alert: %s", alert)
    if result.alerts:
        show_text(state, "alerts", map(str, result.alerts))
    experiment, links, run_id = Experiment(state.workspace, result.job), {}, None
    if result.leaderboard and runs:
        run_id = report_run(result, runs)
        experiment.show(result.leaderboard, flow_run.id, runs.get(result.champion or ""))
        table = leaderboard_table(result.leaderboard, result.champion)
        show_table(state, "leaderboard", table, f"Ranked by {result.leaderboard.metric.upper()}.")
        links["The morning report"] = experiment.run_path(run_id, "report.html")
        links["This run's leaderboard in MLflow"] = experiment.leaderboard_path(flow_run.id)
    if result.rows is None:
        log.info("No forecast was published.")
    else:
        log.info("%s", result.headline)
        log.info("Published %s forecast rows to %s", f"{len(result.rows):,}", result.forecast_file)
        show_table(state, "forecast", result.rows, "The published forecast.")
        links["The forecast in MLflow"] = _log_forecast(state, experiment, result, run_id)
    if links:
        show_links(state, "report", links)
    return result


@stage
def announce_past(state: JobState, result: RunResult) -> RunResult:
    """For a run that published nothing. Its artifacts have keys of their own."""
    log.info("%s", result.reason)
    if board := result.leaderboard:
        table = leaderboard_table(board, champion=None)
        show_table(state, "as-of-leaderboard", table, f"Ranked by {board.metric.upper()}.")
    if result.rows is not None:
        log.info("Wrote %d forecast rows to %s", len(result.rows), result.forecast_file)
        show_table(state, "as-of-forecast", result.rows, "As of that time; not published.")
        path = _log_forecast(state, Experiment(state.workspace, result.job), result)
        show_links(state, "as-of-links", {"The forecast in MLflow": path})
    return result


@stage
def announce_analysis(state: JobState, analysis: "BayesianAnalysis") -> None:
    log.info("%s", analysis.description)
    for warning in analysis.warnings:
        log.warning("%s", warning)
    if analysis.warnings:
        show_text(state, "analysis-warnings", analysis.warnings)
    show_table(state, "posterior", analysis.tables["posterior"], "Under the first prior.")
    experiment = Experiment(state.workspace, state.job.name)
    for run in experiment.find(f"tags.`prefect.flow_run_id` = '{flow_run.id}'"):
        path = experiment.run_path(run.info.run_id)
        show_links(state, "analysis-links", {"All tables and the draws in MLflow": path})


@stage
def announce_tuning(state: JobState, tuning: "Tuning") -> None:
    metric, best = state.job.metric, tuning.best
    log.info("Trial %d is the best, with %s %.5g.", best.number, metric.upper(), best.score)
    log.info("%s enters the next leaderboard as a challenger.", tuning.spec.name)
    trials = pd.DataFrame({"trial": t.number, metric: t.score, **t.params} for t in tuning.trials)
    show_table(state, "trials", trials, f"Trial {best.number} is the best.")


@stage
def announce_backfill(state: JobState, rows: pd.DataFrame, out: str) -> None:
    log.info("Issued %d rows again%s", len(rows), f", and wrote them to {out}" if out else "")
    show_table(state, "backfill", rows, "Past forecasts, beside their actuals.")


def _log_forecast(
    state: JobState, experiment: Experiment, result: RunResult, run_id: str | None = None
) -> str:
    """Copy its file to that MLflow run, or to one of its own. Returns its path in the UI."""
    if run_id is None:
        tags = run_tags(state.workspace) | {"kind": "forecast", "version": result.version}
        with experiment.run("forecast" if result.outcome else "past forecast", tags) as new_id:
            return _log_forecast(state, experiment, result, new_id)
    assert result.forecast_file
    if twin := state.forecasts.in_history(result.forecast_file):
        experiment.log_link(run_id, twin, result.forecast_file.name)
    else:
        experiment.client.log_artifact(run_id, str(result.forecast_file))
    return experiment.run_path(run_id, result.forecast_file.name)
