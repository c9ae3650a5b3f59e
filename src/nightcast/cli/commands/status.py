import json
from collections.abc import Iterator
from typing import Any

import click

from nightcast.cli import options


@click.command("status")
@options.job
@options.as_json
def command(job: str, as_json: bool) -> None:
    """Show the champion, freshness, live accuracy and alerts."""
    from nightcast.config.load import job_name
    from nightcast.store.journal import Journal
    from nightcast.tracking.registry import Registry
    from nightcast.workspace import Workspace

    workspace, name = Workspace.current(), job_name(job)
    status: dict[str, Any] = {"job": name, "champion": None, "alerts": []}
    status |= Journal(workspace, name).read("status")
    if version := Registry(workspace, name).champion():
        status["champion"] = {
            "model": version.spec.name,
            "version": version.number,
            "held": version.held,
        }
    lines = (f"{label:<13}{text}" for label, text in _lines(status))
    click.echo(json.dumps(status, indent=2) if as_json else "\n".join(lines))


def _lines(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Job", status["job"]
    yield "Last run", status.get("last_run", "never")
    if status.get("failure"):
        yield "Failed", status["failure"]
    if champion := status["champion"]:
        held = ", held until `nightcast rollback --release`" if champion["held"] else ""
        yield "Champion", f"{champion['model']}, version {champion['version']}{held}"
    if status.get("reason"):
        yield "Why", status["reason"]
    if status.get("last_actual"):
        refused = " (the last trusted data)" if status["data_refused"] else ""
        yield "Last actual", status["last_actual"] + refused
    if status.get("backtest_mae") is not None:
        yield "Backtest", f"MAE {status['backtest_mae']:.4g}"
    if live := status.get("live"):
        scores = f"MAE {live['mae']:.4g}, coverage {live['coverage']:.0%}"
        yield "Live", f"{scores}, nights scored: {live['nights']}"
    yield from [("Alert", alert["message"]) for alert in status["alerts"]] or [("Alerts", "none")]
