import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from nightcast.cli import options
from nightcast.cli.duration import duration
from nightcast.errors import REFUSED
from nightcast.numerals import number
from nightcast.run_result import Alert

_MAX_AGE = timedelta(hours=26)
_PROBLEMS = {"failed": "The last run failed.", "refused": "The last night's data was refused."}


@click.command("status")
@options.job
@options.as_json
@click.option(
    "--check",
    is_flag=True,
    help="Exit non-zero if the last night failed, was refused or is too old.",
)
@click.option(
    "--max-age", type=duration, help="For --check: the oldest good night.  [default: 26h]"
)
@click.option("--notify", is_flag=True, help="For --check: notify once when the night is too old.")
def command(job: str, as_json: bool, check: bool, max_age: timedelta | None, notify: bool) -> None:
    """Show the champion, freshness, live accuracy and alerts."""
    from nightcast.config.load import job_name
    from nightcast.servers.endpoints import Dashboards
    from nightcast.servers.missed_nights import announce_missed_night
    from nightcast.servers.schedule import ScheduleRecord
    from nightcast.tracking.registry import Registry
    from nightcast.workspace import Workspace
    from nightcast.workspace.commit import recover_if_idle
    from nightcast.workspace.records import JobRecords

    if not check and (notify or max_age is not None):
        raise click.UsageError("--max-age and --notify need --check.")
    workspace, name = Workspace.current(), job_name(job)
    records, registry = JobRecords(workspace, name), Registry(workspace, name)
    if repaired := registry.repair():
        click.echo(repaired, err=True)
    recover_if_idle(records)
    status: dict[str, Any] = records.last_result().to_json() | {"champion": None}
    if version := registry.champion():
        status["champion"] = {
            "model": version.name,
            "version": version.number,
            "held": version.held,
        }
    if (schedule := ScheduleRecord.read(records)).since:
        is_up = Dashboards.running(workspace) is not None
        status["schedule"] = (
            f"{name} {schedule}{'' if is_up else '; `nightcast up` is not running'}"
        )
    lines = (f"{label:<13}{text}" for label, text in _lines(status))
    click.echo(json.dumps(status, indent=2) if as_json else "\n".join(lines))
    if check:
        too_old = _too_old(status["last_retrain"], _MAX_AGE if max_age is None else max_age)
        if too_old and notify:
            announce_missed_night(records, too_old)
        if problem := too_old or _PROBLEMS.get(status["outcome"]):
            click.echo(f"Check failed: {problem}", err=True)
            raise SystemExit(REFUSED if status["outcome"] == "refused" and not too_old else 1)


def _too_old(last_retrain: str | None, max_age: timedelta) -> str | None:
    if last_retrain is None:
        return "No night has been published yet."
    if (age := datetime.now(UTC) - datetime.fromisoformat(last_retrain)) > max_age:
        hours = age / timedelta(hours=1)
        return f"The last night was published {hours:.1f} hours ago, at {last_retrain}."
    return None


def _lines(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Job", status["job"]
    yield (
        "Last run",
        f"{status['last_run']}, {status['outcome']}" if status["last_run"] else "never",
    )
    if status.get("failure"):
        yield "Failed", status["failure"]
    if status.get("schedule"):
        yield "Schedule", status["schedule"]
    if champion := status["champion"]:
        held = ", held until `nightcast rollback --release`" if champion["held"] else ""
        yield "Champion", f"{champion['model']}, version {champion['version']}{held}"
    if status.get("reason"):
        yield "Why", status["reason"]
    if status["origin"]:
        yield "Forecast", f"from {status['origin']}"
    if status.get("last_actual"):
        refused = " (the last good data)" if status["data_refused"] else ""
        yield "Last actual", status["last_actual"] + refused
    if status.get("backtest_mae") is not None:
        yield "Backtest", f"MAE {number(status['backtest_mae'], digits=4)}"
    if live := status.get("live"):
        scores = f"MAE {number(live['mae'], digits=4)}, coverage {live['coverage']:.0%}"
        yield "Live", f"{scores}, nights scored: {live['nights']}"
        if "overrides" in live:
            ours, models = live["override_mae"], live["replaced_mae"]
            effect = "helped" if ours < models else "did not help"
            against = f"MAE {number(ours, digits=4)} against the model's {number(models, digits=4)}"
            yield "Overrides", f"{effect}: {against}, rows scored: {live['overrides']}"
    alerts = [("Alert", str(Alert.from_json(alert))) for alert in status["alerts"]]
    yield from alerts or [("Alerts", "none")]
