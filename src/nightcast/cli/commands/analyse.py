from typing import Literal

import click

from nightcast.cli import options


@click.command("analyse")
@options.job
@click.option("--engine", type=click.Choice(["exact", "nuts"]), help="In place of the job's own.")
@options.verbose
def command(job: str, engine: Literal["exact", "nuts"] | None, verbose: bool) -> None:
    """Fit and check a Bayesian linear model, and log it to MLflow."""
    from nightcast.cli.terminal import number, show_progress

    show_progress(verbose)

    from nightcast.flows.launch import analyse

    analysis = analyse(job, engine)
    click.echo(analysis.description)
    click.echo(analysis.tables["posterior"].to_string(index=False, float_format=number))
    for warning in analysis.warnings:
        click.echo(f"Warning: {warning}")
    click.echo(f"In MLflow: {', '.join(analysis.tables)} and draws.")
