import json
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from nightcast.cli import options

if TYPE_CHECKING:
    from nightcast.data.panel import Panel
    from nightcast.data.summary import Summary


@click.command("check")
@options.job
@options.as_of
@options.as_json
def command(job: str, as_of: str | None, as_json: bool) -> None:
    """Read the data as a run would, and say what was understood and what is wrong."""
    from nightcast.backtesting.candidates import candidates
    from nightcast.backtesting.planning import make_plan
    from nightcast.config.load import load_job
    from nightcast.data.load import load
    from nightcast.data.panel import Panel
    from nightcast.io.sinks.destinations import check_destinations
    from nightcast.overrides import Overrides
    from nightcast.servers.schedule import check_schedule

    settings = load_job(job)
    if "schedule" in settings.model_fields_set:  # The check imports Prefect, which is slow.
        check_schedule(settings)
    checked = load(settings, as_of=as_of, forecasting=True)
    if checked.future_error:
        raise checked.future_error
    summary = checked.summary
    if isinstance(checked.data, Panel):
        found = _findings(checked.data, settings.data.country)
        summary = replace(summary, notes=(*summary.notes, *found))
    if as_json:
        click.echo(json.dumps(asdict(summary), indent=2))
    else:
        _print(summary)
    if settings.forecast.overrides and isinstance(checked.data, Panel):
        click.echo(Overrides.read(settings, checked.data).checked().summary, err=as_json)
    check_destinations(settings)
    plan = make_plan(settings, candidates(settings, data=checked.data), checked.data)
    click.echo(f"Ready. {plan.method.description}.", err=True)


def _findings(panel: "Panel", country: str | None) -> list[str]:
    from nightcast.data.restore import sample_of
    from nightcast.features.cleaning import describe_shocks
    from nightcast.features.context import FeatureContext
    from nightcast.features.country import describe_country

    context = FeatureContext.of(sample_of(panel) if panel.is_large else panel, country)
    among = f" Counted in a sample of {len(context.panel.series):,} series." * panel.is_large
    return [*(note + among for note in describe_shocks(context)), *describe_country(context)]


def _print(summary: "Summary") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    heading = f"{summary.rows:,} rows, as a plain table"
    if summary.frequency:
        heading = (
            f"{summary.rows:,} rows, {summary.series:,} series at frequency {summary.frequency}, "
            f"from {summary.start} to {summary.end}"
        )
    counts = (Column(title, justify="right") for title in ("Distinct", "Missing"))
    table = Table(
        "Column", "Type", "Role", *counts, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for column in summary.columns:
        name = column.name if column.name.isprintable() else repr(column.name)
        table.add_row(name, column.type, column.role, f"{column.distinct:,}", f"{column.missing:,}")
    console = Console(markup=False, emoji=False, highlight=False, width=200)
    notes = summary.notes or ["Nothing was merged, dropped or filled."]
    with console.capture() as text:
        console.print(heading, "", table, "", *notes, sep="\n", soft_wrap=True)
    click.echo(text.get(), nl=False)
