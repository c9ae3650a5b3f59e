"""Fit the champion on all data, or load it where it stays as it is, and forecast."""

import logging
from dataclasses import dataclass, replace

from nightcast.backtesting.promotion import Decision
from nightcast.champion import forecast_of, overridden, require_serves, serves
from nightcast.errors import DamagedFileError, InputError
from nightcast.forecast import Forecast
from nightcast.forecaster import Forecaster
from nightcast.manifest import Manifest
from nightcast.monitoring.gate import ValidatedData
from nightcast.run_result import Alert
from nightcast.tasks.stage import stage
from nightcast.workspace.state import JobState

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Champion:
    """Tonight's model. `forecaster` is None where no model may be promoted."""

    reason: str
    forecaster: Forecaster | None = None
    name: str | None = None
    """Its name on tonight's leaderboard."""
    backtest_mae: float | None = None
    version: str | None = None
    """None until it is registered."""
    alerts: tuple[Alert, ...] = ()


@stage
def fit(state: JobState, data: ValidatedData, decision: Decision) -> Champion:
    """Any new fit becomes a new version. A version number always stands for the same model."""
    stored, result = None if data.is_past else state.champion, decision.winner or decision.incumbent
    champion = Champion(
        decision.reason, alerts=(Alert("model", decision.reason),) * decision.forced
    )
    if result:
        champion = replace(champion, name=result.name, backtest_mae=result.metrics["mae"])
    winner, job = decision.winner, state.job.without_overrides()
    if stored and (not winner or stored.manifest == Manifest.of(job, winner.spec, data.data)):
        try:
            forecaster = state.registry.load(stored)
            if serves(forecaster, state, data):
                name = champion.name or forecaster.spec_.name
                return replace(champion, forecaster=forecaster, name=name, version=stored.number)
            alert = Alert("model", f"Version {stored.number} does not fit the job's data any more.")
        except DamagedFileError as error:
            alert = Alert("damaged", str(error))
        if result is None:
            raise InputError(f"{alert.message} {decision.reason} Its model no longer runs.")
        alert = replace(alert, message=f"{alert.message} {result.name} is fitted as a new version.")
        champion = replace(champion, alerts=(*champion.alerts, alert))
    if result is None:
        return champion
    log.info("Refitting %s on all data", result.name)
    forecaster = Forecaster.from_job(job).refit(result.spec, data.data, result.calibration)
    return replace(champion, forecaster=forecaster)


@stage
def load_champion(state: JobState, data: ValidatedData) -> Champion:
    """For a time before the published forecast, its model is fitted on what was known then."""
    version, last = state.registry.require_champion(), state.last_result
    if data.is_past:
        earlier = Forecaster.from_job(state.job).refit(version.spec, data.data)
        return Champion(version.reason, earlier, version.spec.name)
    require_serves(forecaster := state.registry.load(version), state, data)
    reason = last.reason or version.reason
    return Champion(reason, forecaster, version.spec.name, last.backtest_mae, version.number)


@stage
def predict(state: JobState, champion: Champion, data: ValidatedData) -> Forecast | None:
    """None without a champion, or for a table in which every row has its target."""
    if champion.forecaster is None or data.is_too_old:
        return None
    forecast = forecast_of(champion.forecaster, state.job, data, champion.version or "")
    return (forecast if data.is_past else overridden(state, forecast)) or None
