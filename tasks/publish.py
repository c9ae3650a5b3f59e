"""Make the run's results visible, in one commit."""

from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from prefect import get_client
from prefect.exceptions import Abort, Pause
from prefect.runtime import flow_run

from nightcast.backtesting.result import BacktestResult
from nightcast.files import write_csv, write_text
from nightcast.forecast import Forecast
from nightcast.monitoring.gate import ValidatedData
from nightcast.run_result import RunResult
from nightcast.tasks.stage import stage
from nightcast.tracking.database import back_up
from nightcast.workspace.commit import Writer, commit
from nightcast.workspace.records import as_json
from nightcast.workspace.state import JobState


@stage
def publish(
    state: JobState,
    data: ValidatedData,
    result: RunResult,
    runs: dict[str, str] | None = None,
    page: Writer | None = None,
) -> RunResult:
    """The alias, the forecast, the report, the leaderboard, the good data and the status."""
    files: dict[Path, Writer] = {}
    texts = {state.records.path("status"): as_json(result.to_json())}
    if result.rows:
        files |= state.forecasts.files_for(result.rows, result.total_rows)
    if result.version and not data.error:
        files[state.good_data_file] = partial(state.save_good_data, data.good)
        files |= state.remembered.files_for(data.to_forecast)
    if (leaderboard := result.leaderboard) and runs:
        exports = {state.forecasts.folder / n: t for n, t in leaderboard.exports().items()}
        files |= {path: partial(write_csv, table) for path, table in exports.items()}
        result = replace(result, exports=tuple(exports))
        record = _leaderboard_record(leaderboard, data.night, runs)
        texts[state.records.path("leaderboard")] = as_json(record)
        texts[state.records.path("ranks")] = as_json(state.ranks_with(data.night, result))
    if page:
        latest = state.workspace.reports(state.job.name) / "latest.html"
        files |= dict.fromkeys([_dated_report(state), latest], page)
        result = replace(result, report=latest)
    files |= {path: partial(write_text, text=text) for path, text in texts.items()}
    is_new = result.version != (state.champion and state.champion.number)
    commit(state.records, files, result.version if is_new else None, before=_stop_unless_running)
    return result


@stage
def write_past_forecast(
    state: JobState, leaderboard: BacktestResult | None, forecast: Forecast | None
) -> RunResult:
    """For a run as of a time before the published forecast, which changes nothing else."""
    reason = "A later forecast has been published, so the champion and latest.csv stay."
    result = RunResult(state.job.name, flow_run.id, reason=reason, leaderboard=leaderboard)
    if forecast is None:
        return result
    write_csv(forecast.rows, file := state.forecasts.folder / "as-of.csv")
    return replace(result, rows=forecast.rows, forecast_file=file)


@stage
def back_up_registry(state: JobState) -> None:
    back_up(state.workspace)


def _stop_unless_running() -> None:
    """Prefect notices a pause or a cancel in the dashboard only some seconds later."""
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run.id).state
    if state and (state.is_paused() or state.is_scheduled()):  # Scheduled: already resumed.
        raise Pause(state=state)
    if state and not state.is_running():
        raise Abort(f"The run is {state.name}.")


def _leaderboard_record(
    leaderboard: BacktestResult, night: str, runs: dict[str, str]
) -> dict[str, object]:
    models = [row | {"run_id": runs[row["model"]]} for row in leaderboard.records()]
    return {"job": leaderboard.job, "night": night, "metric": leaderboard.metric, "models": models}


def _dated_report(state: JobState) -> Path:
    """Named by when the run started, so that no run replaces another's."""
    name, folder = f"{state.started:%Y%m%dT%H%M%S}", state.workspace.reports(state.job.name)
    paths = (folder / f"{name}{f'-{n}' if n else ''}.html" for n in count())
    return next(path for path in paths if not path.exists())
