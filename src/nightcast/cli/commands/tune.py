import json

import click

from nightcast.cli import options


@click.command("tune")
@options.job
@click.option(
    "--model",
    default="xgboost",
    show_default=True,
    metavar="NAME",
    help="A built-in model, or one of the job's.",
)
@click.option(
    "--trials",
    type=click.IntRange(1),
    default=30,
    show_default=True,
    metavar="N",
    help="Stop after N trials.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    metavar="S",
    help="Start no trial after S seconds.",
)
@options.verbose
def command(job: str, model: str, trials: int, seconds: float | None, verbose: bool) -> None:
    """Search a model's parameters, for the next leaderboard."""
    from nightcast.cli.terminal import show_progress

    show_progress(verbose)

    from nightcast.flows.launch import tune

    tuning = tune(job, model, trials, seconds)
    first, best = tuning.trials[0], tuning.best
    click.echo(f"Best of {len(tuning.trials)} trials: {best.score:.5g}, from {first.score:.5g}")
    click.echo(f"Parameters: {json.dumps(tuning.spec.params)}")
    click.echo(f"{tuning.spec.name} enters the next leaderboard as a challenger.")
