"""Log the leaderboard to MLflow, and register a new fit as a version."""

from dataclasses import replace

from prefect.runtime import flow_run

from nightcast.backtesting.plan import BacktestPlan
from nightcast.backtesting.result import BacktestResult
from nightcast.monitoring.gate import ValidatedData
from nightcast.servers.endpoints import prefect_ui
from nightcast.tasks.fit import Champion
from nightcast.tasks.stage import stage
from nightcast.tracking.backtest_tables import BacktestTables
from nightcast.tracking.experiment import Experiment
from nightcast.tracking.runs import log_leaderboard
from nightcast.workspace import Workspace
from nightcast.workspace.state import JobState


@stage
def track(
    state: JobState, data: ValidatedData, plan: BacktestPlan, leaderboard: BacktestResult
) -> dict[str, str]:
    """Returns each model's MLflow run id."""
    experiment = Experiment(state.workspace, state.job.name)
    experiment.close_open_runs()
    tags = run_tags(state.workspace) | {"retrain": flow_run.id, "night": data.night}
    # Without a champion, the runs that held those rows may be lost.
    logged = state.records.read("logged") if state.champion else {}
    tables = BacktestTables(leaderboard, logged, state.last_result.champion)
    runs = log_leaderboard(experiment, plan, tables, data.good.summary, tags)
    state.records.update("logged", tables.digests)
    return runs


@stage
def register(state: JobState, champion: Champion, runs: dict[str, str]) -> Champion:
    """The alias does not move yet."""
    if champion.forecaster is None or champion.version:
        return champion
    state.records.update("pending", {"registers": True})
    run_id, reason = runs[champion.forecaster.spec_.name], champion.reason
    version = state.registry.register(champion.forecaster, run_id, reason, str(flow_run.id))
    return replace(champion, version=version)


def run_tags(workspace: Workspace) -> dict[str, str | None]:
    """What leads from an MLflow run back to the flow run that made it."""
    link = f"{ui}/runs/flow-run/{flow_run.id}" if (ui := prefect_ui(workspace)) else None
    note = f"Made by [this Prefect run]({link})." if link else None
    return {"prefect.flow_run_id": flow_run.id, "prefect.url": link, "mlflow.note.content": note}
