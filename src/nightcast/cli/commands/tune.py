import json

import click

from nightcast.cli import options


@click.command("tune")
@options.job
@click.option("--model", default="xgboost", show_default=True, help="Built in, or the job's.")
@click.option("--trials", type=click.IntRange(1), default=30, show_default=True)
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Start no trial later.")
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
