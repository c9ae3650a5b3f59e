"""Score earlier forecasts, raise alerts, and record how the night went."""

from dataclasses import asdict, dataclass

import pandas as pd

from nightcast.data.panel import Panel
from nightcast.monitoring.alert import Alert
from nightcast.monitoring.drift import drift_alerts
from nightcast.monitoring.live import by_night, live_alerts, summarise, with_actuals
from nightcast.monitoring.notify import notify
from nightcast.store.forecasts import recent_issues
from nightcast.store.intake import Intake
from nightcast.store.journal import Journal, timestamp
from nightcast.tasks.promote import Reign
from nightcast.tasks.stage import stage
from nightcast.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Health:
    alerts: tuple[Alert, ...]
    live: pd.DataFrame


@stage
def monitor(intake: Intake, reign: Reign, retrained: bool) -> Health:
    workspace, job = Workspace.current(), intake.job
    alerts, live, accuracy = list(intake.alerts), pd.DataFrame(), None
    alerts += [Alert("model", reign.reason)] if reign.forced else []
    journal = Journal(workspace, job.name)
    since = intake.night if intake.restarts else journal.read("status").get("scored_since")
    if isinstance(intake.data, Panel) and reign.version:
        alerts += [] if intake.refused else drift_alerts(intake.data)
        if (issued := recent_issues(workspace.forecasts(job.name), intake.data)) is not None:
            live = with_actuals(
                issued[issued["night"] >= (since or issued["night"].min())], intake.data
            )
    if len(live):
        from nightcast.tracking.experiment import Experiment
        from nightcast.tracking.runs import log_live

        nights = by_night(live)
        log_live(Experiment(workspace, job.name), nights, reign.backtest_mae)
        alerts += live_alerts(nights, reign.backtest_mae or 0.0, job.forecast.interval)
        accuracy = summarise(nights)
    status = {
        **dict.fromkeys(["last_run", "last_retrain"] if retrained else ["last_run"], timestamp()),
        "failure": None,
        "reason": reign.reason,
        "last_actual": intake.summary.end,
        "data_refused": intake.refused,
        "backtest_mae": reign.backtest_mae,
        "live": accuracy,
        "scored_since": since,
        "alerts": [asdict(alert) for alert in alerts],
    }
    journal.update("status", status)
    if alerts and not intake.error:  # An unreadable source is announced as the run's failure.
        notify(
            job.notify, f"nightcast: {job.name} has alerts", "\n".join(a.message for a in alerts)
        )
    return Health(tuple(alerts), live)
