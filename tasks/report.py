"""Render the morning report, and keep a copy with the champion's MLflow run."""

from typing import TYPE_CHECKING

import pandas as pd

from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.threads import one_thread_each
from nightcast.data.panel import Panel
from nightcast.forecast import Forecast
from nightcast.monitoring.gate import ValidatedData
from nightcast.report.data import ReportData
from nightcast.report.page import render
from nightcast.run_result import RunResult
from nightcast.tasks.fit import Champion
from nightcast.tasks.stage import stage
from nightcast.tracking.experiment import Experiment
from nightcast.workspace.state import JobState

if TYPE_CHECKING:
    from nightcast.studies.bayes.result import BayesianAnalysis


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
) -> str:
    """Returns the page, which `publish` writes."""
    ranks = pd.DataFrame(
        {"night": night, "model": model, "rank": rank, "score": score}
        for night, scores in sorted(state.ranks_with(data.night, result).items())
        for rank, (model, score) in enumerate(scores.items(), start=1)
    )
    previous = state.forecasts.current(data.data) if isinstance(data.data, Panel) else None
    shown = ReportData(
        result, plan, data.good.summary, champion.forecaster, ranks, analysis, forecast, previous
    )
    with one_thread_each():
        page = render(shown)
    client = Experiment(state.workspace, state.job.name).client
    client.log_text(report_run(result, runs), page, "report.html")
    return page


def report_run(result: RunResult, runs: dict[str, str]) -> str:
    """The MLflow run that holds the report: the champion's, or else the best model's."""
    return runs.get(result.champion or "") or next(iter(runs.values()))
