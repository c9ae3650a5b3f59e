"""Score earlier forecasts, raise alerts, and put together the run's result."""

from prefect.runtime import flow_run

from nightcast.backtesting.result import BacktestResult
from nightcast.data.panel import Panel
from nightcast.data.restore import sample_of
from nightcast.errors import InputError
from nightcast.forecast import Forecast
from nightcast.monitoring.drift import drift_alerts
from nightcast.monitoring.gate import ValidatedData
from nightcast.monitoring.live import (
    LiveScores,
    live_alerts,
    score_overrides,
    summarise,
)
from nightcast.report.headline import headline_of
from nightcast.run_result import RunResult
from nightcast.servers.endpoints import mlflow_ui
from nightcast.tasks.fit import Champion
from nightcast.tasks.stage import stage
from nightcast.tracking.experiment import Experiment
from nightcast.tracking.runs import log_live
from nightcast.workspace.records import timestamp
from nightcast.workspace.state import JobState


@stage
def score_published(state: JobState, data: ValidatedData) -> LiveScores:
    if data.is_past or not isinstance(data.data, Panel):
        return LiveScores()
    return LiveScores.of(state.forecasts.recent(data.data), data.data, _scored_since(state, data))


@stage
def monitor(
    state: JobState,
    data: ValidatedData,
    champion: Champion,
    forecast: Forecast | None,
    live: LiveScores,
    leaderboard: BacktestResult | None = None,
) -> RunResult:
    last, now, experiment = (
        state.last_result,
        timestamp(),
        Experiment(state.workspace, state.job.name),
    )
    alerts, scores = [*data.alerts, *champion.alerts], None
    alerts += forecast.alerts if forecast else ()
    if isinstance(data.data, Panel) and champion.version and not data.error:
        alerts += drift_alerts(sample_of(data.data) if data.data.archive else data.data)
    if len(nights := live.nights):
        expected = champion.backtest_mae
        log_live(experiment, nights, expected)
        alerts += live_alerts(nights, expected or 0.0, state.job.forecast.interval)
        scores = summarise(nights) | score_overrides(live.overrides)
    damaged, damage_reported = state.damage()
    origins = forecast.index.get("origin") if forecast else None
    board = experiment.leaderboard_path(flow_run.id if leaderboard else None)
    return RunResult(
        state.job.name,
        run_id=flow_run.id,
        last_run=now,
        last_retrain=now if leaderboard else last.last_retrain,
        failure=str(data.error) if isinstance(data.error, InputError) else None,
        data_refused=bool(data.error),
        champion=champion.name,
        version=champion.version,
        reason=champion.reason,
        origin=last.origin if origins is None else origins.max().isoformat(),
        last_actual=data.good.summary.end,
        alerts=(*alerts, *damaged),
        backtest_mae=champion.backtest_mae,
        live=scores,
        scored_since=_scored_since(state, data),
        damage_reported=damage_reported,
        mlflow_url=ui + board if (ui := mlflow_ui(state.workspace)) else None,
        leaderboard=leaderboard,
        rows=forecast.rows if forecast else None,
        total_rows=forecast.total_rows if forecast else None,
        headline=headline_of(forecast) if forecast else "",
        forecast_file=state.forecasts.latest if forecast else None,
        live_rows=live.latest,
        live_nights=live.nights,
    )


def _scored_since(state: JobState, data: ValidatedData) -> str | None:
    return data.night if data.restarts else state.last_result.scored_since
