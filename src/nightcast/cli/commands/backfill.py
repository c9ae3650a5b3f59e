from pathlib import Path

import click

from nightcast.cli import options


@click.command("backfill")
@options.job
@click.option("--from", "first", required=True, metavar="TIME", help="The first issue time.")
@click.option("--to", "last", required=True, metavar="TIME", help="The last issue time.")
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The CSV to write.",
)
@options.models
@options.verbose
def command(job: str, first: str, last: str, out: Path, models: list[str], verbose: bool) -> None:
    """Write past forecasts as they would have been issued, beside their actuals.

    Each issue is fitted on what had arrived by then. Nothing is published.
    """
    from nightcast.cli.terminal import show_progress

    show_progress(verbose)

    from nightcast.flows.launch import backfill
    from nightcast.numerals import number

    rows = backfill(job, first, last, out=out, models=models)
    errors = (rows["forecast"] - rows["actual"]).abs().dropna()
    score = (
        f" MAE {number(errors.mean())} on the {len(errors):,} with an actual."
        if len(errors)
        else ""
    )
    click.echo(f"Wrote {rows['issued'].nunique():,} issues, {len(rows):,} rows, to {out}.{score}")
