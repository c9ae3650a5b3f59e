"""Render the morning report, and keep a copy with the champion's MLflow run."""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from nightcast.backtesting.plan import BacktestPlan
from nightcast.data.panel import Panel
from nightcast.files import link_or_copy, write_text
from nightcast.forecast import Forecast
from nightcast.monitoring.gate import ValidatedData
from nightcast.report.data import ReportData
from nightcast.report.page import render
from nightcast.run_result import RunResult
from nightcast.tasks.fit import Champion
from nightcast.tasks.stage import stage
from nightcast.tracking.experiment import Experiment
from nightcast.workers import one_thread_each
from nightcast.workspace.commit import Writer
from nightcast.workspace.state import JobState

if TYPE_CHECKING:
    from nightcast.studies.bayes.result import BayesianAnalysis

_RANKED_NIGHTS = 90


@stage
def report(
    state: JobState,
    data: ValidatedData,
    plan: BacktestPlan,
    champion: Champion,
    forecast: Forecast | None,
    result: RunResult,
    runs: dict[str, str],
    analysis: "BayesianAnalysis | None",
) -> Writer:
    """Returns what writes the page for `publish`: a link to MLflow's file, where that is local."""
    ranks = pd.DataFrame(
        {"night": night, "model": model, "rank": rank, "score": score}
        for night, scores in sorted(state.ranks_with(data.night, result).items())[-_RANKED_NIGHTS:]
        for rank, (model, score) in enumerate(scores.items(), start=1)
    )
    previous = state.forecasts.current(data.data) if isinstance(data.data, Panel) else None
    shown = ReportData(
        result, plan, data.good.summary, champion.forecaster, ranks, analysis, forecast, previous
    )
    with one_thread_each():
        page = render(shown)
    experiment, run_id = Experiment(state.workspace, state.job.name), report_run(result, runs)
    experiment.client.log_text(run_id, page, "report.html")
    stored = experiment.local_artifact(run_id, "report.html")
    return partial(link_or_copy, stored) if stored else partial(write_text, text=page)


def report_run(result: RunResult, runs: dict[str, str]) -> str:
    """The MLflow run that holds the report: the champion's, or else the best model's."""
    return runs.get(result.champion or "") or next(iter(runs.values()))
