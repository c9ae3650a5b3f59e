from pathlib import Path

import click

from nightcast.cli import options
from nightcast.errors import NightcastError


@click.command("backtest")
@options.job
@options.models
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Save the rows as CSV."
)
@click.option(
    "--totals", type=click.Path(dir_okay=False, path_type=Path), help="Save the totals as CSV."
)
@options.verbose
def command(
    job: str, models: list[str], out: Path | None, totals: Path | None, verbose: bool
) -> None:
    """Rank the models, with no server and nothing stored."""
    from nightcast.cli.terminal import print_leaderboard, show_progress
    from nightcast.files import write_csv
    from nightcast.forecaster import backtest

    show_progress(verbose)
    leaderboard = backtest(job, models=models)
    print_leaderboard(leaderboard.job, leaderboard.metric, leaderboard.records())
    if not leaderboard.finished:
        raise NightcastError("Every model failed.")
    if out:
        write_csv(leaderboard.forecasts(), out)
    if totals:
        write_csv(leaderboard.totals(), totals)
