import json
from collections.abc import Iterator
from typing import Any

import click

from nightcast.cli import options
from nightcast.numerals import number
from nightcast.run_result import Alert


@click.command("status")
@options.job
@options.as_json
def command(job: str, as_json: bool) -> None:
    """Show the champion, freshness, live accuracy and alerts."""
    from nightcast.config.load import job_name
    from nightcast.tracking.registry import Registry
    from nightcast.workspace import Workspace
    from nightcast.workspace.commit import recover_if_idle
    from nightcast.workspace.records import JobRecords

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
    lines = (f"{label:<13}{text}" for label, text in _lines(status))
    click.echo(json.dumps(status, indent=2) if as_json else "\n".join(lines))


def _lines(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Job", status["job"]
    yield (
        "Last run",
        f"{status['last_run']}, {status['outcome']}" if status["last_run"] else "never",
    )
    if status.get("failure"):
        yield "Failed", status["failure"]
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
